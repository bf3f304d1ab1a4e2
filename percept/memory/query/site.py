"""What is known of a site without its config: its cameras, zones and goals, and when each camera watched."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from percept.common.errors import InputError, suggest
from percept.core.inputs import CameraFault
from percept.core.labels import group_of, is_living
from percept.core.plan import CameraPlan, Direction, GoalPlan, When
from percept.memory.coverage import SLACK, Coverage, cause_of, frame_shares
from percept.memory.language.words import word_set
from percept.memory.memory import Memory
from percept.memory.query.sightings import SightingIndex
from percept.memory.query.spans import FOREVER, Spans
from percept.store.history import BlindInterval, History
from percept.store.previews import Previews

CURRENT_FOR = 120.0
"""The seconds for which a live camera's last observation counts as the present."""
RECENT_FOR = 900.0
"""The same for the end of a recording. The answer then says as of when it holds."""
MAX_GAPS = 100
_MAX_PENDING_READ = 200
_CROSSED = re.compile(r"crossed (.+) going (left|right|up|down)$")
_WAYS = {
    "in": word_set("in inward inwards inbound incoming enter enters entered entering entry entries arrivals"),
    "out": word_set("out outward outwards outbound outgoing exit exits exited exiting leaving departures"),
}


class SiteGoal(NamedTuple):
    """A goal on one camera."""

    camera: str
    plan: GoalPlan
    tally: bool


def is_portable(label: str) -> bool:
    """Whether it is something that people carry and put down."""
    return not is_living(label) and group_of(label) != "vehicle" and label not in ("bicycle", "boat", "train")


