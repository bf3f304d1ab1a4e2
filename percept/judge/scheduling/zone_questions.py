"""Asks the questions of one zone's `ask` goals, which share their pictures and calls."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from percept.common.ids import derive_id
from percept.core.core import Core
from percept.core.entities.entity import Entity
from percept.core.gate import Answer
from percept.core.goals.ask import AskGoal, AskState
from percept.core.inputs import JudgeVerdict
from percept.core.questions import MAX_QUESTIONS, JudgeReplies, JudgeReply, UnknownReason
from percept.judge.scheduling.call_queue import JudgeCall
from percept.judge.scheduling.crops import ZONE_MARGIN, JudgePicture, entities_in, picture_of
from percept.judge.scheduling.open_questions import OpenQuestions
from percept.judge.scheduling.zone_monitor import ZoneMonitor, ZoneView
from percept.sources.base import Frame

SECOND_OPINION_AFTER = 2.0
FIRST_RETRY = 5.0
"""The seconds to wait after a call that failed. It doubles, up to the heartbeat."""
_LASTING = UnknownReason.UNSURE, UnknownReason.REFUSED
"""The same picture would get the same reply again, so these are asked again only at the heartbeat."""
_NO_SUBJECT = JudgeReply(Answer.NO, 1.0)


class ZoneQuestions:
    """Decides which of a zone's goals need a call, and turns replies into their verdicts."""

    def __init__(
        self, core: Core, goals: Sequence[AskGoal], monitor: ZoneMonitor, open_questions: OpenQuestions
    ) -> None:
        self.goals, self.monitor = goals, monitor
        self.key = derive_id("zone", [goal.plan.definition() for goal in goals], core.plan.ignore)
        self._core, self._open_questions = core, open_questions
        self._last_view: dict[str, ZoneView] = {}
        """The view that each goal's latest verdict was about."""
        self._present: list[Entity] = []
        self._active: list[AskGoal] = []
        self._asked, self._retry, self._busy = core.t or 0.0, 0.0, False

    def update(self, t: float, frame: Frame | None, *, still: bool) -> ZoneView | None:
        """Returns the zone's view, or None while a call is under way or there is nothing to ask about."""
        epoch, entities = self._core.origin + t, self._core.graph.entities
        self._active = [
            goal
            for goal in self.goals
            if goal.plan.fires_in(self._core.mode)
            and (not goal.plan.schedule or goal.plan.schedule.covers(epoch))
        ]
        if not self._active:
            self.monitor.reset()
            return None
        self._present = entities_in(self.monitor.region.box, entities)
        asserted = sorted(sorted(entity.attributes.items()) for entity in self._present if entity.attributes)
        known = repr((asserted, [self._lacks_subject(goal) for goal in self.goals]))
        self.monitor.update(t, frame, entities, known, still)
        return None if self._busy else self.monitor.view(t)

    def known_verdicts(self, view: ZoneView, t: float, frame: Frame) -> list[JudgeVerdict]:
        """Returns the verdicts that need no call, and that the core lacks."""
        verdicts = []
        for goal in self._active:
            if self._lacks_subject(goal):
                view.replies[goal.name] = _NO_SUBJECT
            lacking = self._last_view.get(goal.name) is not view or goal.state == AskState(
                attached=goal.state.attached
            )
            if lacking and (reply := view.replies.get(goal.name)):
                picture = self._picture(frame) if reply.doubt else None
                verdicts.append(self._verdict(self._base_verdict(goal, t), reply, view, picture))
        return verdicts

    def call(
        self, view: ZoneView, t: float, frame: Frame, heartbeat: float, allowed: bool
    ) -> JudgeCall | None:
        """Returns the call that is due, if any.

        A view's first question is put even when no call is `allowed`, so that the core is told why it stays
        open.
        """
        waited, due = t - self._asked, [goal for goal in self._active if not self._is_settled(goal, view)]
        if not (allowed and waited >= heartbeat):
            again = allowed and waited >= min(max(self._retry, SECOND_OPINION_AFTER), heartbeat)
            due = [
                goal
                for goal in due
                if goal.name not in view.replies or (again and _is_open(goal, view.replies[goal.name]))
            ]
        if not due:
            return None
        self._asked, self._busy = t, True
        questions = list(dict.fromkeys(str(goal.plan.question) for goal in due))[:MAX_QUESTIONS]
        bases = [self._base_verdict(goal, t) for goal in due if goal.plan.question in questions]
        picture = self._picture(frame)
        key = derive_id("call", self._core.run, self.monitor.region.box, t, questions, view.known)
        return JudgeCall(picture, questions, key, partial(self._on_replies, view, picture, questions, bases))

    def take_answer(self, goal: AskGoal, answer: Answer, asked: float) -> JudgeVerdict:
        """Returns the verdict for a person's answer about the picture that was last judged."""
        verdict = replace(self._base_verdict(goal, asked), answer=answer, confidence=1.0, by_person=True)
        if view := self._last_view.get(goal.name) or next(reversed(self.monitor.views), None):
            view.replies[goal.name], self._last_view[goal.name] = JudgeReply(answer, 1.0), view
            view.by_person.add(goal.name)
        return verdict

    def _is_settled(self, goal: AskGoal, view: ZoneView) -> bool:
        return goal.name in view.by_person or self._lacks_subject(goal)

    def _subjects(self, goal: AskGoal) -> list[Entity]:
        return [
            entity
            for entity in self._present
            if goal.matches_label(entity) and not goal.unmet_condition(entity)
        ]

    def _lacks_subject(self, goal: AskGoal) -> bool:
        """Returns whether the goal is about certain entities, and none of them is in the zone."""
        plan = goal.plan
        narrowed = plan.labels or plan.min_size or plan.min_score or plan.with_all or plan.without
        return bool(narrowed) and not self._subjects(goal)

    def _picture(self, frame: Frame) -> JudgePicture:
        return picture_of(frame, self.monitor.region.box, ZONE_MARGIN, self._present)

    def _base_verdict(self, goal: AskGoal, t: float) -> JudgeVerdict:
        """Returns a verdict on the zone as it is at `t`, with the answer still unknown."""
        marked = tuple(entity.symbol for entity in self._subjects(goal))
        return JudgeVerdict(t, goal.name, str(goal.plan.question), t, Answer.UNKNOWN, marked=marked)

    def _on_replies(
        self,
        view: ZoneView,
        picture: JudgePicture,
        questions: list[str],
        bases: list[JudgeVerdict],
        result: JudgeReplies,
    ) -> list[JudgeVerdict]:
        self._busy = False
        replies = dict(zip(questions, result.replies, strict=True))
        failed = any(reply.doubt for reply in result.replies)
        self._retry = max(self._retry * 2, FIRST_RETRY) if failed else 0.0
        if not view.replies:
            self.monitor.answered(
                changed=any(self._differs_from_last(each, replies[each.question]) for each in bases)
            )
        verdicts = []
        for base in bases:
            reply, before = replies[base.question], view.replies.get(base.goal)
            if base.goal in view.by_person:
                continue
            if not (reply.doubt and before and not before.doubt):
                view.replies[base.goal] = reply
            verdicts.append(self._verdict(base, reply, view, picture))
        if verdicts:
            verdicts[0] = replace(verdicts[0], called=True, tokens=result.input_tokens + result.output_tokens)
        return verdicts

    def _differs_from_last(self, base: JudgeVerdict, reply: JudgeReply) -> bool:
        before = self._last_view.get(base.goal)
        earlier = before and before.replies.get(base.goal)
        return not earlier or earlier.answer is not reply.answer

    def _verdict(
        self, base: JudgeVerdict, reply: JudgeReply, view: ZoneView, picture: JudgePicture | None
    ) -> JudgeVerdict:
        """Fills in a verdict from a reply, and opens or closes the goal's question for a person."""
        changed, self._last_view[base.goal] = self._last_view.get(base.goal) is not view, view
        verdict = replace(
            base,
            answer=reply.answer,
            confidence=reply.confidence,
            doubt=reply.doubt,
            changed=changed,
            by_person=base.goal in view.by_person,
        )
        if view.replies[base.goal].doubt:
            self._open_questions.put(verdict, view.t, picture, None)
        else:
            self._open_questions.close(base.goal, None)
        return verdict


def _is_open(goal: AskGoal, reply: JudgeReply) -> bool:
    """Returns whether the goal should be asked again before the heartbeat."""
    return goal.state.contested or (reply.doubt is not None and reply.doubt not in _LASTING)
