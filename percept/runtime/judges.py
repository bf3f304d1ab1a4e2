"""Connects cameras to the judge. Nothing of the judge is imported unless a goal has a question."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from percept.config.judge import JudgeConfig
from percept.runtime.runs import Run
from percept.runtime.services import CameraServices
from percept.store.state import State

if TYPE_CHECKING:
    from percept.judge.client import Judge
    from percept.judge.scheduling.scheduler import QuestionScheduler

_UNCAPPED = 10**9


def question_scheduler(
    run: Run, scheduler: QuestionScheduler | None, services: CameraServices
) -> QuestionScheduler | None:
    """Returns a scheduler for the camera's plan: the given one, updated, or a new one if it needs one."""
    config, name, live = run.camera.judge, run.camera.plan.name, run.camera.source.info.live
    if scheduler and config:
        scheduler.calls.judge = services.judge(config, live)
    if scheduler:
        scheduler.replan()
    if scheduler or config is None:
        return scheduler
    from percept.judge.scheduling.call_queue import JudgeCallQueue, RecordingCallQueue
    from percept.judge.scheduling.open_questions import OpenQuestions
    from percept.judge.scheduling.scheduler import QuestionScheduler

    judge = services.judge(config, live)
    calls = JudgeCallQueue(name, judge) if live else RecordingCallQueue(name, judge, config, services.replies)
    open_questions = OpenQuestions(run, services.questions, services.evidence, services.writer.reached)
    return QuestionScheduler(run, calls, open_questions, services.evidence, services.checkpoints)


class JudgeCache:
    """Holds one judge for all live cameras and one for all recordings, so that cameras share its caps."""

    def __init__(self, state: State) -> None:
        self._state, self._lock = state, threading.Lock()
        self._judges: dict[bool, Judge] = {}

    def judge(self, config: JudgeConfig, live: bool) -> Judge:
        """Returns the shared judge. A recording applies the hourly cap by its own time instead."""
        from percept.judge.client import Judge

        config = config if live else config.model_copy(update={"per_hour": _UNCAPPED})
        with self._lock:
            if live not in self._judges or self._judges[live].config != config:
                self._judges[live] = Judge(config, self._state)
            return self._judges[live]
