"""The `ask` goals of one zone, which share their pictures and calls."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from percept.core import Core
from percept.entities.entity import Entity
from percept.gate import Answer
from percept.goals.ask import Ask, Standing
from percept.ids import derive
from percept.inputs import Judged
from percept.judge.answers import MAX_QUESTIONS, Doubt, Replies, Reply
from percept.judge.asking.desk import Desk
from percept.judge.asking.lines import Call
from percept.judge.asking.lookout import Lookout, View
from percept.judge.asking.pictures import ZONE_MARGIN, Picture, picture_of, within
from percept.sources.base import Frame

SECOND_OPINION_AFTER = 2.0
FIRST_RETRY = 5.0
"""After a call that failed. It doubles, up to the heartbeat."""
_LASTING = Doubt.UNSURE, Doubt.REFUSED
"""The same picture would get the same again, so these wait for the heartbeat."""
_NOBODY = Reply(Answer.NO, 1.0)


class ZoneQuestions:
    def __init__(self, core: Core, goals: Sequence[Ask], lookout: Lookout, desk: Desk) -> None:
        self.goals, self.lookout = goals, lookout
        self.key = derive("zone", [goal.plan.definition() for goal in goals], core.plan.ignore)
        self._core, self._desk = core, desk
        self._told: dict[str, View] = {}
        """The view that each goal's latest verdict was about."""
        self._present: list[Entity] = []
        self._active: list[Ask] = []
        self._asked, self._retry, self._busy = core.t or 0.0, 0.0, False

    def see(self, t: float, frame: Frame | None, *, still: bool) -> View | None:
        epoch, entities = self._core.origin + t, self._core.graph.entities
        self._active = [
            goal for goal in self.goals if not goal.plan.schedule or goal.plan.schedule.covers(epoch)
        ]
        if not self._active:
            self.lookout.lose_sight()
            return None
        self._present = within(self.lookout.region.box, entities)
        asserted = sorted(sorted(entity.attributes.items()) for entity in self._present if entity.attributes)
        known = repr((asserted, [self._lacks_subject(goal) for goal in self.goals]))
        self.lookout.see(t, frame, entities, known, still)
        return None if self._busy else self.lookout.view(t)

    def recall(self, view: View, t: float, frame: Frame) -> list[Judged]:
        """The verdicts that need no call, and that the core lacks."""
        verdicts = []
        for goal in self._active:
            if self._lacks_subject(goal):
                view.replies[goal.name] = _NOBODY
            lacking = self._told.get(goal.name) is not view or goal.state == Standing(
                attached=goal.state.attached
            )
            if lacking and (reply := view.replies.get(goal.name)):
                picture = self._picture(frame) if reply.doubt else None
                verdicts.append(self._tell(self._blank(goal, t), reply, view, picture))
        return verdicts

    def call(self, view: View, t: float, frame: Frame, heartbeat: float, allowed: bool) -> Call | None:
        """A first question is put even when no call is allowed, so that the core hears why it is open."""
        waited, asking = t - self._asked, [goal for goal in self._active if not self._is_settled(goal, view)]
        if not (allowed and waited >= heartbeat):
            again = allowed and waited >= min(max(self._retry, SECOND_OPINION_AFTER), heartbeat)
            asking = [
                goal
                for goal in asking
                if goal.name not in view.replies or (again and _is_open(goal, view.replies[goal.name]))
            ]
        if not asking:
            return None
        self._asked, self._busy = t, True
        questions = list(dict.fromkeys(str(goal.plan.question) for goal in asking))[:MAX_QUESTIONS]
        blanks = [self._blank(goal, t) for goal in asking if goal.plan.question in questions]
        picture = self._picture(frame)
        key = derive("call", self._core.run, self.lookout.region.box, t, questions, view.known)
        return Call(picture, questions, key, partial(self._hear, view, picture, questions, blanks))

    def adopt(self, goal: Ask, answer: Answer, asked: float) -> Judged:
        """A person's answer about the picture that was last judged."""
        verdict = replace(self._blank(goal, asked), answer=answer, confidence=1.0, by_person=True)
        if view := self._told.get(goal.name) or next(reversed(self.lookout.views), None):
            view.replies[goal.name], self._told[goal.name] = Reply(answer, 1.0), view
            view.by_person.add(goal.name)
        return verdict

    def _is_settled(self, goal: Ask, view: View) -> bool:
        return goal.name in view.by_person or self._lacks_subject(goal)

    def _meant(self, goal: Ask) -> list[Entity]:
        return [entity for entity in self._present if goal.wants(entity) and not goal.shortfall(entity)]

    def _lacks_subject(self, goal: Ask) -> bool:
        plan = goal.plan
        narrowed = plan.labels or plan.min_size or plan.min_score or plan.with_all or plan.without
        return bool(narrowed) and not self._meant(goal)

    def _picture(self, frame: Frame) -> Picture:
        return picture_of(frame, self.lookout.region.box, ZONE_MARGIN, self._present)

    def _blank(self, goal: Ask, t: float) -> Judged:
        marked = tuple(entity.symbol for entity in self._meant(goal))
        return Judged(t, goal.name, str(goal.plan.question), t, Answer.UNKNOWN, marked=marked)

    def _hear(
        self, view: View, picture: Picture, questions: list[str], blanks: list[Judged], heard: Replies
    ) -> list[Judged]:
        self._busy = False
        replies = dict(zip(questions, heard.replies, strict=True))
        failed = any(reply.doubt for reply in heard.replies)
        self._retry = max(self._retry * 2, FIRST_RETRY) if failed else 0.0
        if not view.replies:
            self.lookout.answered(news=any(self._is_news(each, replies[each.question]) for each in blanks))
        verdicts = []
        for blank in blanks:
            reply, before = replies[blank.question], view.replies.get(blank.goal)
            if blank.goal in view.by_person:
                continue
            if not (reply.doubt and before and not before.doubt):
                view.replies[blank.goal] = reply
            verdicts.append(self._tell(blank, reply, view, picture))
        if verdicts:
            verdicts[0] = replace(verdicts[0], called=True, tokens=heard.input_tokens + heard.output_tokens)
        return verdicts

    def _is_news(self, blank: Judged, reply: Reply) -> bool:
        before = self._told.get(blank.goal)
        said = before and before.replies.get(blank.goal)
        return not said or said.answer is not reply.answer

    def _tell(self, blank: Judged, reply: Reply, view: View, picture: Picture | None) -> Judged:
        changed, self._told[blank.goal] = self._told.get(blank.goal) is not view, view
        verdict = replace(
            blank,
            answer=reply.answer,
            confidence=reply.confidence,
            doubt=reply.doubt,
            changed=changed,
            by_person=blank.goal in view.by_person,
        )
        if view.replies[blank.goal].doubt:
            self._desk.put(verdict, view.t, picture, None)
        else:
            self._desk.close(blank.goal, None)
        return verdict


def _is_open(goal: Ask, reply: Reply) -> bool:
    return goal.state.contested or (reply.doubt is not None and reply.doubt not in _LASTING)
