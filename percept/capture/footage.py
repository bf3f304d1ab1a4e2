"""The last few seconds of a camera, still compressed."""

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
    """Its share of memory, with the object around the bytes."""
    return len(packet.data) + _OVERHEAD


class PacketRing:
    """Runs of packets that each start with a keyframe, since only whole runs can be decoded. Thread-safe."""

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
        """Drop what is not needed to show `t` and later."""
        with self._lock:
            while len(self._runs) > 1 and self._runs[1][0].t <= t:
                self._drop_oldest()

    def between(self, start: float, end: float) -> list[Packet]:
        """What must be decoded to show this span. Packets that arrived ahead of it change nothing."""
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
    episodes: tuple[str, ...]
    packets: tuple[Packet, ...]
    start: float
    event: float
    end: float
