"""What all goals share. A goal reads the scene, keeps its episodes, and says what it finds."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct

from percept.common.geometry import Box, clamp
from percept.common.units import format_duration
from percept.core.entities.entity import Departed, Entity, RelationKind
from percept.core.episodes import EPSILON, EndReason, EpisodeLog, EpisodeState
from percept.core.gate import Answer, Refusal
from percept.core.goals.things import is_person
from percept.core.goals.zone import Zone
from percept.core.inputs import MOTION_LABEL
from percept.core.plan import GoalPlan, RelationCondition
from percept.core.scene_relations import SceneRelations


class Scene(Struct, frozen=True):
    t: float
    watched: float
    """A clock that stands still while the camera does not look."""
    entities: Sequence[Entity]
    departed: Sequence[Departed]
    unexplained: Sequence[Box] = ()


class GoalResult(Struct, frozen=True):
    answer: Answer
    span: EpisodeState
    entity: Entity | None = None
    reason: str = ""
    """For a yes: what holds, in words."""
    doubt: Refusal = Refusal.TOO_BRIEF
    """For an unknown: what keeps it from being a yes."""
    confidence: float | None = None
    """None takes the entity's score."""


class NoState(Struct):
    pass


class Goal(ABC):
    default_hold: ClassVar[float] = 0.0
    about_place: ClassVar[bool] = False
    needs_every_frame: ClassVar[bool] = False
    """It has something to note even while nothing is in view."""
    state: Struct
    """Whatever it remembers beside its episodes. It is part of the core's snapshot."""

    def __init__(self, plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> None:
        self.plan, self.name, self.log, self.scene_relations = plan, plan.name, log, scene_relations
        self.hold = self.default_hold if plan.hold is None else plan.hold
        self.zone = Zone(plan.polygon)
        self.place = plan.zone or "view"
        self.for_long = f"for {format_duration(self.hold)}"
        self.state = self.new_state()

    def new_state(self) -> Struct:
        return NoState()

    @abstractmethod
    def judge(self, scene: Scene) -> Iterator[GoalResult]:
        """Called for each watched frame, skipped ones included, so that timers run."""

    def forget(self, subject: str | None) -> None:  # noqa: B027
        """Drop what is remembered of a subject, whose episode was ended from outside."""

    def matches_label(self, entity: Entity) -> bool:
        return not self.plan.labels or entity.label in self.plan.labels

    def matches_object(self, entity: Entity) -> bool:
        """As `wants`, but a person is no thing unless the goal asks for one by name."""
        named = bool(self.plan.labels) and entity.label != MOTION_LABEL
        return self.matches_label(entity) and (named or not is_person(entity))

    def silenced(self, entity: Entity) -> Refusal | None:
        """Whether `unless` applies, by a word about the entity itself or about its appearance."""
        names = [
            name
            for name in self.plan.unless
            if name in entity.attributes and self.plan.is_silenced_by(name, entity.attributes[name])
        ]
        if not names:
            return None
        return Refusal.SILENCED_LOOKALIKE if set(names) <= set(entity.inherited) else Refusal.SILENCED

    def counts(self, entity: Entity) -> bool:
        """Whether a goal about a place takes the entity into account."""
        return self.matches_label(entity) and not self.unmet_condition(entity) and not self.silenced(entity)

    def unmet_condition(self, entity: Entity) -> Refusal | None:
        if entity.score < self.plan.min_score:
            return Refusal.LOW_SCORE
        if self.plan.min_size:
            x1, y1, x2, y2 = clamp(entity.box)
            if max(x2 - x1, y2 - y1) < self.plan.min_size:
                return Refusal.TOO_SMALL
        if self.plan.with_all and not all(self._tied(entity, tie) for tie in self.plan.with_all):
            return Refusal.WRONG_COMPANY
        if self.plan.without and any(self._tied(entity, tie) for tie in self.plan.without):
            return Refusal.WRONG_COMPANY
        return None

    def lasted(self, seconds: float) -> bool:
        return seconds >= self.hold - EPSILON

    def claim(self, span: EpisodeState, entity: Entity, reason: str, *, ripe: bool = True) -> GoalResult:
        """Yes, unless it is too early to say, or the entity is too small or too faint so far."""
        doubt = self.unmet_condition(entity) if ripe else Refusal.TOO_BRIEF
        if doubt is None:
            return GoalResult(Answer.YES, span, entity, reason)
        return GoalResult(Answer.UNKNOWN, span, entity, doubt=doubt)

    def close(self, subject: str | None, t: float, reason: EndReason) -> Iterator[GoalResult]:
        if span := self.log.end(self.name, subject, t, reason):
            yield GoalResult(Answer.NO, span)

    def _tied(self, entity: Entity, tie: RelationCondition) -> bool:
        kind = RelationKind(tie.kind)
        if kind is RelationKind.IN:
            others = self.scene_relations.zones_of(entity)
        else:
            others = [other.label for other in self.scene_relations.related(entity, kind)]
        return any(not tie.others or other in tie.others for other in others)
