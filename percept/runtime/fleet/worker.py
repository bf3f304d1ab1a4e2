"""A process that runs cameras for a writer elsewhere. It is the same under Ray and without it."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections import deque
from queue import SimpleQueue

from percept.memory.entity_assertions import EntityAssertions
from percept.runtime.fleet.call_queue import CallQueue
from percept.runtime.fleet.messages import (
    CameraJob,
    JobReport,
    JobResult,
    WorkerCommands,
    WorkerSettings,
    WorkerUpdate,
)
from percept.runtime.fleet.proxies import home_over
from percept.runtime.fleet.shift import RunningJob
from percept.runtime.heap import trim_heap
from percept.runtime.processors import ProcessorFactory

LINGER = 0.25
"""How long an exchange waits for something urgent."""
HEAD_START = 0.1
"""The most that a camera waits for the one before it to open."""
PROGRESS_EVERY = 1.0
PROGRESS_RATE = 100
"""Reports a second. With more cameras than that, each is reported on less often."""
SWITCH_EVERY, SWITCH_RATE = 0.005, 5000
"""Python's usual switch interval, and how many times a second all waiting cameras may ask for their turn."""
COST_EVERY = 10.0
AWAY_AFTER = 5.0
ORPHANED_AFTER = 3600.0
MAX_LOGS = 1000


class _Logs(logging.Handler):
    """They go to the writer, and so into none of the cluster's own files."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[tuple[int, str]] = deque(maxlen=MAX_LOGS)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.levelno, record.getMessage()))


class Worker:
    def __init__(self) -> None:
        self._shifts: dict[str, RunningJob] = {}
        self._unstarted: SimpleQueue[tuple[RunningJob, threading.Event]] = SimpleQueue()
        self._settings: WorkerSettings | None = None
        self._processor_factory, self._assertions, self._wanted = (
            ProcessorFactory(),
            EntityAssertions(),
            False,
        )
        self._retired: set[ProcessorFactory] = set()
        self._news, self._logs = threading.Event(), _Logs()
        self._heard_at = self._told_at = self._costed_at = time.monotonic()
        self._spent: tuple[float, dict[str, float]] | None = None
        logger = logging.getLogger("percept")
        logger.handlers, logger.propagate = [self._logs], False
        logger.setLevel(logging.INFO)
        for chore in self._keep_house, self._start_shifts:
            threading.Thread(target=chore, name="percept-worker", daemon=True).start()

    def exchange(self, orders: WorkerCommands) -> WorkerUpdate:
        self._heard_at = time.monotonic()
        self._obey(orders)
        if not orders.roll_call:
            self._news.wait(LINGER)
        self._news.clear()
        now, costs = time.monotonic(), self._costs()
        every = max(PROGRESS_EVERY, len(self._shifts) / PROGRESS_RATE)
        if due := orders.roll_call or now - self._told_at >= every:
            self._told_at = now
        reports = []
        for token, shift in self._shifts.items():
            ending = shift.ending  # Read first: every call was made before it was set.
            calls = shift.link.fetch()
            if calls or ending or due or token in costs:
                progress = shift.progress() if due or ending else None
                reports.append(JobReport(token, shift.job, calls, progress, costs.get(token), ending))
        lines = self._logs.lines
        return WorkerUpdate(reports, [lines.popleft() for _ in range(len(lines))])

    def _obey(self, orders: WorkerCommands) -> None:
        if orders.settings:
            self._retired.add(self._processor_factory)
            self._settings, self._processor_factory = (
                orders.settings,
                ProcessorFactory(make_pool=orders.settings.make_pool),
            )
        self._assertions, self._wanted = orders.assertions or self._assertions, orders.previews_wanted
        for token in orders.drop:
            if shift := self._shifts.pop(token, None):
                shift.stop.set()
                shift.link.cut()
        for token, shift in self._shifts.items():
            if token in orders.acknowledged:
                shift.link.acknowledge(orders.acknowledged[token])
            if orders.roll_call:
                shift.link.forget_questions()
        for token in self._shifts.keys() & set(orders.stop):
            self._shifts[token].stop.set()
        for token in self._shifts.keys() & set(orders.retrace):
            self._shifts[token].link.retrace = True
        for reply in orders.replies:
            if reply.token in self._shifts:
                self._shifts[reply.token].link.answer(reply)
        for token, job in orders.begin.items():
            self._begin(token, job)
        self._close_retired()
        # Each thread that waits for the interpreter wakes once an interval. Hundreds would leave it no time.
        sys.setswitchinterval(max(SWITCH_EVERY, len(self._shifts) / SWITCH_RATE))

    def _close_retired(self) -> None:
        """A camera that a reload left as it was goes on with the optician that it began with."""
        in_use = {shift.processor_factory for shift in self._shifts.values() if shift.ending is None}
        for processor_factory in self._retired - in_use:
            processor_factory.close()
        self._retired &= in_use

    def _begin(self, token: str, job: CameraJob) -> None:
        assert self._settings is not None
        has_spoken = threading.Event()

        def hurry() -> None:
            has_spoken.set()
            self._news.set()

        link = CallQueue(job.camera, live=job.path is None, hurry=hurry, heard=self._is_heard)
        services = home_over(
            link, self._settings.config.evidence, lambda: self._assertions, lambda: self._wanted
        )
        shift = self._shifts[token] = RunningJob(job, self._settings, link, services, self._processor_factory)
        self._unstarted.put((shift, has_spoken))

    def _start_shifts(self) -> None:
        """In turn. Hundreds that open at once starve the exchange, and the worker is taken for lost."""
        while True:
            self._start(*self._unstarted.get())

    def _start(self, shift: RunningJob, has_spoken: threading.Event) -> None:
        def work() -> None:
            shift.work()
            has_spoken.set()
            self._news.set()

        try:
            threading.Thread(target=work, name="percept-camera", daemon=True).start()
        except RuntimeError as error:
            shift.ending = JobResult(False, str(error))
        else:
            has_spoken.wait(HEAD_START)

    def _is_heard(self) -> bool:
        return time.monotonic() - self._heard_at < AWAY_AFTER

    def _costs(self) -> dict[str, float]:
        """The process's CPU, which includes decoding, shared out by how busy each camera's loop was."""
        seconds = time.monotonic() - self._costed_at
        if seconds < COST_EVERY:
            return {}
        before, self._costed_at = self._spent, time.monotonic()
        self._spent = time.process_time(), {token: shift.busy for token, shift in self._shifts.items()}
        if before is None:  # The first stretch is mostly imports.
            return {}
        busy = {token: spent - before[1].get(token, 0.0) for token, spent in self._spent[1].items()}
        cores, total = (self._spent[0] - before[0]) / seconds, sum(busy.values())
        return {token: cores * busy[token] / total for token in busy if token in before[1] and total > 0}

    def _keep_house(self) -> None:
        while time.monotonic() - self._heard_at < ORPHANED_AFTER:
            time.sleep(60)
            trim_heap()
        os._exit(0)
