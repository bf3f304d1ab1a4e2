"""The figures of a summary, before they are put into words."""

from __future__ import annotations

from msgspec import Struct

from percept.explain.summary.cameras import CameraTotal
from percept.explain.summary.totals import BusiestPeriod, GoalTotal


class EarlierRange(Struct, frozen=True):
    """The range that a summary compares with."""

    since: str
    until: str
    name: str


class UnusualIncident(Struct, frozen=True):
    """An incident that was unusual for its camera."""

    id: str
    camera: str
    goal: str
    at: str
    surprise: float | None
    headline: str


class SummaryFindings(Struct, frozen=True, kw_only=True):
    """What a range held. The fields are public, in JSON."""

    since: str
    until: str
    running: bool
    """Whether the range is not over yet."""
    incidents: int
    """The incidents of the goals that are no tallies. Camera faults are not among them."""
    tallied: int
    faults: int
    beliefs_changed: int
    forgotten: bool
    """Whether some of the range's incidents may have been pruned."""
    goals: list[GoalTotal]
    before: EarlierRange
    busiest_hour: BusiestPeriod | None
    busiest_day: BusiestPeriod | None
    """Only for a range of more than two days."""
    unusual_count: int | None
    """None if no incident was rated."""
    unusual: list[UnusualIncident]
    """The most unusual few."""
    cameras: list[CameraTotal]
