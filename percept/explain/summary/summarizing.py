"""Builds the summary of a range from the watch's records."""

from __future__ import annotations

from datetime import tzinfo
from typing import Any

import msgspec

from percept.common.times import local_datetime
from percept.core.headlines import headline_of
from percept.core.inputs import CameraFault
from percept.core.plan import BELIEF_CHANGED
from percept.explain.counts import edges_of, read_goals, require_countable, tabulate, unit_for
from percept.explain.summary.bars import BarCharts, bar_charts
from percept.explain.summary.cameras import camera_totals
from percept.explain.summary.findings import EarlierRange, SummaryFindings, UnusualIncident
from percept.explain.summary.ranges import SummaryRange, present_of
from percept.explain.summary.totals import busiest, goal_totals
from percept.explain.summary.wording import lines_of
from percept.store.history import Filter, History
from percept.store.state import State

_MOST_UNUSUAL = 5
_MOST_CHARTS = 3


class Summary(msgspec.Struct, frozen=True):
    """What a range held: in words, in figures and as bars."""

    title: str
    text: str
    """A few lines, without the title."""
    findings: SummaryFindings
    chart: BarCharts

    def to_json(self) -> dict[str, Any]:
        fields = {"title": self.title, "text": self.text, **msgspec.structs.asdict(self.findings)}
        document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(fields | {"chart": self.chart}))
        return document


def summarize(state: State, since: float, until: float, tz: tzinfo) -> Summary:
    """Summarizes the time from `since` up to `until`, which may lie in the future."""
    require_countable(since, until)
    with History(state) as history:
        extents, stored = history.extents(), history.goal_records()
        period = SummaryRange(since, until, max(min(until, present_of(extents)), since), tz)
        by = unit_for(period.reached - since)
        edges = edges_of(since, max(period.reached - 1e-3, since), by, tz)
        *earlier_range, earlier_name = period.before()
        names = list(dict.fromkeys(each.goal for each in stored))
        own_names = [name for name in names if name not in (*CameraFault, BELIEF_CHANGED)]
        everything = read_goals(history, stored, Filter(since=since, until=period.reached), names)
        goals = [each for each in everything if each.goal in own_names]
        wanted = Filter(since=earlier_range[0], until=earlier_range[1])
        earlier = read_goals(history, stored, wanted, own_names)
        ranges = (since, period.reached), (earlier_range[0], earlier_range[1])
        totals = goal_totals(goals, earlier, ranges, history.tallies())
        faults = [each for each in everything if each.goal in list(CameraFault)]
        cameras = camera_totals(history, period, extents, faults)
        unusual_count, unusual = history.unusual(since, period.reached, _MOST_UNUSUAL)

    def written(epoch: float) -> str:
        return local_datetime(epoch, tz).isoformat(timespec="seconds")

    in_use, present = [each for each in goals if each.in_use], {each.camera for each in cameras}
    findings = SummaryFindings(
        since=written(since),
        until=written(until),
        running=period.running,
        incidents=sum(each.count or 0 for each in totals if not each.tally),
        tallied=sum(each.count or 0 for each in totals if each.tally),
        faults=sum(len(each.times) for each in faults),
        beliefs_changed=sum(len(each.times) for each in everything if each.goal == BELIEF_CHANGED),
        forgotten=any(each.forgotten for each in goals if each.camera in present),
        goals=totals,
        before=EarlierRange(written(earlier_range[0]), written(earlier_range[1]), earlier_name),
        busiest_hour=busiest(goals, period, "hour"),
        busiest_day=None if by == "hour" else busiest(goals, period, "day"),
        unusual_count=unusual_count,
        unusual=[
            UnusualIncident(each.id, each.camera, each.goal, each.at, each.surprise, headline_of(each))
            for each in unusual
        ],
        cameras=cameras,
    )
    chart = bar_charts(tabulate(in_use, edges, tz) if in_use else [], by, _MOST_CHARTS)
    return Summary(period.title, "\n".join(lines_of(findings, period)), findings, chart)