class WatchedSite:
    """Read once for a question, or for all the claims of a text."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.sightings, self.now = memory, SightingIndex(memory), memory.clock()
        with History(memory.state) as history:
            self.statuses = {each.camera: each for each in history.cameras()}
            self.watched = {name: Spans.of(history.watched(name, None, FOREVER)) for name in self.statuses}
            self._blind = history.blind()
        seen = [kind for kind in self.sightings.kinds if kind.camera and kind.by_camera]
        self.cameras = sorted({*self.statuses, *(kind.camera for kind in seen if kind.camera)})
        self.zones: dict[str, set[str]] = {}
        """The cameras that have each zone."""
        places = [(zone, each.camera) for each in self.statuses.values() for zone in each.zones]
        for zone, camera in places + [(kind.zone, kind.camera) for kind in seen if kind.zone and kind.camera]:
            self.zones.setdefault(zone, set()).add(camera)
        self._seen = {(kind.camera, kind.label) for kind in seen if kind.predicate == "visited"}
        self.labels = {label for _, label in self._seen}
        self._shares: dict[tuple[float, float], dict[str, tuple[float, float | None]]] = {}

    @cached_property
    def plans(self) -> dict[str, CameraPlan]:
        """Each camera's plan. A state of release 0.1.0 has it only in the camera's preview."""
        previews, plans = Previews(self.memory.state), {}
        for name, status in self.statuses.items():
            preview = None if status.plan else previews.latest(name)
            if plan := status.plan or (preview and preview.plan):
                plans[name] = plan
        return plans

    @cached_property
    def goals(self) -> list[SiteGoal]:
        """The goals of the plans, and those of which only facts are left."""
        goals = {
            (camera, goal.name): SiteGoal(camera, goal, goal.name in plan.tallies)
            for camera, plan in self.plans.items()
            for goal in plan.goals
        }
        for kind in self.sightings.kinds:
            if kind.predicate == "set_off" and kind.camera and (kind.camera, kind.object) not in goals:
                fact, plan = self.sightings.example(kind), GoalPlan(kind.object, When.APPEARS, kind.zone)
                if crossed := fact and _CROSSED.search(fact.note):
                    plan = GoalPlan(
                        kind.object, When.CROSSES, line=crossed[1], direction=Direction(crossed[2])
                    )
                goals[kind.camera, kind.object] = SiteGoal(kind.camera, plan, bool(kind.tally))
        return list(goals.values())

    @property
    def goal_names(self) -> set[str]:
        return {goal.plan.name for goal in self.goals} | {fault.value for fault in CameraFault}

    @property
    def lines(self) -> set[str]:
        counted = {goal.plan.line for goal in self.goals if goal.plan.line}
        return counted | {line for plan in self.plans.values() for line in plan.lines}

    def crossings(self, camera: str | None, line: str | None, way: str | None) -> list[SiteGoal]:
        """Returns the goals that count a line's crossings. `in` and `out` go by the goals' names."""
        goals = [
            goal
            for goal in self.goals
            if goal.plan.line and camera in (None, goal.camera) and line in (None, goal.plan.line)
        ]
        return [goal for goal in goals if way in (None, goal.plan.direction, _way_of(goal, goals))]

    def cameras_for(self, camera: str | None, zone: str | None) -> list[str]:
        return [camera] if camera else sorted(self.zones[zone]) if zone else self.cameras

    def goes_by_motion(self, camera: str) -> bool:
        return camera in self.statuses and self.statuses[camera].detector == "motion"

    def can_name(self, camera: str, labels: Collection[str]) -> bool:
        """Whether a camera can be relied on to report one of the labels.

        Detectors often miss small things, so for those it must have reported one before.
        """
        if any((camera, label) in self._seen for label in labels):
            return True
        if not (plan := self.plans.get(camera)):
            return False
        named, detector = plan.goal_labels() | set(plan.custom_labels), self.statuses[camera].detector
        if not detector:
            return not named.isdisjoint(labels)
        from percept.vision.detectors import known_labels

        named |= plan.allowed_labels(known_labels(detector.partition(" ")[0]) or ())
        return any(label in named and not is_portable(label) for label in labels)

    def horizon(self, cameras: Iterable[str]) -> float:
        """Returns the time up to which periods reach: now, or the end of a recording that has just ended."""
        known = [name for name in cameras if name in self.statuses]
        last = max((self.watched[name].bounds[1] for name in known), default=0.0)
        grace = SLACK if any(self.statuses[name].live for name in known) else RECENT_FOR
        return last if last > self.now - grace else self.now

    def present(self, cameras: Sequence[str]) -> float:
        """Returns the latest moment that counts as now, and that all cameras have watched if they can."""
        horizon = self.horizon(cameras)
        ends = [self.watched[name].bounds[1] for name in cameras if name in self.watched]
        return min((end for end in ends if end > horizon - CURRENT_FOR), default=horizon)

    def record_of(self, camera: str) -> Spans:
        """Returns the time that a camera's record covers, which for recordings is only their own time."""
        if not (watched := self.watched.get(camera)):
            return Spans.of()
        if self.statuses[camera].live:
            return Spans.of([(watched.bounds[0], self.horizon([camera]))])
        return watched | Spans.of((gap.since, gap.until) for gap in self._blind if gap.camera == camera)

    def gaps(self, camera: str | None) -> Spans:
        """Returns the time between a camera's first and last frame that it did not watch."""
        watched = self.watched.get(camera or "") or Spans.of()
        return Spans(watched.ends[:-1], watched.starts[1:]).longer_than(SLACK)

    def coverage(self, cameras: Sequence[str], spans: Spans | None) -> Coverage:
        """Measures how well the cameras watched these spans, or without any, their whole record."""
        known = [name for name in cameras if name in self.statuses]
        past = Spans.of([(-FOREVER, self.horizon(known))])
        asked = {name: self.record_of(name) if spans is None else spans & past for name in known}
        edges = [edge for each in asked.values() if each for edge in each.bounds] or [self.now]
        bounds = min(edges), max(edges)
        if bounds not in self._shares:
            with History(self.memory.state) as history:
                self._shares[bounds] = frame_shares(history, self.statuses, *bounds)
        shares, gaps = {}, list[tuple[float, float, str]]()
        for name, own in asked.items():
            unseen, (share, apart) = own - self.watched[name], self._shares[bounds][name]
            share *= 1 - unseen.seconds / own.seconds if own else 0.0
            shares[name] = round(max(share, 0.0), 6)
            gaps += [(since, until, name) for since, until in unseen.longer_than(SLACK)]
        # Recordings of other times are no blind cameras.
        if any(shares.values()):
            shares = {name: share for name, share in shares.items() if share or self.statuses[name].live}
        longest = sorted((gap for gap in gaps if gap[2] in shares), key=lambda gap: gap[0] - gap[1])
        blind = tuple(
            BlindInterval(name, since, until, cause_of(self._blind, name, since, until))
            for since, until, name in sorted(longest[:MAX_GAPS])
        )
        watched = round(sum(shares.values()) / max(len(shares), 1), 6)
        apart = max(filter(None, (self._shares[bounds][name][1] for name in shares)), default=None)
        return Coverage(*bounds, watched, shares, blind, self.memory.tz, apart)

    @cached_property
    def lags_from(self) -> float:
        """The time of the first stay or incident that is no fact yet."""
        with History(self.memory.state) as history:
            identity, _ = history.newest()
            bookmarked, stay, incident = self.memory.bookmark("observed") or (identity, 0, 0)
            stay, incident = (stay, incident) if bookmarked == identity else (0, 0)
            times = [each.since for each in history.stays.after(stay, _MAX_PENDING_READ).values()]
            times += [each.epoch for each, _ in history.incidents_after(incident, _MAX_PENDING_READ).values()]
        return min(times, default=FOREVER)


def spelt_as(what: str, name: str | None, names: Collection[str]) -> str | None:
    """Returns the site's own spelling of a name, or raises InputError."""
    if name is None or name in names:
        return name
    if found := next((each for each in sorted(names) if each.casefold() == name.casefold()), None):
        return found
    raise InputError(f"there is no {what} '{name}'", hint=suggest(name, sorted(names)))


def _named_way(goal: SiteGoal) -> str | None:
    words = re.split(r"[\W_]+", goal.plan.name.casefold())
    ways = [way for way, names in _WAYS.items() if not names.isdisjoint(words)]
    return ways[0] if len(ways) == 1 and goal.plan.direction else None


def _way_of(goal: SiteGoal, goals: Sequence[SiteGoal]) -> str | None:
    """Returns `in` or `out`, by the goal's name or by that of another goal on its line."""
    for other in goal, *goals:
        on_its_line = (other.camera, other.plan.line) == (goal.camera, goal.plan.line)
        if on_its_line and goal.plan.direction and (way := _named_way(other)):
            return way if other.plan.direction is goal.plan.direction else "in" if way == "out" else "out"
    return None
