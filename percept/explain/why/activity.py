"""The records of what a trace showed of one goal in a range of time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from percept.common.geometry import Point, foot
from percept.core.entities import Entity
from percept.core.episodes import Episode
from percept.core.gate import Refusal
from percept.core.goals.base import Goal
from percept.core.incidents import Incident
from percept.core.inputs import BlindCause, DropReason, Naming
from percept.core.plan import GoalPlan, When
from percept.core.questions import UnknownReason
from percept.core.zone import CrossingLine


@dataclass
class ObservedEntity:
    """An entity that was in view, and how near it came to meeting the goal."""

    entity: Entity
    """As last seen, and within the zone if it ever was."""
    point: Point
    """Where it last stood."""
    moved: bool = False
    inside: bool = False
    label_matches: bool = False
    stood: bool = False
    """Whether it ever stood still in the zone."""
    held_back_by: Refusal | None = None
    """Why the goal did not count it, such as a low score."""
    crossed_line: bool = False
    went_round_line: bool = False
    naming: Naming | None = None
    """The latest answer about its name."""
    awaited_name: bool = False
    """So far it matched only because it had no name."""

    def take_naming(self, entities: Sequence[Entity], goal: Goal | None) -> None:
        """Notes an answer about its name, which may come after the range."""
        if goal and (entity := next((each for each in entities if each.symbol == self.entity.symbol), None)):
            self.naming = entity.naming
            self.label_matches &= goal.matches_label(entity) or not self.awaited_name

    def update(self, entity: Entity, goal: Goal) -> None:
        inside, point = goal.zone.holds(entity.box), foot(entity.box)
        if inside or not self.inside:
            self.entity = entity
            self.held_back_by = goal.unmet_condition(entity) or goal.silenced(entity)
        about_things = goal.plan.when in (When.LEFT_BEHIND, When.REMOVED)
        self.naming = entity.naming
        self.label_matches &= not self.awaited_name
        self.awaited_name = not self.label_matches and goal.lacks_only_name(entity)
        self.label_matches |= goal.matches_object(entity) if about_things else goal.matches_label(entity)
        self.inside |= inside
        self.moved |= entity.still_since is None
        self.stood |= inside and entity.still_since is not None
        if goal.plan.segment:
            through = CrossingLine(goal.plan.segment).passes_through(self.point, point)
            self.crossed_line |= through is True
            self.went_round_line |= through is False
        self.point = point


@dataclass
class EpisodeOutcome:
    """An episode of the goal, and what came of it."""

    episode: Episode
    incident: Incident | None = None
    refusal: Refusal | None = None
    mode: str = ""
    """The site's mode when it was refused."""
    decided: float | None = None
    """When it fired or was refused."""
    asked: float | None = None
    """When its edge was put to the judge. The outcome counts as of then."""
    held: float | None = None
    """When its edge began to wait for its subject to be recognised. Unless asked, it counts as of then."""
    risen: bool = False
    """Whether its rising edge came, perhaps before the trace began."""
    held_back_by: Refusal | None = None
    """What held it back at the end of the range."""


@dataclass
class UnmatchedDetections:
    """Detections that belonged to no entity."""

    frames: int = 0
    label: str = ""
    score: float = 0.0


@dataclass
class GoalActivity:
    """All that bears on one goal from `since` to `until`, which are on the clock that the question used."""

    camera: str
    goal: str
    since: float
    until: float
    plan: GoalPlan | None = None
    """None for a goal of camera health."""
    hold: float = 0.0
    """Seconds for which the goal's condition must hold before it fires."""
    shift: float = 0.0
    """What turns the source's `t` into the question's clock."""
    origin: float = 0.0
    """The wall-clock time at which `t` was 0."""
    tz: tzinfo = UTC
    recorded: bool = False
    """Whether times are shown as positions in a recording."""
    source: str = ""
    detector: str = ""
    judged: int = 0
    skipped: int = 0
    dropped: Counter[DropReason] = field(default_factory=Counter)
    denied: Counter[DropReason] = field(default_factory=Counter)
    """The judged frames on which a detector call was due and was not made."""
    blind: dict[BlindCause, float] = field(default_factory=dict)
    """Seconds of the range for each cause."""
    in_view: dict[str, ObservedEntity] = field(default_factory=dict)
    outcomes: dict[str, EpisodeOutcome] = field(default_factory=dict)
    unmatched: UnmatchedDetections = field(default_factory=UnmatchedDetections)
    ruled_out: Counter[str] = field(default_factory=Counter)
    """The frames in which `ignore` or `objects` removed a detection, for each of those keys."""
    undetected_motion: int = 0
    """Frames with motion on which no detector had run."""
    highest_count: int = 0
    """The most entities that counted for the goal at once."""
    gap: float | None = None
    """Seconds between two frames, where the whole range lay between them."""
    doubt: UnknownReason | None = None
    """Why the judge's latest verdict, up to the end of the range, was unknown."""
    earlier: Incident | None = None
    """The goal's last incident before the range."""
    later: Incident | None = None
    """The goal's first incident after it."""
    other_goals: tuple[str, ...] | None = None
    """The goals that the camera had, where it was watched without this one."""

    @property
    def frames(self) -> int:
        return self.judged + self.skipped + self.dropped.total()
