"""The `ask` goal, which follows the judge's answer about a zone until another verdict replaces it."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct, field

from percept.core.entities.entity import Entity
from percept.core.episodes import EndReason, EpisodeState
from percept.core.gate import Answer
from percept.core.goals.base import Goal, GoalResult, Scene
from percept.core.inputs import JudgeVerdict


class AskState(Struct):
    verdict: JudgeVerdict | None = None
    """The yes or no in force."""
    unsure: bool = False
    """The zone has changed since, and nobody could say what it shows now."""
    contested: bool = False
    """One answer has differed although the zone had not changed. A second like it would stand."""
    since: float = 0.0
    """When the open yes began, on the watched clock."""
    reached_hold: bool = field(name="ripe", default=False)
    """The open yes has lasted for the goal's `for`."""
    attached: tuple[str, ...] = ()
    """The symbols that have an episode of the answer."""


class AskGoal(Goal):
    """The place's episode is the one that fires. Each entity that was marked has one of its own beside it."""

    about_place = needs_every_frame = True
    state: AskState

    def new_state(self) -> AskState:
        return AskState()

    def may_apply_to(self, entity: Entity) -> bool:
        return True  # The verdict says which entities have an episode.

    def take_verdict(self, verdict: JudgeVerdict) -> None:
        state, standing = self.state, self.state.verdict
        fresh = standing is None or verdict.changed or verdict.by_person or state.unsure
        if verdict.answer is Answer.UNKNOWN:
            state.unsure = fresh
        elif standing is None or fresh:
            state.verdict, state.unsure, state.contested = verdict, False, False
        elif standing.by_person:
            return
        elif verdict.answer is standing.answer or state.contested:
            state.verdict, state.contested = verdict, False
        else:
            state.contested = True

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        verdict = self.state.verdict
        if verdict is None:
            return
        if self.state.unsure:
            # A yes stays open, since ending it would re-arm the goal.
            for subject in (None, *self.state.attached):
                if (doubted := self.log.ongoing(self.name, subject)) and doubted.value == Answer.NO:
                    self.log.end(self.name, subject, scene.t, EndReason.DOUBTED)
            return
        marked = [entity for entity in scene.entities if entity.symbol in verdict.marked]
        episode = self.log.ongoing(self.name, None)
        if verdict.answer is Answer.YES:
            if episode is None or episode.value != Answer.YES:
                self.state.since, self.state.reached_hold = (
                    scene.watched - max(scene.t - verdict.asked, 0.0),
                    False,
                )
            episode = self.log.hold(self.name, None, scene.t, Answer.YES.value, since=verdict.asked)
            yield self._yes(episode, verdict, marked, scene)
        else:
            if episode is not None and episode.value == Answer.YES:
                # The gap keeps a yes that has fired from firing again. It does not help one to fire.
                if self.state.reached_hold and self.plan.gap:
                    if not self.log.lapse(self.name, None, scene.t, self.plan.gap):
                        return
                else:
                    self.log.end(self.name, None, scene.t, EndReason.CONTRADICTED)
                yield GoalResult(Answer.NO, episode)
            self.log.hold(self.name, None, scene.t, Answer.NO.value, since=verdict.asked)
        self._attach(verdict, marked, scene.t)

    def forget(self, subject: str | None) -> None:
        if subject is None:
            self.state = AskState(attached=self.state.attached)

    def _yes(
        self, episode: EpisodeState, verdict: JudgeVerdict, marked: list[Entity], scene: Scene
    ) -> GoalResult:
        if not (self.state.reached_hold or self.lasted(scene.watched - self.state.since)):
            return GoalResult(Answer.UNKNOWN, episode)
        self.state.reached_hold = True
        # Where `unless` silences all that were marked, any of them makes the evaluator refuse the edge.
        meant = [entity for entity in marked if not self.silenced(entity)] or marked[:1]
        reason = f'"{self.plan.question}" yes'
        reason += f" {self.duration_text}" * bool(self.hold) + ", said a person" * verdict.by_person
        entity = meant[0] if len(meant) == 1 else None
        return GoalResult(Answer.YES, episode, entity, reason, confidence=verdict.confidence)

    def _attach(self, verdict: JudgeVerdict, marked: list[Entity], t: float) -> None:
        symbols = tuple(entity.symbol for entity in marked)
        for symbol in self.state.attached:
            if symbol not in symbols:
                self.log.end(self.name, symbol, t, EndReason.SUBJECT_GONE)
        for symbol in symbols:
            self.log.hold(self.name, symbol, t, verdict.answer.value, since=verdict.asked)
        self.state.attached = symbols
