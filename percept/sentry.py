"""One goal on one camera, from its findings through its gate to incidents."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from percept.entities.entity import Entity
from percept.episodes import Break, EpisodeLog, Span
from percept.gate import Answer, Gate, Refusal, Verdict
from percept.geometry import clamp
from percept.goals import make_goal
from percept.goals.base import Finding, Scene
from percept.ids import derive
from percept.incidents import Incident
from percept.plan import GoalPlan
from percept.records import Fired, Refused
from percept.surroundings import Surroundings
from percept.times import rfc3339


class SentryState(msgspec.Struct, frozen=True):
    gate: bytes
    goal: bytes
    on_schedule: bool


class Sentry:
    def __init__(self, camera: str, plan: GoalPlan, log: EpisodeLog, surroundings: Surroundings) -> None:
        self.camera, self.plan, self._log = camera, plan, log
        self.goal, self._gate = make_goal(plan, log, surroundings), Gate()
        self._on_schedule = True
        log.define(plan.name, derive("goal", plan.definition()))

    def judge(self, scene: Scene, origin: float) -> Iterator[Fired | Refused]:
        """`origin` is the wall-clock time at which `t` was 0."""
        if self.plan.schedule is not None:
            was_on, self._on_schedule = self._on_schedule, self.plan.schedule.covers(origin + scene.t)
            # A till that was empty all night is news again once the shop opens.
            if self._on_schedule and not was_on and self.goal.about_place:
                yield from self.end(None, scene.t, Break.SCHEDULE_OPENED)
        for finding in self.goal.judge(scene):
            subject = finding.span.subject or ""
            if finding.answer is Answer.UNKNOWN:
                self._gate.doubt(subject, finding.doubt)
            elif finding.answer is Answer.NO:
                yield from self._rearm(finding.span, scene.t)
            elif self._gate.rises(subject):
                yield self._edge(finding, scene.t, origin)

    def end(self, subject: str | None, t: float, reason: Break) -> Iterator[Refused]:
        """End a subject's episode for a reason that no frame showed. Nothing fires."""
        span = self._log.end(self.plan.name, subject, t, reason)
        self.goal.forget(subject)
        if span is not None:
            yield from self._rearm(span, t)

    def release(self, subject: str | None) -> None:
        """Forget a subject without a verdict on it."""
        self.goal.forget(subject)
        self._gate.rearm(subject or "")

    def snapshot(self) -> SentryState:
        encode = msgspec.msgpack.encode
        return SentryState(encode(self._gate), encode(self.goal.state), self._on_schedule)

    def restore(self, state: SentryState) -> None:
        self._gate = msgspec.msgpack.decode(state.gate, type=Gate)
        self.goal.state = msgspec.msgpack.decode(state.goal, type=type(self.goal.state))
        self._on_schedule = state.on_schedule

    def _rearm(self, span: Span, t: float) -> Iterator[Refused]:
        if refusal := self._gate.rearm(span.subject or ""):
            yield Refused(t, self.plan.name, span.subject, span.id, refusal)

    def _objection(self, finding: Finding, t: float) -> Refusal | None:
        if finding.entity and (silenced := self.goal.silenced(finding.entity)):
            return silenced
        if not self._on_schedule:
            return Refusal.OFF_SCHEDULE
        return Refusal.COOLDOWN if self._gate.cooling(t, self.plan.cooldown) else None

    def _edge(self, finding: Finding, t: float, origin: float) -> Fired | Refused:
        span, entity = finding.span, finding.entity
        if refusal := self._objection(finding, t):
            return Refused(t, self.plan.name, span.subject, span.id, refusal)
        self._gate.last_fired = t
        confidence = entity.score if entity and finding.confidence is None else finding.confidence
        incident = Incident(
            # An episode fires at most once, and its id covers the run, camera, goal and subject.
            id=derive("inc", span.id),
            camera=self.camera,
            goal=self.plan.name,
            subject=span.subject,
            label=None,
            t=round(t, 3),
            at=rfc3339(origin + t),
            box=None,
            episode=span.id,
            verdict=Verdict(Answer.YES, round(confidence or 0.0, 2), finding.reason),
        )
        return Fired(t, _about(entity, incident) if entity else incident)


def _about(entity: Entity, incident: Incident) -> Incident:
    return msgspec.structs.replace(
        incident,
        label=entity.label,
        box=tuple(round(side, 4) for side in clamp(entity.box)),
        appearance=entity.appearance,
        appearance_confidence=round(entity.appearance_confidence, 2) if entity.appearance else None,
        resumes=entity.resumes,
    )
