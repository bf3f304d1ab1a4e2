"""Evaluates one goal on one camera, and turns its rising edges into incidents or refusals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import msgspec

from percept.common.geometry import clamp
from percept.common.ids import derive_id
from percept.common.times import rfc3339
from percept.core.confirmation import MAX_WAITING, CandidateEdge, CandidateEdges, attribute_of
from percept.core.entities.entity import Departed, Entity
from percept.core.entities.recognition import parse_look
from percept.core.episodes import EPSILON, EndReason, EpisodeEnded, EpisodeLog, EpisodeState
from percept.core.gate import Answer, Gate, Refusal, Verdict
from percept.core.goals import make_goal
from percept.core.goals.ask import AskGoal
from percept.core.goals.base import GoalResult, Scene
from percept.core.goals.late_names import rule_out
from percept.core.headlines import headline
from percept.core.holding import must_wait, nearest_claim
from percept.core.incidents import Incident
from percept.core.inputs import JudgeVerdict
from percept.core.modes import AWAY
from percept.core.plan import GoalPlan
from percept.core.questions import UnknownReason
from percept.core.records import Confirming, Edge, Fired, HeldEdge, Refused
from percept.core.scene_relations import SceneRelations


class EvaluatorState(msgspec.Struct, frozen=True):
    """The part of a snapshot that belongs to one goal."""

    gate: bytes
    goal: bytes
    on_schedule: bool
    candidates: bytes = b""
    unnamed: tuple[str, ...] = ()


class GoalEvaluator:
    """Passes a goal's results through its gate, with `unless`, `modes`, `schedule` and the like."""

    def __init__(self, camera: str, plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> None:
        self.camera, self.plan, self._log, self._graph = camera, plan, log, scene_relations.graph
        self.goal, self.gate = make_goal(plan, log, scene_relations), Gate()
        self._on_schedule = True
        self._unnamed: dict[str, bool] = {}
        self.candidates, self.refuses_unconfirmed = CandidateEdges(), False
        self.mode = AWAY
        self.message: str | None = None
        log.define(plan.name, derive_id("goal", plan.definition()))

    def evaluate(self, scene: Scene, origin: float) -> Iterator[Edge]:
        """Yields what fired or was refused in this frame. `origin` is the wall-clock time at `t` = 0."""
        if self.plan.schedule is not None:
            was_on, self._on_schedule = self._on_schedule, self.plan.schedule.covers(origin + scene.t)
            # A till that was empty all night is news again once the shop opens.
            if self._on_schedule and not was_on and self.goal.about_place:
                yield from self.end(None, scene.t, EndReason.SCHEDULE_OPENED)
        if self.gate.marked:
            yield from self._end_unmarked(scene)
        for result in self._results(scene):
            subject = result.episode.subject or ""
            if result.answer is Answer.UNKNOWN:
                self.gate.hold_back(subject, result.held_back_by)
            elif result.answer is Answer.NO:
                yield from self._rearm(result.episode, scene.t)
            elif self.gate.rises(subject):
                yield self._edge(result, scene, origin)

    def take_mode(self, mode: str, t: float) -> Iterator[Refused]:
        """Takes the site's new mode. A door that has been open all evening is news once it is night."""
        if self.goal.about_place and self.plan.fires_in(mode) and not self.plan.fires_in(self.mode):
            yield from self.end(None, t, EndReason.MODE_CHANGED)
        self.mode = mode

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
        if watched is None:
            yield from self.release_held(t, at_once=True)

    def release_held(
        self, t: float, departed: Sequence[Departed] = (), *, at_once: bool = False
    ) -> Iterator[Edge | EpisodeEnded]:
        """Decides the held edges that need wait no longer."""
        for candidate in list(self.candidates.held):
            subject = candidate.incident.subject
            entity = self._entity(subject)
            if entity and not at_once and self._must_wait(candidate, entity, t):
                continue
            self.candidates.held.remove(candidate)
            last, gone = self.gate.last_fired, (each.entity for each in departed)
            entity = entity or next((each for each in gone if each.symbol == subject), None)
            cooling = last is not None and abs(candidate.t - last) < self.plan.cooldown - EPSILON
            yield self._fire(candidate, t, entity, Refusal.COOLDOWN if cooling else None)
            if candidate.ended:
                yield EpisodeEnded(t, candidate.ended.episode)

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
        candidates = encode(self.candidates) if self.plan.question or self.candidates.held else b""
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

    def _end_unmarked(self, scene: Scene) -> Iterator[Refused]:
        """Starts afresh with a subject that was refused as a false alarm, and has moved or lost its mark."""
        marked = {entity.symbol: entity.false_alarm for entity in scene.entities}
        for subject in [each for each in self.gate.marked if not marked.get(each)]:
            self.gate.marked.remove(subject)
            if subject in marked:
                yield from self.end(subject, scene.t, EndReason.RETRACTED)

    def _rearm(self, episode: EpisodeState, t: float) -> Iterator[Refused]:
        if refusal := self.gate.rearm(episode.subject or ""):
            yield Refused(t, self.plan.name, episode.subject, episode.id, refusal)

    def _refusal(self, result: GoalResult, t: float) -> Refusal | None:
        """Returns the reason why a rising edge may not fire, if there is one."""
        if result.entity and self.goal.was_already_there(result.episode, result.entity):
            return Refusal.ALREADY_THERE
        if result.entity and (silenced := self.goal.silenced(result.entity)):
            return silenced
        if not self.plan.fires_in(self.mode):
            return Refusal.WRONG_MODE
        if not self._on_schedule:
            return Refusal.OFF_SCHEDULE
        return Refusal.COOLDOWN if self.gate.cooling(t, self.plan.cooldown) else None

    def _edge(self, result: GoalResult, scene: Scene, origin: float) -> Edge:
        episode, entity, t = result.episode, result.entity, scene.t
        if refusal := self._refusal(result, t):
            return self._refuse(t, episode.subject, episode.id, refusal)
        confidence = self.goal.score_of(entity) if entity and result.confidence is None else result.confidence
        label = self.goal.label_of(entity) if entity else None
        direction = episode.value if self.plan.line else ""
        incident = Incident(
            # An episode fires at most once, and its id covers the run, camera, goal and subject.
            id=derive_id("inc", episode.id),
            camera=self.camera,
            goal=self.plan.name,
            subject=episode.subject,
            label=label,
            t=round(t, 3),
            at=rfc3339(origin + t),
            box=None,
            episode=episode.id,
            verdict=Verdict(Answer.YES, round(confidence or 0.0, 2), result.reason),
            zone=self.plan.zone,
            headline=headline(self.plan, self.camera, self.message, label, result.count, direction),
        )
        if entity:
            incident = msgspec.structs.replace(
                _with_subject(entity, incident), visit=own_visit(self._log, entity)
            )
        candidate = CandidateEdge(incident, t, scene.watched)
        if self.plan.question and not isinstance(self.goal, AskGoal):
            return self._request_confirmation(candidate, entity, self.plan.question)
        return self._fire_or_hold(candidate, t, entity)

    def _refuse(self, t: float, subject: str | None, episode: str, refusal: Refusal) -> Refused:
        if refusal is Refusal.FALSE_ALARM and subject and subject not in self.gate.marked:
            self.gate.marked.append(subject)
        return Refused(t, self.plan.name, subject, episode, refusal)

    def _entity(self, subject: str | None) -> Entity | None:
        return next((entity for entity in self._graph.entities if entity.symbol == subject), None)

    def _must_wait(self, candidate: CandidateEdge, entity: Entity, t: float) -> bool:
        waits = must_wait(self.plan, entity, self._graph.recognitions, t, t - candidate.t)
        return waits and not self.goal.silenced(entity)

    def _fire_or_hold(self, candidate: CandidateEdge, t: float, entity: Entity | None) -> Edge:
        if entity and self._must_wait(candidate, entity, t) and self._entity(entity.symbol):
            self.candidates.held.append(candidate)
            return HeldEdge(t, candidate.incident)
        return self._fire(candidate, t, entity)

    def _fire(
        self, candidate: CandidateEdge, t: float, entity: Entity | None, refusal: Refusal | None = None
    ) -> Fired | Refused:
        """Fires the candidate with what is known of its subject by now, unless that silences it."""
        incident = candidate.incident
        if refusal := (entity and self.goal.silenced(entity)) or refusal:
            return self._refuse(t, incident.subject, incident.episode, refusal)
        self.gate.last_fired = max(candidate.t, self.gate.last_fired or candidate.t)
        if entity and self._graph.recognitions.settings.recognises:
            incident = self._with_recognition(incident, entity)
        return Fired(t, incident)

    def _with_recognition(self, incident: Incident, entity: Entity) -> Incident:
        replace, recognitions = msgspec.structs.replace, self._graph.recognitions
        incident = _with_appearance(entity, incident)
        if (found := recognitions.of.get(entity.symbol)) and found.visit:
            incident = replace(incident, visit=found.visit, visit_confidence=found.visit_confidence)
        if near := nearest_claim(self.plan, entity.symbol, recognitions):
            reason = f"{incident.verdict.reason}, and looks like {'yours' if parse_look(near) else near}"
            incident = replace(incident, looks_like=near, verdict=replace(incident.verdict, reason=reason))
        return incident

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
        yield (edge := self._decide(candidate, t, answer, doubt))
        if candidate.ended and not isinstance(edge, HeldEdge):
            yield EpisodeEnded(t, candidate.ended.episode)

    def _decide(
        self, candidate: CandidateEdge, t: float, answer: Answer, doubt: UnknownReason | None
    ) -> Edge:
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
        doubt = None if answer is Answer.YES else doubt or UnknownReason.UNSURE
        outcome = f"unconfirmed ({doubt.replace('_', ' ')})" if doubt else "confirmed"
        verdict = msgspec.structs.replace(incident.verdict, reason=f"{incident.verdict.reason}, {outcome}")
        candidate.incident = msgspec.structs.replace(incident, verdict=verdict, unconfirmed=doubt)
        return self._fire_or_hold(candidate, t, self._entity(incident.subject))


def own_visit(log: EpisodeLog, entity: Entity) -> str:
    return derive_id("visit", log.scope, entity.symbol)


def _with_subject(entity: Entity, incident: Incident) -> Incident:
    box = tuple(round(side, 4) for side in clamp(entity.box))
    return _with_appearance(entity, msgspec.structs.replace(incident, subject=entity.symbol, box=box))


def _with_appearance(entity: Entity, incident: Incident) -> Incident:
    return msgspec.structs.replace(
        incident,
        appearance=entity.appearance,
        appearance_confidence=round(entity.appearance_confidence, 2) if entity.appearance else None,
        resumes=entity.resumes,
    )
