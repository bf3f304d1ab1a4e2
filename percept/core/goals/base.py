"""The base class of goals. A goal reads the scene, keeps its episodes and yields results."""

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
from percept.core.inputs import MOTION_LABEL
from percept.core.labels import group_of
from percept.core.plan import GoalPlan, RelationCondition, When
from percept.core.scene_relations import SceneRelations
from percept.core.zone import Zone


class Scene(Struct, frozen=True):
    """What a goal is given for one watched frame."""

    t: float
    watched: float
    """Seconds of watched time. This clock stops during blind time."""
    entities: Sequence[Entity]
    departed: Sequence[Departed]
    unexplained: Sequence[Box] = ()


class GoalResult(Struct, frozen=True):
    """A goal's answer about one subject, or about its place, in one frame."""

    answer: Answer
    episode: EpisodeState
    entity: Entity | None = None
    reason: str = ""
    """For a yes: what holds, in words."""
    held_back_by: Refusal = Refusal.TOO_BRIEF
    """For an unknown: what keeps it from being a yes."""
    confidence: float | None = None
    """None takes the entity's score."""


class NoState(Struct):
    """The state of a goal that keeps nothing beside its episodes."""


class Goal(ABC):
    """One kind of condition. A subclass implements `evaluate`, and the gate decides what fires."""

    default_hold: ClassVar[float] = 0.0
    about_place: ClassVar[bool] = False
    needs_every_frame: ClassVar[bool] = False
    """It is evaluated even while nothing is in view."""
    arrival_value: ClassVar[str | None] = None
    """For a goal that fires because something has come: the value of its episodes."""
    state: Struct
    """What it keeps beside its episodes. It is part of the core's snapshot."""

    def __init__(self, plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> None:
        self.plan, self.name, self.log, self.scene_relations = plan, plan.name, log, scene_relations
        self.hold = self.default_hold if plan.hold is None else plan.hold
        self.zone = Zone(plan.polygon)
        self.place = plan.zone or "view"
        self.duration_text = f"for {format_duration(self.hold)}"
        self.state = self.new_state()

    def new_state(self) -> Struct:
        return NoState()

    @abstractmethod
    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        """Yields the results for a watched frame. Skipped frames count too, so that timers run."""

    def forget(self, subject: str | None) -> None:  # noqa: B027
        """Drops the state of a subject whose episode was ended from outside."""

    def take_over(self, old: Goal, entities: Sequence[Entity]) -> None:
        """Takes the state of the same goal from before an edit."""
        self.state = old.state

    def applies_to(self, entity: Entity) -> bool:
        """Whether the entity stands in the zone and meets the goal's conditions."""
        return self.zone.holds(entity.box) and self.matches_label(entity) and not self.unmet_condition(entity)

    def may_apply_to(self, entity: Entity) -> bool:
        """Whether it has one of the labels and is not clear of the zone, so that its episode can go on."""
        standing = entity.still_since is not None
        return self.matches_label(entity) and not self.zone.clear_of(entity.box, standing=standing)

    def label_earned(self, episode: EpisodeState, entity: Entity) -> GoalResult | None:
        """Returns the result for an entity that met all but the label, and has since left the zone."""
        return None

    def was_already_there(self, episode: EpisodeState, entity: Entity) -> bool:
        """Whether a yes would report the arrival of something that was only detected late."""
        return entity.preexisting and self.plan.when in (When.APPEARS, When.LEFT_BEHIND)

    def doubts_label(self, entity: Entity) -> bool:
        """Whether the goal names labels, and the entity has not earned one of them."""
        return bool(self.plan.labels) and not (entity.label_sure and self.matches_label(entity))

    def matches_label(self, entity: Entity) -> bool:
        """Whether the entity's label, sure or not, is one of the goal's. Without any, anything matches."""
        return self.plan.accepts_label(entity.label)

    def matches_object(self, entity: Entity) -> bool:
        """Like `matches_label`, but a person matches only if the goal names the label."""
        named = bool(self.plan.labels) and entity.label != MOTION_LABEL
        return self.matches_label(entity) and (named or not is_person(entity))

    def silenced(self, entity: Entity) -> Refusal | None:
        """Returns the refusal if `unless` applies, by an assertion on the entity or on its appearance."""
        names = [
            name
            for name in self.plan.unless
            if name in entity.attributes and self.plan.is_silenced_by(name, entity.attributes[name])
        ]
        if not names:
            return None
        return Refusal.SILENCED_LOOKALIKE if set(names) <= set(entity.inherited) else Refusal.SILENCED

    def may_count(self, entity: Entity) -> bool:
        """Whether a goal about a place takes the entity into account, or will once its label is sure."""
        return (
            self.matches_label(entity)
            and self.unmet_condition(entity) in (None, Refusal.UNSURE_LABEL)
            and not self.silenced(entity)
        )

    def counts(self, entity: Entity) -> bool:
        """Whether a goal about a place takes the entity into account."""
        return not self.doubts_label(entity) and self.may_count(entity)

    def unmet_condition(self, entity: Entity) -> Refusal | None:
        """Returns which of `min_score`, `min_size`, `with`, `without` and `label` it fails first, if any."""
        if entity.score < self.plan.min_score:
            return Refusal.LOW_SCORE
        if self.plan.min_size:
            x1, y1, x2, y2 = clamp(entity.box)
            if max(x2 - x1, y2 - y1) < self.plan.min_size:
                return Refusal.TOO_SMALL
        if self.plan.with_all and not all(
            self._has_relation(entity, condition, surely=True) for condition in self.plan.with_all
        ):
            return Refusal.WRONG_COMPANY
        if self.plan.without and any(
            self._has_relation(entity, condition, surely=False) for condition in self.plan.without
        ):
            return Refusal.WRONG_COMPANY
        return Refusal.UNSURE_LABEL if self.doubts_label(entity) else None

    def lasted(self, seconds: float) -> bool:
        """Whether that many seconds reach the goal's `for`."""
        return seconds >= self.hold - EPSILON

    def result_for(
        self, episode: EpisodeState, entity: Entity, reason: str, *, long_enough: bool = True
    ) -> GoalResult:
        """Returns yes, or unknown while it is too early or the entity fails one of the conditions."""
        held_back_by = self.unmet_condition(entity) if long_enough else Refusal.TOO_BRIEF
        if held_back_by is None:
            return GoalResult(Answer.YES, episode, entity, reason)
        return GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=held_back_by)

    def close(self, subject: str | None, t: float, reason: EndReason) -> Iterator[GoalResult]:
        """Ends the subject's open episode, and yields a no for it."""
        if episode := self.log.end(self.name, subject, t, reason):
            yield GoalResult(Answer.NO, episode)

    def _has_relation(self, entity: Entity, condition: RelationCondition, *, surely: bool) -> bool:
        """With `surely`, a label that is only a guess does not meet a condition that names labels."""
        kind = RelationKind(condition.kind)
        if kind is RelationKind.IN:
            others = self.scene_relations.zones_of(entity)
        else:
            related = self.scene_relations.related(entity, kind)
            labels = [
                other.label for other in related if other.label_sure or not (surely and condition.others)
            ]
            others = [*labels, *map(group_of, labels)]
        return any(not condition.others or other in condition.others for other in others)


_PEOPLE = frozenset(["person", "pedestrian", "people", "human", "man", "woman", "child"])


def is_person(entity: Entity) -> bool:
    """Whether it is a person. Motion has no labels, so there it is whatever moved by itself."""
    return entity.travelled if entity.label == MOTION_LABEL else entity.label in _PEOPLE
