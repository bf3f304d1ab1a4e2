"""One goal on one camera, from its findings through its gate to incidents."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from percept.common.geometry import clamp
from percept.common.ids import derive_id
from percept.core.confirmation import MAX_WAITING, CandidateEdge, CandidateEdges, attribute_of
from percept.core.entities.entity import Entity
from percept.core.episodes import EndReason, EpisodeEnded, EpisodeLog, EpisodeState
from percept.core.gate import Answer, Gate, Refusal, Verdict
from percept.core.goals import make_goal
from percept.core.goals.ask import AskGoal
from percept.core.goals.base import GoalResult, Scene
from percept.core.incidents import Incident
from percept.core.inputs import JudgeVerdict
from percept.core.plan import GoalPlan
from percept.core.questions import UnknownReason
from percept.core.records import Confirming, Edge, Fired, Refused
from percept.core.scene_relations import SceneRelations
from percept.times import rfc3339


class EvaluatorState(msgspec.Struct, frozen=True):
    gate: bytes
    goal: bytes
    on_schedule: bool
    candidates: bytes = b""


class GoalEvaluator:
    def __init__(self, camera: str, plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> None:
        self.camera, self.plan, self._log = camera, plan, log
        self.goal, self.gate = make_goal(plan, log, scene_relations), Gate()
        self._on_schedule = True
        self.candidates, self.refuses_unconfirmed = CandidateEdges(), False
        log.define(plan.name, derive_id("goal", plan.definition()))

    def judge(self, scene: Scene, origin: float) -> Iterator[Edge]:
        """`origin` is the wall-clock time at which `t` was 0."""
        if self.plan.schedule is not None:
            was_on, self._on_schedule = self._on_schedule, self.plan.schedule.covers(origin + scene.t)
            # A till that was empty all night is news again once the shop opens.
            if self._on_schedule and not was_on and self.goal.about_place:
                yield from self.end(None, scene.t, EndReason.SCHEDULE_OPENED)
        for finding in self.goal.judge(scene):
            subject = finding.span.subject or ""
            if finding.answer is Answer.UNKNOWN:
                self.gate.doubt(subject, finding.doubt)
            elif finding.answer is Answer.NO:
                yield from self._rearm(finding.span, scene.t)
            elif self.gate.rises(subject):
                yield self._edge(finding, scene, origin)

    def hear(self, verdict: JudgeVerdict, scene: Scene, origin: float) -> Iterator[Edge | EpisodeEnded]:
        if verdict.question != self.plan.question:
            return
        if isinstance(self.goal, AskGoal):
            self.goal.hear(verdict)
            yield from self.judge(scene, origin)
        elif candidate := self.candidates.take(verdict):
            yield from self._settle(candidate, scene.t, verdict.answer, verdict.doubt)

    def give_up(self, t: float, watched: float | None = None) -> Iterator[Edge | EpisodeEnded]:
        """Decide without a verdict the candidates that are overdue at `watched`, or else all."""
        why = UnknownReason.INTERRUPTED if watched is None else UnknownReason.OVERDUE
        for candidate in self.candidates.take_overdue(float("inf") if watched is None else watched):
            yield from self._settle(candidate, t, Answer.UNKNOWN, why)

    def end(self, subject: str | None, t: float, reason: EndReason) -> Iterator[Refused]:
        """End a subject's episode for a reason that no frame showed. Nothing fires."""
        span = self._log.end(self.plan.name, subject, t, reason)
        self.goal.forget(subject)
        if span is not None:
            yield from self._rearm(span, t)

    def release(self, subject: str | None) -> None:
        """Forget a subject without a verdict on it."""
        self.goal.forget(subject)
        self.gate.rearm(subject or "")

    def snapshot(self) -> EvaluatorState:
        encode = msgspec.msgpack.encode
        candidates = encode(self.candidates) if self.plan.question else b""
        return EvaluatorState(encode(self.gate), encode(self.goal.state), self._on_schedule, candidates)

    def restore(self, state: EvaluatorState) -> None:
        self.gate = msgspec.msgpack.decode(state.gate, type=Gate)
        self.goal.state = msgspec.msgpack.decode(state.goal, type=type(self.goal.state))
        self._on_schedule = state.on_schedule
        if state.candidates:
            self.candidates = msgspec.msgpack.decode(state.candidates, type=CandidateEdges)

    def _rearm(self, span: EpisodeState, t: float) -> Iterator[Refused]:
        if refusal := self.gate.rearm(span.subject or ""):
            yield Refused(t, self.plan.name, span.subject, span.id, refusal)

    def _objection(self, finding: GoalResult, t: float) -> Refusal | None:
        if finding.entity and (silenced := self.goal.silenced(finding.entity)):
            return silenced
        if not self._on_schedule:
            return Refusal.OFF_SCHEDULE
        return Refusal.COOLDOWN if self.gate.cooling(t, self.plan.cooldown) else None

    def _edge(self, finding: GoalResult, scene: Scene, origin: float) -> Edge:
        span, entity, t = finding.span, finding.entity, scene.t
        if refusal := self._objection(finding, t):
            return Refused(t, self.plan.name, span.subject, span.id, refusal)
        confidence = entity.score if entity and finding.confidence is None else finding.confidence
        incident = Incident(
            # An episode fires at most once, and its id covers the run, camera, goal and subject.
            id=derive_id("inc", span.id),
            camera=self.camera,
            goal=self.plan.name,
            subject=span.subject,
            label=None,
            t=round(t, 3),
            at=rfc3339(origin + t),
            box=None,
            episode=span.id,
            verdict=Verdict(Answer.YES, round(confidence or 0.0, 2), finding.reason),
            zone=self.plan.zone,
        )
        incident = _about(entity, incident) if entity else incident
        if self.plan.question and not isinstance(self.goal, AskGoal):
            return self._put_to_judge(CandidateEdge(incident, t, scene.watched), entity, self.plan.question)
        self.gate.last_fired = t
        return Fired(t, incident)

    def _put_to_judge(self, candidate: CandidateEdge, entity: Entity | None, question: str) -> Edge:
        said = entity.attributes.get(attribute_of(question)) if entity else None
        if said in (Answer.YES, Answer.NO):
            return self._decide(candidate, candidate.t, Answer(said), None)
        if len(self.candidates.waiting) >= MAX_WAITING:
            return self._decide(candidate, candidate.t, Answer.UNKNOWN, UnknownReason.TOO_MANY)
        self.candidates.waiting.append(candidate)
        return Confirming(candidate.t, candidate.incident, question)

    def _settle(
        self, candidate: CandidateEdge, t: float, answer: Answer, doubt: UnknownReason | None
    ) -> Iterator[Edge | EpisodeEnded]:
        yield self._decide(candidate, t, answer, doubt)
        if candidate.ended:
            yield EpisodeEnded(t, candidate.ended.episode)

    def _decide(
        self, candidate: CandidateEdge, t: float, answer: Answer, doubt: UnknownReason | None
    ) -> Fired | Refused:
        """The incident keeps the time and the box of its edge."""
        incident, last = candidate.incident, self.gate.last_fired
        overtaken = last is not None and last > candidate.t
        refusal = None
        if answer is Answer.NO:
            refusal = Refusal.JUDGED_NO
        elif not overtaken and self.gate.cooling(candidate.t, self.plan.cooldown):
            refusal = Refusal.COOLDOWN  # Another candidate fired while this one waited.
        elif answer is Answer.UNKNOWN and self.refuses_unconfirmed:
            refusal = Refusal.UNCONFIRMED
            self.candidates.keep_refused(candidate)
        if refusal:
            return Refused(t, self.plan.name, incident.subject, incident.episode, refusal)
        self.gate.last_fired = last if overtaken else candidate.t
        doubt = None if answer is Answer.YES else doubt or UnknownReason.UNSURE
        outcome = f"unconfirmed ({doubt.replace('_', ' ')})" if doubt else "confirmed"
        verdict = msgspec.structs.replace(incident.verdict, reason=f"{incident.verdict.reason}, {outcome}")
        return Fired(t, msgspec.structs.replace(incident, verdict=verdict, unconfirmed=doubt))


def _about(entity: Entity, incident: Incident) -> Incident:
    return msgspec.structs.replace(
        incident,
        subject=entity.symbol,
        label=entity.label,
        box=tuple(round(side, 4) for side in clamp(entity.box)),
        appearance=entity.appearance,
        appearance_confidence=round(entity.appearance_confidence, 2) if entity.appearance else None,
        resumes=entity.resumes,
    )
