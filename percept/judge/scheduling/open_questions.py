"""Passes the questions that the judge could not answer to a person, and fetches the answers."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from percept.common.errors import PerceptError
from percept.common.ids import derive_id
from percept.common.times import rfc3339
from percept.core.core import Core
from percept.core.funnel import Bound
from percept.core.inputs import JudgeVerdict
from percept.core.questions import UnknownReason
from percept.judge.protocols import PICTURE_KIND, PictureStore, QuestionStore, RunState
from percept.judge.scheduling.crops import JudgePicture
from percept.store.questions import MAX_QUESTIONS, Question

log = logging.getLogger("percept.judge")

CHECK_EVERY = 0.5


class OpenQuestions:
    """One camera's questions for a person. A database that fails costs the questions, and nothing else."""

    def __init__(
        self,
        run: RunState,
        questions: QuestionStore,
        evidence: PictureStore,
        reached: Callable[[str, Bound, int], None],
    ) -> None:
        self._run, self._questions, self._evidence, self._reached = run, questions, evidence, reached
        self._camera = run.core.plan.name
        self._open: dict[tuple[str, str | None], str] = {}
        """The ids of the questions that the core is waiting on, by goal and subject."""
        self._checked, self._failed = float("-inf"), False

    def load(self, core: Core) -> None:
        """Closes the stored questions that no goal asks, and takes up those of a resumed run.

        A recording comes to its own questions again in their turn.
        """
        asked = {(goal.name, goal.question) for goal in core.plan.goals}
        with self._guarded():
            stored = self._questions.all(self._camera)
            if stale := [each.id for each in stored if (each.goal, each.question) not in asked]:
                self._questions.close(stale)
            if self._run.resumable:
                ours = (each for each in stored if each.run == core.run and each.id not in stale)
                self._open = {(each.goal, each.subject): each.id for each in ours}

    def put(
        self, verdict: JudgeVerdict, about: float, picture: JudgePicture | str | None, incident: str | None
    ) -> None:
        """Opens a question. `picture` is a picture to store, or the handle of one.

        `about` is when the picture was first judged, so that asking about it again makes no new question.
        """
        core, key = self._run.core, (verdict.goal, verdict.subject)
        name = "q_" + derive_id("", core.run, self._camera, *key, verdict.question, about)[1:11]
        if self._open.get(key) == name:
            return
        self._open[key], self._checked = name, float("-inf")
        if len(self._open) > MAX_QUESTIONS:
            del self._open[next(iter(self._open))]
        if verdict.goal not in self._run.counting:
            return
        if isinstance(picture, JudgePicture):
            picture = str(
                self._evidence.put(name, PICTURE_KIND, picture.jpeg(), "image/jpeg", incident=False)
            )
        question = Question(
            id=name,
            camera=self._camera,
            goal=verdict.goal,
            subject=verdict.subject,
            question=verdict.question,
            t=verdict.asked,
            at=rfc3339(core.origin + verdict.asked),
            doubt=verdict.doubt or UnknownReason.UNSURE,
            picture=picture,
            run=core.run,
            incident=incident,
        )
        with self._guarded():
            if evicted := self._questions.put(question):
                self._reached(self._camera, Bound.QUESTIONS, evicted)
            log.info("%s: '%s' has a question for you. See: percept questions", self._camera, verdict.goal)

    def close(self, goal: str, subject: str | None) -> None:
        if name := self._open.pop((goal, subject), None):
            with self._guarded():
                self._questions.close([name])

    def answered(self) -> list[Question]:
        """Returns the questions that a person has answered. `close` each once the core has taken it."""
        now = time.monotonic()
        if self._open and now - self._checked >= CHECK_EVERY:
            self._checked = now
            with self._guarded():
                return [
                    each
                    for each in self._questions.all(self._camera)
                    if each.answer and self._open.get((each.goal, each.subject)) == each.id
                ]
        return []

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except PerceptError as error:
            if not self._failed:
                log.warning("%s: questions cannot be put to you: %s", self._camera, error)
            self._failed = True
