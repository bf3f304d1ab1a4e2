"""Gathers the incidents that can share a clip, and cuts its footage from the ring once that is complete."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evidence import LossReason
from percept.capture.footage import PacketRing, memory_size
from percept.capture.storage import EvidenceKind
from percept.capture.vault import EvidenceSink
from percept.capture.worker import ClipJob, ClipWorker

if TYPE_CHECKING:
    from percept.sources.base import Packet

BEFORE = AFTER = 3.0
SHARED_WITHIN = 4.0
"""Incidents up to this long after another join its clip. Raising it makes fewer and longer clips."""
_CROWDED = 0.75
"""The share of the ring at which a clip is cut short, rather than lose its start."""


@dataclass(slots=True)
class _ClipRequest:
    first: float
    last: float
    episodes: list[str] = field(default_factory=list)


class ClipRecorder:
    def __init__(self, store: EvidenceSink, *, live: bool) -> None:
        self._store = store
        self._ring = PacketRing()
        self._requests: deque[_ClipRequest] = deque()
        self._worker = ClipWorker(store, live=live)
        self.has_footage = False

    def add_packet(self, packet: Packet) -> None:
        self.has_footage = True
        self._ring.add(packet)

    def request(self, episode: str, t: float) -> None:
        if not self._requests or t - self._requests[-1].first > SHARED_WITHIN:
            self._requests.append(_ClipRequest(t, t))
        request = self._requests[-1]
        request.first, request.last = min(request.first, t), max(request.last, t)
        request.episodes.append(episode)

    def advance(self, t: float) -> None:
        while self._requests and (t > self._requests[0].last + AFTER or self._crowded(self._requests[0], t)):
            self._cut(self._requests.popleft(), until=t)
        self._ring.forget_before((self._requests[0].first if self._requests else t) - BEFORE)

    def close(self, *, wait: bool) -> None:
        if not wait:
            self._worker.stop_waiting()
        while self._requests:
            self._cut(self._requests.popleft(), until=float("inf"))
        self._worker.close(wait=wait)

    def _crowded(self, request: _ClipRequest, t: float) -> bool:
        limit = _CROWDED * self._ring.most_bytes
        if self._ring.bytes <= limit:
            return False
        return sum(map(memory_size, self._ring.between(request.first - BEFORE, t))) > limit

    def _cut(self, request: _ClipRequest, *, until: float) -> None:
        start, end = request.first - BEFORE, min(request.last + AFTER, until)
        packets = self._ring.between(start, end)
        if any(packet.t >= start for packet in packets):
            self._worker.submit(ClipJob(tuple(request.episodes), tuple(packets), start, request.first, end))
        else:
            for episode in request.episodes:
                self._store.refuse(episode, EvidenceKind.CLIP.value, LossReason.NO_FOOTAGE, incident=True)
