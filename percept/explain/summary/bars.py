"""Lays counts out as bar charts, one for each goal. The PNG, the report and the page all draw these."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct

from percept.explain.counts import By, CountRow
from percept.explain.summary.ranges import DASH, short_day

WELL_WATCHED = 0.98
"""The share from which a period counts as watched, so that a restart does not spoil a day."""
GAP_WORDS = {"unwatched": "not watched", "partly": "partly watched"}
_MOST_TICKS = 7
_HOURS_APART = 1, 2, 3, 4, 6, 12


class ChartGap(Struct, frozen=True):
    """A run of bars whose time was not watched, or only in part."""

    first: int
    length: int
    kind: Literal["unwatched", "partly"]


class ChartSeries(Struct, frozen=True):
    """The bars of one goal."""

    goal: str
    total: int | None
    top: int
    """The value at the top of the axis. It is even, so that the middle line has a whole number too."""
    values: list[int | None]
    gaps: list[ChartGap]


class BarCharts(Struct, frozen=True):
    """Charts that share an axis of time."""

    by: By
    names: list[str]
    """The time of each bar, in words."""
    ticks: list[tuple[int, str]]
    """The bars that are labelled on the axis, with their labels."""
    series: list[ChartSeries]
    """The goals that fired most come first."""
    goals_left_out: int


def bar_charts(rows: Sequence[CountRow], by: By, most_goals: int) -> BarCharts:
    """Returns the charts of the `most_goals` goals that fired most."""
    goals = sorted(
        rows[0].counts if rows else (), key=lambda goal: -sum(row.counts[goal] or 0 for row in rows)
    )
    series = [_series(goal, rows) for goal in goals[:most_goals]]
    return BarCharts(
        by, [name_of(row, by) for row in rows], _ticks(rows, by), series, len(goals) - len(series)
    )


def name_of(row: CountRow, by: By) -> str:
    """Names a row's time in full. The hours beside a change of the clocks get their offset."""
    start, end = row.start, row.end
    if by == "hour":
        if start.utcoffset() != start.replace(fold=1 - start.fold).utcoffset() or end.hour == start.hour:
            return f"{short_day(start)} {start:%H:%M} (UTC{start.isoformat()[19:]})"
        return f"{short_day(start)} {start:%H:%M}{DASH}{end:%H:%M}"
    if by == "month":
        return f"{start:%B %Y}"
    return f"{'Week from ' if by == 'week' else ''}{short_day(start)} {start.year}"


def _series(goal: str, rows: Sequence[CountRow]) -> ChartSeries:
    def gap_kind(row: CountRow) -> Literal["unwatched", "partly"] | None:
        if row.counts[goal] is None:
            return "unwatched"
        return "partly" if row.shares[goal] < WELL_WATCHED else None

    gaps, first = [], 0
    for kind, run in groupby(rows, gap_kind):
        length = len(list(run))
        if kind:
            gaps.append(ChartGap(first, length, kind))
        first += length
    values = [row.counts[goal] for row in rows]
    known = [value for value in values if value is not None]
    return ChartSeries(goal, sum(known) if known else None, _top(max(known, default=0)), values, gaps)


def _top(highest: int) -> int:
    step = 2 * 10 ** max(len(str(highest // 2)) - 1, 0)
    return int(max(math.ceil(highest / step), 1) * step)


def _ticks(rows: Sequence[CountRow], by: By) -> list[tuple[int, str]]:
    starts = list(enumerate(row.start for row in rows))
    hours = next((each for each in _HOURS_APART if len(rows) < each * _MOST_TICKS), None)
    if by == "hour" and hours:
        several_days = len({start.date() for _, start in starts}) > 1
        return [
            (index, f"{start.day} {start:%b}" if several_days and not start.hour else f"{start:%H:%M}")
            for index, start in starts
            if start.hour % hours == 0 and (hours == 1 or not start.fold)
        ]
    if by == "hour":
        starts = [(index, start) for index, start in starts if not start.hour]
    chosen = starts[:: math.ceil(len(starts) / _MOST_TICKS) or 1]
    if by == "month":
        return [(index, f"{start:%b} \N{RIGHT SINGLE QUOTATION MARK}{start:%y}") for index, start in chosen]
    if by == "day" and len(rows) <= _MOST_TICKS:
        return [(index, f"{start:%a} {start.day}") for index, start in chosen]
    return [(index, f"{start.day} {start:%b}") for index, start in chosen]
