"""A process that runs jobs for a writer elsewhere, a thread for each. It is the same with and without Ray."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from queue import SimpleQueue

from percept.common.errors import InputError, PerceptError
from percept.common.heap import trim_heap
from percept.core.inputs import Blind, BlindCause
from percept.core.modes import SiteModes
from percept.memory.entity_assertions import EntityAssertions
from percept.runtime.camera import OpenCamera
from percept.runtime.executor import Progress
from percept.runtime.fleet.call_queue import CallQueue
from percept.runtime.fleet.calls import ClaimRecording
from percept.runtime.fleet.jobs import NO_NODE, CameraJob
from percept.runtime.fleet.messages import JobReport, JobResult, WorkerCommands, WorkerSettings, WorkerUpdate
from percept.runtime.fleet.proxies import remote_services
from percept.runtime.loop import FrameLoop
from percept.runtime.processors import ProcessorFactory
from percept.runtime.recordings import open_dated_camera, open_recording
from percept.runtime.services import CameraServices
from percept.sources.base import Item, PolledSource, Source

EXCHANGE_WAIT = 0.25
"""The seconds that an exchange waits for something urgent to send."""
START_WAIT = 0.1
"""The most seconds that a job waits for the one before it to open its camera."""
PROGRESS_EVERY = 1.0
PROGRESS_RATE = 100
"""Progress reports a second. With more cameras than that, each is reported on less often."""
SWITCH_EVERY, SWITCH_RATE = 0.005, 5000
"""Python's usual switch interval, and how many times a second all waiting cameras may ask for their turn."""
COST_EVERY = 10.0
DISCONNECTED_AFTER = 5.0
EXIT_AFTER = 3600.0
"""A worker exits once no writer has called it for this many seconds."""
MAX_LOG_LINES = 1000


class Worker:
    def __init__(self) -> None:
        self._jobs: dict[str, RunningJob] = {}
        self._unstarted: SimpleQueue[tuple[RunningJob, threading.Event]] = SimpleQueue()
        self._settings: WorkerSettings | None = None
        self._factory = ProcessorFactory()
        self._old_factories: set[ProcessorFactory] = set()
        self._assertions, self._modes, self._previews_wanted = EntityAssertions(), SiteModes(), False
        self._urgent, self._logs = threading.Event(), _LogBuffer()
        self._exchanged_at = self._progress_at = self._measured_at = time.monotonic()
        self._cpu_seconds: tuple[float, dict[str, float]] | None = None
        """What the process and each job had used at the last measurement."""
        logger = logging.getLogger("percept")
        logger.handlers, logger.propagate = [self._logs], False
        logger.setLevel(logging.INFO)
        for task in self._trim_until_orphaned, self._start_jobs_in_turn:
            threading.Thread(target=task, name="percept-worker", daemon=True).start()

    def exchange(self, commands: WorkerCommands) -> WorkerUpdate:
        """Carries out the commands, waits briefly for something urgent, and reports on the jobs."""
        self._exchanged_at = time.monotonic()
        self._carry_out(commands)
        if not commands.is_first:
            self._urgent.wait(EXCHANGE_WAIT)
        self._urgent.clear()
        now, costs = time.monotonic(), self._measure_costs()
        every = max(PROGRESS_EVERY, len(self._jobs) / PROGRESS_RATE)
        if progress_due := commands.is_first or now - self._progress_at >= every:
            self._progress_at = now
        reports = []
        for token, running in self._jobs.items():
            # Read the result first, since the job made all its calls before it set that.
            result = running.result
            calls = running.queue.fetch()
            if calls or result or progress_due or token in costs:
                progress = running.progress() if progress_due or result else None
                reports.append(
                    JobReport(token, running.job.without_files(), calls, progress, costs.get(token), result)
                )
        return WorkerUpdate(reports, self._logs.take())

    def _carry_out(self, commands: WorkerCommands) -> None:
        if settings := commands.settings:
            self._old_factories.add(self._factory)
            self._settings, self._factory = settings, ProcessorFactory(make_pool=settings.make_pool)
        self._assertions = commands.assertions or self._assertions
        self._modes = commands.modes or self._modes
        self._previews_wanted = commands.previews_wanted
        for token in commands.drop:
            if running := self._jobs.pop(token, None):
                running.stop.set()
                running.queue.close()
        for token, running in self._jobs.items():
            if token in commands.acknowledged:
                running.queue.acknowledge(commands.acknowledged[token])
            if commands.is_first:
                running.queue.fail_acknowledged_requests()
        for token in self._jobs.keys() & set(commands.stop):
            self._jobs[token].stop.set()
        for token in self._jobs.keys() & set(commands.new_segment):
            self._jobs[token].queue.new_segment_wanted = True
        for reply in commands.replies:
            if reply.token in self._jobs:
                self._jobs[reply.token].queue.receive(reply)
        for token, job in commands.start.items():
            self._add_job(token, job)
        self._close_old_factories()
        # Each thread that waits for the interpreter wakes once an interval. Hundreds would leave it no time.
        sys.setswitchinterval(max(SWITCH_EVERY, len(self._jobs) / SWITCH_RATE))

    def _close_old_factories(self) -> None:
        """A camera that a reload did not change keeps the factory and the models that it began with."""
        in_use = {running.factory for running in self._jobs.values() if running.result is None}
        for factory in self._old_factories - in_use:
            factory.close()
        self._old_factories &= in_use

    def _add_job(self, token: str, job: CameraJob) -> None:
        assert self._settings is not None
        opened = threading.Event()

        def wake() -> None:
            # A job makes its first request as soon as its camera is open.
            opened.set()
            self._urgent.set()

        queue = CallQueue(job.camera, live=job.live, wake=wake, is_connected=self._is_connected)
        limits = self._settings.config.evidence
        services = remote_services(
            queue, limits, lambda: self._assertions, lambda: self._previews_wanted, lambda: self._modes
        )
        running = self._jobs[token] = RunningJob(job, self._settings, queue, services, self._factory)
        self._unstarted.put((running, opened))

    def _start_jobs_in_turn(self) -> None:
        """Hundreds of cameras that open at once starve the exchange, and the worker is taken for lost."""
        while True:
            self._start_job(*self._unstarted.get())

    def _start_job(self, running: RunningJob, opened: threading.Event) -> None:
        def run() -> None:
            running.run()
            opened.set()
            self._urgent.set()

        try:
            threading.Thread(target=run, name="percept-camera", daemon=True).start()
        except RuntimeError as error:
            running.result = JobResult(False, str(error))
        else:
            opened.wait(START_WAIT)

    def _is_connected(self) -> bool:
        return time.monotonic() - self._exchanged_at < DISCONNECTED_AFTER

    def _measure_costs(self) -> dict[str, float]:
        """Shares out the process's CPU, which includes decoding, by how busy each job's frame loop was."""
        seconds = time.monotonic() - self._measured_at
        if seconds < COST_EVERY:
            return {}
        process_now = time.process_time()
        jobs_now = {token: running.cpu_seconds for token, running in self._jobs.items()}
        before, self._cpu_seconds = self._cpu_seconds, (process_now, jobs_now)
        self._measured_at = time.monotonic()
        if before is None:  # The first interval is mostly imports.
            return {}
        process_before, jobs_before = before
        used = {token: total - jobs_before.get(token, 0.0) for token, total in jobs_now.items()}
        cores, all_used = (process_now - process_before) / seconds, sum(used.values())
        if all_used <= 0:
            return {}
        return {token: cores * used[token] / all_used for token in used if token in jobs_before}

    def _trim_until_orphaned(self) -> None:
        while time.monotonic() - self._exchanged_at < EXIT_AFTER:
            time.sleep(60)
            trim_heap()
        os._exit(0)


