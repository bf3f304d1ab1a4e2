"""Gets a config's incidents from the data: by replay where the trace can tell, and else by watching."""

from __future__ import annotations

import logging
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import StrEnum
from pathlib import Path
from tempfile import mkdtemp

from percept.common.errors import InputError, PerceptError
from percept.config import Config
from percept.config.locations import STDIN, is_live
from percept.core.plan import CameraPlan
from percept.runtime.processors import ProcessorFactory, detector_of
from percept.runtime.thread_executor import ThreadExecutor
from percept.store.state import State
from percept.store.timezone import state_timezone
from percept.trace import PlayedStep, RollingTrace, Trace, TraceChunk, play
from percept.trace.timezone import trace_timezone
from replay.evaluation.labels import Label
from replay.evaluation.trace_summary import TraceSummary
from replay.whatif import WhatIf

log = logging.getLogger("percept.eval")

_FLUSH_SECONDS = 3.0
"""Seconds after which a running watch has written what it saw."""


class RunMethod(StrEnum):
    """How a config's incidents were obtained."""

    WATCHED = "watched"
    REPLAYED = "replayed"


@dataclass(frozen=True)
class RepeatableTrace:
    """A trace that gives the same chunks each time that it is read, even while a watch adds to it."""

    chunks: Callable[[], Iterable[TraceChunk]]
    warnings: Callable[[], list[str]]
    tz: tzinfo
    """The time zone of the site that it was made at."""

    @classmethod
    def of_file(cls, path: Path) -> RepeatableTrace:
        trace = Trace(path)
        return cls(trace.chunks, lambda: trace.warnings, trace_timezone(trace))

    @classmethod
    def of_state(cls, state: State) -> RepeatableTrace:
        kept, end = RollingTrace(state.trace), time.time() - _FLUSH_SECONDS
        if next(kept.chunks(), None) is None:
            raise InputError(
                "no watch has kept a trace here", file=state.folder, hint="Name a trace or a config"
            )

        def chunks() -> Iterator[TraceChunk]:
            return (
                each for each in kept.chunks() if not each.source_info.live or each.origin + each.began < end
            )

        return cls(chunks, lambda: kept.warnings, state_timezone(state))

    def plans(self) -> list[CameraPlan]:
        """Returns each camera's latest plan."""
        return list({played.chunk.camera: played.core.plan for played in play(self.chunks())}.values())


@dataclass
class ConfigRun:
    """One config, run on the data that is scored."""

    trace: RepeatableTrace
    config: Config | None = None
    """It is tried in place of the config that the trace was made with."""
    cpu_seconds: float | None = None
    caveats: list[str] = field(default_factory=list)
    summary: TraceSummary = field(default_factory=TraceSummary)

    @property
    def method(self) -> RunMethod:
        return RunMethod.REPLAYED if self.cpu_seconds is None else RunMethod.WATCHED

    def play(self) -> Iterator[PlayedStep]:
        whatif = WhatIf(self.config) if self.config else None
        for played in play(self.trace.chunks(), whatif.replan if whatif else None):
            if whatif:
                whatif.note(played)
            yield played
        self.caveats = whatif.caveats() if whatif else []

    def summarized(self, labels: Sequence[Label]) -> ConfigRun:
        """Plays the trace into `summary`, and returns this run."""
        self.summary = TraceSummary(labels)
        for played in self.play():
            self.summary.add(played)
        return self


class RecordingRunner:
    """Runs configs on one config's recordings. It watches into a scratch folder, which the caller removes."""

    def __init__(self, config: Config, scratch: Path, start: float | None) -> None:
        for name, camera in config.cameras.items():
            if camera.source == STDIN or is_live(camera.source):
                raise _not_a_recording(config, name)
        self.config, self._scratch, self._start = config, scratch, start
        self._first: ConfigRun | None = None

    def first_run(self, labels: Sequence[Label]) -> ConfigRun:
        """Watches the recordings with their own config, once."""
        self._first = self._first or self._watch(self.config).summarized(labels)
        return self._first

    def other_run(self, config: Config, labels: Sequence[Label]) -> ConfigRun:
        """Replays the first run's trace under the config where that is exact, and else watches again."""
        first = self.first_run(labels)
        if _observation_settings(config) == _observation_settings(self.config):
            config_run = ConfigRun(first.trace, config).summarized(labels)
            if not config_run.caveats:
                return config_run
        # Schedules and dated labels need each watch to start when the first did.
        origins = [footage.origin for footage in first.summary.footage.values()]
        if self._start is None and origins and max(origins) - min(origins) < _FLUSH_SECONDS:
            self._start = origins[0]
        return self._watch(config).summarized(labels)

    def _watch(self, config: Config) -> ConfigRun:
        folder = Path(mkdtemp(dir=self._scratch))
        cpu_seconds = _record(config, State(folder / "state"), folder / "trace", self._start)
        shutil.rmtree(folder / "state", ignore_errors=True)
        return ConfigRun(RepeatableTrace.of_file(folder / "trace"), cpu_seconds=cpu_seconds)


def _observation_settings(config: Config) -> object:
    """Returns all the settings that decide what a trace holds."""
    cameras = {
        name: dict(camera) | {"zones": None, "lines": None, "detector": detector_of(config, name)}
        for name, camera in config.cameras.items()
    }
    # The judge was asked only about the candidates of the original goals.
    questions = {name: [goal for goal in config.plan(name).goals if goal.question] for name in config.cameras}
    names = {name: set(config.names(name).values()) for name in config.cameras}, config.custom_labels
    return cameras, questions, names, dict(config.inference), config.judge and dict(config.judge)


def _not_a_recording(config: Config, camera: str) -> InputError:
    hint = "Give a recording with --source, or score a trace from 'percept export'"
    return config.error(("cameras", camera, "source"), "eval needs a recording, and this is live", hint)


def _record(config: Config, state: State, trace: Path, start: float | None) -> float:
    """Watches the recordings into a trace. Returns the CPU time, without that of loading the models."""
    from percept.cli.progress import progress_bars
    from percept.cli.signals import stop_on_signals
    from percept.runtime.recordings import open_dated_camera
    from percept.runtime.watch import RunningWatch

    evidence = config.evidence.model_copy(update={"clips": False})
    history = config.history.model_copy(update={"trace": False})
    lean = config.model_copy(update={"evidence": evidence, "history": history})
    with ExitStack() as opened:
        processor_factory, cameras = ProcessorFactory(), []
        opened.callback(processor_factory.close)
        for name in lean.cameras:
            cameras.append(open_dated_camera(lean, name, processor_factory))
            opened.callback(cameras[-1].source.close)
            if not cameras[-1].source.info.fingerprint:
                raise _not_a_recording(config, name)
        opened.pop_all()
    began = time.process_time()
    with (
        RunningWatch(
            lean, lambda: lean, ThreadExecutor(lean, cameras, processor_factory, start), state, trace
        ) as running,
        stop_on_signals(running.stop) as signals,
        progress_bars() as show,
    ):
        for _ in running.poll():
            show(running.progress)
    if signals:
        raise PerceptError("stopped before the recordings ended, so nothing was scored")
    for camera in cameras:
        for warning in camera.source.warnings():
            log.warning("%s", warning)
    return round(time.process_time() - began, 2)
