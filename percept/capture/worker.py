"""Makes clips on a thread of their own. Every episode handed in gets a clip or a reason."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evidence import Artifact, LossReason, handle_for
from percept.capture.storage import EvidenceKind
from percept.capture.vault import EvidenceSink

if TYPE_CHECKING:
    from percept.sources.base import Packet

MOST_JOBS = 3
"""Waiting or under way. Each keeps its packets alive."""
_GRACE = 1.0
_CLIP = EvidenceKind.CLIP.value
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ClipJob:
    episodes: tuple[str, ...]
    packets: tuple[Packet, ...]
    start: float
    event: float
    end: float


class ClipWorker:
    def __init__(self, store: EvidenceSink, *, live: bool) -> None:
        self._store = store
        self._waits = not live
        self._when_full = LossReason.BUSY
        self._jobs: deque[ClipJob] = deque()
        self._changed = threading.Condition()
        self._abandoned = threading.Event()
        self._thread: threading.Thread | None = None

    def submit(self, job: ClipJob) -> None:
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
        """Ends when there is no work, so that a quiet camera has no thread."""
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
        clip = make_clip(job, min(map(store.room, episodes)), self._abandoned)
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
