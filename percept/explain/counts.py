"""Incidents for each hour or day of the site's clock, beside how much of it was watched."""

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
from percept.core.inputs import CameraFault
from percept.core.plan import BELIEF_CHANGED
from percept.store.history import Filter, GoalRecord, History
from percept.times import writable

By = Literal["hour", "day"]
_Span = tuple[float, float]

MAX_DAYS = 3660
_STEP = 900
"""Every time zone's hours and changes of offset fall on a quarter of an hour."""


@dataclass(frozen=True)
class CountRow:
    start: datetime
    end: datetime
    watched: float
    """The share of it that was watched, by the camera that watched least."""
    counts: dict[str, int | None]
    """For each goal. None where nothing watched for it."""


@dataclass(frozen=True)
class Counts:
    periods: list[CountRow]
    forgotten: bool
    """The range reaches back to incidents that the history has let go. That time counts as not watched."""


def count(history: History, wanted: Filter, goals: Sequence[str], by: By, zone: tzinfo | None) -> Counts:
    """Without `goals`, all but camera health. Without `zone`, by this machine's clock."""
    stored = history.goal_records()
    chosen = _chosen(stored, wanted.camera, goals)
    since = -math.inf if wanted.since is None else wanted.since
    until = math.inf if wanted.until is None else wanted.until
    kept_from = {each.camera: _kept_from(stored, each.camera) for each in chosen}
    spans = {
        camera: _joined(history.watched(camera, since, until), max(since, first), until)
        for camera, first in kept_from.items()
    }
    times = {each: history.fired_at(each.camera, each.goal, wanted) for each in chosen}
    own = {each: _joined(spans[each.camera], *_in_force(each, stored)) for each in chosen}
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
    edges = _edges(min(moments), max(moments) if wanted.until is None else until - 1e-3, by, zone)
    watched = [_seconds(spans[camera], edges) for camera in {each.camera for each in chosen}]
    fired: dict[str, Counter[int]] = {each.goal: Counter() for each in chosen}
    covered: dict[str, set[int]] = {goal: set() for goal in fired}
    for each in chosen:
        fired[each.goal].update(bisect_right(edges, at) - 1 for at in times[each])
        covered[each.goal].update(_seconds(own[each], edges), fired[each.goal])
    periods = [
        CountRow(
            _on_clock(start, zone),
            _on_clock(end, zone),
            round(min(seconds.get(place, 0.0) for seconds in watched) / (end - start), 3),
            {goal: fired[goal][place] if place in covered[goal] else None for goal in fired},
        )
        for place, (start, end) in enumerate(pairwise(edges))
    ]
    return Counts(periods, forgotten)


def _chosen(stored: list[GoalRecord], camera: str | None, goals: Sequence[str]) -> list[GoalRecord]:
    if stored and camera is not None:
        stored = _named(stored, "camera", camera)
    if stored and goals:
        return list(dict.fromkeys(each for goal in goals for each in _named(stored, "goal", goal)))
    return [each for each in stored if each.goal not in (*CameraFault, BELIEF_CHANGED)]


def _named(stored: list[GoalRecord], key: str, typed: str) -> list[GoalRecord]:
    if found := [each for each in stored if getattr(each, key).casefold() == typed.casefold()]:
        return found
    hint = suggest(typed, [getattr(each, key) for each in stored])
    raise InputError(f"nothing is on record for a {key} '{typed}'", hint=hint)


def _kept_from(stored: list[GoalRecord], camera: str) -> float:
    """The history forgets its oldest incidents first, and never how many there were."""
    own = [each for each in stored if each.camera == camera]
    if not any(each.forgotten for each in own):
        return -math.inf
    return min((each.oldest for each in own if each.oldest is not None), default=math.inf)


def _in_force(goal: GoalRecord, stored: list[GoalRecord]) -> _Span:
    """Old funnel counts merge and so end early. A goal was removed only if another outlasted it."""
    removed = any(each.camera == goal.camera and each.until > goal.until for each in stored)
    return goal.since, goal.until if removed else math.inf


def _joined(spans: Iterable[_Span], since: float, until: float) -> list[_Span]:
    """Sorted spans, cut to the range. Recordings of one camera may overlap."""
    joined = []
    for start, end in spans:
        if (start := max(start, since)) < (end := min(end, until)):
            joined.append((start, end))
            since = end
    return joined


def _seconds(spans: Iterable[_Span], edges: Sequence[int]) -> dict[int, float]:
    """How much of each period the spans cover, for the periods that they touch."""
    seconds: dict[int, float] = {}
    for start, end in spans:
        place = max(bisect_right(edges, start) - 1, 0)
        while place < len(edges) - 1 and edges[place] < end:
            seconds[place] = seconds.get(place, 0.0) + min(end, edges[place + 1]) - max(start, edges[place])
            place += 1
    return seconds


def _on_clock(epoch: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(epoch, zone) if zone else datetime.fromtimestamp(epoch).astimezone()


def _edges(first: float, last: float, by: By, zone: tzinfo | None) -> list[int]:
    """When each period from `first` to `last` starts, and when the last one ends."""
    if last - first > MAX_DAYS * 86400 or (first, last) != (writable(first), writable(last)):
        hint = "Narrow it with --since and --until"
        raise InputError(f"the range is longer than the limit of {MAX_DAYS:,} days", hint=hint)

    def period_of(epoch: int) -> object:
        clock = _on_clock(epoch, zone)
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
