"""Measures how long each camera watched and was blind in a range, and counts its faults."""

from __future__ import annotations

import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from percept.explain.counts import Interval, WatchedGoal, clipped, length_of
from percept.explain.summary.ranges import SummaryRange
from percept.store.history import BlindInterval, History

NOT_WATCHING = "not_watching"
"""The cause of a live camera's blind time for which none is on record."""
_HEARTBEAT_AGE = 10.0
"""Seconds. A camera with a newer heartbeat is running, and may not have stored its last moments yet."""


class CameraTotal(Struct, frozen=True):
    """How one camera did. Time that is neither watched nor blind lies outside its footage."""

    camera: str
    watched_seconds: float
    blind_seconds: float
    causes: dict[str, float]
    """The blind seconds by cause, longest first."""
    faults: dict[str, int]
    """The incidents of camera health, by goal."""
    frames_apart: float | None
    """The mean seconds between its frames, if they are so rare that visits are missed."""


def camera_totals(
    history: History, period: SummaryRange, extents: dict[str, Interval], faults: Iterable[WatchedGoal]
) -> list[CameraTotal]:
    """Returns the cameras that were in use, the one that was blind longest first.

    A live camera is blind whenever it does not watch, from when it was set up. A recording is blind only
    in its own gaps.
    """
    since, until, now = period.since, period.reached, time.time()
    # A live camera in a trace is not resumable, and is not blind after the trace ends.
    live = {each.camera: each.at for each in history.cameras() if each.live and each.resumable}
    recorded, fired = history.blind(since, until), [each for each in faults if each.times]
    totals = []
    for camera in sorted({*extents, *(each.camera for each in fired)}):
        watched = clipped(history.watched(camera, since, until), since, until)
        causes = _blind_by_cause([each for each in recorded if each.camera == camera], watched, since, until)
        if camera in live and camera in extents:
            first, last = extents[camera]
            due = min(last if live[camera] > now - _HEARTBEAT_AGE else now, until)
            causes[NOT_WATCHING] = due - max(first, since) - length_of(watched) - sum(causes.values())
        causes = {
            cause: round(seconds, 1) for cause, seconds in Counter(causes).most_common() if seconds >= 1
        }
        own_faults = {each.goal: len(each.times) for each in fired if each.camera == camera}
        if watched or causes or own_faults:
            seconds = round(length_of(watched), 1), round(sum(causes.values()), 1)
            apart = history.sparse_interval(camera, since, until)
            totals.append(CameraTotal(camera, *seconds, causes, own_faults, apart and round(apart, 1)))
    return sorted(totals, key=lambda each: -each.blind_seconds)


def _blind_by_cause(
    blind: Sequence[BlindInterval], watched: Sequence[Interval], since: float, until: float
) -> dict[str, float]:
    """Adds up blind time. Recordings may overlap, so none counts twice, or where another one watched."""
    causes: dict[str, float] = {}
    for each in blind:
        if (start := max(each.since, since)) < (end := min(each.until, until)):
            first = bisect_right(watched, start, key=lambda span: span[1])
            last = bisect_left(watched, end, key=lambda span: span[0])
            seen = length_of(clipped(watched[first:last], start, end))
            causes[each.cause], since = causes.get(each.cause, 0.0) + end - start - seen, end
    return causes
