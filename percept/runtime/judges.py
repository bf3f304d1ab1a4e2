"""Gives each camera that has questions its asker. Where no goal asks, nothing of the judge is loaded."""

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


def fit_asker(
    run: Run, scheduler: QuestionScheduler | None, services: CameraServices
) -> QuestionScheduler | None:
    """The asker for the camera's plan as it is now. One that it has already is kept."""
    config, name, live = run.camera.judge, run.camera.plan.name, run.camera.source.info.live
    if scheduler and config:
        scheduler.calls.judge = services.judge(config, live)
    if scheduler:
        scheduler.replan()
    if scheduler or config is None:
        return scheduler
    from percept.judge.scheduling.calls import JudgeCallQueue, RecordingCallQueue
    from percept.judge.scheduling.open_questions import OpenQuestions
    from percept.judge.scheduling.scheduler import QuestionScheduler

    judge = services.judge(config, live)
    calls = JudgeCallQueue(name, judge) if live else RecordingCallQueue(name, judge, config, services.replies)
    open_questions = OpenQuestions(run, services.questions, services.evidence, services.writer.reached)
    return QuestionScheduler(run, calls, open_questions, services.evidence, services.checkpoints)


class JudgeCache:
    def __init__(self, state: State) -> None:
        self._state, self._lock = state, threading.Lock()
        self._judges: dict[bool, Judge] = {}

    def judge(self, config: JudgeConfig, live: bool) -> Judge:
        """Cameras share it, and so its caps. A recording counts its calls by its own time instead."""
        from percept.judge.client import Judge

        config = config if live else config.model_copy(update={"per_hour": _UNCAPPED})
        with self._lock:
            if live not in self._judges or self._judges[live].config != config:
                self._judges[live] = Judge(config, self._state)
            return self._judges[live]
