"""One job on a worker: a thread that opens the camera and runs the same loop as anywhere else."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from percept.common.errors import InputError, PerceptError
from percept.core.inputs import Blind, BlindCause
from percept.runtime.camera import OpenCamera, open_camera
from percept.runtime.executor import Progress
from percept.runtime.fleet.call_queue import CallQueue
from percept.runtime.fleet.messages import CameraJob, JobResult, WorkerSettings
from percept.runtime.frame_loop import FrameLoop
from percept.runtime.processors import ProcessorFactory
from percept.runtime.services import CameraServices
from percept.sources.base import Item, PolledSource, Source

NO_WAY = "no node that can reach it is alive"


class RunningJob:
    def __init__(
        self,
        job: CameraJob,
        settings: WorkerSettings,
        link: CallQueue,
        services: CameraServices,
        processor_factory: ProcessorFactory,
    ) -> None:
        self.job, self.link, self.stop = job, link, threading.Event()
        self.ending: JobResult | None = None
        self._settings, self._services, self.processor_factory = settings, services, processor_factory
        self._run: FrameLoop | None = None
        self._duplicate = False

    @property
    def busy(self) -> float:
        """The CPU seconds of its loop."""
        return self._run.busy if self._run else 0.0

    def progress(self) -> Progress:
        job = self.job
        if self._run is None:
            return Progress(job.camera, job.name, job.path is not None, watched_before=self._duplicate)
        return self._run.progress(job.name)

    def work(self) -> None:
        try:
            ran_out = self._watch()
        except Exception as error:
            words = str(error) if isinstance(error, PerceptError) else repr(error)
            self.ending = JobResult(False, words, isinstance(error, InputError))
        else:
            self.ending = JobResult(ran_out)

    def _watch(self) -> bool:
        camera, config = self._open(), self._settings.config
        try:
            if fingerprint := camera.source.info.fingerprint:
                self._duplicate = not self.link.ask("lease", "claim", fingerprint)
            if self._duplicate:
                return False
            self._run = FrameLoop(camera, self._services, self._settings.start, clips=config.evidence.clips)
        finally:
            if self._run is None:
                camera.source.close()
        self._run.stop = self.stop
        self._run.watch()
        return self._run.ran_out

    def _open(self) -> OpenCamera:
        job, config = self.job, self._settings.config
        config = config if job.path is None else config.with_source(job.camera, job.path)
        camera = open_camera(config, job.camera, self.processor_factory, packets=config.evidence.clips)
        return replace(camera, source=_Unreachable(camera.source)) if job.unreachable else camera


class _Unreachable(PolledSource):
    """Stands for a live camera without contacting it, as one whose link is down."""

    def __init__(self, source: Source) -> None:
        self.info, self._source, self._offset = source.info, source, 0.0

    def resume(self, t: float) -> None:
        self._offset = t - time.monotonic()

    def poll(self, every: float) -> Iterator[Item | None]:
        while True:
            yield Blind(time.monotonic() + self._offset, BlindCause.LINK_LOST, NO_WAY)
            time.sleep(every)

    def close(self) -> None:
        self._source.close()
