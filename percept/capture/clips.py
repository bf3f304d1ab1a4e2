"""Buffers a camera's packets, and makes each episode's clip on a background thread."""

from __future__ import annotations

import logging
import math
import threading
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evidence import Artifact, LossReason, handle_for
from percept.capture.footage import ClipJob, PacketRing, memory_size, up_to
from percept.capture.spans import SETTLE, Span
from percept.capture.storage import EvidenceKind, EvidenceSink

if TYPE_CHECKING:
    from percept.capture.making import ClipMaker
    from percept.config import EvidenceConfig
    from percept.sources.base import Packet

MOST_JOBS, MOST_JOB_BYTES = 256, 128_000_000
"""The most clips that wait or are being made, and the most footage that they keep in memory together."""
_NEARLY_FULL = 0.75
"""The share of the ring at which a clip is cut short, rather than lose its incident."""
_GRACE = 2.0
_CLIP = EvidenceKind.CLIP.value
_log = logging.getLogger(__name__)


class ClipRecorder:
    """Buffers one camera's packets, and hands a clip's footage to the worker once it is complete."""

    def __init__(self, store: EvidenceSink, settings: EvidenceConfig, *, live: bool) -> None:
        self._store = store
        self._ring = PacketRing()
        self._worker = ClipWorker(store, settings, live=live)
        self._requested: set[str] = set()
        self.has_footage = False

    def add_packet(self, packet: Packet) -> None:
        self.has_footage = True
        self._ring.add(packet)

    def forget_before(self, t: float) -> None:
        self._ring.forget_before(t)

    def request(self, episode: str) -> None:
        """Notes in the store that a clip is to come, so that one which never does has a reason."""
        self._requested.add(episode)
        self._store.refuse(episode, _CLIP, LossReason.PENDING, incident=True)

    def is_about_to_lose(self, t: float) -> bool:
        """Tells whether the footage from `t` on nearly fills the ring."""
        limit = _NEARLY_FULL * self._ring.most_bytes
        return self._ring.bytes > limit and self._ring.bytes_since(t) > limit

    def cut(self, span: Span, others: Sequence[Span], *, is_last: bool) -> None:
        """Has the span's clip made, if one was requested. `others` are the spans that are still to be cut."""
        if span.episode not in self._requested:
            return
        self._requested.remove(span.episode)
        starts = [other.start for other in others if other.start < span.end]
        start = min([span.start, *starts])
        footage = self._ring.since(start)
        # A decoder gives the span's last frames only after it has had some more.
        packets = up_to(footage, span.end + SETTLE)
        if any(span.start <= packet.t <= span.end for packet in packets):
            is_last = is_last and len(packets) == len(footage)
            self._worker.submit(ClipJob(span, tuple(packets), start if starts else None, is_last))
        else:
            self._store.refuse(span.episode, _CLIP, LossReason.NO_FOOTAGE, incident=True)

    def stop_waiting(self) -> None:
        self._worker.stop_waiting()

    def close(self, *, wait: bool) -> None:
        self._worker.close(wait=wait)


class ClipWorker:
    """Makes clips on a thread of its own. Every job ends in a clip, or in the reason for none."""

    def __init__(self, store: EvidenceSink, settings: EvidenceConfig, *, live: bool) -> None:
        self._store, self._settings = store, settings
        self._waits = not live
        self._when_full = LossReason.BUSY
        self._jobs: deque[tuple[ClipJob, int]] = deque()
        """Each job, with the bytes of its packets that the job before it lacks."""
        self._changed = threading.Condition()
        self._hurried, self._abandoned = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._maker: ClipMaker | None = None

    def submit(self, job: ClipJob) -> None:
        """Queues a job. When the queue is full, a recording waits and a live camera's job is refused."""
        with self._changed:
            if self._waits:
                self._changed.wait_for(self._has_room)
            if self._has_room() and not self._abandoned.is_set():
                self._enqueue(job)
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, name="percept-clips", daemon=True)
                    self._thread.start()
                return
        self._refuse(job, self._when_full)

    def stop_waiting(self) -> None:
        self._waits, self._when_full = False, LossReason.INTERRUPTED

    def close(self, *, wait: bool) -> None:
        """Without `wait`, encoding stops after a moment, and the clips end with what is encoded by then."""
        try:
            with self._changed:
                self._changed.wait_for(lambda: not self._jobs, None if wait else _GRACE)
        finally:
            # Also on Ctrl-C while waiting: no thread may be inside the codec when Python exits.
            self._hurried.set()
            with self._changed:
                self._changed.wait_for(lambda: not self._jobs, _GRACE / 2)
                self._abandoned.set()
                thread, unfinished = self._thread, list(self._jobs)
            if thread is not None:
                thread.join(_GRACE / 2)
            for job, _ in unfinished:
                self._refuse(job, LossReason.INTERRUPTED)

    def _has_room(self) -> bool:
        return len(self._jobs) < MOST_JOBS and sum(size for _, size in self._jobs) < MOST_JOB_BYTES

    def _enqueue(self, job: ClipJob) -> None:
        before = self._jobs[-1][0].packets if self._jobs else ()
        first, last = (before[0].t, before[-1].t) if before else (math.inf, -math.inf)
        self._jobs.append((job, sum(memory_size(one) for one in job.packets if not first <= one.t <= last)))

    def _dequeue(self) -> None:
        self._jobs.popleft()
        if self._jobs:
            job, _ = self._jobs[0]
            self._jobs[0] = job, sum(map(memory_size, job.packets))

    def _run(self) -> None:
        """Works until no job is left, so that a quiet camera has no thread."""
        while True:
            with self._changed:
                if not self._jobs or self._abandoned.is_set():
                    self._thread = None
                    return
                job, _ = self._jobs[0]
            try:
                self._make(job)
            except Exception as error:
                # Whatever went wrong, the loop must not be left waiting on a dead thread.
                _log.warning("could not make a clip: %s", error)
                self._maker = None
                self._refuse(job, LossReason.ENCODING_FAILED)
            if job.shared_from is None:
                self._maker = None  # It holds a decoder's pictures, which no other clip needs.
            with self._changed:
                self._dequeue()
                self._changed.notify_all()

    def _make(self, job: ClipJob) -> None:
        from percept.capture.making import ClipMaker

        store, episode = self._store, job.span.episode
        # A recording that is watched again has its clips already.
        if isinstance(store.get(handle_for(episode, _CLIP)), Artifact):
            return
        self._maker = self._maker or ClipMaker(self._settings.clip_size, self._settings.clip_max_length)
        # A budget may exceed a small store, of which one clip should not take all.
        limit = min(store.budget_left(episode), store.max_size // 4)
        clip = self._maker.make(job, limit, self._hurried.is_set)
        if self._abandoned.is_set():
            return
        if isinstance(clip, LossReason):
            self._refuse(job, clip)
        else:
            store.put(episode, _CLIP, clip, "video/mp4", incident=True)

    def _refuse(self, job: ClipJob, reason: LossReason) -> None:
        self._store.refuse(job.span.episode, _CLIP, reason, incident=True)
