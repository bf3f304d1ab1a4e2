"""The `enters`, `dwells` and `leaves` goals, which fire at different moments of a visit to a zone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from math import inf

from msgspec import Struct

from percept.core.entities.entity import Departure, Entity
from percept.core.episodes import EndReason, EpisodeState
from percept.core.gate import Answer, Refusal
from percept.core.goals.base import Goal, GoalResult, Scene

NEW_FOR = 1.5
"""An entity younger than this may have been in the zone before it was confirmed."""


class _VisitGoal(Goal):
    """A visit ends once the entity has been seen outside for `gap` and is clear of the zone, or is gone."""

    default_hold = 0.5

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        t, log, name = scene.t, self.log, self.name
        for entity in scene.entities:
            if not entity.seen:
                continue
            episode = log.ongoing(name, entity.symbol)
            if episode is None and not self.matches_label(entity):
                continue
            if self.zone.holds(entity.box):
                since = None if episode else self._arrival(entity, t)
                episode = log.hold(name, entity.symbol, t, since=since)
                yield self.during(episode, entity, self.lasted(t - episode.began))
            elif episode:
                # Time just outside the border counts toward the gap, but only being clear of it ends a visit.
                gap = (
                    self.plan.gap
                    if self.zone.clear_of(entity.box, standing=entity.still_since is not None)
                    else inf
                )
                if log.lapse(name, entity.symbol, t, gap):
                    yield from self.after(episode, entity, evicted=False)
        for gone in scene.departed:
            if episode := log.end(name, gone.entity.symbol, t, EndReason.SUBJECT_GONE):
                yield from self.after(episode, gone.entity, evicted=gone.reason is Departure.EVICTED)

    def label_earned(self, episode: EpisodeState, entity: Entity) -> GoalResult:
        return self.during(episode, entity, True)

    def _arrival(self, entity: Entity, t: float) -> float:
        first_visit = self.log.how_long(self.name, entity.symbol) is None
        if first_visit and t - entity.first_seen <= NEW_FOR and self.zone.holds(entity.first_box):
            return entity.first_seen
        return t

    @abstractmethod
    def during(self, episode: EpisodeState, entity: Entity, long_enough: bool) -> GoalResult: ...

    def after(self, episode: EpisodeState, entity: Entity, *, evicted: bool) -> Iterator[GoalResult]:
        yield GoalResult(Answer.NO, episode)


class DwellsGoal(_VisitGoal):
    """`enters` and `dwells` differ only in how long the visit must have lasted."""

    arrival_value = "yes"

    def was_already_there(self, episode: EpisodeState, entity: Entity) -> bool:
        return entity.preexisting and episode.began <= entity.first_seen

    def _arrival(self, entity: Entity, t: float) -> float:
        # Until it has travelled, going out and in again is only the jitter of its box on the border.
        found_here = (
            entity.preexisting
            and not self.zone.clear_of(entity.first_box, standing=True)
            and (not entity.travelled or self.log.how_long(self.name, entity.symbol) is None)
        )
        return entity.first_seen if found_here else super()._arrival(entity, t)

    def during(self, episode: EpisodeState, entity: Entity, long_enough: bool) -> GoalResult:
        return self.result_for(
            episode, entity, f"in {self.place} {self.duration_text}", long_enough=long_enough
        )


class _LeavesState(Struct):
    subjects: dict[str, bool] = {}


class LeavesGoal(_VisitGoal):
    state: _LeavesState

    def new_state(self) -> _LeavesState:
        return _LeavesState()

    def during(self, episode: EpisodeState, entity: Entity, long_enough: bool) -> GoalResult:
        entering = self.result_for(episode, entity, "", long_enough=long_enough)
        if entering.answer is Answer.YES:
            self.state.subjects[entity.symbol] = True
        held_back_by = Refusal.LOST_TRACK if entity.symbol in self.state.subjects else entering.held_back_by
        return GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=held_back_by)

    def after(self, episode: EpisodeState, entity: Entity, *, evicted: bool) -> Iterator[GoalResult]:
        if self.state.subjects.pop(entity.symbol, False) and not evicted:
            yield self.yes(episode, entity, f"left {self.place}")
        yield GoalResult(Answer.NO, episode)

    def forget(self, subject: str | None) -> None:
        self.state.subjects.pop(subject or "", None)
