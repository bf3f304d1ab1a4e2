"""Counts incidents for each hour, day, week or month of the site's clock, beside how much was watched."""

from __future__ import annotations

import math
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from typing import Literal

from percept.common.errors import InputError, suggest
from percept.common.times import local_datetime, writable
from percept.core.inputs import CameraFault
from percept.core.plan import BELIEF_CHANGED
from percept.core.sparse import watched_share
from percept.store.history import Filter, GoalRecord, History
from percept.store.timezone import latest_timezone

By = Literal["hour", "day", "week", "month"]
Interval = tuple[float, float]

MAX_DAYS = 3660
FORGOTTEN_NOTE = (
    "The oldest incidents were forgotten, so their time shows as not watched. See history.max_size"
)
_STEP = 900
"""Every time zone's hours and changes of offset fall on a quarter of an hour."""
_MOST_DAYS_BY: dict[By, float] = {"hour": 2.1, "day": 63, "week": 400}
"""The longest range that each unit suits, so that a chart has at most about 60 bars."""


@dataclass(frozen=True)
class CountRow:
    """The counts of one hour, day, week or month."""

    start: datetime
    end: datetime
    watched: float
    """The share of it that was watched, by the camera that watched least."""
    counts: dict[str, int | None]
    """The incidents of each goal. None where nothing watched for it."""
    shares: dict[str, float]
    """What `watched` is for each goal by itself."""


@dataclass(frozen=True)
class Counts:
    """A row for each hour, day, week or month of a range."""

    by: By
    periods: list[CountRow]
    forgotten: bool
    """Whether the range reaches back to incidents that were pruned. That time counts as not watched."""

    def header(self) -> list[str]:
        """Returns the names of the columns of `cells`, and last `watched`."""
        goals = self.periods[0].counts if self.periods else ()
        return [self.by, *(["offset"] if self.by == "hour" else []), *goals, "watched"]

    def cells(self, period: CountRow) -> list[object]:
        """The offset tells autumn's two 02:00s apart. It has its own cell, or a spreadsheet reads no time."""
        start = period.start
        if self.by == "hour":
            return [f"{start:%Y-%m-%d %H:%M}", f"UTC{start.isoformat()[19:]}", *period.counts.values()]
        return [f"{start:%Y-%m}" if self.by == "month" else f"{start:%Y-%m-%d}", *period.counts.values()]

    def csv_rows(self) -> list[Sequence[object]]:
        """Returns the header and the rows. Without any row there is no header either."""
        rows = [[*self.cells(each), each.watched] for each in self.periods]
        return [self.header(), *rows] if rows else []


@dataclass(frozen=True)
class WatchedGoal:
    """What one camera has on record for one goal, within a range."""

    camera: str
    goal: str
    times: list[float]
    """When it fired, earliest first."""
    spans: list[Interval]
    """When the camera watched for it."""
    camera_spans: list[Interval]
    """When the camera watched at all."""
    frame_share: float
    """The share of that time which its frames stand for. It is below 1 where they are rare."""
    forgotten: bool
    """Whether the range reaches back to pruned incidents, whose time is in no span."""

    @property
    def in_use(self) -> bool:
        return bool(self.times or self.spans)


def count(history: History, wanted: Filter, goals: Sequence[str], by: By | None, tz: tzinfo) -> Counts:
    """Counts the incidents of the named goals, or without any of all goals but camera health.

    Without `by`, the unit suits the length of the range.
    """
    since, until = _ends(wanted)
    chosen = read_goals(history, history.goal_records(), wanted, goals)
    forgotten = any(each.forgotten for each in chosen)
    # A goal or a camera that was not in use at the time is no column, and no gap in the watching.
    chosen = [each for each in chosen if goals or each.in_use] or chosen
    moments = [at for each in chosen for at in (*each.times[:1], *each.times[-1:])]
    moments += [at for each in chosen for start, end in each.spans for at in (start, max(start, end - 1e-3))]
    if wanted.since is not None:
        moments.append(since)
        cameras = {each.camera for each in chosen}
        if any(status.live and status.camera in cameras for status in history.cameras()):
            moments.append(min(time.time(), until - 1e-3))
    if not chosen or not moments or since >= until:
        return Counts(by or "hour", [], forgotten)
    first, last = min(moments), max(moments) if wanted.until is None else until - 1e-3
    by = by or unit_for(last - first)
    return Counts(by, tabulate(chosen, edges_of(first, last, by, tz), tz), forgotten)


def read_goals(
    history: History, stored: list[GoalRecord], wanted: Filter, goals: Sequence[str] = ()
) -> list[WatchedGoal]:
    """Reads the named goals of those that are stored, or without any all goals but camera health."""
    (since, until), chosen = _ends(wanted), _chosen_goals(stored, wanted.camera, goals)
    live, times = {each.camera for each in history.cameras() if each.live}, history.fired_at(wanted)
    cameras: dict[str, tuple[list[Interval], float, bool]] = {}
    for camera in {each.camera for each in chosen}:
        kept_from = _kept_from(stored, camera, live)
        cameras[camera] = (
            clipped(history.watched(camera, since, until), max(since, kept_from), until),
            watched_share(history.sparse_interval(camera, wanted.since, wanted.until)),
            kept_from > since,
        )
    return [
        WatchedGoal(
            each.camera,
            each.goal,
            times.get((each.camera, each.goal), []),
            clipped(cameras[each.camera][0], *_in_force(each, stored)),
            *cameras[each.camera],
        )
        for each in chosen
    ]


