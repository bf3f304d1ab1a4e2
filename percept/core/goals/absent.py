"""The `absent` goal, which fires when a zone has been watched and empty."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from percept.core.episodes import EPSILON, EndReason
from percept.core.gate import Answer
from percept.core.goals.base import Goal, GoalResult, Scene

SETTLE = 1.0
"""Emptiness shorter than this is no episode: someone may be there and not yet confirmed."""


class _AbsentState(Struct):
    """When somebody was last seen there, by both clocks."""

    t: float | None = None
    watched: float = 0.0
    reported: bool = False


class AbsentGoal(Goal):
    about_place = needs_every_frame = True
    state: _AbsentState

    def new_state(self) -> _AbsentState:
        return _AbsentState()

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        there = [
            entity for entity in scene.entities if self.zone.holds(entity.box) and self.may_count(entity)
        ]
        occupied = any(entity.seen and not self.doubts_label(entity) for entity in there)
        if occupied or self.state.t is None:
            self.state.t, self.state.watched = scene.t, scene.watched
        if occupied:
            yield from self._interrupted(scene.t)
        elif there or any(map(self.zone.holds, scene.unexplained)):
            return  # Someone who is merely hidden, or not yet surely labelled, keeps the answer open.
        elif scene.watched - self.state.watched >= min(self.hold, SETTLE) - EPSILON:
            episode = self.log.hold(self.name, None, scene.t, "empty", since=self.state.t)
            if self.lasted(scene.watched - self.state.watched):
                self.state.reported = True
                yield GoalResult(
                    Answer.YES, episode, reason=f"{self.place} empty {self.duration_text}", confidence=1.0
                )
            else:
                yield GoalResult(Answer.UNKNOWN, episode)

    def _interrupted(self, t: float) -> Iterator[GoalResult]:
        """Anyone starts the timer again, but only a stay of `gap` ends an absence that was reported."""
        if not self.state.reported:
            yield from self.close(None, t, EndReason.CONTRADICTED)
        elif episode := self.log.lapse(self.name, None, t, self.plan.gap):
            self.state.reported = False
            yield GoalResult(Answer.NO, episode)

    def forget(self, subject: str | None) -> None:
        self.state = _AbsentState()
