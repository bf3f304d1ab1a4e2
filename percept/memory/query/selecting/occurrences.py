"""Finds the stays, absences and events that a selection means.

Those that surely count are a lower bound, and those that may count an upper one. A doubt, such as blind time,
says that there may be any number more. Yes, no and "can't tell" all follow from these three.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from percept.common.periods import ROUGHLY, TimePeriod
from percept.common.times import local_date, local_datetime
from percept.memory.coverage import Coverage
from percept.memory.query.answers import SiteClock
from percept.memory.query.names import NamedThing, SiteNames
from percept.memory.query.selecting import events, incidents, states
from percept.memory.query.selecting.search import SelectionSearch
from percept.memory.query.sightings import Rows, joined, picked
from percept.memory.query.site import spelt_as
from percept.memory.query.spans import ALL_TIME, FOREVER, INSTANT, Spans
from percept.memory.query.typed import Selection, SiteRelation
from percept.memory.query.windows import TimeWindow, window_of, window_over

GOOD_COVERAGE = 0.9
"""The share of a time that each camera must have watched before "nothing was seen" becomes "nothing came"."""
_HALF_DAY = 43200.0
_FINDERS: dict[SiteRelation, Callable[[SelectionSearch], Rows]] = {
    SiteRelation.PRESENT: states.present,
    SiteRelation.ABSENT: states.absent,
    SiteRelation.BLIND: states.blind,
    SiteRelation.ARRIVED: events.arrived,
    SiteRelation.LEFT: events.left,
    SiteRelation.RETURNED: events.returned,
    SiteRelation.MOVED: events.moved,
    SiteRelation.PASSED: events.passed,
    SiteRelation.PUT_DOWN: events.put_down,
    SiteRelation.FIRED: incidents.fired,
    SiteRelation.CROSSED: incidents.crossed,
    SiteRelation.INSIDE: incidents.inside,
}


@dataclass
class Occurrences:
    """What a selection found."""

    selection: Selection
    things: list[NamedThing]
    window: TimeWindow
    coverage: Coverage
    rows: Rows
    """Those that surely or possibly count, in order of time."""
    near: Rows
    """Those that don't count, but rule out a no, or that a doubt is about."""
    doubts: list[str] = field(default_factory=list)
    """Why there may be more. An empty one stands for blind time, of which `coverage` tells."""
    notes: list[str] = field(default_factory=list)
    alike: list[int] = field(default_factory=list)
    """The `seq` of the rows that look like the thing that was named."""
    grounds: Rows = field(default_factory=lambda: joined([]))
    """The stays from which absences were worked out."""

    @property
    def sure(self) -> Rows:
        return picked(self.rows, self.rows["sure"])

    @property
    def unsure(self) -> Rows:
        return picked(self.rows, ~self.rows["sure"])


def find_occurrences(names: SiteNames, selection: Selection, within: TimeWindow | None = None) -> Occurrences:
    """Evaluates a selection. `within` is its time if it names none. A wrong name raises InputError."""
    site = names.site
    selection = selection.but(
        camera=spelt_as("camera", selection.camera, site.cameras),
        zone=spelt_as("zone", selection.zone, site.zones),
        line=spelt_as("line", selection.line, site.lines),
        goal=spelt_as("goal", selection.goal, site.goal_names),
    )
    window = window_of(site, selection)
    found = _run(SelectionSearch(names, selection, window if window.bounded or not within else within))
    if window.moment and not window.dated and not len(found.rows) and not selection.relation.lasts:
        return _on_its_last_day(names, found, window.moment)
    return found


def _on_its_last_day(names: SiteNames, found: Occurrences, moment: float) -> Occurrences:
    """Moves a time of day without a day to the last day on which the event happened, however long ago."""
    site, tz = names.site, names.memory.tz
    latest = _run(SelectionSearch(names, found.selection, TimeWindow())).rows["last"][-1:]
    if not len(latest) or latest[0] > moment - _HALF_DAY:
        return found
    then = datetime.combine(local_date(latest[0], tz), local_datetime(moment, tz).timetz()).timestamp()
    slack = min(found.window.possible.seconds / 2, ROUGHLY)
    period = TimePeriod(((then - slack, then + slack),), f"at {SiteClock(site.memory).at(then)}", then)
    return _run(SelectionSearch(names, found.selection, window_over(site, period, lasting=False)))


def _run(search: SelectionSearch) -> Occurrences:
    selection, relation = search.selection, search.selection.relation
    for name, other in selection.conditions.items():
        _apply_condition(search, name, other)
    rows = _FINDERS[relation](search)
    if selection.together > 1:
        rows = states.together(search, rows)
    rows = _of_length(search, rows)
    rows = _overlapping(search, rows) if relation.lasts else _happening(search, rows)
    rows = picked(rows, np.argsort(rows["first"], kind="stable"))
    if selection.looks_like:
        rows["sure"] = False
        search.doubts.append(f"the cameras don't report '{selection.looks_like}'")
    if selection.nth:
        rows = _nth(rows, selection.nth)
    coverage = search.site.coverage(search.cameras, search.window.possible if search.window.bounded else None)
    if relation is not SiteRelation.BLIND:
        _doubt_the_record(search, coverage)
    elif not coverage.cameras:
        search.doubts.append("no camera has watched into this state")
    notes = [*search.window.notes, *search.finder.notes, *(thing.caveat for thing in search.things)]
    head = selection, search.things, search.window, coverage, rows, search.near
    return Occurrences(*head, search.doubts, notes, search.finder.alike, search.grounds)


