"""Gathers one camera's inputs into the stretches of its trace."""

from __future__ import annotations

from pathlib import PurePath

from percept.core.core import Core
from percept.core.records import EpisodeRated, FramesTaken, Record
from percept.runtime.camera import OpenCamera
from percept.runtime.loop import Step
from percept.runtime.services import TraceSink
from percept.trace.chunk_writer import LONGEST_CHUNK
from percept.trace.entries import TraceChunk, TracedSource


class TraceRecorder:
    def __init__(self, sink: TraceSink) -> None:
        self._sink = sink
        self._step = Step([], [])
        self._start: bytes | None = None
        self._calls, self._next_t = 0, 0.0

    def mark(self, core: Core) -> None:
        """The next stretch starts from this core as it is now."""
        self._start = core.snapshot()

    def is_due(self, t: float) -> bool:
        """Whether to flush before an input at this time."""
        self._next_t = t
        return bool(self._step.inputs) and t - self._step.inputs[0].t > LONGEST_CHUNK

    def add(self, step: Step, records: list[Record]) -> None:
        self._step.inputs.extend(step.inputs)
        self._step.records.extend(
            record for record in records if not isinstance(record, FramesTaken | EpisodeRated)
        )

    def flush(self, camera: OpenCamera, core: Core, counted: tuple[str, ...]) -> None:
        """`counted` are the goals for which these inputs are new to the state."""
        if not self._step.inputs:
            return
        step, self._step, info = self._step, Step([], []), camera.source.info
        name = info.name if info.live else PurePath(info.name).name
        sight = TracedSource(name, camera.detector, info.live, camera.fps, camera.neural)
        calls = camera.processor.detector_usage()[0] if camera.processor else 0
        chunk = TraceChunk(
            camera=core.plan.name,
            run=core.run,
            origin=core.origin,
            sight=sight,
            goals=camera.goals,
            inputs=step.inputs,
            records=step.records,
            start=self._start,
            calls=calls - self._calls,
        )
        self._calls, self._start = calls, None
        if self._sink.add(chunk, counted, self._next_t):
            self.mark(core)

    def close(self, camera: str) -> None:
        self._sink.close(camera)
