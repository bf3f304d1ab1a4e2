"""Runs each camera on a thread of this process, and restarts it when its config changes or it fails."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace

import msgspec

from percept.config import Config
from percept.runtime.camera import OpenCamera
from percept.runtime.executor import ExecutorContext, Progress
from percept.runtime.loop import FrameLoop
from percept.runtime.processors import ProcessorFactory, detector_of
from percept.runtime.recordings import open_dated_camera

log = logging.getLogger(__name__)

RESTART_AFTER = 5.0


class ThreadExecutor:
    """The `Executor` of a watch without a fleet. It closes the cameras and the processor factory."""

    def __init__(
        self,
        config: Config,
        cameras: Sequence[OpenCamera],
        processor_factory: ProcessorFactory,
        start: float | None,
    ) -> None:
        self.loops: dict[str, FrameLoop] = {}
        self._failed: dict[str, str] = {}
        self._config, self._cameras, self._start = config, cameras, start
        self._processor_factory = processor_factory
        self._threads: dict[str, threading.Thread] = {}
        self._changing = threading.Lock()
        self._stopped = False

    def prepare(self, context: ExecutorContext) -> None:
        self._services, self._on_failure = context.services, context.on_failure
        self._add(self._cameras)

    def stop(self) -> None:
        self._stopped = True
        for loop in self.loops.values():
            loop.stop.set()

    def work(self) -> None:
        self._start_threads()
        while True:
            with self._changing:
                working = [thread for thread in self._threads.values() if thread.is_alive()]
                if not working:
                    self._stopped = True
                    return
            working[0].join()

    def reconfigure(self, config: Config, before_change: Callable[[], None]) -> None:
        with self._changing, ExitStack() as opened:
            if self._stopped:
                return
            replanned, started = [], []
            for name in config.cameras:
                if name in self.loops and not self._must_restart(name, config):
                    replanned.append(self._replanned(self.loops[name], config))
                else:
                    started.append(self._open(config, name))
                    opened.callback(started[-1].source.close)
            before_change()
            opened.pop_all()
            for name in self.loops.keys() - {camera.plan.name for camera in replanned}:
                self._remove(name)
            for camera in replanned:
                before = self.loops[camera.plan.name].camera
                if (camera.plan, camera.judge) != (before.plan, before.judge):
                    self.loops[camera.plan.name].replan(camera)
            self._config = config
            self._add(started)
            self._start_threads()
            if self._stopped:
                self.stop()

    def close(self) -> None:
        for camera in self._cameras:
            camera.source.close()
        self._processor_factory.close()

    def progress(self) -> list[Progress]:
        return [self._with_error(loop.progress()) for loop in list(self.loops.values())]

    def is_responsive(self) -> bool:
        return not any(loop.stalled for loop in self.loops.values())

    def _with_error(self, progress: Progress) -> Progress:
        error = self._failed.get(progress.camera)
        return msgspec.structs.replace(progress, problems=(*progress.problems, error)) if error else progress

    def _add(self, cameras: Iterable[OpenCamera]) -> None:
        self.loops = self.loops | {camera.plan.name: self._new_loop(camera) for camera in cameras}

    def _new_loop(self, camera: OpenCamera) -> FrameLoop:
        return FrameLoop(camera, self._services, self._start, self._config.evidence)

    def _start_threads(self) -> None:
        for name in self.loops.keys() - self._threads.keys():
            self._threads[name] = threading.Thread(
                target=self._watch, args=(name,), name="percept-camera", daemon=True
            )
            self._threads[name].start()

    def _must_restart(self, name: str, config: Config) -> bool:
        if not self.loops[name].camera.reopenable:
            return False
        camera = self.loops[name].camera
        if replace(camera, plan=config.plan(name)).recognises != camera.recognises:
            return True
        shapes = {"zones", "lines"}
        before, after = (each.cameras[name].model_dump(exclude=shapes) for each in (self._config, config))
        return before != after or detector_of(self._config, name) != detector_of(config, name)

    def _replanned(self, loop: FrameLoop, config: Config) -> OpenCamera:
        """Returns the camera with its new plan. A recording keeps its own, on which its ids depend."""
        name = loop.camera.plan.name
        if loop.info.fingerprint:
            return loop.camera
        self._processor_factory.build(config, name, loop.info)  # Only to check the goals' labels.
        judge = config.judge_for(name, pixels=loop.info.pixels)
        return replace(loop.camera, plan=config.plan(name), judge=judge)

    def _open(self, config: Config, name: str) -> OpenCamera:
        return open_dated_camera(config, name, self._processor_factory, packets=config.evidence.clips)

    def _remove(self, name: str) -> None:
        self.loops[name].stop.set()
        self._threads.pop(name).join()
        self._failed.pop(name, None)
        self.loops = {other: loop for other, loop in self.loops.items() if other != name}

    def _watch(self, name: str) -> None:
        """A camera's thread. If a live camera's loop fails, a new one continues from the checkpoint."""
        stop = self.loops[name].stop
        restartable = self.loops[name].info.live and self.loops[name].camera.reopenable
        loop: FrameLoop | None = self.loops[name]
        while True:
            try:
                if loop is None:
                    loop = self._new_loop(self._open(self._config, name))
                    loop.stop, self.loops[name] = stop, loop
                self._failed.pop(name, None)
                return loop.watch()
            except Exception as error:
                self._failed[name], loop = str(error), None
                if not restartable:
                    # With no other camera, the watch ends by raising this error, so it is not logged.
                    if len(self.loops) > 1:
                        log.error("%s has stopped, and the other cameras go on: %s", name, error)
                    return self._on_failure(error)
                log.error("%s failed (%r), and starts again from its checkpoint", name, error)
            if stop.wait(RESTART_AFTER):
                return None
