"""The writer's end of one worker: a thread that fetches its calls, applies them, and acknowledges them."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Protocol

from msgspec.structs import replace

from percept.common.errors import PerceptError
from percept.core.records import Fired, Record
from percept.runtime.executor import ExecutorContext
from percept.runtime.fleet.backend import WorkerHandle
from percept.runtime.fleet.messages import (
    CallReply,
    CameraJob,
    JobReport,
    NumberedCall,
    WorkerCommands,
    WorkerUpdate,
)
from percept.runtime.services import TraceSink
from percept.store.leases import Stamp

log = logging.getLogger("percept.fleet")

START_WITHIN = 120.0
LOST_AFTER = 10.0


class ConnectionOwner(Protocol):
    """What a liaison asks of the foreman."""

    def honours(self, liaison: WorkerConnection, report: JobReport) -> int | None:
        """The last call of this lease that is on record, or None if the lease is not in force."""

    def claim(self, report: JobReport, fingerprint: str) -> bool: ...
    def hear(self, liaison: WorkerConnection, reports: list[JobReport]) -> None: ...
    def lose(self, liaison: WorkerConnection, error: Exception) -> None: ...


class WorkerConnection:
    def __init__(
        self,
        hand: WorkerHandle,
        node: str,
        office: ConnectionOwner,
        place: ExecutorContext,
        judging: Executor,
    ) -> None:
        """`node` is its name for people."""
        self.hand, self.node = hand, node
        self.has_answered, self.start_within = threading.Event(), START_WITHIN
        self._office, self._place, self._judging = office, place, judging
        self._orders, self._lock = WorkerCommands(roll_call=True), threading.Lock()
        self._applied: dict[str, int] = {}
        self._sinks: dict[str, tuple[str, TraceSink]] = {}
        self._assertions: object = None
        self._dismissed = False
        self._thread = threading.Thread(target=self._run, name="percept-liaison", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def order(self, change: Callable[[WorkerCommands], object]) -> None:
        """From any thread: add to what the next exchange takes along."""
        with self._lock:
            change(self._orders)

    def dismiss(self) -> None:
        self._dismissed = True

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._dismissed:
                timeout = LOST_AFTER if self.has_answered.is_set() else self.start_within
                self._take(self.hand.exchange(self._next_orders(), timeout))
                self.has_answered.set()
        except Exception as error:
            # All that it was able to deliver is on record before anyone takes its place.
            self._place.writer.wait_until_stored(until_read=False)
            self._office.lose(self, error)
        finally:
            for token in list(self._sinks):
                self._end(token)
            self.hand.dismiss()
            self.has_answered.set()

    def _next_orders(self) -> WorkerCommands:
        with self._lock:
            orders, self._orders = self._orders, WorkerCommands()
        services = self._place.services
        if (assertions := services.assertions()) is not self._assertions:
            orders.assertions = self._assertions = assertions
        orders.previews_wanted = services.previews.is_wanted()
        return orders

    def _take(self, parcel: WorkerUpdate) -> None:
        for level, line in parcel.logs:
            log.log(level, "%s", line)
        honoured: list[JobReport] = []
        traces: list[tuple[JobReport, NumberedCall]] = []
        for report in parcel.reports:
            if (stored := self._office.honours(self, report)) is None:
                with self._lock:
                    self._orders.drop.append(report.token)
                continue
            honoured.append(report)
            done = max(self._applied.get(report.token, 0), stored)
            for call in report.calls:
                if call.part == "traces" and call.seq > done:
                    traces.append((report, call))
                elif call.asks or call.seq > done:
                    self._apply(report, call)
        if any(report.calls for report in honoured):
            self._place.writer.wait_until_stored(until_read=False)
        # After the commit, so that a trace never holds what the records lack.
        for report, call in traces:
            self._trace(report, call)
        self._acknowledge(honoured)
        self._office.hear(self, honoured)

    def _acknowledge(self, reports: list[JobReport]) -> None:
        with self._lock:
            for report in reports:
                if report.calls:
                    self._applied[report.token] = self._orders.acknowledged[report.token] = report.calls[
                        -1
                    ].seq
                if report.ending:
                    self._orders.drop.append(report.token)
        for report in reports:
            if report.ending:
                self._end(report.token)

    def _apply(self, report: JobReport, call: NumberedCall) -> None:
        services = self._place.services
        if call.method == "submit":
            (batch,) = call.args
            if report.job.name != report.job.camera:
                batch = replace(batch, records=[_located(each, report.job) for each in batch.records])
            stamp = Stamp(report.job.key, report.token, call.seq)
            services.writer.submit(replace(batch, stamp=stamp, status=replace(batch.status, node=self.node)))
        elif call.part == "judge":
            self._judging.submit(self._answer, report, call, self._judge)
        elif call.part == "lease":
            self._answer(report, call, lambda fingerprint: self._office.claim(report, fingerprint))
        elif call.asks:
            self._answer(report, call, getattr(getattr(services, call.part), call.method))
        else:
            getattr(getattr(services, call.part), call.method)(*call.args, **call.keywords)

    def _judge(self, config: Any, live: bool, *words: Any) -> object:
        judge = self._place.services.judge(config, live)
        return judge.ask(*words), judge.wait()

    def _answer(self, report: JobReport, call: NumberedCall, act: Callable[..., object]) -> None:
        try:
            reply = CallReply(report.token, call.seq, act(*call.args))
        except PerceptError as error:
            reply = CallReply(report.token, call.seq, None, str(error))
        self.order(lambda orders: orders.replies.append(reply))

    def _trace(self, report: JobReport, call: NumberedCall) -> None:
        if report.token not in self._sinks:
            self._sinks[report.token] = report.job.camera, self._place.services.traces()
        if self._sinks[report.token][1].add(*call.args):
            self.order(lambda orders: orders.retrace.append(report.token))

    def _end(self, token: str) -> None:
        self._applied.pop(token, None)
        if token in self._sinks:
            camera, sink = self._sinks.pop(token)
            sink.close(camera)


def _located(record: Record, job: CameraJob) -> Record:
    if not isinstance(record, Fired):
        return record
    return Fired(record.t, replace(record.incident, recording=job.name.removeprefix(f"{job.camera}: ")))
