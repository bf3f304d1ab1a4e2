"""Which evidence is kept longest: the policy, what the experiment made of it, and the pins."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from evidence import EvidenceUsage
from percept.common.units import format_size
from percept.doctor.findings import Finding, Level, Topic
from percept.store.state import State

FORMAT = 1
_NEARLY_FULL = 0.9


class _StoredVerdict(msgspec.Struct, frozen=True):
    format: int
    verdict: str


def check_policy(state: State, weighed: bool) -> Iterator[Finding]:
    path, verdict = state.folder / "experiments" / "retention.json", None
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_StoredVerdict)
        if stored.format != FORMAT:
            raise ValueError(f"it has format {stored.format}")
        verdict = stored.verdict
    except FileNotFoundError:
        pass
    except (OSError, ValueError, msgspec.DecodeError) as error:
        again = "Run 'percept experiment retention' again"
        yield Finding(Level.WARNING, Topic.EVIDENCE, None, f"{path} can't be read: {error}", again)
    policy = "surprise" if weighed else "uniform"
    message = f"policy: {policy}" + (f"; the retention experiment says {verdict}" if verdict else "")
    level, advice = Level.OK, None
    if verdict == "kept" and not weighed:
        advice = "Set 'evidence.policy: surprise'. On this site's history it kept more of what was looked for"
    elif verdict == "declined" and weighed:
        level, advice = (
            Level.WARNING,
            "Set 'evidence.policy: uniform', which did better on this site's history",
        )
    elif verdict != "kept" and weighed:
        advice = "Nothing shows yet that it helps here. 'percept experiment retention' decides"
    yield Finding(level, Topic.EVIDENCE, None, message, advice, {"policy": policy, "verdict": verdict})


def check_pins(usage: EvidenceUsage) -> Iterator[Finding]:
    more_room = "raise 'evidence.pinned_share' or 'evidence.max_size'"
    if usage.pinned_bytes and usage.max_pinned:
        message = f"pinned: {format_size(usage.pinned_bytes)} of {format_size(usage.max_pinned)}"
        full = usage.pinned_bytes >= _NEARLY_FULL * usage.max_pinned
        advice = f"To pin more, unpin some of 'percept evidence --pinned', or {more_room}" if full else None
        yield Finding(Level.OK, Topic.EVIDENCE, None, message, advice)
    if usage.released_pins:
        message = f"pins released because the limits were lowered: {usage.released_pins:,}"
        advice = f"To pin them again, {more_room}"
        yield Finding(Level.WARNING, Topic.EVIDENCE, None, message, advice)
