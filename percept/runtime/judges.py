"""Gives each camera that has questions its asker. Where no goal asks, nothing of the judge is loaded."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from evidence import EvidenceStore
from percept.config.judge import JudgeConfig
from percept.funnel import Bound
from percept.ids import derive
from percept.runtime.runs import Run
from percept.store.site import Site
from percept.store.state import State

if TYPE_CHECKING:
    from percept.judge.asking.asker import Asker
    from percept.judge.client import Judge

_UNCAPPED = 10**9


class Judges:
    def __init__(
        self, state: State, evidence: EvidenceStore, reached: Callable[[str, Bound, int], None]
    ) -> None:
        self._state, self._evidence, self._reached = state, evidence, reached
        self._judges: dict[bool, Judge] = {}
        self._lock = threading.Lock()

    def fit(self, run: Run, asker: Asker | None) -> Asker | None:
        """The asker for the camera's plan as it is now. One that it has already is kept."""
        config, name, live = run.camera.judge, run.camera.plan.name, run.camera.source.info.live
        if config is None:
            if asker:
                asker.replan()
            return asker
        if asker:
            asker.line.judge = self._judge(config, live)
            asker.replan()
            return asker
        from percept.judge.asking.asker import Asker
        from percept.judge.asking.desk import Desk
        from percept.judge.asking.lines import Line, RecordingLine
        from percept.store.questions import Questions

        judge = self._judge(config, live)
        line = Line(name, judge) if live else RecordingLine(name, judge, config, Site(self._state))
        desk = Desk(run, Questions(self._state), self._evidence, self._reached)
        return Asker(run, line, desk, self._evidence, self._state.memories / derive("asked", name))

    def _judge(self, config: JudgeConfig, live: bool) -> Judge:
        """Cameras share it, and so its caps. A recording counts its calls by its own time instead."""
        from percept.judge.client import Judge

        config = config if live else config.model_copy(update={"per_hour": _UNCAPPED})
        with self._lock:
            if live not in self._judges or self._judges[live].config != config:
                self._judges[live] = Judge(config, self._state)
            return self._judges[live]