class RunningJob:
    """One job on a worker. It opens the camera and runs the frame loop."""

    def __init__(
        self,
        job: CameraJob,
        settings: WorkerSettings,
        queue: CallQueue,
        services: CameraServices,
        factory: ProcessorFactory,
    ) -> None:
        self.job, self.queue, self.factory, self.stop = job, queue, factory, threading.Event()
        self.result: JobResult | None = None
        self._settings, self._services = settings, services
        self._loop: FrameLoop | None = None
        self._is_duplicate = False

    @property
    def cpu_seconds(self) -> float:
        return self._loop.busy if self._loop else 0.0

    def progress(self) -> Progress:
        job = self.job
        if self._loop is None:
            return Progress(job.camera, job.name, not job.live, watched_before=self._is_duplicate)
        return self._loop.progress(job.name)

    def run(self) -> None:
        """Returns once `result` is set, and never raises."""
        try:
            ran_out = self._watch()
        except Exception as error:
            message = str(error) if isinstance(error, PerceptError) else repr(error)
            self.result = JobResult(False, message, isinstance(error, InputError))
        else:
            self.result = JobResult(ran_out)

    def _watch(self) -> bool:
        """Returns whether the source ran out."""
        camera, config = self._open_camera(), self._settings.config
        try:
            if fingerprint := camera.source.info.fingerprint:
                self._is_duplicate = not self.queue.request(ClaimRecording(fingerprint))
            if self._is_duplicate:
                return False
            self._loop = FrameLoop(camera, self._services, self._settings.start, config.evidence)
        finally:
            if self._loop is None:
                camera.source.close()
        self._loop.stop = self.stop
        self._loop.watch()
        return self._loop.ran_out

    def _open_camera(self) -> OpenCamera:
        job, config = self.job, self._settings.config
        packets, tz = config.evidence.clips, self._settings.tz
        if job.recording:
            return open_recording(
                config, job.camera, self.factory, job.recording, packets=packets, tz=tz, skip=job.skip
            )
        camera = open_dated_camera(config, job.camera, self.factory, packets=packets, tz=tz)
        return replace(camera, source=_UnreachableSource(camera.source)) if job.unreachable else camera


class _UnreachableSource(PolledSource):
    """Reports a live camera's link as lost, without ever contacting the camera."""

    def __init__(self, source: Source) -> None:
        self.info, self._source, self._offset = source.info, source, 0.0

    def resume(self, t: float) -> None:
        self._offset = t - time.monotonic()

    def poll(self, every: float) -> Iterator[Item | None]:
        while True:
            yield Blind(time.monotonic() + self._offset, BlindCause.LINK_LOST, NO_NODE)
            time.sleep(every)

    def close(self) -> None:
        self._source.close()


class _LogBuffer(logging.Handler):
    """Holds log lines for the writer, so that they reach none of the cluster's own files."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[tuple[int, str]] = deque(maxlen=MAX_LOG_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append((record.levelno, record.getMessage()))

    def take(self) -> list[tuple[int, str]]:
        return [self._lines.popleft() for _ in range(len(self._lines))]
