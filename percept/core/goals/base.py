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
from percept.core.holding import heeds_marks
from percept.core.inputs import MOTION_LABEL
from percept.core.labels import expand_groups, group_of, is_living
from percept.core.plan import GoalPlan, RelationCondition, When
from percept.core.scene_relations import SceneRelations
from percept.core.vocabulary import usual_word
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
    count: int = 1
    """How many entities it is about."""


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
        labels = expand_groups(plan.labels)
        self.names = {usual_word(label): label for label in sorted(labels)} | {each: each for each in labels}
        """The names that it accepts, each with the goal's own word for it."""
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
        return bool(self.plan.labels) and not (entity.label_sure and self.has_label(entity))

    def has_label(self, entity: Entity) -> bool:
        """Whether the entity's label, sure or not, is one of the goal's. Without any, anything has."""
        if entity.detector_label is None:
            return self.plan.accepts_label(entity.label)
        return entity.label in self.names or self.plan.accepts_label(entity.detector_label)

    def awaits_name(self, entity: Entity) -> bool:
        """Whether it has no name yet, and one that it may get would earn it the goal's label."""
        return any(name in self.names for name in entity.may_be) and self.doubts_label(entity)

    def lacks_only_name(self, entity: Entity) -> bool:
        """Whether it matches only because it has no name yet."""
        return self.awaits_name(entity) and not self.has_label(entity)

    def matches_label(self, entity: Entity) -> bool:
        """Whether the entity has one of the goal's labels, or may yet be named with one."""
        return self.has_label(entity) or (bool(entity.may_be) and self.awaits_name(entity))

    def label_of(self, entity: Entity) -> str:
        """Returns the entity's label in an incident: of a name and a detector's label, the one asked for."""
        if entity.detector_label is None or not self.plan.labels:
            return entity.label
        return self.names.get(entity.label, entity.detector_label)

    def score_of(self, entity: Entity) -> float:
        """Returns the score of the label that the goal asks for, which for a name is not the detector's."""
        by_name = entity.detector_label and entity.label in self.names
        return entity.naming.score if entity.naming and by_name else entity.score

    def matches_object(self, entity: Entity) -> bool:
        """Like `matches_label`, but a person matches only if the goal names the label."""
        if self.awaits_name(entity):
            return True
        if self.plan.labels and self.label_of(entity) != MOTION_LABEL:
            return self.has_label(entity)
        # Motion that came by itself and was named an animal is no more a left thing than it was before.
        walked = entity.detector_label == MOTION_LABEL and entity.travelled and is_living(entity.label)
        return self.has_label(entity) and not (walked or is_person(entity))

    def silenced(self, entity: Entity) -> Refusal | None:
        """Returns the refusal if `unless` applies, by an assertion on the entity or on its appearance.

        A thing that is marked as a false alarm is refused too.
        """
        if entity.false_alarm and heeds_marks(self.plan):
            return Refusal.FALSE_ALARM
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
            and self.unmet_condition(entity) in (None, Refusal.UNSURE_LABEL, Refusal.UNNAMED)
            and not self.silenced(entity)
        )

    def counts(self, entity: Entity) -> bool:
        """Whether a goal about a place takes the entity into account."""
        return not self.doubts_label(entity) and self.may_count(entity)

    def unmet_condition(self, entity: Entity) -> Refusal | None:
        """Returns which of `min_score`, `min_size`, `with`, `without` and `label` it fails first, if any."""
        if self.score_of(entity) < self.plan.min_score and not self.lacks_only_name(entity):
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
        if not self.doubts_label(entity):
            return None
        return Refusal.UNNAMED if self.lacks_only_name(entity) else Refusal.UNSURE_LABEL

    def lasted(self, seconds: float) -> bool:
        """Whether that many seconds reach the goal's `for`."""
        return seconds >= self.hold - EPSILON

    def result_for(
        self, episode: EpisodeState, entity: Entity, reason: str, *, long_enough: bool = True
    ) -> GoalResult:
        """Returns yes, or unknown while it is too early or the entity fails one of the conditions."""
        held_back_by = self.unmet_condition(entity) if long_enough else Refusal.TOO_BRIEF
        if held_back_by is None:
            return self.yes(episode, entity, reason)
        return GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=held_back_by)

    def yes(self, episode: EpisodeState, entity: Entity, reason: str) -> GoalResult:
        """Returns a yes. Its reason gives the entity's name, since its symbol does not."""
        named = entity.detector_label and (entity.label in self.names or not self.plan.labels)
        return GoalResult(
            Answer.YES, episode, entity, f"{reason}, named '{entity.label}'" if named else reason
        )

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
            related = [other for other in related if other.label_sure or not (surely and condition.others)]
            labels = [other.detector_label or other.label for other in related]
            names = [other.label for other in related if other.detector_label]
            others = [*labels, *names, *map(group_of, labels + names)]
            others += [word for word in condition.others if usual_word(word) in names]
        return any(not condition.others or other in condition.others for other in others)


_PEOPLE = frozenset(["person", "pedestrian", "people", "human", "man", "woman", "child"])


def is_person(entity: Entity) -> bool:
    """Whether it is a person. Motion has no labels, so there it is whatever moved by itself."""
    if entity.label == MOTION_LABEL:
        return entity.travelled
    return entity.label in _PEOPLE or entity.detector_label in _PEOPLE
