"""Checks what the state depends on: its database, its disk, the memory and the clock."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from evidence import EvidenceUsage
from evidence.database_files import integrity_problem
from percept.common.errors import PerceptError
from percept.common.times import format_time, local_datetime
from percept.common.units import format_duration, format_size
from percept.doctor.findings import Finding, Level, Topic, fault_from
from percept.memory.memory import Memory
from percept.store.database import StoreError, is_damage
from percept.store.history import CameraStatus
from percept.store.site import SiteDatabase
from percept.store.state import State
from percept.store.status import WatchStatus

if TYPE_CHECKING:
    from percept.config import Config

FULL_DISK = 2_000_000
LOW_DISK = 200_000_000
_CLOCK_SLACK = 60.0
_LOSS_SHOWN_FOR = 30 * 86_400.0
_ACCESS_ADVICE = "Check the disk, and run the doctor as the user who runs the watch"
_DAMAGE_ADVICE = "The next watch sets it aside and begins a new one. To keep the history, restore a backup"


def check_database(state: State, problem: str | StoreError | None) -> Iterator[Finding]:
    if isinstance(problem, StoreError) and not is_damage(problem):
        yield fault_from(Topic.DATABASE, None, problem, _ACCESS_ADVICE)
    elif problem:
        why = problem.__cause__ if isinstance(problem, StoreError) else problem
        yield Finding(
            Level.FAULT, Topic.DATABASE, None, f"{state.database} is damaged: {why}", _DAMAGE_ADVICE
        )
    elif state.database.exists():
        yield Finding(Level.OK, Topic.DATABASE, None, f"sound, {format_size(_size(state.database))}")


def check_site(state: State) -> Iterator[Finding]:
    """Checks `site.db`, which holds the arming."""
    site = SiteDatabase(state)
    try:
        with site.reading() as db:
            why = integrity_problem(db)
    except PerceptError as error:
        if not is_damage(error):
            yield fault_from(Topic.DATABASE, None, error, _ACCESS_ADVICE)
            return
        why = str(error.__cause__)
    if why:
        advice = "The next watch sets it aside and begins a new one, as 'percept arm' and 'disarm' do"
        yield Finding(Level.FAULT, Topic.DATABASE, None, f"{site.path} is damaged: {why}", advice)


def check_losses(state: State, status: WatchStatus, tz: tzinfo) -> Iterator[Finding]:
    """Reports the databases that were set aside, and those that a watch found gone in the last month."""
    for path in state.set_aside():
        advice = "What it held is not in the new one. Salvage it with sqlite3's .recover, then move it away"
        yield Finding(Level.WARNING, Topic.DATABASE, None, f"a damaged one was set aside as {path}", advice)
    for loss in status.losses:
        if time.time() - loss.at < _LOSS_SHOWN_FOR and "set aside as" not in loss.message:
            message = f"{format_time(loss.at, tz)}: {loss.message}"
            advice = "Unless that was meant, find what did it, and restore a backup"
            yield Finding(Level.WARNING, Topic.DATABASE, None, message, advice)


def _size(database: Path) -> int:
    """Includes the write-ahead log, which comes and goes."""
    size = 0
    for suffix in "", "-wal":
        with suppress(OSError):
            size += Path(f"{database}{suffix}").stat().st_size
    return size


def check_disk(folder: Path, config: Config | None, usage: EvidenceUsage) -> Finding:
    """Also warns if the evidence may still grow by more than is free."""
    growth = (
        (config.evidence.max_size if config else usage.max_size or 0) - usage.disk_bytes - usage.index_bytes
    )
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
    if free < growth:
        room += f", and evidence may grow by {format_size(growth)}"
    if free < max(growth, LOW_DISK):
        return Finding(Level.WARNING, Topic.DISK, None, f"only {room}", advice, details)
    return Finding(Level.OK, Topic.DISK, None, room, None, details)


def check_memory(state: State) -> list[Finding]:
    """Checks that the memory opens, and warns of conflicts that wait for a person."""
    if not state.memory.exists():
        return []
    try:
        with Memory(state, create=False) as memory:
            ((facts, conflicts),) = memory.rows(
                "SELECT (SELECT count(*) FROM facts), count(*) FROM conflicts WHERE settled IS NULL"
            )
    except PerceptError as error:
        advice = "Restore it from a backup. Else the next watch sets it aside, and rebuilds what cameras saw"
        return [fault_from(Topic.MEMORY, None, error, advice)]
    message = f"facts: {facts:,}, open conflicts: {conflicts:,}"
    details = {"facts": facts, "conflicts": conflicts}
    if conflicts:
        return [Finding(Level.WARNING, Topic.MEMORY, None, message, "See: percept memory beliefs", details)]
    return [Finding(Level.OK, Topic.MEMORY, None, message, details=details)]


def check_clock(statuses: Sequence[CameraStatus], tz: tzinfo) -> Finding:
    """Warns if the clock is behind something that has happened. It asks no time server."""
    now = time.time()
    shown = f"{format_time(now, tz)} {local_datetime(now, tz):%Z}"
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
