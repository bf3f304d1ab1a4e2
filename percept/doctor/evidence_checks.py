"""Checks the evidence store: its size, what it refused, its retention policy and its pins."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import msgspec

from evidence import EvidenceUsage, LossReason
from percept.common.errors import PerceptError
from percept.common.units import format_size
from percept.doctor.findings import Finding, Level, Topic, format_counts
from percept.store.state import State

if TYPE_CHECKING:
    from percept.config import Config

FORMAT = 1
"""The format of the retention experiment's result that can be read."""
_NEARLY_FULL = 0.9
_REFUSAL_ADVICE = {
    LossReason.TOO_BIG: "Raise 'evidence.max_size'",
    LossReason.STORE_FULL: "Raise 'evidence.max_size'",
    LossReason.OVER_BUDGET: "Raise 'evidence.episode_budget'",
    LossReason.DISK_FULL: "Free some space, or lower 'evidence.max_size'",
    LossReason.WRITE_FAILED: "Check the disk, and the permissions of the evidence folder",
    LossReason.BUSY: "Set the camera to H.264 at a lower bit rate, or lower 'evidence.clip_size'",
    LossReason.ENCODING_FAILED: "Set the camera to H.264, and 'transport' to tcp",
}


class _StoredVerdict(msgspec.Struct, frozen=True):
    format: int
    verdict: str


def read_usage(state: State) -> EvidenceUsage:
    try:
        with closing(state.read_evidence()) as store:
            return store.usage()
    except PerceptError as error:
        return EvidenceUsage(fault=error.message)


def check_evidence(state: State, config: Config | None, usage: EvidenceUsage) -> Iterator[Finding]:
    yield from _check_store(usage)
    if usage.max_size is not None or (state.folder / "experiments").exists():
        yield from check_policy(state, config.evidence.policy == "surprise" if config else usage.weighed)
    yield from _check_pins(usage)


def _check_store(usage: EvidenceUsage) -> Iterator[Finding]:
    if usage.fault:
        advice = "Check the evidence folder's permissions. The next watch replaces a damaged index"
        yield Finding(Level.FAULT, Topic.EVIDENCE, None, usage.fault, advice)
    elif usage.max_size is not None:
        used = usage.disk_bytes + usage.index_bytes
        message = f"{format_size(used)} of {format_size(usage.max_size)}, items: {usage.items:,}"
        message += f"; evicted: {format_counts(usage.evictions)}" if usage.evictions else ""
        longer = (
            "To keep it longer, raise 'evidence.max_size'" if LossReason.SIZE_CAP in usage.evictions else None
        )
        yield Finding(Level.OK, Topic.EVIDENCE, None, message, longer, usage.to_json())
    if refused := {reason: n for reason, n in usage.refusals.items() if reason in _REFUSAL_ADVICE}:
        advice = _REFUSAL_ADVICE[max(refused, key=refused.__getitem__)]
        yield Finding(Level.WARNING, Topic.EVIDENCE, None, f"never stored: {format_counts(refused)}", advice)
    if usage.unrecorded:
        message = f"not recorded, since the index was busy or failing: {format_counts(usage.unrecorded)}"
        advice = "That evidence may be evicted sooner than it would have been"
        yield Finding(Level.OK, Topic.EVIDENCE, None, message, advice)
    for name in usage.damaged_indexes:
        advice = "Check the disk, then delete that file from the evidence folder"
        yield Finding(Level.WARNING, Topic.EVIDENCE, None, f"a damaged index was set aside as {name}", advice)


def check_policy(state: State, weighed: bool) -> Iterator[Finding]:
    """Compares the policy with the retention experiment's verdict. `weighed` means the policy `surprise`."""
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
        level = Level.WARNING
        advice = "Set 'evidence.policy: uniform', which did better on this site's history"
    elif verdict != "kept" and weighed:
        advice = "Nothing shows yet that it helps here. 'percept experiment retention' decides"
    yield Finding(level, Topic.EVIDENCE, None, message, advice, {"policy": policy, "verdict": verdict})


def _check_pins(usage: EvidenceUsage) -> Iterator[Finding]:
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