def _apply_condition(search: SelectionSearch, name: str, other: Selection) -> None:
    """Narrows the window to the time during, before or after something else."""
    outer = replace(search.window, facts=(), notes=())
    found = find_occurrences(
        search.names, other, outer if name == "during" else outer.whole_days(search.site)
    )
    rows, sure = found.rows, found.sure
    cited = tuple(search.site.sightings.facts(sure[-3:]).values())
    search.finder.notes += found.notes
    if name == "during":
        exact = sure if other.relation.lasts else picked(sure, sure["first"] == sure["last"])
        exact = picked(exact, exact["weight"] == 1)
        lower, upper = (
            Spans.covered(each["first"], each["last"] + (0 if other.relation.lasts else 1))
            for each in (exact, rows)
        )
        search.doubts += filter(None, found.doubts)
        if not len(rows):
            search.doubts.append("what it should overlap is not on record at that time")
    elif not len(sure):
        lower, upper = Spans.of(), ALL_TIME
        search.doubts.append(f"what it should come {name} is not on record at that time")
    else:
        # Of several, any may be meant. So only what comes before or after all of them is sure.
        times = rows["first"], rows["since"] if other.relation.lasts else rows["last"]
        first, last = float(times[0].min()), float(max(times[0].max(), times[1].max()))
        edges = [(-FOREVER, first), (-FOREVER, last)]
        if name == "after":
            edges = [(last + INSTANT, FOREVER), (first + INSTANT, FOREVER)]
        lower, upper = (Spans.of([edge]) for edge in edges)
        if not search.window.bounded:
            upper &= Spans.of([(min(search.record().bounds[0], first), FOREVER)])
    search.window = search.window.narrowed(lower, upper, cited)


def _doubt_the_record(search: SelectionSearch, coverage: Coverage) -> None:
    if min(coverage.cameras.values(), default=0.0) < GOOD_COVERAGE:
        search.doubts.append("")
    if search.site.lags_from < min(search.window.possible.bounds[1], FOREVER):
        search.doubts.append(
            "the memory has yet to take in some of what the watch saw (percept memory observe)"
        )


def _of_length(search: SelectionSearch, rows: Rows) -> Rows:
    least, most = search.selection.min_seconds, search.selection.max_seconds
    if least is None and most is None:
        return rows
    length, summed = rows["until"] - rows["since"], rows["weight"] > 1
    rows["sure"] &= ~summed
    if most is not None:
        rows["sure"] &= ~search.finder.has(rows, lambda kind: kind.unfinished)
    return picked(rows, (length >= (least or 0)) & (summed | (length <= (FOREVER if most is None else most))))


def _happening(search: SelectionSearch, rows: Rows) -> Rows:
    window = search.window
    possible = window.possible.touches(rows["first"], rows["last"])
    near = picked(
        rows, ~possible & window.near.touches(rows["first"], rows["last"]) & (rows["first"] == rows["last"])
    )
    search.near = joined([search.near, near])
    if not window.bounded and (early := rows["first"] <= -FOREVER).any():
        # Nobody saw these come, so they only rule out a no.
        search.near, possible = joined([search.near, picked(rows, early)]), possible & ~early
        search.finder.notes.append(f"that leaves out {int(early.sum()):,} there when the watch began")
    rows["sure"] &= window.sure.holds(rows["first"], rows["last"])
    return picked(rows, possible)


def _overlapping(search: SelectionSearch, rows: Rows) -> Rows:
    """Clips the rows to the window. A track that only bridges it while its camera was blind is unsure."""
    window = search.window
    rows = picked(
        rows, window.possible.touches(rows["since"], np.maximum(rows["since"], rows["until"] - INSTANT))
    )
    seen = window.sure.touches(rows["since"], rows["until"])
    for camera, own in search.by_camera(rows):
        seen[own] &= (window.sure - search.site.gaps(camera)).touches(rows["since"][own], rows["until"][own])
    rows["sure"] &= seen & ((rows["weight"] == 1) | window.sure.holds(rows["since"], rows["noticed"]))
    if window.bounded and window.moment is None:
        rows["first"], rows["last"] = (
            np.clip(rows[end], *window.possible.bounds) for end in ("since", "until")
        )
        reach = window.possible & Spans.of([(0.0, search.site.now + 365 * 2 * _HALF_DAY)])
        rows["seconds"] = reach.overlap(rows["since"], rows["until"])
    return rows


def _nth(rows: Rows, nth: int) -> Rows:
    """Returns the rows that may be the n-th. It is sure only if it and all before it are."""
    ordered = rows if nth > 0 else rows[::-1]
    reached = np.cumsum(ordered["weight"] * ordered["sure"])
    first = int(np.searchsorted(np.cumsum(ordered["weight"]), abs(nth)))
    last = int(np.searchsorted(reached, abs(nth)))
    chosen: Rows = ordered[first : last + 1].copy()[:: 1 if nth > 0 else -1].copy()
    chosen["sure"] &= first == last
    return chosen
