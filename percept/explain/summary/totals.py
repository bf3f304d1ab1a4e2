"""Adds up each goal's incidents, compares them with the range before, and finds the busiest hour or day."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from itertools import chain

from msgspec import Struct

from percept.explain.counts import By, Interval, WatchedGoal, clipped, edges_of, length_of, tabulate
from percept.explain.summary.bars import WELL_WATCHED, name_of
from percept.explain.summary.ranges import SummaryRange


class NoChangeReason(StrEnum):
    """Why a goal's count cannot be compared with the one before."""

    FORGOTTEN = "forgotten"
    NOT_WATCHED = "not_watched"
    BEFORE_NOT_WATCHED = "before_not_watched"
    BEFORE_PARTLY_WATCHED = "before_partly_watched"
    PARTLY_WATCHED = "partly_watched"


class GoalTotal(Struct, frozen=True):
    """One goal's incidents, on all its cameras."""

    goal: str
    tally: bool
    count: int | None
    """None if nothing watched for it."""
    watched: float
    """The share of the range that was watched for it, by the camera that watched least."""
    before: int | None
    watched_before: float
    change: int | None
    """`count` less `before`, if both ranges were watched throughout, or at the same times."""
    no_change_because: NoChangeReason | None


class BusiestPeriod(Struct, frozen=True):
    """The hour or the day with the most incidents. Of several with as many, it is the first."""

    start: str
    end: str
    name: str
    count: int
    counts: dict[str, int]
    ties: int
    """How many others had as many."""


def goal_totals(
    present: Sequence[WatchedGoal],
    earlier: Sequence[WatchedGoal],
    ranges: tuple[Interval, Interval],
    tallies: Sequence[str],
) -> list[GoalTotal]:
    """Returns the totals, largest first. `present` and `earlier` are the same goals in the two `ranges`."""
    goals: dict[str, tuple[list[WatchedGoal], list[WatchedGoal]]] = {}
    for now, then in zip(present, earlier, strict=True):
        if now.in_use or then.in_use:
            nows, thens = goals.setdefault(now.goal, ([], []))
            nows.append(now)
            thens.append(then)
    totals = []
    for goal, (nows, thens) in goals.items():
        (count, watched), (before, watched_before) = _measured(nows, ranges[0]), _measured(thens, ranges[1])
        shift = ranges[0][0] - ranges[1][0]
        alike = all(_watched_alike(now, then, shift) for now, then in zip(nows, thens, strict=True))
        doubts = {
            NoChangeReason.FORGOTTEN: any(each.forgotten for each in thens),
            NoChangeReason.NOT_WATCHED: count is None,
            NoChangeReason.BEFORE_NOT_WATCHED: before is None,
            NoChangeReason.BEFORE_PARTLY_WATCHED: watched_before < WELL_WATCHED and not alike,
            NoChangeReason.PARTLY_WATCHED: watched < WELL_WATCHED and not alike,
        }
        reason = next((reason for reason, holds in doubts.items() if holds), None)
        change = None if reason or count is None or before is None else count - before
        totals.append(
            GoalTotal(goal, goal in tallies, count, watched, before, watched_before, change, reason)
        )
    return sorted(totals, key=lambda each: (each.count is None, -(each.count or 0)))


def _measured(parts: Sequence[WatchedGoal], within: Interval) -> tuple[int | None, float]:
    """Returns a goal's count, and the share of the range that was watched for it."""
    if not any(each.in_use for each in parts):
        return None, 0.0
    least = min(length_of(each.spans) * each.frame_share for each in parts)
    return sum(len(each.times) for each in parts), round(least / (within[1] - within[0]), 3)


def _watched_alike(now: WatchedGoal, then: WatchedGoal, shift: float) -> bool:
    """Returns whether a camera watched the same parts of both ranges, such as a shop's opening hours."""
    moved = [(start + shift, end + shift) for start, end in then.spans]
    either = length_of(clipped(sorted([*now.spans, *moved]), -math.inf, math.inf))
    both = length_of(now.spans) + length_of(moved) - either
    fewer, more = sorted((now.frame_share, then.frame_share))
    return either > 0 and both * fewer >= WELL_WATCHED * either * more


def busiest(goals: Sequence[WatchedGoal], period: SummaryRange, by: By) -> BusiestPeriod | None:
    """Returns the row of `percept counts` whose goals add up to the most, if anything fired."""
    if not (fired := [each for each in goals if each.times]):
        return None
    first, last = min(each.times[0] for each in fired), max(each.times[-1] for each in fired)
    edges = edges_of(first, last, by, period.tz)
    sums = Counter(map(partial(bisect_right, edges), chain.from_iterable(each.times for each in fired)))
    most = max(sums.values())
    index, *ties = sorted(index for index, number in sums.items() if number == most)
    (row,) = tabulate(fired, edges[index - 1 : index + 1], period.tz)
    counts = Counter({goal: number for goal, number in row.counts.items() if number})
    times = row.start.isoformat(), row.end.isoformat()
    return BusiestPeriod(*times, name_of(row, by), most, dict(counts.most_common()), len(ties))
