"""What a trace showed of one goal over a span of time. Times are on the clock that the question used."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from percept.common.geometry import Line, Point, foot
from percept.core.entities import Entity
from percept.core.episodes import Episode
from percept.core.gate import Refusal
from percept.core.goals.base import Goal
from percept.core.incidents import Incident
from percept.core.inputs import BlindCause, DropReason
from percept.core.plan import GoalPlan, When
from percept.core.questions import UnknownReason


@dataclass
class ObservedEntity:
    """An entity, as it bears on the goal."""

    entity: Entity
    """As last seen, and within the zone if it ever was."""
    point: Point
    moved: bool = False
    inside: bool = False
    wanted: bool = False
    stood: bool = False
    doubt: Refusal | None = None
    met_line: bool = False
    rounded_line: bool = False

    def see(self, entity: Entity, goal: Goal) -> None:
        inside, point = goal.zone.holds(entity.box), foot(entity.box)
        if inside or not self.inside:
            self.entity = entity
            self.doubt = goal.unmet_condition(entity) or goal.silenced(entity)
        about_things = goal.plan.when in (When.LEFT_BEHIND, When.REMOVED)
        self.wanted |= goal.matches_object(entity) if about_things else goal.matches_label(entity)
        self.inside |= inside
        self.moved |= entity.still_since is None
        self.stood |= inside and entity.still_since is not None
        if goal.plan.segment and (along := _passing(goal.plan.segment, self.point, point)) is not None:
            self.met_line |= 0 <= along <= 1
            self.rounded_line |= not 0 <= along <= 1
        self.point = point


def _passing(line: Line, a: Point, b: Point) -> float | None:
    """Where a step changes sides: 0 at the line's start and 1 at its end. None if it does not."""
    (x, y), dx, dy = line[0], line[1][0] - line[0][0], line[1][1] - line[0][1]
    before, after = ((point[0] - x) * dy - (point[1] - y) * dx for point in (a, b))
    if (before > 0) == (after > 0):
        return None
    share = before / (before - after)
    across, down = a[0] + share * (b[0] - a[0]) - x, a[1] + share * (b[1] - a[1]) - y
    return (across * dx + down * dy) / (dx * dx + dy * dy)


@dataclass
class EpisodeOutcome:
    """An episode of the goal, and what came of it."""

    episode: Episode
    incident: Incident | None = None
    refusal: Refusal | None = None
    decided: float | None = None
    """When it fired or was refused."""
    asked: float | None = None
    """When its edge was put to the judge. The outcome counts as of then."""
    risen: bool = False
    """Its edge came, perhaps before the trace began."""
    doubt: Refusal | None = None
    """What held it back at the end of the span."""


@dataclass
class UnmatchedDetections:
    """Detections that belonged to no entity."""

    frames: int = 0
    label: str = ""
    score: float = 0.0


@dataclass
class GoalActivity:
    camera: str
    goal: str
    since: float
    until: float
    plan: GoalPlan | None = None
    hold: float = 0.0
    shift: float = 0.0
    """What turns the source's `t` into the question's clock."""
    origin: float = 0.0
    recorded: bool = False
    detector: str = ""
    judged: int = 0
    skipped: int = 0
    dropped: Counter[DropReason] = field(default_factory=Counter)
    blind: dict[BlindCause, float] = field(default_factory=dict)
    """Seconds."""
    in_view: dict[str, ObservedEntity] = field(default_factory=dict)
    outcomes: dict[str, EpisodeOutcome] = field(default_factory=dict)
    unmatched: UnmatchedDetections = field(default_factory=UnmatchedDetections)
    unnamed: int = 0
    """Frames with motion that no detector had looked at."""
    most: int = 0
    """The most entities that counted for the goal at once."""
    gap: float | None = None
    """Seconds between two frames, where the whole span lay between them."""
    doubt: UnknownReason | None = None
    """Why the judge's latest verdict, up to the end of the span, was unknown."""
    earlier: Incident | None = None
    later: Incident | None = None
    other_goals: tuple[str, ...] | None = None
    """Those that the camera had, where it was watched without this one."""

    @property
    def frames(self) -> int:
        return self.judged + self.skipped + self.dropped.total()
