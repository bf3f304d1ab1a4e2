"""The bounded queue in which one job's calls wait, in order, until the writer has acknowledged them."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from msgspec.structs import replace

from percept.common.errors import PerceptError
from percept.core.funnel import Bound
from percept.runtime.fleet.calls import (
    AddTraceChunk,
    CallPriority,
    CountBound,
    OneWayCall,
    SubmitBatch,
    WriterCall,
    WriterRequest,
)
from percept.runtime.fleet.messages import CallReply, NumberedCall
from percept.runtime.shedding import bridge_gap
from percept.store.ledger import Batch

R = TypeVar("R")

MAX_CALLS = 1200
"""A quiet camera makes this many calls in about a quarter of an hour."""
MAX_BYTES = 64_000_000
RECORDING_AHEAD = 0.1
"""The share of the bound by which a recording may run ahead of the writer."""
CONGESTED = 0.1
"""Above this share of the bound, a live camera leaves out its trace."""
SHED_TO = 0.9


class NoReplyError(PerceptError):
    """The writer did not answer a request in time, or answered it with an error."""


class CallQueue:
    """The job's threads add calls. The worker's exchange fetches them, and brings back the replies."""

    def __init__(
        self, camera: str, *, live: bool, wake: Callable[[], None], is_connected: Callable[[], bool]
    ) -> None:
        """`wake` asks for the calls to be fetched now. `is_connected` says if the writer called lately."""
        self.camera, self.live = camera, live
        self.new_segment_wanted = False
        """The writer has asked for a new segment of the trace."""
        self._wake, self._is_connected = wake, is_connected
        self._backlog, self._closed = _CallBacklog(), False
        self._latest: dict[tuple[type[OneWayCall], str], OneWayCall] = {}
        self._replies: dict[int, CallReply | None] = {}
        self._changed = threading.Condition()

    @property
    def congested(self) -> bool:
        return self.live and self._backlog.fill() > CONGESTED

    def send(self, call: OneWayCall) -> None:
        """A live camera never waits, and sheds calls past the bound. A recording waits, and loses none."""
        with self._changed:
            while not (self.live or self._closed) and self._backlog.fill() > RECORDING_AHEAD:
                self._wake()
                self._changed.wait()
            if not self._closed:
                self._backlog.add(call)
                if self.live:
                    self._backlog.shed_excess()
        if self.live and call.priority() is CallPriority.INCIDENT:
            self._wake()

    def send_latest(self, key: str, call: OneWayCall) -> None:
        """Replaces the call of the same type and key, if that has not been fetched yet."""
        with self._changed:
            self._latest[type(call), key] = call

    def request(self, call: WriterRequest[R], timeout: float | None = None) -> R:
        """Waits for the writer's reply, or raises `NoReplyError`.

        A `timeout` binds only a live camera, which then does not wait at all while the writer is away.
        """
        deadline = None
        if timeout is not None and self.live:
            deadline = time.monotonic() + (timeout if self._is_connected() else 0.0)
        with self._changed:
            seq = self._backlog.add(call)
            self._replies[seq] = None
            self._wake()
            left = None if deadline is None else deadline - time.monotonic()
            self._changed.wait_for(lambda: self._replies[seq] or self._closed, left)
            reply = self._replies.pop(seq)
            self._backlog.withdraw(seq)
        if reply is None:
            raise NoReplyError("the writer does not answer")
        if reply.error:
            raise NoReplyError(reply.error)
        # The reply with this number holds what `call.answer` returned.
        return cast(R, reply.value)

    def fetch(self) -> list[NumberedCall]:
        """Returns every call that has not been acknowledged, whether or not it was fetched before."""
        with self._changed:
            for call in self._latest.values():
                self._backlog.add(call)
            for bound, times in self._backlog.shed.items():
                self._backlog.add(CountBound(self.camera, bound, times))
            self._latest.clear()
            self._backlog.shed.clear()
            return self._backlog.fetch()

    def acknowledge(self, seq: int) -> None:
        with self._changed:
            self._backlog.acknowledge(seq)
            self._changed.notify_all()

    def receive(self, reply: CallReply) -> None:
        with self._changed:
            if reply.seq in self._replies:
                self._replies[reply.seq] = reply
                self._changed.notify_all()

    def fail_acknowledged_requests(self) -> None:
        """A new writer knows nothing of the requests that the old one had taken and not yet answered."""
        with self._changed:
            queued = {numbered.seq for numbered in self._backlog.fetch()}
            for seq in [seq for seq, reply in self._replies.items() if reply is None and seq not in queued]:
                self._replies[seq] = CallReply("", seq, None, "the writer was restarted")
            self._changed.notify_all()

    def close(self) -> None:
        """Releases every thread that waits. Later calls are discarded, and later requests fail."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()


