"""The disk, the database, the evidence and the clock."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evidence import EvidenceUsage, LossReason
from percept.common.errors import PerceptError
from percept.common.units import format_duration, format_size
from percept.doctor.evidence_checks import check_pins, check_policy
from percept.doctor.findings import Finding, Level, Topic, listed
from percept.store.damage import is_damage
from percept.store.database import StoreError
from percept.store.history import CameraStatus
from percept.store.state import State
from percept.times import local

if TYPE_CHECKING:
    from percept.config import Config

FULL_DISK = 2_000_000
LOW_DISK = 200_000_000
_CLOCK_SLACK = 60.0
_DAMAGE_ADVICE = "The next watch sets it aside and begins a new one. To keep the history, restore a backup"
_REFUSAL_ADVICE = {
    LossReason.TOO_BIG: "Raise 'evidence.max_size'",
    LossReason.STORE_FULL: "Raise 'evidence.max_size'",
    LossReason.OVER_BUDGET: "Raise 'evidence.episode_budget'",
    LossReason.DISK_FULL: "Free some space, or lower 'evidence.max_size'",
    LossReason.WRITE_FAILED: "Check the disk, and the permissions of the evidence folder",
    LossReason.BUSY: "Use a smaller 'main_stream', or set 'evidence.clips: false'",
    LossReason.ENCODING_FAILED: "Set the camera to H.264, and 'transport' to tcp",
}


def check_database(state: State, flaw: str | StoreError | None) -> Iterator[Finding]:
    if isinstance(flaw, StoreError) and not is_damage(flaw):
        advice = "Check the disk, and run the doctor as the user who runs the watch"
        yield Finding(Level.FAULT, Topic.DATABASE, None, f"{state.database}: {flaw.message}", advice)
    elif flaw:
        why = flaw.__cause__ if isinstance(flaw, StoreError) else flaw
        yield Finding(
            Level.FAULT, Topic.DATABASE, None, f"{state.database} is damaged: {why}", _DAMAGE_ADVICE
        )
    elif state.database.exists():
        yield Finding(Level.OK, Topic.DATABASE, None, f"sound, {format_size(_size(state.database))}")
    for path in state.set_aside():
        advice = "Its history is not in the new one. Salvage it with sqlite3's .recover, then move it away"
        yield Finding(Level.WARNING, Topic.DATABASE, None, f"a damaged one was set aside as {path}", advice)


def _size(database: Path) -> int:
    """With its write-ahead log, which comes and goes."""
    size = 0
    for suffix in "", "-wal":
        with suppress(OSError):
            size += Path(f"{database}{suffix}").stat().st_size
    return size


def check_storage(state: State, config: Config | None) -> Iterator[Finding]:
    try:
        with closing(state.read_evidence()) as store:
            usage = store.usage()
    except PerceptError as error:
        usage = EvidenceUsage(fault=error.message)
    cap = config.evidence.max_size if config else usage.max_size or 0
    yield _disk(state.folder, cap - usage.disk_bytes)
    yield from _evidence(usage)
    if usage.max_size is not None or (state.folder / "experiments").exists():
        yield from check_policy(state, config.evidence.policy == "surprise" if config else usage.weighed)
    yield from check_pins(usage)


def _disk(folder: Path, to_come: int) -> Finding:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        # A watch that runs as another user may well be able to.
        level = Level.WARNING if nearest == folder else Level.FAULT
        advice = "Run as the user who runs the watch, or choose another --state"
        return Finding(level, Topic.DISK, None, f"this user can't write to {nearest}", advice)
    free = shutil.disk_usage(nearest).free
    room, details = f"{format_size(free)} free for {folder}", {"free_bytes": free}
    advice = "Free some space, lower 'evidence.max_size', or move --state to a larger disk"
    if free < FULL_DISK:
        return Finding(Level.FAULT, Topic.DISK, None, f"the disk is full: {room}", advice, details)
    if free < to_come:
        room += f", and evidence may grow by {format_size(to_come)}"
    if free < max(to_come, LOW_DISK):
        return Finding(Level.WARNING, Topic.DISK, None, f"only {room}", advice, details)
    return Finding(Level.OK, Topic.DISK, None, room, None, details)


def _evidence(usage: EvidenceUsage) -> Iterator[Finding]:
    if usage.fault:
        advice = "Check the evidence folder's permissions. The next watch replaces a damaged index"
        yield Finding(Level.FAULT, Topic.EVIDENCE, None, usage.fault, advice)
    elif usage.max_size is not None:
        held = f"{format_size(usage.disk_bytes)} of {format_size(usage.max_size)}, items: {usage.items:,}"
        held += f"; evicted: {listed(usage.evictions)}" if usage.evictions else ""
        longer = (
            "To keep it longer, raise 'evidence.max_size'" if LossReason.SIZE_CAP in usage.evictions else None
        )
        yield Finding(Level.OK, Topic.EVIDENCE, None, held, longer, usage.to_json())
    if refused := {reason: n for reason, n in usage.refusals.items() if reason in _REFUSAL_ADVICE}:
        advice = _REFUSAL_ADVICE[max(refused, key=refused.__getitem__)]
        yield Finding(Level.WARNING, Topic.EVIDENCE, None, f"never stored: {listed(refused)}", advice)
    for name in usage.damaged_indexes:
        advice = "Check the disk, then delete that file from the evidence folder"
        yield Finding(Level.WARNING, Topic.EVIDENCE, None, f"a damaged index was set aside as {name}", advice)


def check_clock(statuses: Sequence[CameraStatus]) -> Finding:
    """No time server is asked. A clock is suspect when it is behind something that has happened."""
    now = time.time()
    shown = f"{local(now)} {time.strftime('%Z')}"
    past = {
        "the last watch": max((status.at for status in statuses), default=0.0),
        "Percept's installation": Path(__file__).stat().st_mtime,
    }
    for event, at in past.items():
        if at - now > _CLOCK_SLACK:
            message = f"{shown}, which is {format_duration(at - now)} before {event}"
            advice = "Turn on time synchronisation. Incidents' dates and schedules depend on it"
            return Finding(Level.WARNING, Topic.CLOCK, None, message, advice)
    return Finding(Level.OK, Topic.CLOCK, None, shown)
