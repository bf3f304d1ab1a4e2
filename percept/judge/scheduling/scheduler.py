"""The frame loop's entry point to the judge."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from percept.common.geometry import Polygon
from percept.common.ids import derive_id
from percept.core.confirmation import attribute_of
from percept.core.gate import Answer
from percept.core.goals.ask import AskGoal
from percept.core.inputs import Assertion, Blind, Dropped, DropReason, Input, JudgeVerdict, Skipped
from percept.core.questions import UnknownReason
from percept.core.records import Confirming, Fired, Refused, episode_of
from percept.judge.protocols import CheckpointStore, LoopStep, PictureStore, RunState
from percept.judge.scheduling.call_queue import JudgeCall, JudgeCallQueue
from percept.judge.scheduling.confirmations import Confirmations
from percept.judge.scheduling.crops import ZoneRegion
from percept.judge.scheduling.open_questions import OpenQuestions
from percept.judge.scheduling.zone_monitor import ZoneMonitor, decode_views, encode_views
from percept.judge.scheduling.zone_questions import ZoneQuestions
from percept.sources.base import Frame
from percept.store.questions import Question

_UNTRUSTED = DropReason.FROZEN, DropReason.COVERED, DropReason.DAMAGED


class QuestionScheduler:
    """Follows the steps of one camera, makes the calls that they need, and gives back the verdicts.

    Make it once the run has its core.
    """

    def __init__(
        self,
        run: RunState,
        calls: JudgeCallQueue,
        open_questions: OpenQuestions,
        evidence: PictureStore,
        checkpoints: CheckpointStore,
    ) -> None:
        self.calls, self._run, self._core, self._open_questions = calls, run, run.core, open_questions
        self._checkpoints, self._checkpoint_name = checkpoints, derive_id("asked", run.core.plan.name)
        self._confirmations = Confirmations(self._core, open_questions, evidence)
        self._zones: list[ZoneQuestions] = []
        self._ready: deque[JudgeVerdict] = deque()
        self._frame: Frame | None = None
        self.replan()
        for pending in self._confirmations.resume():
            if isinstance(pending, JudgeCall):
                calls.submit(pending, self._core.t or 0.0)
            else:
                self._ready.append(pending)

    def replan(self) -> None:
        """Follows the core's plan. A zone whose goals are unchanged carries on undisturbed."""
        core, kept = self._core, {zone.key: zone for zone in self._zones}
        views = decode_views(self._checkpoints.read(self._checkpoint_name)) if self._run.resumable else {}
        groups: dict[Polygon | None, list[AskGoal]] = {}
        for plan in core.plan.goals:
            if isinstance(goal := core.evaluator(plan.name).goal, AskGoal):
                groups.setdefault(plan.polygon, []).append(goal)
        self._zones = []
        for polygon, goals in groups.items():
            zone = ZoneQuestions(
                core, goals, ZoneMonitor(ZoneRegion(polygon, core.plan.ignore)), self._open_questions
            )
            if zone.key in views:
                zone.monitor.views.append(views[zone.key])
            self._zones.append(kept.get(zone.key, zone))
        self._open_questions.load(core)

    def observe(self, step: LoopStep, stop: threading.Event) -> None:
        """Queues the calls that a step needs. For a recording, it returns when they are answered."""
        t, last = self._core.t or 0.0, step.inputs[-1]
        self._frame = step.frame or self._frame
        for record in step.records:
            if isinstance(record, Confirming) and self._frame:
                self._submit(self._confirmations.call(record, self._frame), record.incident.goal)
            elif isinstance(record, Fired | Refused):
                self.calls.cancel(str(episode_of(record)))
        if isinstance(last, Blind) or (isinstance(last, Dropped) and last.reason in _UNTRUSTED):
            for zone in self._zones:
                zone.monitor.reset()
        elif self._frame and (step.frame or isinstance(last, Skipped)):
            self._confirmations.update(t, self._frame)
            for zone in self._zones:
                self._update_zone(zone, t, step, self._frame)
        if self.calls.waits_for_replies:
            self.wait(stop)

    def wait(self, stop: threading.Event) -> None:
        """Returns when no call is left, or on `stop`."""
        self.calls.wait(stop)

    def close(self) -> None:
        """Drops the calls that have not started."""
        self.calls.close()

    def verdicts(self) -> Iterator[Input]:
        """Yields the judge's new verdicts and people's answers.

        Give each to the core before asking for the next.
        """
        for call, replies in self.calls.finished():
            self._ready.extend(call.on_replies(replies))
        t, changed = self._core.t or 0.0, bool(self._ready)
        while self._ready:
            yield replace(self._ready.popleft(), t=t)
        for question in self._open_questions.answered():
            changed = True
            yield from self._from_person(question, t)
            self._open_questions.close(question.goal, question.subject)
        if changed and self._run.resumable:
            views = {zone.key: view for zone in self._zones for view in zone.monitor.views[-1:]}
            self._checkpoints.write(self._checkpoint_name, encode_views(views))

    def last_verdicts(self) -> Iterator[Input]:
        """Yields the verdicts for a watch that stops.

        Only a core that will be restored may leave candidates waiting, so any other's get an unknown.
        """
        yield from self.verdicts()
        if not self._run.resumable:
            for request in self._confirmations.waiting():
                yield replace(request.unknown(UnknownReason.INTERRUPTED), t=self._core.t or 0.0)

    def _update_zone(self, zone: ZoneQuestions, t: float, step: LoopStep, frame: Frame) -> None:
        if view := zone.update(t, step.frame, still=isinstance(step.inputs[-1], Skipped)):
            self._ready += zone.known_verdicts(view, t, frame)
            if call := zone.call(view, t, frame, self.calls.judge.config.heartbeat, self.calls.allowed(t)):
                self._submit(call, *(goal.name for goal in zone.goals))

    def _submit(self, call: JudgeCall, *goals: str) -> None:
        call.on_record = not any(goal in self._run.counting for goal in goals)
        self.calls.submit(call, self._core.t or 0.0)

    def _from_person(self, question: Question, t: float) -> Iterator[Input]:
        """Yields the inputs for a person's answer, to an `ask` goal or else to a confirmation."""
        answer, subject = Answer(str(question.answer)), question.subject
        for zone in self._zones:
            for goal in zone.goals:
                if goal.name == question.goal:
                    self._run.reopen(goal.name)
                    yield replace(zone.take_answer(goal, answer, question.t), t=t)
                    return
        self._run.reopen(str(question.incident))
        yield JudgeVerdict(
            t, question.goal, question.question, question.t, answer, 1.0, subject, by_person=True
        )
        if subject:
            yield Assertion(t, subject, attribute_of(question.question), answer.value)
