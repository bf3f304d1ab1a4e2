"""The `count` goal, which fires when enough entities are in a zone together."""

from __future__ import annotations

from collections.abc import Iterator

from percept.core.entities.entity import Entity
from percept.core.gate import Answer
from percept.core.goals.base import Goal, GoalResult, Scene

MISSED_FOR = 1.0
"""A moving entity that has been missed for longer is not counted towards a yes."""


class CountGoal(Goal):
    default_hold = 1.0
    about_place = needs_every_frame = True

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        maybe = [
            entity
            for entity in scene.entities
            if not self.zone.clear_of(entity.box, standing=entity.still_since is not None)
            and self.may_count(entity)
        ]
        surely = [
            entity
            for entity in maybe
            if self.zone.holds(entity.box) and _present(entity, scene.t) and not self.doubts_label(entity)
        ]
        if len(surely) >= self.plan.at_least:
            yield self._enough(surely, scene.t)
        elif len(maybe) < self.plan.at_least and (episode := self.log.ongoing(self.name, None)):
            # The gap keeps a crowd that has fired from firing again. It does not help one to fire.
            gap = self.plan.gap if self.lasted(episode.last_held - episode.began) else 0.0
            if self.log.lapse(self.name, None, scene.t, gap):
                yield GoalResult(Answer.NO, episode)

    def _enough(self, entities: list[Entity], t: float) -> GoalResult:
        episode = self.log.hold(self.name, None, t)
        if not self.lasted(t - episode.began):
            return GoalResult(Answer.UNKNOWN, episode)
        scores = sorted(map(self.score_of, entities), reverse=True)
        reason = f"{len(entities)} in {self.place} {self.duration_text}"
        confidence = scores[self.plan.at_least - 1]
        return GoalResult(Answer.YES, episode, reason=reason, confidence=confidence, count=len(entities))


def _present(entity: Entity, t: float) -> bool:
    return entity.seen or t - entity.last_seen <= MISSED_FOR
