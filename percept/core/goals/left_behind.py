"""The `left_behind` goal, which fires when something new stands still with nobody attending it."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct, field

from percept.common.geometry import iou
from percept.core.entities.entity import Entity, RelationKind
from percept.core.episodes import EndReason
from percept.core.gate import Answer, Refusal
from percept.core.goals.base import Goal, GoalResult, Scene, is_person

FROM_THE_START = 2.0
"""What stands still this soon after the watch begins was there already."""


class _StandingObject(Struct):
    owners: list[str]
    """Who was nearest when it came to rest, and then whoever else was beside it and has stayed near since."""
    attended: float
    """When it was last attended, on the watched clock."""


class _LeftBehindState(Struct):
    began: float | None = None
    objects: dict[str, _StandingObject] = field(name="of", default_factory=dict)


class LeftBehindGoal(Goal):
    needs_every_frame = True
    arrival_value = "standing"
    state: _LeftBehindState

    def new_state(self) -> _LeftBehindState:
        return _LeftBehindState()

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        if self.state.began is None:
            self.state.began = scene.t
        for entity in scene.entities:
            if self._stands(entity, self.state.began):
                yield self._wait(entity, scene)
            elif entity.seen and (
                episode := self.log.lapse(self.name, entity.symbol, scene.t, self.plan.gap)
            ):
                self.forget(entity.symbol)
                yield GoalResult(Answer.NO, episode)
        for gone in scene.departed:
            self.forget(gone.entity.symbol)
            yield from self.close(gone.entity.symbol, scene.t, EndReason.SUBJECT_GONE)

    def forget(self, subject: str | None) -> None:
        self.state.objects.pop(subject or "", None)

    def applies_to(self, entity: Entity) -> bool:
        return self.matches_object(entity) and super().applies_to(entity)

    def _stands(self, entity: Entity, began: float) -> bool:
        if entity.still_since is None:
            return False
        if entity.symbol in self.state.objects:
            return not self.zone.clear_of(entity.box, standing=entity.still_since is not None)
        new = entity.still_since > began + FROM_THE_START and (
            entity.first_seen > began + FROM_THE_START or _has_moved(entity)
        )
        return new and entity.seen and self.matches_object(entity) and self.zone.holds(entity.box)

    def _wait(self, entity: Entity, scene: Scene) -> GoalResult:
        episode = self.log.hold(self.name, entity.symbol, scene.t, "standing", since=entity.still_since)
        near = [
            other for other in self.scene_relations.related(entity, RelationKind.NEAR) if is_person(other)
        ]
        thing = self.state.objects.get(entity.symbol)
        if thing is None:
            thing = self.state.objects[entity.symbol] = _StandingObject(
                [other.symbol for other in near], scene.watched
            )
        # In a busy place, most of those who were beside it were only passing, and may pass again.
        beside = {other.symbol for other in near}
        thing.owners[1:] = [symbol for symbol in thing.owners[1:] if symbol in beside]
        # A stranger who walks past does not attend it. One who stops beside it does.
        if any(other.symbol in thing.owners or other.still_since is not None for other in near):
            thing.attended = scene.watched
            return GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=Refusal.ATTENDED)
        # A thing that is hidden can't fire, but stays held back for the condition that it fails.
        decided = entity.seen or self.unmet_condition(entity) is not None
        long_enough = decided and self.lasted(scene.watched - thing.attended)
        return self.result_for(
            episode, entity, f"unattended in {self.place} {self.duration_text}", long_enough=long_enough
        )


def _has_moved(entity: Entity) -> bool:
    return iou(entity.first_box, entity.box) < 0.3
