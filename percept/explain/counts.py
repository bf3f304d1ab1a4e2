"""Counts incidents for each hour or day of the site's clock, beside how much of it was watched."""

from __future__ import annotations

import math
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import pairwise
from typing import Literal

from percept.common.errors import InputError, suggest
from percept.common.times import local_datetime, writable
from percept.core.inputs import CameraFault
from percept.core.plan import BELIEF_CHANGED
from percept.core.sparse import watched_share
from percept.store.history import Filter, GoalRecord, History

By = Literal["hour", "day"]
_Interval = tuple[float, float]

MAX_DAYS = 3660
_STEP = 900
"""Every time zone's hours and changes of offset fall on a quarter of an hour."""


@dataclass(frozen=True)
class CountRow:
    """The counts of one hour or one day."""

    start: datetime
    end: datetime
    watched: float
    """The share of it that was watched, by the camera that watched least."""
    counts: dict[str, int | None]
    """The incidents of each goal. None where nothing watched for it."""


@dataclass(frozen=True)
class Counts:
    """A row for each hour or day of a range."""

    periods: list[CountRow]
    forgotten: bool
    """Whether the range reaches back to incidents that were pruned. That time counts as not watched."""


def count(history: History, wanted: Filter, goals: Sequence[str], by: By, tz: tzinfo) -> Counts:
    """Counts the incidents of the named goals, or without any of all goals but camera health."""
    stored = history.goal_records()
    chosen = _chosen_goals(stored, wanted.camera, goals)
    since = -math.inf if wanted.since is None else wanted.since
    until = math.inf if wanted.until is None else wanted.until
    kept_from = {each.camera: _kept_from(stored, each.camera) for each in chosen}
    spans = {
        camera: _merged(history.watched(camera, since, until), max(since, first), until)
        for camera, first in kept_from.items()
    }
    times = {each: history.fired_at(each.camera, each.goal, wanted) for each in chosen}
    own = {each: _merged(spans[each.camera], *_in_force(each, stored)) for each in chosen}
    # A goal or a camera that was not in use at the time is no column, and no gap in the watching.
    chosen = [each for each in chosen if goals or times[each] or own[each]] or chosen
    forgotten = any(first > since for first in kept_from.values())
    moments = [at for each in chosen for at in times[each]]
    moments += [at for each in chosen for start, end in own[each] for at in (start, max(start, end - 1e-3))]
    if wanted.since is not None:
        moments.append(since)
        if any(status.live and status.camera in spans for status in history.cameras()):
            moments.append(min(time.time(), until - 1e-3))
    if not chosen or not moments or since >= until:
        return Counts([], forgotten)
    edges = _edges(min(moments), max(moments) if wanted.until is None else until - 1e-3, by, tz)
    watched = [
        (_seconds_covered(spans[camera], edges), history.sparse_interval(camera, wanted.since, wanted.until))
        for camera in {each.camera for each in chosen}
    ]
    fired: dict[str, Counter[int]] = {each.goal: Counter() for each in chosen}
    covered: dict[str, set[int]] = {goal: set() for goal in fired}
    for each in chosen:
        fired[each.goal].update(bisect_right(edges, at) - 1 for at in times[each])
        covered[each.goal].update(_seconds_covered(own[each], edges), fired[each.goal])
    periods = [
        CountRow(
            local_datetime(start, tz),
            local_datetime(end, tz),
            round(
                min(seconds.get(row, 0.0) * watched_share(apart) for seconds, apart in watched)
                / (end - start),
                3,
            ),
            {goal: fired[goal][row] if row in covered[goal] else None for goal in fired},
        )
        for row, (start, end) in enumerate(pairwise(edges))
    ]
    return Counts(periods, forgotten)


def _chosen_goals(stored: list[GoalRecord], camera: str | None, goals: Sequence[str]) -> list[GoalRecord]:
    if stored and camera is not None:
        stored = _with_name(stored, "camera", camera)
    if stored and goals:
        return list(dict.fromkeys(each for goal in goals for each in _with_name(stored, "goal", goal)))
    return [each for each in stored if each.goal not in (*CameraFault, BELIEF_CHANGED)]


def _with_name(stored: list[GoalRecord], key: str, typed: str) -> list[GoalRecord]:
    if found := [each for each in stored if getattr(each, key).casefold() == typed.casefold()]:
        return found
    hint = suggest(typed, [getattr(each, key) for each in stored])
    raise InputError(f"nothing is on record for a {key} '{typed}'", hint=hint)


def _kept_from(stored: list[GoalRecord], camera: str) -> float:
    """Returns since when a camera's incidents are complete. The oldest are pruned first, but stay counted."""
    own = [each for each in stored if each.camera == camera]
    if not any(each.forgotten for each in own):
        return -math.inf
    return min((each.oldest for each in own if each.oldest is not None), default=math.inf)


def _in_force(goal: GoalRecord, stored: list[GoalRecord]) -> _Interval:
    """Returns when a goal was in the config.

    Old funnel counts merge and so end early. A goal was therefore removed only if another outlasted it.
    """
    removed = any(each.camera == goal.camera and each.until > goal.until for each in stored)
    return goal.since, goal.until if removed else math.inf


def _merged(spans: Iterable[_Interval], since: float, until: float) -> list[_Interval]:
    """Cuts sorted spans to the range and removes overlaps, which recordings of one camera may have."""
    joined = []
    for start, end in spans:
        if (start := max(start, since)) < (end := min(end, until)):
            joined.append((start, end))
            since = end
    return joined


def _seconds_covered(spans: Iterable[_Interval], edges: Sequence[int]) -> dict[int, float]:
    """Returns how much of each row the spans cover, for the rows that they touch."""
    seconds: dict[int, float] = {}
    for start, end in spans:
        row = max(bisect_right(edges, start) - 1, 0)
        while row < len(edges) - 1 and edges[row] < end:
            seconds[row] = seconds.get(row, 0.0) + min(end, edges[row + 1]) - max(start, edges[row])
            row += 1
    return seconds


def _edges(first: float, last: float, by: By, tz: tzinfo) -> list[int]:
    """Returns when each row from `first` to `last` starts, and when the last one ends."""
    if last - first > MAX_DAYS * 86400 or (first, last) != (writable(first), writable(last)):
        hint = "Narrow it with --since and --until"
        raise InputError(f"the range is longer than the limit of {MAX_DAYS:,} days", hint=hint)

    def period_of(epoch: int) -> object:
        clock = local_datetime(epoch, tz)
        return (clock.date(), clock.hour, clock.utcoffset()) if by == "hour" else clock.date()

    at = int(first // _STEP) * _STEP
    current = period_of(at)
    while period_of(at - _STEP) == current:
        at -= _STEP
    edges = [at]
    while edges[-1] <= max(first, last):
        at += _STEP
        if (period := period_of(at)) != current:
            edges.append(at)
            current = period
    return edges
