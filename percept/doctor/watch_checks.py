"""Checks the records of the watch and its cameras: faults, blind time, lost frames and calls, and limits."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

from percept.common.times import format_time
from percept.common.units import format_duration
from percept.core.funnel import Bound, Funnel, FunnelRow
from percept.core.inputs import BlindCause, CameraFault, DropReason
from percept.core.sparse import sparse_warning
from percept.doctor.advice import BLIND_CAUSES, BOUNDS, DROPS, FAULTS, advice_for
from percept.doctor.findings import Finding, Level, Topic, format_counts
from percept.store.history import BlindInterval, CameraStatus, History
from percept.store.state import State

if TYPE_CHECKING:
    from percept.config import Config

STALE_AFTER = 30.0
_LONG_BLIND = 60.0
_MANY_DROPPED = 0.1
_SOME_DENIED = 0.1
_MOST_DENIED = 0.5
_FEW_DENIED = 50
"""This many frames may be denied at the start of a watch, when all cameras ask at once."""
_HARMLESS_BOUNDS = (Bound.HISTORY, Bound.TRACE, Bound.APPEARANCES, Bound.RESENT)
_AVOIDABLE_DROPS = (DropReason.SHED, DropReason.OVER_BUDGET, DropReason.DAMAGED, DropReason.DETECTOR_FAILED)


def is_current(status: CameraStatus) -> bool:
    return time.time() - status.at < STALE_AFTER


def check_watch(
    state: State, statuses: Sequence[CameraStatus], config: Config | None, watched: bool, tz: tzinfo
) -> Iterator[Finding]:
    live = [it for it in statuses if it.live and (config is None or it.camera in config.cameras)]
    last = format_time(max((status.at for status in statuses), default=0.0), tz)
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
            yield from _check_camera(status, watched, tz)


def check_problems(problems: Sequence[str], found: Sequence[Finding]) -> list[Finding]:
    """Reports what the running watch says is wrong, unless it is about a subject that has a finding."""
    subjects = tuple(
        f"{each.subject}: "
        for each in found
        if each.topic in (Topic.CAMERA, Topic.DELIVERY) and each.subject and each.level is not Level.OK
    )
    return [
        Finding(Level.FAULT, Topic.WATCH, None, problem, "See the watch's log")
        for problem in problems
        if not problem.startswith(subjects)
    ]


def check_frame_intervals(
    history: History, statuses: Sequence[CameraStatus], since: float | None, until: float | None
) -> Iterator[Finding]:
    for status in statuses:
        if apart := history.sparse_interval(status.camera, since, until):
            advice = "Raise 'fps', or have the source send a frame at least every second"
            yield Finding(Level.WARNING, Topic.BLIND, status.camera, sparse_warning(apart), advice)


def _check_camera(status: CameraStatus, watched: bool, tz: tzinfo) -> Iterator[Finding]:
    name, now = status.camera, watched and is_current(status)
    if watched and not now:
        advice = "Unless it has left the config, the watch is stuck or can't write: see its log"
        message = f"no heartbeat since {format_time(status.at, tz)}"
        yield Finding(Level.WARNING, Topic.CAMERA, name, message, advice)
    for fault in status.faults:
        # A camera that was moved still sees, and may have been moved on purpose.
        level = Level.FAULT if now and fault is not CameraFault.MOVED else Level.WARNING
        message = f"{fault} {'now' if now else 'when last watched'}: {status.source}"
        yield Finding(level, Topic.CAMERA, name, message, FAULTS[fault], {"fault": fault})
    if now and not status.faults:
        detector = f" with {status.detector}" if status.detector else ""
        where = f", on node {status.node}" if status.node else ""
        yield Finding(Level.OK, Topic.CAMERA, name, f"watching {status.source}{detector}{where}")


def check_blind_time(
    intervals: Sequence[BlindInterval], since: float | None, until: float | None, tz: tzinfo
) -> Iterator[Finding]:
    first, end = -math.inf if since is None else since, math.inf if until is None else until
    groups: dict[tuple[str, str], list[BlindInterval]] = {}
    for interval in intervals:
        groups.setdefault((interval.camera, interval.cause), []).append(interval)
    for (camera, cause), group in sorted(groups.items()):
        seconds = sum(min(interval.until, end) - max(interval.since, first) for interval in group)
        message = f"{format_duration(seconds)} of {cause}, last until {format_time(group[-1].until, tz)}"
        details = {"cause": cause, "seconds": round(seconds, 3)}
        if seconds >= _LONG_BLIND and cause != BlindCause.NO_INPUT:
            yield Finding(Level.WARNING, Topic.BLIND, camera, message, BLIND_CAUSES.get(cause), details)
        else:
            yield Finding(Level.OK, Topic.BLIND, camera, message, None, details)


def lacks_calls(row: FunnelRow) -> bool:
    """Whether most of a camera's frames were denied a detector call."""
    return sum(row.denied.values()) > max(_MOST_DENIED * row.judged, _FEW_DENIED)


def _check_denied_calls(row: FunnelRow) -> Iterator[Finding]:
    denied = sum(row.denied.values())
    if denied <= _SOME_DENIED * row.judged:
        return
    message = f"{denied / row.judged:.0%} of the judged frames went without a detector call that was due"
    message += f": {format_counts(row.denied)}"
    fix = advice_for(DROPS, row.denied)
    details = {"judged": row.judged, "denied": row.denied, "setting": fix.setting}
    if lacks_calls(row):
        message = f"fewer calls than it asked for: {message}"
        yield Finding(Level.WARNING, Topic.LIMIT, row.camera, message, fix.advice, details)
    else:
        advice = fix.advice if fix.setting == "budget" else None
        yield Finding(Level.OK, Topic.LIMIT, row.camera, message, advice, details)


def check_losses(funnel: Funnel) -> Iterator[Finding]:
    """Reports the frames that were dropped, the calls that were denied, and the limits that were reached."""
    busiest: dict[str, FunnelRow] = {row.camera: row for row in sorted(funnel.rows(), key=lambda r: r.seen)}
    for camera, row in sorted(busiest.items()):
        lost = {reason: number for reason, number in row.dropped.items() if reason in _AVOIDABLE_DROPS}
        if sum(lost.values()) > _MANY_DROPPED * row.gated:
            message = f"{sum(lost.values()) / row.gated:.0%} of the frames that mattered were dropped"
            advice = advice_for(DROPS, lost).advice
            yield Finding(Level.WARNING, Topic.LIMIT, camera, f"{message}: {format_counts(lost)}", advice)
        yield from _check_denied_calls(row)
    for camera, reached in funnel.bounds().items():
        for bound, times in reached.items():
            level = Level.OK if bound in _HARMLESS_BOUNDS else Level.WARNING
            yield Finding(level, Topic.LIMIT, camera, format_counts({bound: times}), BOUNDS.get(bound))
