"""Finds the stays, absences and events that a selection means.

Those that surely count are a lower bound, and those that may count an upper one. A doubt, such as blind time,
says that there may be any number more. Yes, no and "can't tell" all follow from these three.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from percept.common.dates import DAY
from percept.common.periods import ROUGHLY, TimePeriod
from percept.common.times import local_date, local_datetime, midnight_of
from percept.core.labels import is_living
from percept.core.plan import When
from percept.memory.camera_facts import MISSING_AFTER
from percept.memory.coverage import SLACK, Coverage
from percept.memory.language.stems import plural, several
from percept.memory.query.answers import SiteClock
from percept.memory.query.names import NamedThing, SiteNames
from percept.memory.query.sightings import Rows, SightingKind, joined, new_rows, picked
from percept.memory.query.site import is_portable, spelt_as
from percept.memory.query.spans import ALL_TIME, FOREVER, Spans, depths_of
from percept.memory.query.stays import UNNAMED, StayFinder
from percept.memory.query.typed import Selection, SiteRelation
from percept.memory.query.windows import TimeWindow, window_of, window_over

GOOD_COVERAGE = 0.9
"""The share of a time that each camera must have watched before "nothing was seen" becomes "nothing came"."""
SHORTEST_ABSENCE = 10.0
"""A shorter gap between two stays is the tracker's, and no absence."""
_HALF_DAY = 43200.0
_INSTANT = 0.001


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
    found = _Search(names, selection, window if window.bounded or not within else within).run()
    if window.moment and not window.dated and not len(found.rows) and not selection.relation.lasts:
        return _on_its_last_day(names, found, window.moment)
    return found


def _on_its_last_day(names: SiteNames, found: Occurrences, moment: float) -> Occurrences:
    """Moves a time of day without a day to the last day on which the event happened, however long ago."""
    site, tz = names.site, names.memory.tz
    latest = _Search(names, found.selection, TimeWindow()).run().rows["last"][-1:]
    if not len(latest) or latest[0] > moment - _HALF_DAY:
        return found
    then = datetime.combine(local_date(latest[0], tz), local_datetime(moment, tz).timetz()).timestamp()
    slack = min(found.window.possible.seconds / 2, ROUGHLY)
    period = TimePeriod(((then - slack, then + slack),), f"at {SiteClock(site.memory).at(then)}", then)
    return _Search(names, found.selection, window_over(site, period, lasting=False)).run()


