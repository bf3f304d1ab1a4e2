"""The `removed` goal, which fires when something that stood still is gone, and not merely hidden."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from percept.core.entities.entity import Departed, Departure, Entity
from percept.core.episodes import EndReason, EpisodeState
from percept.core.gate import Answer, Refusal
from percept.core.goals.base import Goal, GoalResult, Scene
from percept.core.inputs import MOTION_LABEL

STOOD = 2.0
"""How long a thing must have stood still for its going to be a removal."""
PARKED = 60.0
"""The same for motion that came by itself, which until then may be someone pausing."""


class _RemovedState(Struct):
    subjects: dict[str, bool] = {}
    """For each thing that stands there, whether it had the label then. If not, it waits for its name."""


class RemovedGoal(Goal):
    state: _RemovedState

    def new_state(self) -> _RemovedState:
        return _RemovedState()

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        for entity in scene.entities:
            if not entity.seen:
                continue
            if entity.symbol not in self.state.subjects:
                yield from self._notice(entity, scene.t)
            elif not self.zone.clear_of(entity.box, standing=entity.still_since is not None):
                self.log.hold(self.name, entity.symbol, scene.t, "present")
            elif episode := self.log.lapse(self.name, entity.symbol, scene.t, self.plan.gap):
                yield from self._end(episode, entity, known_gone=True)
        for gone in scene.departed:
            yield from self._departed(gone, scene.t)

    def forget(self, subject: str | None) -> None:
        self.state.subjects.pop(subject or "", None)

    def _notice(self, entity: Entity, t: float) -> Iterator[GoalResult]:
        if entity.still_since is None or not self.zone.holds(entity.box):
            return
        stood = entity.last_seen - entity.still_since
        moved_here = (entity.detector_label or entity.label) == MOTION_LABEL
        parked = moved_here and stood >= PARKED and self.matches_label(entity)
        unmet = self.unmet_condition(entity)
        if (parked or (stood >= STOOD and self.matches_object(entity))) and unmet in (None, Refusal.UNNAMED):
            self.state.subjects[entity.symbol] = unmet is None
            episode = self.log.hold(self.name, entity.symbol, t, "present", since=entity.still_since)
            yield GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=Refusal.LOST_TRACK)

    def _departed(self, gone: Departed, t: float) -> Iterator[GoalResult]:
        entity = gone.entity
        if entity.symbol not in self.state.subjects:
            # A piece of the background becomes an entity only in the moment that it is taken.
            yield from self._notice(entity, t)
        if episode := self.log.end(self.name, entity.symbol, t, EndReason.SUBJECT_GONE):
            carried_off = entity.still_since is None and gone.reason is Departure.LOST
            known_gone = carried_off or gone.reason in (Departure.VANISHED, Departure.LEFT_VIEW)
            yield from self._end(episode, entity, known_gone=known_gone)

    def _end(self, episode: EpisodeState, entity: Entity, *, known_gone: bool) -> Iterator[GoalResult]:
        labelled = self.state.subjects.pop(entity.symbol, True) or not self.doubts_label(entity)
        if not labelled:
            yield GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=Refusal.UNNAMED)
        elif known_gone:
            yield self.yes(episode, entity, f"gone from {self.place}")
        yield GoalResult(Answer.NO, episode)
