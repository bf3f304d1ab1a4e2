"""Evaluates one goal on one camera, and turns its rising edges into incidents or refusals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import msgspec

from percept.common.geometry import clamp
from percept.common.ids import derive_id
from percept.common.times import rfc3339
from percept.core.confirmation import MAX_WAITING, CandidateEdge, CandidateEdges, attribute_of
from percept.core.entities.entity import Entity
from percept.core.episodes import EndReason, EpisodeEnded, EpisodeLog, EpisodeState
from percept.core.gate import Answer, Gate, Refusal, Verdict
from percept.core.goals import make_goal
from percept.core.goals.ask import AskGoal
from percept.core.goals.base import GoalResult, Scene
from percept.core.goals.late_names import rule_out
from percept.core.incidents import Incident
from percept.core.inputs import JudgeVerdict
from percept.core.plan import GoalPlan
from percept.core.questions import UnknownReason
from percept.core.records import Confirming, Edge, Fired, Refused
from percept.core.scene_relations import SceneRelations


class EvaluatorState(msgspec.Struct, frozen=True):
    """The part of a snapshot that belongs to one goal."""

    gate: bytes
    goal: bytes
    on_schedule: bool
    candidates: bytes = b""
    unnamed: tuple[str, ...] = ()


class GoalEvaluator:
    """Passes a goal's results through its gate, with `unless`, `schedule`, `cooldown` and `confirm`."""

    def __init__(self, camera: str, plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> None:
        self.camera, self.plan, self._log = camera, plan, log
        self.goal, self.gate = make_goal(plan, log, scene_relations), Gate()
        self._on_schedule = True
        self._unnamed: dict[str, bool] = {}
        self.candidates, self.refuses_unconfirmed = CandidateEdges(), False
        log.define(plan.name, derive_id("goal", plan.definition()))

    def evaluate(self, scene: Scene, origin: float) -> Iterator[Edge]:
        """Yields what fired or was refused in this frame. `origin` is the wall-clock time at `t` = 0."""
        if self.plan.schedule is not None:
            was_on, self._on_schedule = self._on_schedule, self.plan.schedule.covers(origin + scene.t)
            # A till that was empty all night is news again once the shop opens.
            if self._on_schedule and not was_on and self.goal.about_place:
                yield from self.end(None, scene.t, EndReason.SCHEDULE_OPENED)
        for result in self._results(scene):
            subject = result.episode.subject or ""
            if result.answer is Answer.UNKNOWN:
                self.gate.hold_back(subject, result.held_back_by)
            elif result.answer is Answer.NO:
                yield from self._rearm(result.episode, scene.t)
            elif self.gate.rises(subject):
                yield self._edge(result, scene, origin)

    def take_verdict(
        self, verdict: JudgeVerdict, scene: Scene, origin: float
    ) -> Iterator[Edge | EpisodeEnded]:
        """Applies a verdict to an `ask` goal, or to the candidate edge that waits for it."""
        if verdict.question != self.plan.question:
            return
        if isinstance(self.goal, AskGoal):
            self.goal.take_verdict(verdict)
            yield from self.evaluate(scene, origin)
        elif candidate := self.candidates.take(verdict):
            yield from self._resolve(candidate, scene.t, verdict.answer, verdict.doubt)

    def expire_candidates(self, t: float, watched: float | None = None) -> Iterator[Edge | EpisodeEnded]:
        """Decides without a verdict the candidates that are overdue at `watched`, or else all of them."""
        why = UnknownReason.INTERRUPTED if watched is None else UnknownReason.OVERDUE
        for candidate in self.candidates.take_overdue(float("inf") if watched is None else watched):
            yield from self._resolve(candidate, t, Answer.UNKNOWN, why)

    def end(self, subject: str | None, t: float, reason: EndReason) -> Iterator[Refused]:
        """Ends a subject's episode for a reason that no frame showed. Nothing fires."""
        episode = self._log.end(self.plan.name, subject, t, reason)
        self.goal.forget(subject)
        if episode is not None:
            yield from self._rearm(episode, t)

    def take_over(
        self, old: GoalEvaluator, entities: Sequence[Entity], t: float
    ) -> Iterator[Edge | EpisodeEnded]:
        """Continues from the goal as it was before an edit, so that the edit itself fires nothing."""
        yield from old.expire_candidates(t)
        self.gate, self._on_schedule = old.gate, old._on_schedule or self.plan.schedule is None
        self.goal.take_over(old.goal, entities)
        self._unnamed = old._unnamed
        if old.plan.name != self.plan.name:
            for episode in self._log.open_spans():
                if episode.condition == old.plan.name:
                    self._log.end(old.plan.name, episode.subject, t, EndReason.RECONFIGURED)
                    self._log.hold(self.plan.name, episode.subject, t, episode.value, since=episode.began)
        for entity in entities:
            if old.goal.may_apply_to(entity) and not self.goal.may_apply_to(entity):
                # It has not left: the zone or the label has moved off it.
                self._log.end(self.plan.name, entity.symbol, t, EndReason.RECONFIGURED)
                self.release(entity.symbol)
            elif (
                (value := self.goal.arrival_value)
                and entity.still_since is not None
                and self.goal.applies_to(entity)
                and not old.goal.applies_to(entity)
                and self.gate.rises(entity.symbol)
            ):
                episode = self._log.hold(self.plan.name, entity.symbol, t, value)
                yield Refused(t, self.plan.name, entity.symbol, episode.id, Refusal.ALREADY_THERE)

    def release(self, subject: str | None) -> None:
        """Forgets a subject without a verdict on it."""
        self.goal.forget(subject)
        self.gate.rearm(subject or "")

    def interrupt(self, episode: EpisodeState, t: float) -> Iterator[Refused]:
        """Forgets the subject of an episode that was cut short. It is refused if it lacked only a name."""
        if self.gate.held_back.get(episode.subject or "") is Refusal.UNNAMED:
            yield from self._rearm(episode, t)
        self.release(episode.subject)

    def snapshot(self) -> EvaluatorState:
        encode = msgspec.msgpack.encode
        candidates = encode(self.candidates) if self.plan.question else b""
        gate, goal = encode(self.gate), encode(self.goal.state)
        return EvaluatorState(gate, goal, self._on_schedule, candidates, tuple(self._unnamed))

    def restore(self, state: EvaluatorState) -> None:
        self.gate = msgspec.msgpack.decode(state.gate, type=Gate)
        self.goal.state = msgspec.msgpack.decode(state.goal, type=type(self.goal.state))
        self._on_schedule = state.on_schedule
        self._unnamed = dict.fromkeys(state.unnamed, True)
        if state.candidates:
            self.candidates = msgspec.msgpack.decode(state.candidates, type=CandidateEdges)

    def _results(self, scene: Scene) -> Iterator[GoalResult]:
        """Yields the goal's results, and then those of open episodes that lacked only a sure label."""
        if self._unnamed or any(entity.may_be for entity in scene.entities):
            for subject in rule_out(self.goal, scene, self._unnamed):
                self.release(subject)
        if scene.departed:
            yield from self._earned([gone.entity for gone in scene.departed if gone.entity.detector_label])
        yield from self.goal.evaluate(scene)
        yield from self._earned(scene.entities)

    def _earned(self, entities: Sequence[Entity]) -> Iterator[GoalResult]:
        for entity in entities if self.gate.held_back else ():
            reason = self.gate.held_back.get(entity.symbol)
            # A name may come when the thing is out of view.
            waited = reason is Refusal.UNNAMED or (entity.seen and reason is Refusal.UNSURE_LABEL)
            if (
                waited
                and not self.goal.doubts_label(entity)
                and (episode := self._log.ongoing(self.plan.name, entity.symbol))
                and (result := self.goal.label_earned(episode, entity))
            ):
                yield result

    def _rearm(self, episode: EpisodeState, t: float) -> Iterator[Refused]:
        if refusal := self.gate.rearm(episode.subject or ""):
            yield Refused(t, self.plan.name, episode.subject, episode.id, refusal)

    def _refusal(self, result: GoalResult, t: float) -> Refusal | None:
        """Returns the reason why a rising edge may not fire, if there is one."""
        if result.entity and self.goal.was_already_there(result.episode, result.entity):
            return Refusal.ALREADY_THERE
        if result.entity and (silenced := self.goal.silenced(result.entity)):
            return silenced
        if not self._on_schedule:
            return Refusal.OFF_SCHEDULE
        return Refusal.COOLDOWN if self.gate.cooling(t, self.plan.cooldown) else None

    def _edge(self, result: GoalResult, scene: Scene, origin: float) -> Edge:
        episode, entity, t = result.episode, result.entity, scene.t
        if refusal := self._refusal(result, t):
            return Refused(t, self.plan.name, episode.subject, episode.id, refusal)
        confidence = self.goal.score_of(entity) if entity and result.confidence is None else result.confidence
        incident = Incident(
            # An episode fires at most once, and its id covers the run, camera, goal and subject.
            id=derive_id("inc", episode.id),
            camera=self.camera,
            goal=self.plan.name,
            subject=episode.subject,
            label=None,
            t=round(t, 3),
            at=rfc3339(origin + t),
            box=None,
            episode=episode.id,
            verdict=Verdict(Answer.YES, round(confidence or 0.0, 2), result.reason),
            zone=self.plan.zone,
        )
        incident = _with_subject(entity, self.goal.label_of(entity), incident) if entity else incident
        if self.plan.question and not isinstance(self.goal, AskGoal):
            return self._request_confirmation(
                CandidateEdge(incident, t, scene.watched), entity, self.plan.question
            )
        self.gate.last_fired = t
        return Fired(t, incident)

    def _request_confirmation(self, candidate: CandidateEdge, entity: Entity | None, question: str) -> Edge:
        said = entity.attributes.get(attribute_of(question)) if entity else None
        if said in (Answer.YES, Answer.NO):
            return self._decide(candidate, candidate.t, Answer(said), None)
        if len(self.candidates.waiting) >= MAX_WAITING:
            return self._decide(candidate, candidate.t, Answer.UNKNOWN, UnknownReason.TOO_MANY)
        self.candidates.waiting.append(candidate)
        return Confirming(candidate.t, candidate.incident, question)

    def _resolve(
        self, candidate: CandidateEdge, t: float, answer: Answer, doubt: UnknownReason | None
    ) -> Iterator[Edge | EpisodeEnded]:
        yield self._decide(candidate, t, answer, doubt)
        if candidate.ended:
            yield EpisodeEnded(t, candidate.ended.episode)

    def _decide(
        self, candidate: CandidateEdge, t: float, answer: Answer, doubt: UnknownReason | None
    ) -> Fired | Refused:
        """Fires or refuses a candidate. The incident keeps the time and the box of its edge."""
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


def _with_subject(entity: Entity, label: str, incident: Incident) -> Incident:
    return msgspec.structs.replace(
        incident,
        subject=entity.symbol,
        label=label,
        box=tuple(round(side, 4) for side in clamp(entity.box)),
        appearance=entity.appearance,
        appearance_confidence=round(entity.appearance_confidence, 2) if entity.appearance else None,
        resumes=entity.resumes,
    )
