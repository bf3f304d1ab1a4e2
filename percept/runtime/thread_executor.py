"""Runs each camera on a thread of this process, and restarts it when its config changes or it fails."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import tzinfo

import msgspec

from percept.config import Config
from percept.runtime.appearances import with_appearance_model
from percept.runtime.camera import OpenCamera
from percept.runtime.executor import ExecutorContext, Progress, Switch, WatchEndedError
from percept.runtime.loop import FrameLoop
from percept.runtime.processors import ProcessorFactory, detector_of
from percept.runtime.recordings import open_dated_camera

log = logging.getLogger(__name__)

RESTART_AFTER = 5.0
_LOOK_EVERY = 0.05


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
        self._failed: dict[str, Exception] = {}
        self._given_up: set[str] = set()
        self._config, self._cameras, self._start = config, cameras, start
        self._processor_factory = processor_factory
        self._earlier_factories: list[ProcessorFactory] = []
        self._threads: dict[str, threading.Thread] = {}
        self._changing = threading.Lock()
        self._opening: list[Config] = []
        """The configs whose cameras are being opened."""
        self._stopped = False

    def prepare(self, context: ExecutorContext) -> None:
        self._services, self._on_failure = context.services, context.on_failure
        self._add(self._cameras)

    def stop(self) -> None:
        self._stopped = True
        for loop in self.loops.values():
            loop.stop.set()

    def work(self) -> None:
        while True:
            with self._changing:
                self._start_threads()
                working = [thread for thread in self._threads.values() if thread.is_alive()]
                if not working and (self._stopped or not self._opening):
                    self._stopped = True
                    break
            if working:
                working[0].join()
            else:
                time.sleep(_LOOK_EVERY)
        for name, error in self._failed.items():
            if name in self._given_up:
                self._on_failure(error)

    def reconfigure(self, config: Config, switch: Switch) -> None:
        with ExitStack() as always, ExitStack() as unused:
            with self._changing:
                self._refuse_if_ended()
                self._opening.append(config)
                always.callback(self._opening.remove, config)
                running, factory = self._config, self._processor_factory
                kept = [name for name in config.cameras if not self._must_open(name, config, switch.rewatch)]
            if config.inference != running.inference:
                factory = factory.renewed()
                unused.callback(factory.close)
            replanned = [_replanned(self.loops[name], config, factory) for name in kept]
            started = []
            for name in (name for name in config.cameras if name not in kept):
                started.append(open_ready(config, name, factory))
                unused.callback(started[-1].source.close)
            with self._changing:
                self._refuse_if_ended()
                switch.before()
                unused.pop_all()
                self._switch_cameras(config, factory, replanned, started)
                switch.after()

    def _refuse_if_ended(self) -> None:
        if self._stopped:
            raise WatchEndedError

    def _switch_cameras(
        self,
        config: Config,
        factory: ProcessorFactory,
        replanned: list[OpenCamera],
        started: list[OpenCamera],
    ) -> None:
        self._remove(self.loops.keys() - {camera.plan.name for camera in replanned})
        for camera in replanned:
            before = self.loops[camera.plan.name].camera
            if (camera.plan, camera.judge) != (before.plan, before.judge):
                self.loops[camera.plan.name].replan(camera)
        if factory is not self._processor_factory:
            # A recording, or a stream that can't be opened again, goes on with the models that it has.
            if replanned:
                self._earlier_factories.append(self._processor_factory)
            else:
                self._processor_factory.close()
        self._config, self._processor_factory = config, factory
        self._add(started)
        self._start_threads()
        if self._stopped:
            self.stop()

    def close(self) -> None:
        for camera in self._cameras:
            camera.source.close()
        for factory in (*self._earlier_factories, self._processor_factory):
            factory.close()

    def progress(self) -> list[Progress]:
        return [self._with_error(loop.progress()) for loop in list(self.loops.values())]

    def is_responsive(self) -> bool:
        return not any(loop.stalled for loop in self.loops.values())

    def _with_error(self, progress: Progress) -> Progress:
        error = self._failed.get(progress.camera)
        return (
            msgspec.structs.replace(progress, problems=(*progress.problems, str(error)))
            if error
            else progress
        )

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

    def _must_open(self, name: str, config: Config, rewatch: bool) -> bool:
        if name not in self.loops:
            return True
        camera, running = self.loops[name].camera, self._config
        if not camera.reopenable:
            return False
        planned = _with_plan(camera, config)
        outdated = (config.evidence, config.inference) != (running.evidence, running.inference)
        if camera.source.info.fingerprint:
            # A recording's ids depend on its plan, so it begins again. What is stored is not repeated.
            outdated = rewatch and (planned.plan, planned.judge) != (camera.plan, camera.judge)
        if outdated or name in self._given_up:
            return True
        before, after = (
            each.cameras[name].model_dump(exclude={"zones", "lines"}) for each in (running, config)
        )
        return (
            before != after
            or planned.recognises != camera.recognises
            or detector_of(running, name) != detector_of(config, name)
        )

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            self.loops[name].stop.set()
        for name in names:
            if thread := self._threads.pop(name, None):
                thread.join()
            else:
                self.loops[name].camera.source.close()
            self._failed.pop(name, None)
            self._given_up.discard(name)
        self.loops = {name: loop for name, loop in self.loops.items() if name not in names}

    def _watch(self, name: str) -> None:
        """A camera's thread. If a live camera's loop fails, a new one continues from the checkpoint."""
        stop = self.loops[name].stop
        restartable = self.loops[name].info.live and self.loops[name].camera.reopenable
        loop: FrameLoop | None = self.loops[name]
        while True:
            try:
                if loop is None:
                    loop = self._new_loop(open_ready(self._config, name, self._processor_factory))
                    loop.stop, self.loops[name] = stop, loop
                self._failed.pop(name, None)
                return loop.watch()
            except Exception as error:
                self._failed[name], loop = error, None
                if not restartable:
                    # With no other camera, the watch ends by raising this error, so it is not logged.
                    if len(self.loops) > 1:
                        log.error("%s has stopped, and the other cameras go on: %s", name, error)
                    return self._given_up.add(name)
                log.error("%s failed (%r), and starts again from its checkpoint", name, error)
            if stop.wait(RESTART_AFTER):
                return None


def open_ready(config: Config, name: str, factory: ProcessorFactory, tz: tzinfo | None = None) -> OpenCamera:
    """Opens a camera and loads its models, so that starting it takes no time."""
    return with_appearance_model(
        open_dated_camera(config, name, factory, packets=config.evidence.clips, tz=tz)
    )


def _with_plan(camera: OpenCamera, config: Config) -> OpenCamera:
    name = camera.plan.name
    return replace(
        camera, plan=config.plan(name), judge=config.judge_for(name, pixels=camera.source.info.pixels)
    )


def _replanned(loop: FrameLoop, config: Config, factory: ProcessorFactory) -> OpenCamera:
    """Returns the camera with its new plan. A recording keeps its own, on which its ids depend."""
    if loop.info.fingerprint:
        return loop.camera
    factory.build(config, loop.camera.plan.name, loop.info)  # Only to check the goals' labels.
    return _with_plan(loop.camera, config)
