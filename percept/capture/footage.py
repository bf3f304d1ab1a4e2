"""Buffers the footage of a camera that clips may still need, still compressed."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from percept.capture.spans import Span
    from percept.sources.base import Packet

MOST_BYTES = 64_000_000
MOST_SECONDS = 600.0
_OVERHEAD = 200
_ROUNDING = 1e-5


def memory_size(packet: Packet) -> int:
    """Returns the bytes that a packet takes in memory, with the object around its data."""
    return len(packet.data) + _OVERHEAD


@dataclass(slots=True)
class _Run:
    packets: list[Packet]
    bytes: int = 0


class PacketRing:
    """A thread-safe ring buffer of packets.

    It holds whole runs that each start with a keyframe, since only those can be decoded.
    """

    def __init__(self, most_bytes: int = MOST_BYTES, most_seconds: float = MOST_SECONDS) -> None:
        self.most_bytes, self._most_seconds = most_bytes, most_seconds
        self.bytes = 0
        self.forgotten_until = -math.inf
        """The time of the last packet that was dropped."""
        self._runs: deque[_Run] = deque()
        self._lock = threading.Lock()

    def add(self, packet: Packet) -> None:
        with self._lock:
            if packet.keyframe:
                self._runs.append(_Run([]))
            elif not self._runs or self._runs[-1].packets[-1].encoding != packet.encoding:
                return
            self._runs[-1].packets.append(packet)
            self._runs[-1].bytes += memory_size(packet)
            self.bytes += memory_size(packet)
            while self._runs and (
                self.bytes > self.most_bytes or packet.t - self._runs[0].packets[0].t > self._most_seconds
            ):
                self._drop_oldest()

    def forget_before(self, t: float) -> None:
        """Drops what is not needed to show `t` and later."""
        with self._lock:
            while len(self._runs) > 1 and self._runs[1].packets[0].t <= t:
                self._drop_oldest()

    def since(self, start: float) -> list[Packet]:
        """Returns what must be decoded to show `start` and all that follows."""
        with self._lock:
            return [packet for run in self._runs_since(start) for packet in run.packets]

    def bytes_since(self, start: float) -> int:
        with self._lock:
            return sum(run.bytes for run in self._runs_since(start))

    def _runs_since(self, start: float) -> list[_Run]:
        runs: list[_Run] = []
        for run in reversed(self._runs):
            runs.append(run)
            if run.packets[0].t <= start:
                break
        return runs[::-1]

    def _drop_oldest(self) -> None:
        run = self._runs.popleft()
        self.bytes, self.forgotten_until = self.bytes - run.bytes, run.packets[-1].t


def from_keyframe(packets: Sequence[Packet], start: float) -> Sequence[Packet]:
    """Returns the packets from the keyframe that the first picture at or after `start` depends on."""
    keyframe, latest = 0, -math.inf
    for place, packet in enumerate(packets):
        if packet.keyframe:
            if packet.t > start + _ROUNDING and latest >= start - _ROUNDING:
                break
            keyframe = place
        latest = max(latest, packet.t)
    return packets[keyframe:]


def up_to(packets: Sequence[Packet], end: float) -> list[Packet]:
    """Returns the packets before the first that is shown after `end`. They can be decoded by themselves."""
    return list(takewhile(lambda packet: packet.t <= end + _ROUNDING, packets))


def to_show(packets: Sequence[Packet], start: float, end: float) -> list[Packet]:
    """Returns the packets that are needed to show this time, or none if there is no picture of it."""
    needed = up_to(from_keyframe(packets, start), end)
    return needed if any(packet.t >= start - _ROUNDING for packet in needed) else []


@dataclass(frozen=True, slots=True)
class ClipJob:
    """The footage of one episode's clip."""

    span: Span
    packets: tuple[Packet, ...]
    shared_from: float | None = None
    """If other clips are yet to be made: where the earliest starts, this one included."""
    is_last: bool = False
    """No footage will follow these packets."""
