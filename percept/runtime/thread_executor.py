"""The cameras of a watch: a thread for each, replaced when the config changes or the thread fails."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from msgspec.structs import replace as amended

from percept.config import Config
from percept.runtime.camera import OpenCamera, open_camera
from percept.runtime.executor import ExecutorContext, Progress
from percept.runtime.loop import FrameLoop
from percept.runtime.processors import ProcessorFactory, detector_of

log = logging.getLogger(__name__)

RESTART_AFTER = 5.0


class ThreadExecutor:
    def __init__(
        self,
        config: Config,
        cameras: Sequence[OpenCamera],
        processor_factory: ProcessorFactory,
        start: float | None,
    ) -> None:
        """It closes the cameras and the optician."""
        self.runs: dict[str, FrameLoop] = {}
        self._failed: dict[str, str] = {}
        self._config, self._cameras, self._processor_factory, self._start = (
            config,
            cameras,
            processor_factory,
            start,
        )
        self._threads: dict[str, threading.Thread] = {}
        self._changing = threading.Lock()
        self._stopped = False

    def prepare(self, place: ExecutorContext) -> None:
        self._services, self._on_failure = place.services, place.on_failure
        self._add(self._cameras)

    def close(self) -> None:
        for camera in self._cameras:
            camera.source.close()
        self._processor_factory.close()

    def progress(self) -> list[Progress]:
        found = [run.progress() for run in list(self.runs.values())]
        return [
            amended(each, problems=(*each.problems, error))
            if (error := self._failed.get(each.camera))
            else each
            for each in found
        ]

    def is_responsive(self) -> bool:
        return not any(run.stalled for run in self.runs.values())

    def _add(self, cameras: Iterable[OpenCamera]) -> None:
        self.runs = self.runs | {camera.plan.name: self._hire(camera) for camera in cameras}

    def _hire(self, camera: OpenCamera) -> FrameLoop:
        return FrameLoop(camera, self._services, self._start, clips=self._config.evidence.clips)

    def _begin(self) -> None:
        for name in self.runs.keys() - self._threads.keys():
            self._threads[name] = threading.Thread(
                target=self._work, args=(name,), name="percept-camera", daemon=True
            )
            self._threads[name].start()

    def stop(self) -> None:
        self._stopped = True
        for run in self.runs.values():
            run.stop.set()

    def work(self) -> None:
        self._begin()
        while True:
            with self._changing:
                working = [thread for thread in self._threads.values() if thread.is_alive()]
                if not working:
                    self._stopped = True
                    return
            working[0].join()

    def reconfigure(self, config: Config, also: Callable[[], None]) -> None:
        with self._changing, ExitStack() as opened:
            if self._stopped:
                return
            replanned, started = [], []
            for name in config.cameras:
                if name in self.runs and not self._must_restart(name, config):
                    replanned.append(self._replanned(self.runs[name], config))
                else:
                    started.append(self._open(config, name))
                    opened.callback(started[-1].source.close)
            also()
            opened.pop_all()
            for name in self.runs.keys() - {camera.plan.name for camera in replanned}:
                self._dismiss(name)
            for camera in replanned:
                before = self.runs[camera.plan.name].camera
                if (camera.plan, camera.judge) != (before.plan, before.judge):
                    self.runs[camera.plan.name].replan(camera)
            self._config = config
            self._add(started)
            self._begin()
            if self._stopped:
                self.stop()

    def _must_restart(self, name: str, config: Config) -> bool:
        if not self.runs[name].camera.reopenable:
            return False
        shapes = {"zones", "lines"}
        before, after = (each.cameras[name].model_dump(exclude=shapes) for each in (self._config, config))
        return before != after or detector_of(self._config, name) != detector_of(config, name)

    def _replanned(self, run: FrameLoop, config: Config) -> OpenCamera:
        """A recording keeps the config that it began with, since its ids and progress depend on that."""
        name = run.camera.plan.name
        if run.info.fingerprint:
            return run.camera
        self._processor_factory.build(config, name, run.info)
        judge = config.judge_for(name, pixels=run.info.pixels)
        return replace(run.camera, plan=config.plan(name), judge=judge)

    def _open(self, config: Config, name: str) -> OpenCamera:
        return open_camera(config, name, self._processor_factory, packets=config.evidence.clips)

    def _dismiss(self, name: str) -> None:
        self.runs[name].stop.set()
        self._threads.pop(name).join()
        self._failed.pop(name, None)
        self.runs = {other: run for other, run in self.runs.items() if other != name}

    def _work(self, name: str) -> None:
        run: FrameLoop | None = self.runs[name]
        stop, restartable = (
            self.runs[name].stop,
            self.runs[name].info.live and self.runs[name].camera.reopenable,
        )
        while True:
            try:
                if run is None:
                    run = self._hire(self._open(self._config, name))
                    run.stop, self.runs[name] = stop, run
                self._failed.pop(name, None)
                return run.watch()
            except Exception as error:
                self._failed[name], run = str(error), None
                if not restartable:
                    # With no other camera left, the error is the watch's last word, and is said once.
                    if len(self.runs) > 1:
                        log.error("%s has stopped, and the other cameras go on: %s", name, error)
                    return self._on_failure(error)
                log.error("%s failed (%r), and starts again from its checkpoint", name, error)
            if stop.wait(RESTART_AFTER):
                return None
