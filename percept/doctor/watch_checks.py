"""How the watch and its cameras have fared, by the records."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from percept.common.units import format_duration
from percept.core.funnel import Bound, Funnel, FunnelRow
from percept.core.inputs import BlindCause, CameraFault, DropReason
from percept.doctor.advice import BLINDNESS, BOUNDS, DROPS, FAULTS, remedy
from percept.doctor.findings import Finding, Level, Topic, listed
from percept.store.history import BlindInterval, CameraStatus
from percept.store.state import State
from percept.times import local

if TYPE_CHECKING:
    from percept.config import Config

STALE_AFTER = 30.0
_LONG_BLIND = 60.0
_MANY_DROPPED = 0.1
_OWN_DOING = (DropReason.SHED, DropReason.OVER_BUDGET, DropReason.DAMAGED, DropReason.DETECTOR_FAILED)


def is_current(status: CameraStatus) -> bool:
    return time.time() - status.at < STALE_AFTER


def check_watch(
    state: State, statuses: Sequence[CameraStatus], config: Config | None, watched: bool
) -> Iterator[Finding]:
    live = [it for it in statuses if it.live and (config is None or it.camera in config.cameras)]
    last = local(max((status.at for status in statuses), default=0.0))
    if watched:
        yield Finding(Level.OK, Topic.WATCH, None, "running")
    elif live:
        yield Finding(Level.WARNING, Topic.WATCH, None, f"not running since {last}", "Start percept watch")
    elif statuses:
        yield Finding(Level.OK, Topic.WATCH, None, f"ended at {last}")
    else:
        message = f"nothing has been watched into {state.folder}"
        yield Finding(Level.OK, Topic.WATCH, None, message, None if config else "Try: percept demo")
    for status in statuses:
        if status in live or (watched and is_current(status)):
            yield from _camera(status, watched)


def _camera(status: CameraStatus, watched: bool) -> Iterator[Finding]:
    name, now = status.camera, watched and is_current(status)
    if watched and not now:
        advice = "Unless it has left the config, the watch is stuck or can't write: see its log"
        yield Finding(Level.WARNING, Topic.CAMERA, name, f"no heartbeat since {local(status.at)}", advice)
    for fault in status.faults:
        # A camera that was moved still sees, and may have been moved on purpose.
        level = Level.FAULT if now and fault is not CameraFault.MOVED else Level.WARNING
        message = f"{fault} {'now' if now else 'when last watched'}: {status.source}"
        yield Finding(level, Topic.CAMERA, name, message, FAULTS[fault], {"fault": fault})
    if now and not status.faults:
        processor = f" with {status.detector}" if status.detector else ""
        where = f", on node {status.node}" if status.node else ""
        yield Finding(Level.OK, Topic.CAMERA, name, f"watching {status.source}{processor}{where}")


def check_blindness(
    spells: Sequence[BlindInterval], since: float | None, until: float | None
) -> Iterator[Finding]:
    first, end = -math.inf if since is None else since, math.inf if until is None else until
    groups: dict[tuple[str, str], list[BlindInterval]] = {}
    for spell in spells:
        groups.setdefault((spell.camera, spell.cause), []).append(spell)
    for (camera, cause), group in sorted(groups.items()):
        seconds = sum(min(spell.until, end) - max(spell.since, first) for spell in group)
        message = f"{format_duration(seconds)} of {cause}, last until {local(group[-1].until)}"
        details = {"cause": cause, "seconds": round(seconds, 3)}
        if seconds >= _LONG_BLIND and cause != BlindCause.NO_INPUT:
            yield Finding(Level.WARNING, Topic.BLIND, camera, message, BLINDNESS.get(cause), details)
        else:
            yield Finding(Level.OK, Topic.BLIND, camera, message, None, details)


def check_losses(funnel: Funnel) -> Iterator[Finding]:
    """Frames that were dropped, and limits that were reached."""
    longest: dict[str, FunnelRow] = {row.camera: row for row in sorted(funnel.rows(), key=lambda r: r.seen)}
    for camera, row in sorted(longest.items()):
        lost = {reason: number for reason, number in row.dropped.items() if reason in _OWN_DOING}
        if sum(lost.values()) > _MANY_DROPPED * row.gated:
            message = f"{sum(lost.values()) / row.gated:.0%} of the frames that mattered were dropped"
            advice = remedy(DROPS, lost).advice
            yield Finding(Level.WARNING, Topic.LIMIT, camera, f"{message}: {listed(lost)}", advice)
    for camera, reached in funnel.bounds().items():
        for bound, times in reached.items():
            level = Level.OK if bound in (Bound.HISTORY, Bound.TRACE, Bound.APPEARANCES) else Level.WARNING
            yield Finding(level, Topic.LIMIT, camera, listed({bound: times}), BOUNDS.get(bound))
