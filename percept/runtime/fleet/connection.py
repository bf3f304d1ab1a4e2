"""The writer's connection to one worker: a thread that fetches its calls, applies and acknowledges them."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeVar

from msgspec.structs import replace

from percept.common.errors import PerceptError
from percept.core.modes import SiteModes
from percept.core.records import Fired, Record
from percept.memory.entity_assertions import EntityAssertions
from percept.runtime.fleet.backend import WorkerHandle
from percept.runtime.fleet.calls import AddTraceChunk, AskJudge, SubmitBatch, WriterRequest
from percept.runtime.fleet.jobs import CameraJob
from percept.runtime.fleet.messages import CallReply, JobReport, WorkerCommands, WorkerSettings, WorkerUpdate
from percept.runtime.services import CameraServices, TraceSink
from percept.store.leases import Stamp
from percept.store.ledger import Batch
from percept.trace.entries import TraceChunk

R = TypeVar("R")

log = logging.getLogger("percept.fleet")

START_TIMEOUT = 120.0
"""The seconds in which a new worker must answer its first exchange."""
EXCHANGE_TIMEOUT = 10.0


class ConnectionOwner(Protocol):
    """What a connection needs of the coordinator."""

    def check_lease(self, connection: WorkerConnection, report: JobReport) -> int | None:
        """Returns the number of the lease's last stored call, or None if the lease is not in force."""

    def claim(self, job: CameraJob, fingerprint: str) -> bool: ...
    def on_reports(self, reports: list[JobReport]) -> None: ...
    def on_worker_lost(self, connection: WorkerConnection, error: Exception) -> None: ...


