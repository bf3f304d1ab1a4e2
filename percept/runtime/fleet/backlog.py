"""What a camera on a worker has sent and the writer has not yet acknowledged. It is bounded."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from msgspec.structs import replace

from percept.core.funnel import Bound
from percept.runtime.fleet.messages import NumberedCall
from percept.runtime.shedding import bridge_gap
from percept.store.ledger import Batch

MAX_CALLS = 1200
"""About a quarter of an hour of a quiet camera."""
MAX_BYTES = 16_000_000
_RECORD_BYTES = 100


class CallPriority(IntEnum):
    """The lowest is shed first."""

    PLAIN = 0
    EVIDENCE = 1
    """Of an incident."""
    INCIDENT = 2


@dataclass(slots=True)
class _Held:
    call: NumberedCall
    size: int
    worth: CallPriority


class CallBacklog:
    """Its owner keeps threads from using it at once."""

    def __init__(self) -> None:
        self._held: list[_Held] = []
        self._bytes = self._sent = 0
        self._newest_batch: _Held | None = None
        self.shed: dict[Bound, int] = {}

    def fill(self) -> float:
        """1 at the bound."""
        return max(len(self._held) / MAX_CALLS, self._bytes / MAX_BYTES)

    def add(self, call: NumberedCall, size: int = 0, worth: CallPriority = CallPriority.PLAIN) -> None:
        held = _Held(call, size, worth)
        if batch := _batch_of(call):
            held.size = _size_of(batch)
            held.worth = CallPriority.INCIDENT if batch.incidents else CallPriority.PLAIN
            if batch.snapshot is not None:
                self._drop_older_snapshot()
                self._newest_batch = held
        self._held.append(held)
        self._bytes += held.size

    def send(self) -> list[NumberedCall]:
        if self._held:
            self._sent = self._held[-1].call.seq
        return [held.call for held in self._held]

    def acknowledge(self, seq: int) -> None:
        self._keep([held for held in self._held if held.call.seq > seq])

    def withdraw(self, seq: int) -> None:
        self._keep([held for held in self._held if held.call.seq != seq])

    def make_room(self) -> None:
        """What was sent may be stored already, and the last batches lead on to the present, so those stay."""
        if self.fill() <= 1:
            return
        batches = [held for held in self._held if _batch_of(held.call)]
        spared = {id(held) for held in (*batches[-1:], self._newest_batch)}
        calls, size, going = len(self._held), self._bytes, set()
        for held in sorted(self._held, key=lambda held: held.worth):
            if calls <= 0.9 * MAX_CALLS and size <= 0.9 * MAX_BYTES:
                break
            if held.call.seq > self._sent and not held.call.asks and id(held) not in spared:
                going.add(id(held))
                calls, size = calls - 1, size - held.size
        self._keep(self._without(going))

    def _without(self, going: set[int]) -> list[_Held]:
        kept: list[_Held] = []
        lost: list[Batch] = []
        for held in self._held:
            batch = _batch_of(held.call)
            if id(held) not in going:
                if batch and lost:
                    batch, gone = bridge_gap(lost, batch)
                    self._replace(held, batch)
                    self._count(Bound.BACKLOG, gone)
                    lost = []
                kept.append(held)
            elif batch:
                lost.append(batch)
            else:
                self._count(Bound.TRACE_UNWRITTEN if held.call.part == "traces" else Bound.BACKLOG, 1)
        return kept

    def _drop_older_snapshot(self) -> None:
        """An incident keeps its own, since a restart from before it could raise it again."""
        older = self._newest_batch
        batch = older and _batch_of(older.call)
        if older and batch and older.worth is CallPriority.PLAIN and older.call.seq > self._sent:
            self._replace(older, replace(batch, snapshot=None))

    def _replace(self, held: _Held, batch: Batch) -> None:
        self._bytes += _size_of(batch) - held.size
        held.call, held.size = replace(held.call, args=(batch,)), _size_of(batch)

    def _keep(self, kept: list[_Held]) -> None:
        self._held, self._bytes = kept, sum(held.size for held in kept)

    def _count(self, bound: Bound, times: int) -> None:
        self.shed[bound] = self.shed.get(bound, 0) + times


def _batch_of(call: NumberedCall) -> Batch | None:
    return call.args[0] if call.method == "submit" else None


def _size_of(batch: Batch) -> int:
    return len(batch.snapshot or b"") + len(batch.habits or b"") + _RECORD_BYTES * len(batch.records)