def tabulate(chosen: Sequence[WatchedGoal], edges: Sequence[float], tz: tzinfo) -> list[CountRow]:
    """Returns a row for the time between each edge and the next."""
    cameras = [
        (_seconds_covered(each.camera_spans, edges), each.frame_share)
        for each in {each.camera: each for each in chosen}.values()
    ]
    goals: dict[str, list[tuple[WatchedGoal, dict[int, float]]]] = {}
    for each in chosen:
        goals.setdefault(each.goal, []).append((each, _seconds_covered(each.spans, edges)))
    rows = []
    for row, (start, end) in enumerate(pairwise(edges)):
        counts: dict[str, int | None] = {}
        shares: dict[str, float] = {}
        for goal, parts in goals.items():
            fired = sum(bisect_left(each.times, end) - bisect_left(each.times, start) for each, _ in parts)
            counts[goal] = fired if fired or any(row in seconds for _, seconds in parts) else None
            least = min(seconds.get(row, 0.0) * each.frame_share for each, seconds in parts)
            shares[goal] = round(least / (end - start), 3)
        watched = round(min(seconds.get(row, 0.0) * share for seconds, share in cameras) / (end - start), 3)
        rows.append(CountRow(local_datetime(start, tz), local_datetime(end, tz), watched, counts, shares))
    return rows


def unit_for(seconds: float) -> By:
    """Returns the unit in which a range of this length makes a readable chart."""
    return next((by for by, days in _MOST_DAYS_BY.items() if seconds <= days * 86400), "month")


def counting_timezone(history: History, camera: str | None) -> tzinfo:
    """Returns the time zone that the camera was watched in, else the site's."""
    statuses = [each for each in history.cameras() if each.timezone]
    own = [each for each in statuses if camera and each.camera.casefold() == camera.casefold()]
    return latest_timezone(own or statuses)


def _ends(wanted: Filter) -> Interval:
    return (
        -math.inf if wanted.since is None else wanted.since,
        math.inf if wanted.until is None else wanted.until,
    )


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


def _kept_from(stored: list[GoalRecord], camera: str, live: set[str]) -> float:
    """Returns since when a camera's incidents are complete. The oldest are pruned first, but stay counted.

    Live cameras store theirs in the order of time, so the oldest that is left of any holds for them all.
    """
    if not any(each.forgotten for each in stored if each.camera == camera):
        return -math.inf
    alike = live if camera in live else {camera}
    oldest = (each.oldest for each in stored if each.camera in alike and each.oldest is not None)
    return min(oldest, default=math.inf)


def _in_force(goal: GoalRecord, stored: list[GoalRecord]) -> Interval:
    """Returns when a goal was in the config.

    Old funnel counts merge and so end early. A goal was therefore removed only if another outlasted it.
    """
    removed = any(each.camera == goal.camera and each.until > goal.until for each in stored)
    return goal.since, goal.until if removed else math.inf


def clipped(spans: Iterable[Interval], since: float, until: float) -> list[Interval]:
    """Cuts sorted spans to the range and removes overlaps, which recordings of one camera may have."""
    joined = []
    for start, end in spans:
        if (start := max(start, since)) < (end := min(end, until)):
            joined.append((start, end))
            since = end
    return joined


def length_of(spans: Iterable[Interval]) -> float:
    return sum(end - start for start, end in spans)


def _seconds_covered(spans: Iterable[Interval], edges: Sequence[float]) -> dict[int, float]:
    """Returns how much of each row the spans cover, for the rows that they touch."""
    seconds: dict[int, float] = {}
    for start, end in spans:
        row = max(bisect_right(edges, start) - 1, 0)
        while row < len(edges) - 1 and edges[row] < end:
            seconds[row] = seconds.get(row, 0.0) + min(end, edges[row + 1]) - max(start, edges[row])
            row += 1
    return seconds


def require_countable(first: float, last: float) -> None:
    """Refuses a range that is too long, or that reaches beyond the years of a date."""
    if last - first > MAX_DAYS * 86400 or (first, last) != (writable(first), writable(last)):
        hint = "Narrow it with --since and --until"
        raise InputError(f"the range is longer than the limit of {MAX_DAYS:,} days", hint=hint)


def edges_of(first: float, last: float, by: By, tz: tzinfo) -> list[int]:
    """Returns when each row from `first` to `last` starts, and when the last one ends."""
    require_countable(first, last)

    def period_of(epoch: int) -> object:
        clock = local_datetime(epoch, tz)
        if by == "hour":
            return clock.date(), clock.hour, clock.utcoffset()
        return clock.date() - timedelta(days={"day": 0, "week": clock.weekday(), "month": clock.day - 1}[by])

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
