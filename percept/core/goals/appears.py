"""The `appears` goal, which fires once for each entity. Its episode lasts until the entity is gone."""

from __future__ import annotations

from collections.abc import Iterator

from percept.core.entities.entity import Entity
from percept.core.episodes import EndReason, EpisodeState
from percept.core.goals.base import Goal, GoalResult, Scene


class AppearsGoal(Goal):
    arrival_value = "yes"

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        for entity in scene.entities:
            if not entity.seen:
                continue
            inside = self.zone.holds(entity.box)
            if self.log.ongoing(self.name, entity.symbol) or (inside and self.matches_label(entity)):
                since = entity.first_seen if self.plan.polygon is None else None
                episode = self.log.hold(self.name, entity.symbol, scene.t, since=since)
                if inside:
                    yield self._appeared(episode, entity)
        for gone in scene.departed:
            yield from self.close(gone.entity.symbol, scene.t, EndReason.SUBJECT_GONE)

    def may_apply_to(self, entity: Entity) -> bool:
        return self.matches_label(entity)  # It fires once for each entity, wherever that goes.

    def label_earned(self, episode: EpisodeState, entity: Entity) -> GoalResult:
        return self._appeared(episode, entity)

    def _appeared(self, episode: EpisodeState, entity: Entity) -> GoalResult:
        return self.result_for(episode, entity, f"appeared in {self.place}")
