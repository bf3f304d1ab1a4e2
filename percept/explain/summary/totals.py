"""Adds up each goal's incidents, compares them with the range before, and finds the busiest hour or day."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from percept.explain.counts import By, Interval, WatchedGoal, edges_of, tabulate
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
    """`count` less `before`, if both ranges were watched."""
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
        doubts = {
            NoChangeReason.FORGOTTEN: any(each.forgotten for each in thens),
            NoChangeReason.NOT_WATCHED: count is None,
            NoChangeReason.BEFORE_NOT_WATCHED: before is None,
            NoChangeReason.BEFORE_PARTLY_WATCHED: watched_before < WELL_WATCHED,
            NoChangeReason.PARTLY_WATCHED: watched < WELL_WATCHED,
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
    least = min(sum(end - start for start, end in each.spans) * each.frame_share for each in parts)
    return sum(len(each.times) for each in parts), round(least / (within[1] - within[0]), 3)


def busiest(goals: Sequence[WatchedGoal], period: SummaryRange, by: By) -> BusiestPeriod | None:
    """Returns the row of `percept counts` whose goals add up to the most, if anything fired."""
    if not (fired := [each for each in goals if each.times]):
        return None
    first, last = min(each.times[0] for each in fired), max(each.times[-1] for each in fired)
    edges = edges_of(first, last, by, period.tz)
    sums = Counter(bisect_right(edges, at) - 1 for each in fired for at in each.times)
    most = max(sums.values())
    index, *ties = sorted(index for index, number in sums.items() if number == most)
    (row,) = tabulate(fired, edges[index : index + 2], period.tz)
    counts = Counter({goal: number for goal, number in row.counts.items() if number})
    times = row.start.isoformat(), row.end.isoformat()
    return BusiestPeriod(*times, name_of(row, by), most, dict(counts.most_common()), len(ties))