@dataclass(slots=True, eq=False)
class _QueuedCall:
    seq: int
    call: WriterCall
    size: int = 0
    priority: CallPriority = CallPriority.PLAIN

    @property
    def batch(self) -> Batch | None:
        return self.call.batch if isinstance(self.call, SubmitBatch) else None


class _CallBacklog:
    """Numbers the calls, and decides which of them to shed. It is used under the queue's lock."""

    def __init__(self) -> None:
        self.shed: Counter[Bound] = Counter()
        """What has been shed and not yet reported."""
        self._queued: list[_QueuedCall] = []
        self._bytes = self._last_seq = self._fetched_seq = 0
        self._newest_snapshot: _QueuedCall | None = None

    def fill(self) -> float:
        """Returns the share of the bound that is in use."""
        return max(len(self._queued) / MAX_CALLS, self._bytes / MAX_BYTES)

    def add(self, call: WriterCall) -> int:
        """Returns the call's number."""
        self._last_seq += 1
        queued = _QueuedCall(self._last_seq, call)
        if isinstance(call, OneWayCall):
            queued.size, queued.priority = call.size(), call.priority()
        if queued.batch and queued.batch.snapshot is not None:
            self._drop_older_snapshot()
            self._newest_snapshot = queued
        self._queued.append(queued)
        self._bytes += queued.size
        return queued.seq

    def fetch(self) -> list[NumberedCall]:
        if self._queued:
            self._fetched_seq = self._queued[-1].seq
        return [NumberedCall(queued.seq, queued.call) for queued in self._queued]

    def acknowledge(self, seq: int) -> None:
        self._keep([queued for queued in self._queued if queued.seq > seq])

    def withdraw(self, seq: int) -> None:
        self._keep([queued for queued in self._queued if queued.seq != seq])

    def shed_excess(self) -> None:
        """Fetched calls stay, as they may be stored already. So do the last batch and the last snapshot."""
        if self.fill() <= 1:
            return
        batches = [queued for queued in self._queued if queued.batch]
        spared = {*batches[-1:], self._newest_snapshot}
        calls, size, shed = len(self._queued), self._bytes, set()
        for queued in sorted(self._queued, key=lambda queued: queued.priority):
            if calls <= SHED_TO * MAX_CALLS and size <= SHED_TO * MAX_BYTES:
                break
            if (
                queued.seq > self._fetched_seq
                and isinstance(queued.call, OneWayCall)
                and queued not in spared
            ):
                shed.add(queued)
                calls, size = calls - 1, size - queued.size
        self._remove(shed)

    def _remove(self, shed: set[_QueuedCall]) -> None:
        """The batch that follows shed ones records their time as blind."""
        kept: list[_QueuedCall] = []
        lost: list[Batch] = []
        for queued in self._queued:
            if queued not in shed:
                if queued.batch and lost:
                    batch, lost_records = bridge_gap(lost, queued.batch)
                    self._replace_batch(queued, batch)
                    self.shed[Bound.BACKLOG] += lost_records
                    lost = []
                kept.append(queued)
            elif queued.batch:
                lost.append(queued.batch)
            else:
                is_trace = isinstance(queued.call, AddTraceChunk)
                self.shed[Bound.TRACE_UNWRITTEN if is_trace else Bound.BACKLOG] += 1
        self._keep(kept)

    def _drop_older_snapshot(self) -> None:
        """A batch with an incident keeps its snapshot, as a restart from before it could raise it again."""
        older = self._newest_snapshot
        if older and older.batch and older.priority is CallPriority.PLAIN and older.seq > self._fetched_seq:
            self._replace_batch(older, replace(older.batch, snapshot=None))

    def _replace_batch(self, queued: _QueuedCall, batch: Batch) -> None:
        call = SubmitBatch(batch)
        self._bytes += call.size() - queued.size
        queued.call, queued.size = call, call.size()

    def _keep(self, kept: list[_QueuedCall]) -> None:
        self._queued, self._bytes = kept, sum(queued.size for queued in kept)
