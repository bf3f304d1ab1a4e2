"""Groups incidents into clips, and encodes each clip on a background thread."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evidence import Artifact, LossReason, handle_for
from percept.capture.footage import ClipJob, PacketRing, memory_size
from percept.capture.storage import EvidenceKind, EvidenceSink

if TYPE_CHECKING:
    from percept.sources.base import Packet

BEFORE = AFTER = 3.0
SHARED_WITHIN = 4.0
"""Incidents up to this long after another join its clip. Raising it makes fewer and longer clips."""
_NEARLY_FULL = 0.75
"""The share of the ring at which a clip is cut short, rather than lose its start."""


@dataclass(slots=True)
class _ClipRequest:
    """The episodes that share one clip, and the times of their first and last incident."""

    first: float
    last: float
    episodes: list[str] = field(default_factory=list)


class ClipRecorder:
    """Buffers one camera's packets, and hands a clip's footage to the worker once it is complete."""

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
        while self._requests and (
            t > self._requests[0].last + AFTER or self._fills_ring(self._requests[0], t)
        ):
            self._cut(self._requests.popleft(), until=t)
        self._ring.forget_before((self._requests[0].first if self._requests else t) - BEFORE)

    def close(self, *, wait: bool) -> None:
        if not wait:
            self._worker.stop_waiting()
        while self._requests:
            self._cut(self._requests.popleft(), until=float("inf"))
        self._worker.close(wait=wait)

    def _fills_ring(self, request: _ClipRequest, t: float) -> bool:
        limit = _NEARLY_FULL * self._ring.most_bytes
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


if TYPE_CHECKING:
    pass

MOST_JOBS = 3
"""The most clips that wait or are being made. Each keeps its packets in memory."""
_GRACE = 1.0
_CLIP = EvidenceKind.CLIP.value
_log = logging.getLogger(__name__)


class ClipWorker:
    """Makes clips on a thread of its own. Every episode of a job gets a clip, or the reason for none."""

    def __init__(self, store: EvidenceSink, *, live: bool) -> None:
        self._store = store
        self._waits = not live
        self._when_full = LossReason.BUSY
        self._jobs: deque[ClipJob] = deque()
        self._changed = threading.Condition()
        self._abandoned = threading.Event()
        self._thread: threading.Thread | None = None

    def submit(self, job: ClipJob) -> None:
        """Queues a job. When the queue is full, a recording waits and a live camera's job is refused."""
        with self._changed:
            if self._waits:
                self._changed.wait_for(lambda: len(self._jobs) < MOST_JOBS)
            if len(self._jobs) < MOST_JOBS and not self._abandoned.is_set():
                self._jobs.append(job)
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, name="percept-clips", daemon=True)
                    self._thread.start()
                return
        self._refuse(job.episodes, self._when_full)

    def stop_waiting(self) -> None:
        self._waits, self._when_full = False, LossReason.INTERRUPTED

    def close(self, *, wait: bool) -> None:
        try:
            with self._changed:
                self._changed.wait_for(lambda: not self._jobs, None if wait else _GRACE)
        finally:
            # Also on Ctrl-C while waiting: no thread may be inside the codec when Python exits.
            with self._changed:
                self._abandoned.set()
                thread, unfinished = self._thread, list(self._jobs)
            if thread is not None:
                thread.join(_GRACE)
            for job in unfinished:
                self._refuse(job.episodes, LossReason.INTERRUPTED)

    def _run(self) -> None:
        """Works until no job is left, so that a quiet camera has no thread."""
        while True:
            with self._changed:
                if not self._jobs or self._abandoned.is_set():
                    self._thread = None
                    return
                job = self._jobs[0]
            try:
                self._make(job)
            except Exception as error:
                # Whatever went wrong, the loop must not be left waiting on a dead thread.
                _log.warning("could not make a clip: %s", error)
                self._refuse(job.episodes, LossReason.ENCODING_FAILED)
            with self._changed:
                self._jobs.popleft()
                self._changed.notify_all()

    def _make(self, job: ClipJob) -> None:
        from percept.capture.transcode import make_clip

        # A recording that is watched again has its clips already.
        store = self._store
        episodes = [
            one for one in job.episodes if not isinstance(store.get(handle_for(one, _CLIP)), Artifact)
        ]
        if not episodes:
            return
        clip = make_clip(job, min(map(store.budget_left, episodes)), self._abandoned)
        if self._abandoned.is_set():
            return
        if isinstance(clip, LossReason):
            self._refuse(episodes, clip)
            return
        for episode in episodes:
            store.put(episode, _CLIP, clip, "video/mp4", incident=True)

    def _refuse(self, episodes: Iterable[str], reason: LossReason) -> None:
        for episode in episodes:
            self._store.refuse(episode, _CLIP, reason, incident=True)
