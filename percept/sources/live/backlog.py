"""The packets that wait between a camera's socket and its frame loop."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import dataclass

from percept.sources.live.connection import Received
from percept.sources.live.trouble import Trouble

MOST_ENTRIES = 1000
MOST_BYTES = 32_000_000


@dataclass(frozen=True, slots=True)
class Overflow:
    """Packets that were thrown away because the backlog was full."""

    first: float
    last: float
    count: int


class Backlog:
    """Putting never waits: the oldest entries give way, and are counted."""

    def __init__(self, most_entries: int = MOST_ENTRIES, most_bytes: int = MOST_BYTES) -> None:
        self._most_entries, self._most_bytes = most_entries, most_bytes
        self._entries: deque[Received | Trouble] = deque()
        self._bytes = 0
        self._overflow: Overflow | None = None
        self._changed = threading.Condition()
        self.closed = False

    def put(self, entry: Received | Trouble) -> None:
        with self._changed:
            self._entries.append(entry)
            self._bytes += len(entry.packet.data) if isinstance(entry, Received) else 0
            while len(self._entries) > (1 if self._bytes > self._most_bytes else self._most_entries):
                if isinstance(lost := self._pop(), Received):
                    so_far = self._overflow or Overflow(lost.packet.t, lost.packet.t, 0)
                    self._overflow = Overflow(so_far.first, lost.packet.t, so_far.count + 1)
            self._changed.notify()

    def get(self, timeout: float) -> Received | Trouble | Overflow | None:
        with self._changed:
            self._changed.wait_for(lambda: self._entries or self.closed, timeout)
            overflow, self._overflow = self._overflow, None
            return overflow or (self._pop() if self._entries else None)

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _pop(self) -> Received | Trouble:
        entry = self._entries.popleft()
        self._bytes -= len(entry.packet.data) if isinstance(entry, Received) else 0
        return entry
