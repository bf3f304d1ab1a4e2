"""Checks that the judge answers and has the model, and reports where pictures go and what it has cost."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from percept.common.errors import PerceptError, suggest
from percept.common.units import format_duration
from percept.core.questions import UnknownReason
from percept.doctor.findings import Finding, Level, Topic, fault_from
from percept.judge.budget import JudgeBudget, JudgeUsage, day_of, usage_by_day

if TYPE_CHECKING:
    from percept.config.judge import JudgeConfig
    from percept.store.state import State

_TIMEOUT = 5.0
_DAYS = 30


def check_judge(config: JudgeConfig, state: State, *, send_test: bool) -> Iterator[Finding]:
    yield _check_destination(config)
    yield _check_model_list(config)
    if send_test:
        yield _ask_test_question(config)
    wait, cap = JudgeBudget(config, state, time.time).wait()
    if wait:
        message = f"'{cap}' holds the next call back for {format_duration(wait)}"
        yield Finding(Level.WARNING, Topic.JUDGE, "caps", message, f"Raise 'judge.{cap}', or ask less")


def check_usage(state: State) -> Iterator[Finding]:
    try:
        days = usage_by_day(state)
    except PerceptError as error:
        yield fault_from(Topic.JUDGE, "usage", error, "Check the state folder")
        return
    now = time.time()
    today = days.get(day_of(now), JudgeUsage())
    month = sum((usage for day, usage in days.items() if day > day_of(now - _DAYS * 86400)), JudgeUsage())
    if month.calls:
        message = f"today (UTC): {_format_usage(today)}; in {_DAYS} days: {_format_usage(month)}"
        advice = "Most calls failed. Run the doctor with the config and --send-test to see why"
        is_failing = today.failed * 2 > today.calls
        level, details = Level.WARNING if is_failing else Level.OK, {"today": today, "month": month}
        yield Finding(
            level, Topic.JUDGE, "usage", message, advice if is_failing else None, msgspec.to_builtins(details)
        )


def _format_usage(usage: JudgeUsage) -> str:
    text = f"{usage.calls:,} call{'' if usage.calls == 1 else 's'}"
    text += f" ({usage.failed:,} failed)" if usage.failed else ""
    text += f", {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{text}, {usage.spend:,.{2 if usage.spend >= 0.1 else 4}f} spent" if usage.spend else text


def _check_destination(config: JudgeConfig) -> Finding:
    # Ollama passes calls for these models on to its own service.
    is_relayed = config.model.endswith((":cloud", "-cloud"))
    details = {"host": config.host, "leaves_machine": is_relayed or not config.is_on_this_machine}
    advice = "To keep them here, run a model on this machine"
    if not config.is_on_this_machine:
        message = f"pictures leave this machine: they are sent to {config.host}"
        message += "" if config.url.lower().startswith("https") else ", unencrypted"
    elif is_relayed:
        message = f"pictures leave this machine: {config.host} passes them on to a cloud model"
    else:
        message = f"pictures go only to {config.host}, on this machine"
        return Finding(Level.OK, Topic.JUDGE, "pictures", message, None, details)
    return Finding(Level.WARNING, Topic.JUDGE, "pictures", message, advice, details)


def _check_model_list(config: JudgeConfig) -> Finding:
    from percept.judge.client import Judge
    from percept.judge.transport import CallError

    def finding(level: Level, message: str, advice: str | None = None) -> Finding:
        return Finding(level, Topic.JUDGE, config.model, message, advice)

    to_try = "To try it, add --send-test"
    try:
        models = Judge(config).models(min(config.timeout, _TIMEOUT))
    except CallError as error:
        if error.status in (403, 404, 405, 429, 501):
            return finding(Level.WARNING, f"{config.host} lists no models: {error}", to_try)
        return finding(Level.FAULT, f"{config.host}: {error}", _advice(error.doubt, error.status))
    if any(_is_same_model(model, config.model) for model in models):
        return finding(Level.OK, f"{config.host} answers, and has this model")
    # Not a fault: llama.cpp takes any name, and hosted lists leave out aliases.
    advice = " ".join(filter(None, (suggest(config.model, models), f"({to_try})" if models else to_try)))
    return finding(Level.WARNING, f"{config.host} answers, but does not list this model", advice)


def _is_same_model(offered: str, name: str) -> bool:
    """Compares names loosely, since Ollama adds a tag, Gemini a prefix, and Anthropic a date."""
    stem, _, date = offered.rpartition("-")
    undated = stem if len(date) == 8 and date.isdecimal() else offered
    return name in (offered, offered.removesuffix(":latest"), offered.removeprefix("models/"), undated)


def _ask_test_question(config: JudgeConfig) -> Finding:
    import numpy as np

    from percept.judge.client import Judge

    picture = np.full((256, 256, 3), 255, np.uint8)
    picture[64:192, 64:192] = 0, 0, 220
    began = time.monotonic()
    (reply,) = Judge(config).ask(picture, ["Is there a red square?"]).replies
    if reply.doubt not in (None, UnknownReason.UNSURE):
        return Finding(Level.FAULT, Topic.JUDGE, "test", f"{reply.doubt}: {reply.text}", _advice(reply.doubt))
    if reply.answer != "yes":
        message = f"it did not see the red square in a test picture: {reply.text}"
        return Finding(Level.WARNING, Topic.JUDGE, "test", message, "Check that the model takes pictures")
    message = f"judged a test picture correctly in {format_duration(time.monotonic() - began)}"
    return Finding(Level.OK, Topic.JUDGE, "test", message)


def _advice(doubt: UnknownReason | None, status: int = 0) -> str:
    if status == 401:
        return "Check 'judge.api_key'"
    match doubt:
        case UnknownReason.UNREACHABLE:
            return "Start the server, or check 'judge.url'"
        case UnknownReason.TIMEOUT:
            return "Check the server's load, or raise 'judge.timeout'"
        case UnknownReason.RATE_LIMITED | UnknownReason.SERVER_ERROR:
            return "Check the server's log, or the account's limits"
    return "Check 'judge.url', 'judge.api_key', and that 'judge.model' takes pictures"
