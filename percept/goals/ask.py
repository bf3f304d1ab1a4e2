"""`ask`: a judge's answer about a zone. It stands until another verdict replaces it."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from percept.entities.entity import Entity
from percept.episodes import Break, Span
from percept.gate import Answer
from percept.goals.base import Finding, Goal, Scene
from percept.inputs import Judged


class Standing(Struct):
    verdict: Judged | None = None
    """The yes or no in force."""
    unsure: bool = False
    """The zone has changed since, and nobody could say what it shows now."""
    contested: bool = False
    """One answer has differed although the zone had not changed. A second like it would stand."""
    since: float = 0.0
    """When the open yes began, on the watched clock."""
    ripe: bool = False
    attached: tuple[str, ...] = ()
    """The symbols that have an episode of the answer."""


class Ask(Goal):
    """The place's episode is the one that fires. Each entity that was marked has one of its own beside it."""

    about_place = needs_every_frame = True
    state: Standing

    def new_state(self) -> Standing:
        return Standing()

    def hear(self, verdict: Judged) -> None:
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

    def judge(self, scene: Scene) -> Iterator[Finding]:
        verdict = self.state.verdict
        if verdict is None:
            return
        if self.state.unsure:
            # A yes stays open, since ending it would re-arm the goal.
            for subject in (None, *self.state.attached):
                if (doubted := self.log.ongoing(self.name, subject)) and doubted.value == Answer.NO:
                    self.log.end(self.name, subject, scene.t, Break.DOUBTED)
            return
        marked = [entity for entity in scene.entities if entity.symbol in verdict.marked]
        span = self.log.ongoing(self.name, None)
        if verdict.answer is Answer.YES:
            if span is None or span.value != Answer.YES:
                self.state.since, self.state.ripe = scene.watched - max(scene.t - verdict.asked, 0.0), False
            span = self.log.hold(self.name, None, scene.t, Answer.YES.value, since=verdict.asked)
            yield self._yes(span, verdict, marked, scene)
        else:
            if span is not None and span.value == Answer.YES:
                # The gap keeps a yes that has fired from firing again. It does not help one to fire.
                if self.state.ripe and self.plan.gap:
                    if not self.log.lapse(self.name, None, scene.t, self.plan.gap):
                        return
                else:
                    self.log.end(self.name, None, scene.t, Break.CONTRADICTED)
                yield Finding(Answer.NO, span)
            self.log.hold(self.name, None, scene.t, Answer.NO.value, since=verdict.asked)
        self._attach(verdict, marked, scene.t)

    def forget(self, subject: str | None) -> None:
        if subject is None:
            self.state = Standing(attached=self.state.attached)

    def _yes(self, span: Span, verdict: Judged, marked: list[Entity], scene: Scene) -> Finding:
        if not (self.state.ripe or self.lasted(scene.watched - self.state.since)):
            return Finding(Answer.UNKNOWN, span)
        self.state.ripe = True
        # Where `unless` silences all that were marked, any of them makes the sentry refuse the edge.
        meant = [entity for entity in marked if not self.silenced(entity)] or marked[:1]
        reason = f'"{self.plan.question}" yes'
        reason += f" {self.for_long}" * bool(self.hold) + ", said a person" * verdict.by_person
        entity = meant[0] if len(meant) == 1 else None
        return Finding(Answer.YES, span, entity, reason, confidence=verdict.confidence)

    def _attach(self, verdict: Judged, marked: list[Entity], t: float) -> None:
        symbols = tuple(entity.symbol for entity in marked)
        for symbol in self.state.attached:
            if symbol not in symbols:
                self.log.end(self.name, symbol, t, Break.SUBJECT_GONE)
        for symbol in symbols:
            self.log.hold(self.name, symbol, t, verdict.answer.value, since=verdict.asked)
        self.state.attached = symbols
