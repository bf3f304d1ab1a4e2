"""Buffers the last few seconds of a camera's footage, still compressed."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from percept.sources.base import Packet

MOST_BYTES = 64_000_000
MOST_SECONDS = 600.0
_OVERHEAD = 200


def memory_size(packet: Packet) -> int:
    """Returns the bytes that a packet takes in memory, with the object around its data."""
    return len(packet.data) + _OVERHEAD


class PacketRing:
    """A thread-safe ring buffer of packets.

    It holds whole runs that each start with a keyframe, since only those can be decoded.
    """

    def __init__(self, most_bytes: int = MOST_BYTES, most_seconds: float = MOST_SECONDS) -> None:
        self.most_bytes, self._most_seconds = most_bytes, most_seconds
        self.bytes = 0
        self._runs: deque[list[Packet]] = deque()
        self._lock = threading.Lock()

    def add(self, packet: Packet) -> None:
        with self._lock:
            if packet.keyframe:
                self._runs.append([packet])
            elif self._runs and self._runs[-1][-1].encoding == packet.encoding:
                self._runs[-1].append(packet)
            else:
                return
            self.bytes += memory_size(packet)
            while self._runs and (
                self.bytes > self.most_bytes or packet.t - self._runs[0][0].t > self._most_seconds
            ):
                self._drop_oldest()

    def forget_before(self, t: float) -> None:
        """Drops what is not needed to show `t` and later."""
        with self._lock:
            while len(self._runs) > 1 and self._runs[1][0].t <= t:
                self._drop_oldest()

    def between(self, start: float, end: float) -> list[Packet]:
        """Returns what must be decoded to show this span. Packets that arrived ahead of it change nothing."""
        with self._lock:
            packets: list[Packet] = []
            for run in self._runs:
                if run[0].t <= start:
                    packets.clear()
                packets += run
        while packets and packets[-1].t > end:
            packets.pop()
        return packets

    def _drop_oldest(self) -> None:
        self.bytes -= sum(map(memory_size, self._runs.popleft()))


@dataclass(frozen=True, slots=True)
class ClipJob:
    """The footage of one clip, from `start` to `end`. `event` is the time of its first incident."""

    episodes: tuple[str, ...]
    packets: tuple[Packet, ...]
    start: float
    event: float
    end: float