class _Search:
    """The evaluation of one selection."""

    def __init__(self, names: SiteNames, selection: Selection, window: TimeWindow) -> None:
        self.names, self.site, self.selection, self.window = names, names.site, selection, window
        things = [names.thing(name) for name in selection.things]
        self.things = [] if any(thing.anything for thing in things) else things
        self.finder = StayFinder(self.site, self.things, selection.camera, selection.zone)
        self.cameras = self.finder.cameras
        self.doubts: list[str] = []
        self.near = self.grounds = joined([])

    def run(self) -> Occurrences:
        selection, relation = self.selection, self.selection.relation
        for name, other in selection.conditions.items():
            self._apply_condition(name, other)
        rows = _FINDERS[relation](self)
        if selection.together > 1:
            rows = self._together(rows)
        rows = self._of_length(rows)
        rows = self._overlapping(rows) if relation.lasts else self._happening(rows)
        rows = picked(rows, np.argsort(rows["first"], kind="stable"))
        if selection.looks_like:
            rows["sure"] = False
            self.doubts.append(f"the cameras don't report '{selection.looks_like}'")
        if selection.nth:
            rows = _nth(rows, selection.nth)
        coverage = self.site.coverage(self.cameras, self.window.possible if self.window.bounded else None)
        if relation is not SiteRelation.BLIND:
            self._doubt_the_record(coverage)
        elif not coverage.cameras:
            self.doubts.append("no camera has watched into this state")
        notes = [*self.window.notes, *self.finder.notes, *(thing.caveat for thing in self.things)]
        head = selection, self.things, self.window, coverage, rows, self.near
        return Occurrences(*head, self.doubts, notes, self.finder.alike, self.grounds)

    @property
    def _range(self) -> tuple[float, float]:
        """The time from which to read stays. It takes in any blind time at the period's ends."""
        since, until = self.window.near.bounds
        for gaps in map(self.site.gaps, self.cameras):
            touched = [gap for gap in gaps if gap[0] <= since <= gap[1] or gap[0] <= until <= gap[1]]
            since, until = min([since, *(a for a, _ in touched)]), max([until, *(b for _, b in touched)])
        return since - 2 * MISSING_AFTER, until + MISSING_AFTER

    def _apply_condition(self, name: str, other: Selection) -> None:
        """Narrows the window to the time during, before or after something else."""
        outer = replace(self.window, facts=(), notes=())
        found = find_occurrences(self.names, other, outer if name == "during" else outer.whole_days(self.site))
        rows, sure = found.rows, found.sure
        cited = tuple(self.site.sightings.facts(sure[-3:]).values())
        self.finder.notes += found.notes
        if name == "during":
            exact = sure if other.relation.lasts else picked(sure, sure["first"] == sure["last"])
            exact = picked(exact, exact["weight"] == 1)
            lower, upper = (
                Spans.covered(each["first"], each["last"] + (0 if other.relation.lasts else 1))
                for each in (exact, rows)
            )
            self.doubts += filter(None, found.doubts)
            if not len(rows):
                self.doubts.append("what it should overlap is not on record at that time")
        elif not len(sure):
            lower, upper = Spans.of(), ALL_TIME
            self.doubts.append(f"what it should come {name} is not on record at that time")
        else:
            # Of several, any may be meant. So only what comes before or after all of them is sure.
            times = rows["first"], rows["since"] if other.relation.lasts else rows["last"]
            first, last = float(times[0].min()), float(max(times[0].max(), times[1].max()))
            edges = [(-FOREVER, first), (-FOREVER, last)]
            if name == "after":
                edges = [(last + _INSTANT, FOREVER), (first + _INSTANT, FOREVER)]
            lower, upper = (Spans.of([edge]) for edge in edges)
            if not self.window.bounded:
                upper &= Spans.of([(min(self._record().bounds[0], first), FOREVER)])
        self.window = self.window.narrowed(lower, upper, cited)

    def _record(self) -> Spans:
        return Spans.of(span for camera in self.cameras for span in self.site.record_of(camera))

    def _stays(self, *, from_the_start: bool = False, entities: bool = False) -> Rows:
        """Returns the things' stays, and notes what speaks against there being no others."""
        since, until = self._range
        entities = entities or self.selection.zone is not None
        rows = self.finder.stays(-FOREVER if from_the_start else since, until, entities=entities)
        self._doubt_the_detectors()
        if self.selection.one and _most_at_once(self.finder, picked(rows, rows["until"] >= since)) > 1:
            name = self.things[0].name if self.things else "thing"
            self.finder.notes.append(f"several {plural(name)} were there at once, and this goes by any of them")
            if self.selection.relation in (SiteRelation.ABSENT, SiteRelation.RETURNED):
                rows["sure"] = False
        return rows

    def _doubt_the_detectors(self) -> None:
        finder, site = self.finder, self.site
        labels = finder.labels | finder.perhaps | {fact.details.get("label", "") for fact in finder.named.values()}
        still = self.selection.relation.lasts and not (labels and any(map(is_living, labels)))
        what = " or ".join(thing.name for thing in self.things)
        if self.things and not (finder.named or any(each.labels or each.perhaps for each in self.things)):
            self.doubts.append(f"no camera is known to have seen {what} at any time")
            return
        for camera in (name for name in self.cameras if site.watched.get(name)):
            if site.goes_by_motion(camera):
                if still and self.things and not finder.named:
                    self.doubts.append(f"camera {camera} goes by motion, and misses what never moves")
            elif self.things and not site.can_name(camera, labels):
                self.doubts.append(f"camera {camera} has never reported any {what}, and may be unable to")
        if self.things and UNNAMED not in labels:
            unnamed = StayFinder(site, [NamedThing(UNNAMED, (UNNAMED,))], finder.camera, finder.zone)
            rows = unnamed.stays(*self._range)
            rows = picked(rows, self.window.possible.touches(rows["since"], rows["until"]))
            if len(rows):
                count = several(int(rows["weight"].sum()), "time")
                self.doubts.append(f"something was there {count} that no detector named")
                self.near = joined([self.near, rows])

    def _doubt_the_record(self, coverage: Coverage) -> None:
        if min(coverage.cameras.values(), default=0.0) < GOOD_COVERAGE:
            self.doubts.append("")
        if self.site.lags_from < min(self.window.possible.bounds[1], FOREVER):
            self.doubts.append("the memory has yet to take in some of what the watch saw (percept memory observe)")

    def _by_camera(self, rows: Rows) -> list[tuple[str, np.ndarray]]:
        return [
            (camera, np.flatnonzero(self.finder.has(rows, lambda kind: kind.camera == camera)))  # noqa: B023
            for camera in self.cameras
        ]

    # Each of the following finds the rows of one relation, at any time near the window.

    def present(self) -> Rows:
        return self._stays()

    def absent(self) -> Rows:
        """Returns the stretches between stays. One is sure if a part of it was watched and surely empty."""
        timed = self.selection.min_seconds is not None or self.selection.max_seconds is not None
        before = len(self.doubts)
        whole = timed or self.window.moment is not None
        window, self.window = self.window, TimeWindow() if whole else self.window
        self.grounds = stays = self._stays()
        self.window, unable = window, len(self.doubts) > before and not len(self.near)
        known = picked(stays, stays["sure"] & (stays["weight"] == 1))
        others = joined([stays, self.near])
        reach = self._record() if whole or not window.bounded else Spans.of([self._range])
        reach &= Spans.of([(-FOREVER, self.site.horizon(self.cameras))])
        gaps = (reach - Spans.covered(known["since"], known["until"])).longer_than(SHORTEST_ABSENCE)
        empty = window.sure - Spans.covered(others["since"], others["until"])
        watching = [self.site.watched[name] & reach for name in self.cameras if name in self.site.watched]
        for watched in [each for each in watching if each] or [Spans.of()]:
            empty &= watched
        rows = new_rows(gaps.starts, gaps.ends)
        clear = empty.overlap(rows["since"], rows["until"])
        asked = window.possible.overlap(rows["since"], rows["until"])
        # A stay that is unsure may split the stretch or fill it.
        unsure = picked(stays, ~stays["sure"] | (stays["weight"] > 1))
        doubtful = Spans.covered(unsure["since"], unsure["until"]) & window.possible
        rows["sure"] = (clear > 0) & (clear >= np.minimum(asked / 2, SHORTEST_ABSENCE)) & (not unable)
        if doubtful:
            self.doubts.append("some of what was there then may have been it")
        briefest = (window.possible.ends - window.possible.starts).min(initial=FOREVER)
        return picked(rows, asked >= min(SHORTEST_ABSENCE, briefest / 2))

    def blind(self) -> Rows:
        spans = Spans.of()
        for camera in (name for name in self.cameras if name in self.site.watched):
            reach = self.site.record_of(camera)
            if self.window.bounded and (len(self.cameras) == 1 or self.site.statuses[camera].live):
                reach |= self.window.possible & Spans.of([(-FOREVER, self.site.horizon([camera]))])
            unseen = reach - self.site.watched[camera]
            spans |= unseen if self.window.moment and not len(unseen.longer_than(SLACK)) else unseen.longer_than(SLACK)
        return new_rows(spans.starts, spans.ends)

    def arrived(self, stays: Rows | None = None) -> Rows:
        """What was first seen just after blind time came at some time within that."""
        rows = self._stays() if stays is None else stays
        summed = rows["weight"] > 1
        rows["first"], rows["last"] = rows["since"], np.where(summed, rows["noticed"], rows["since"])
        lively = self.finder.has(rows, lambda kind: is_living(kind.label) or kind.label == UNNAMED)
        unfinished = rows["until"][self.finder.has(rows, lambda kind: kind.unfinished)]
        for camera, own in self._by_camera(rows):
            if not (watched := self.site.watched.get(camera)):
                continue
            gaps = self.site.gaps(camera)
            starts, ends = np.r_[-FOREVER, gaps.starts], np.r_[watched.bounds[0], gaps.ends]
            gap = np.searchsorted(ends, rows["since"][own] + _INSTANT, "right") - 1
            just_after = (gap >= 0) & (rows["since"][own] - ends[gap] <= SLACK) & ~summed[own]
            just_after &= ~(lively[own] & ((gap == 0) | (not self.site.statuses[camera].live and ends[gap] - starts[gap] > _HALF_DAY)))
            own, gap = own[just_after], gap[just_after]
            rows["first"][own], rows["last"][own] = starts[gap], ends[gap] - _INSTANT
            # What was in view when the last watch ended may be this very thing.
            stayed = Spans.covered(unfinished - SLACK, unfinished + SLACK).touches(starts[gap], starts[gap])
            rows["sure"][own[stayed]] = False
        return rows

    def left(self) -> Rows:
        """What was last seen just before blind time left at some time within that."""
        rows = self._stays()
        summed = rows["weight"] > 1
        rows["first"], rows["last"] = np.where(summed, rows["since"], rows["until"]), rows["until"]
        unfinished = self.finder.has(rows, lambda kind: kind.unfinished)
        over = ~unfinished
        for camera, own in self._by_camera(rows):
            gaps = self.site.gaps(camera)
            missed = np.maximum(rows["noticed"][own], rows["until"][own] + 2 * SLACK)
            gap = np.searchsorted(gaps.starts, missed, "right") - 1
            ends = np.r_[gaps.ends, -FOREVER][gap]
            just_before = (ends > rows["until"][own]) & ~summed[own]
            own = own[just_before]
            rows["last"][own], over[own] = ends[just_before], True
            rows["sure"][own] &= ~unfinished[own]
        told = self.finder.stays(*self._range, predicate="left")
        told["last"] = told["first"]
        reported = self.finder.has(rows, lambda kind: not kind.by_camera) & (rows["seconds"] == 0)
        return joined([picked(rows, over & ~reported), told])

    def returned(self) -> Rows:
        """An arrival after another stay has ended. Only of "the car" is it sure to be the same one."""
        rows = self.arrived(self._stays(from_the_start=True))
        again = rows["weight"] > 1
        for label in {kind.label for kind in self.site.sightings.kinds}:
            own = self.finder.has(rows, lambda kind: kind.label == label)  # noqa: B023
            again |= own & (rows["since"] > rows["until"][own].min(initial=FOREVER))
        rows["sure"] &= rows["weight"] == 1
        if not self.selection.one or self.finder.labels & {"person", UNNAMED}:
            rows["sure"] = False
            if again.any():
                self.finder.notes.append("the cameras can't tell for sure whether it was the same one")
        return picked(rows, again)

    def moved(self) -> Rows:
        rows = self._stays()
        lively = picked(rows, self.finder.has(rows, lambda kind: is_living(kind.label)))
        self.near = joined([self.near, picked(lively, self.window.possible.touches(lively["since"], lively["until"]))])
        came = self.arrived()
        return joined([picked(came, came["first"] > -FOREVER), self.left()])

    def passed(self) -> Rows:
        rows = self.arrived(self._stays(entities=True))
        lines = {(goal.camera, goal.plan.name) for goal in self.site.crossings(None, None, None)}

        def is_visit(kind: SightingKind) -> bool:
            crossed = kind.predicate == "set_off" and (kind.camera, kind.object) in lines
            return crossed or (kind.predicate == "visited" and kind.zone is not None)

        visitors = self.finder.matching(is_visit, rows["since"].min(initial=FOREVER), FOREVER, True)
        rows["sure"] &= self.finder.has(rows, lambda kind: kind.key)
        return picked(rows, ~np.isin(rows["entity"], visitors["entity"]))

    def put_down(self) -> Rows:
        """Something portable came to stand. What no detector named counts if it set off `left_behind`."""
        stays = self._stays(entities=True)
        stays = picked(stays, self.finder.has(stays, lambda kind: is_portable(kind.label)))
        rows = self.finder.stays(self._range[0], FOREVER, entities=True, predicate="at")
        rows = picked(rows, np.isin(rows["entity"], stays["entity"]))
        goals = {(each.camera, each.plan.name) for each in self.site.goals if each.plan.when is When.LEFT_BEHIND}
        alarms = self.finder.matching(lambda kind: (kind.camera, kind.object) in goals, self._range[0], FOREVER, True)
        alarmed = np.isin(stays["entity"], alarms["entity"]) & ~np.isin(stays["entity"], rows["entity"])
        forgotten = picked(stays, self.finder.has(stays, lambda kind: not kind.key))
        forgotten["sure"] = False
        rows = joined([rows, picked(stays, alarmed), forgotten])
        unnamed = self.finder.has(rows, lambda kind: kind.label == UNNAMED)
        rows["sure"] &= ~unnamed | np.isin(rows["entity"], alarms["entity"])
        if not self.things:
            watched_for = {camera for camera, _ in goals}
            for camera in set(self.cameras) - watched_for:
                self.doubts.append(f"camera {camera} has no left_behind goal, and may miss a small thing")
        return self.arrived(rows)

    def fired(self) -> Rows:
        selection = self.selection
        tallies = {(goal.camera, goal.plan.name) for goal in self.site.goals if goal.tally}
        zones = {(goal.camera, goal.plan.name): goal.plan.zone for goal in self.site.goals}

        def is_wanted(kind: SightingKind) -> bool:
            key = kind.camera or "", kind.object
            named = kind.object == selection.goal if selection.goal else not kind.tally and key not in tallies
            return named and selection.zone in (None, kind.zone or zones.get(key))

        if selection.goal:
            own = [goal.camera for goal in self.site.goals if goal.plan.name == selection.goal]
            self.cameras = [camera for camera in self.cameras if camera in own] or self.cameras
        rows = self._incidents(is_wanted)
        marked = picked(rows, self.finder.has(rows, lambda kind: kind.wrong))
        if wrong := int(self.window.possible.touches(marked["first"], marked["last"]).sum()):
            self.finder.notes.append(f"{wrong:,} of them proved false")
        return rows

    def crossed(self, way: str | None = None) -> Rows:
        selection = self.selection
        way = way or selection.direction
        goals = self.site.crossings(selection.camera, selection.line, way)
        labels = self.finder.labels | self.finder.perhaps
        goals = [goal for goal in goals if not labels or any(map(goal.plan.accepts_label, labels))]
        if not goals:
            what = " or ".join(plural(thing.name) for thing in self.things) or "what is"
            hint = ": name a crosses goal 'in' or 'out'" if way in ("in", "out") else ""
            self.doubts.append(f"no goal counts {what} {f'going {way}' if way else 'crossing'}{hint}")
        elif not way and len({goal.plan.direction for goal in goals} - {None}) == 1 and all(goal.plan.direction for goal in goals):
            self.doubts.append(f"only crossings going {goals[0].plan.direction} are counted")
        self.cameras = sorted({goal.camera for goal in goals}) or self.cameras
        if self.things and any(map(self.site.goes_by_motion, self.cameras)):
            self._doubt_the_detectors()
        # Two goals may count one crossing. The one for both directions, or for more labels, stands for both.
        chosen: set[tuple[str | None, str]] = set()
        for goal in sorted(goals, key=lambda goal: (bool(goal.plan.direction), bool(goal.plan.labels))):
            if not any(
                (other.camera, other.plan.name) in chosen
                and (other.camera, other.plan.line) == (goal.camera, goal.plan.line)
                and other.plan.direction in (None, goal.plan.direction)
                and (not other.plan.labels or set(goal.plan.labels or "?") <= set(other.plan.labels))
                for other in goals
            ):
                chosen.add((goal.camera, goal.plan.name))
        only = bool(goals) and all(goal.plan.labels and labels >= set(goal.plan.labels) for goal in goals)
        return self._incidents(lambda kind: (kind.camera, kind.object) in chosen, all_count=only)

    def inside(self) -> Rows:
        """Pairs each way out with the earliest way in of its day, which gives how many were inside."""
        window, tz = self.window, self.site.memory.tz
        self.window = window.whole_days(self.site)
        came, went = self.crossed("in"), self.crossed("out")
        self.window = window
        if self.doubts or (came["weight"] > 1).any():
            self.doubts += [] if self.doubts else ["the detail of the crossings was forgotten"]
            return joined([])
        came = picked(came, np.argsort(came["since"]))
        events = [(at, number) for number, at in enumerate(came["since"].tolist())]
        events += [(at, -1) for at in went["since"].tolist()]
        ends, waiting, left_over = came["since"].tolist(), deque[int](), list[tuple[int, float, float]]()
        last = midnight = -FOREVER
        for at, number in [*sorted(events), (FOREVER, -1)]:
            if at >= midnight:
                left_over += [(each, last, midnight) for each in waiting]
                waiting.clear()
                midnight = (midnight_of(local_datetime(min(at, self.site.now + _HALF_DAY * 4), tz), tz) + DAY).timestamp()
            if number >= 0:
                waiting.append(number)
            elif waiting:
                ends[waiting.popleft()] = at
            last = at
        # Whoever was never counted out may have been missed, so the rest of that day is in doubt.
        for number, last, midnight in left_over:
            ends[number] = last if midnight < self.site.now else self.site.horizon(self.cameras)
        came["until"] = came["last"] = ends
        came["seconds"] = came["until"] - came["since"]
        rest = picked(came, np.array([number for number, _, end in left_over if end < self.site.now], int))
        rest["since"] = rest["first"] = rest["until"]
        rest["until"] = rest["last"] = [end - _INSTANT for _, _, end in left_over if end < self.site.now]
        rest["sure"] = False
        self.finder.notes.append("that goes by the counts in and out since midnight")
        if self.selection.min_seconds is not None or self.selection.max_seconds is not None:
            self.doubts.append("the counts don't say who stayed how long")
            came["sure"] = False
        return joined([came, rest])

    def _incidents(self, is_wanted: Callable[[SightingKind], bool], *, all_count: bool = False) -> Rows:
        def is_here(kind: SightingKind) -> bool:
            here = kind.predicate == "set_off" and self.selection.camera in (None, kind.camera)
            return here and is_wanted(kind)

        forgotten = self.finder.forgotten(lambda gone: gone.incidents, "set_off")
        forgotten["sure"] |= all_count
        rows = self.finder.matching(is_here, *self._range)
        rows["last"] = rows["first"]
        return joined([rows, picked(forgotten, self.finder.has(forgotten, is_here))])

    # The following narrow the rows down.

    def _together(self, rows: Rows) -> Rows:
        """Returns the stretches in which one camera saw enough of them at once."""
        self.grounds, depth = rows, self.selection.together
        lower = upper = Spans.of()
        groups = [picked(rows, own) for _, own in self._by_camera(rows)]
        for own in [rows] if self.selection.relation is SiteRelation.INSIDE else groups:
            sure = picked(own, own["sure"] & (own["weight"] == 1))
            copies = np.minimum(own["weight"], depth)
            lower |= Spans.covered(sure["since"], sure["until"], depth)
            upper |= Spans.covered(own["since"].repeat(copies), own["until"].repeat(copies), depth)
        unsure = new_rows((upper - lower).starts, (upper - lower).ends)
        unsure["sure"] = False
        return joined([new_rows(lower.starts, lower.ends), unsure])

    def _of_length(self, rows: Rows) -> Rows:
        least, most = self.selection.min_seconds, self.selection.max_seconds
        if least is None and most is None:
            return rows
        length, summed = rows["until"] - rows["since"], rows["weight"] > 1
        rows["sure"] &= ~summed
        if most is not None:
            rows["sure"] &= ~self.finder.has(rows, lambda kind: kind.unfinished)
        return picked(rows, (length >= (least or 0)) & (summed | (length <= (FOREVER if most is None else most))))

    def _happening(self, rows: Rows) -> Rows:
        window = self.window
        possible = window.possible.touches(rows["first"], rows["last"])
        near = picked(rows, ~possible & window.near.touches(rows["first"], rows["last"]) & (rows["first"] == rows["last"]))
        self.near = joined([self.near, near])
        rows["sure"] &= window.sure.holds(rows["first"], rows["last"])
        return picked(rows, possible)

    def _overlapping(self, rows: Rows) -> Rows:
        """Clips the rows to the window. A track that only bridges it while its camera was blind is unsure."""
        window = self.window
        rows = picked(rows, window.possible.touches(rows["since"], np.maximum(rows["since"], rows["until"] - _INSTANT)))
        seen = window.sure.touches(rows["since"], rows["until"])
        for camera, own in self._by_camera(rows):
            seen[own] &= (window.sure - self.site.gaps(camera)).touches(rows["since"][own], rows["until"][own])
        rows["sure"] &= seen & ((rows["weight"] == 1) | window.sure.holds(rows["since"], rows["noticed"]))
        if window.bounded and window.moment is None:
            rows["first"], rows["last"] = (np.clip(rows[end], *window.possible.bounds) for end in ("since", "until"))
            reach = window.possible & Spans.of([(0.0, self.site.now + 365 * 2 * _HALF_DAY)])
            rows["seconds"] = reach.overlap(rows["since"], rows["until"])
        return rows


_FINDERS: dict[SiteRelation, Callable[[_Search], Rows]] = {
    relation: getattr(_Search, relation.value) for relation in SiteRelation
}


def _nth(rows: Rows, nth: int) -> Rows:
    """Returns the rows that may be the n-th. It is sure only if it and all before it are."""
    ordered = rows if nth > 0 else rows[::-1]
    reached = np.cumsum(ordered["weight"] * ordered["sure"])
    first = int(np.searchsorted(np.cumsum(ordered["weight"]), abs(nth)))
    last = int(np.searchsorted(reached, abs(nth)))
    chosen: Rows = ordered[first : last + 1].copy()[:: 1 if nth > 0 else -1].copy()
    chosen["sure"] &= first == last
    return chosen


def _most_at_once(finder: StayFinder, rows: Rows) -> int:
    rows = picked(rows, rows["weight"] == 1)
    cameras = (finder.has(rows, lambda kind: kind.camera == camera) for camera in finder.cameras)  # noqa: B023
    # A moment's overlap is one thing that the tracker took for two.
    depths = (depths_of(rows["since"][own] + SHORTEST_ABSENCE, rows["until"][own])[1] for own in cameras)
    return max((int(each.max(initial=0)) for each in depths), default=0)