class WorkerConnection:
    """Any thread may give it commands, which go to the worker with the next exchange."""

    def __init__(
        self,
        worker: WorkerHandle,
        node_name: str,
        owner: ConnectionOwner,
        services: CameraServices,
        judge_threads: ThreadPoolExecutor,
    ) -> None:
        self.node_name = node_name
        self._worker, self._owner = worker, owner
        self._services, self._judge_threads = services, judge_threads
        self._commands, self._lock = WorkerCommands(is_first=True), threading.Lock()
        self._targets: dict[str, _JobTarget] = {}
        self._sent_assertions: EntityAssertions | None = None
        self._sent_modes: SiteModes | None = None
        self._first_exchange_over, self._closed = threading.Event(), False

    def start(self, first_timeout: float) -> None:
        self._thread = threading.Thread(
            target=self._run, args=[first_timeout], name="percept-connection", daemon=True
        )
        self._thread.start()

    def send_settings(self, settings: WorkerSettings) -> None:
        with self._lock:
            self._commands.settings = settings

    def start_job(self, token: str, job: CameraJob) -> None:
        with self._lock:
            self._commands.start[token] = job

    def stop_job(self, token: str) -> None:
        with self._lock:
            self._commands.stop.append(token)

    def wait_for_first_exchange(self) -> None:
        """Also returns if the worker is lost."""
        self._first_exchange_over.wait()

    def close(self) -> None:
        """Has the worker killed after the current exchange. `join` waits for that."""
        self._closed = True

    def join(self) -> None:
        self._thread.join()

    def _run(self, timeout: float) -> None:
        try:
            while not self._closed:
                self._process(self._worker.exchange(self._take_commands(), timeout))
                self._first_exchange_over.set()
                timeout = EXCHANGE_TIMEOUT
        except Exception as error:
            # All that the worker was able to deliver is stored before another takes its jobs.
            self._services.writer.wait_until_stored(until_read=False)
            self._owner.on_worker_lost(self, error)
        finally:
            for target in self._targets.values():
                target.close()
            self._worker.kill()
            self._first_exchange_over.set()

    def _take_commands(self) -> WorkerCommands:
        with self._lock:
            commands, self._commands = self._commands, WorkerCommands()
        if (assertions := self._services.assertions()) is not self._sent_assertions:
            commands.assertions = self._sent_assertions = assertions
        if (modes := self._services.modes()) is not self._sent_modes:
            commands.modes = self._sent_modes = modes
        commands.previews_wanted = self._services.previews.is_wanted()
        return commands

    def _process(self, update: WorkerUpdate) -> None:
        for level, line in update.logs:
            log.log(level, "%s", line)
        accepted: list[JobReport] = []
        traces: list[tuple[AddTraceChunk, _JobTarget]] = []
        for report in update.reports:
            if (stored_seq := self._owner.check_lease(self, report)) is None:
                self._drop_job(report.token)
                continue
            accepted.append(report)
            target = self._target_of(report)
            traces += [(call, target) for call in self._apply_calls(report, target, stored_seq)]
        if any(report.calls for report in accepted):
            self._services.writer.wait_until_stored(until_read=False)
        # These come after the commit, so that a trace never holds what the records lack.
        for call, target in traces:
            call.apply(target)
        for report in accepted:
            self._acknowledge(report)
        self._owner.on_reports(accepted)

    def _target_of(self, report: JobReport) -> _JobTarget:
        if report.token not in self._targets:
            ask_for_segment = partial(self._ask_for_segment, report.token)
            self._targets[report.token] = _JobTarget(report.job, self._services, self._owner, ask_for_segment)
        return self._targets[report.token]

    def _apply_calls(self, report: JobReport, target: _JobTarget, stored_seq: int) -> list[AddTraceChunk]:
        """Answers every request, and applies the other calls once. Returns the trace's calls, for later."""
        applied_seq, traces = max(target.applied_seq, stored_seq), []
        for numbered in report.calls:
            call, seq = numbered.call, numbered.seq
            if isinstance(call, AskJudge):
                # The judge takes seconds, and the exchanges must go on meanwhile.
                self._judge_threads.submit(self._answer, report.token, seq, call, target)
            elif isinstance(call, WriterRequest):
                self._answer(report.token, seq, call, target)
            elif seq <= applied_seq:
                continue
            elif isinstance(call, AddTraceChunk):
                traces.append(call)
            elif isinstance(call, SubmitBatch):
                SubmitBatch(self._stamped(call.batch, report, seq)).apply(target)
            else:
                call.apply(target)
        return traces

    def _stamped(self, batch: Batch, report: JobReport, seq: int) -> Batch:
        """Adds the lease, which the ledger checks, the node's name, and the file of each incident."""
        job = report.job
        if job.name != job.camera:
            batch = replace(batch, records=[_with_recording(record, job) for record in batch.records])
        status = replace(batch.status, node=self.node_name)
        return replace(batch, stamp=Stamp(job.key, report.token, seq), status=status)

    def _answer(self, token: str, seq: int, request: WriterRequest[R], target: _JobTarget) -> None:
        try:
            reply = CallReply(token, seq, request.answer(target))
        except PerceptError as error:
            reply = CallReply(token, seq, None, str(error))
        with self._lock:
            self._commands.replies.append(reply)

    def _acknowledge(self, report: JobReport) -> None:
        if report.calls:
            seq = self._targets[report.token].applied_seq = report.calls[-1].seq
            with self._lock:
                self._commands.acknowledged[report.token] = seq
        if report.result:
            self._drop_job(report.token)
            self._targets.pop(report.token).close()

    def _drop_job(self, token: str) -> None:
        with self._lock:
            self._commands.drop.append(token)

    def _ask_for_segment(self, token: str) -> None:
        with self._lock:
            self._commands.new_segment.append(token)


class _JobTarget:
    """The `CallTarget` of one lease."""

    def __init__(
        self,
        job: CameraJob,
        services: CameraServices,
        owner: ConnectionOwner,
        ask_for_segment: Callable[[], None],
    ) -> None:
        self.services, self.applied_seq = services, 0
        self._job, self._owner, self._ask_for_segment = job, owner, ask_for_segment
        self._trace: TraceSink | None = None

    def claim(self, fingerprint: str) -> bool:
        return self._owner.claim(self._job, fingerprint)

    def add_trace(self, chunk: TraceChunk, counted: tuple[str, ...], next_t: float) -> None:
        if self._trace is None:
            self._trace = self.services.traces()
        if self._trace.add(chunk, counted, next_t):
            self._ask_for_segment()

    def close(self) -> None:
        if self._trace is not None:
            self._trace.close(self._job.camera)


def _with_recording(record: Record, job: CameraJob) -> Record:
    if not isinstance(record, Fired) or record.incident.recording:
        return record
    return Fired(record.t, replace(record.incident, recording=job.name.removeprefix(f"{job.camera}: ")))
