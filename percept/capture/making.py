"""Makes a clip from the camera's own packets where it can, and from encoded ones otherwise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import av

from evidence import LossReason
from percept.capture.footage import ClipJob, to_show
from percept.capture.remux import index_bytes, is_playable, remux
from percept.capture.transcode import KEYFRAME_EVERY, Transcoder
from percept.sources.base import Packet

ENCODED_SIDE = 960
_LEAST_LIMIT = 4000
_AIMS = (0.85, 0.5, 0.2)
"""The shares of the byte limit that the encoder aims at. They are tried in turn until the clip fits."""


class ClipMaker:
    """Makes one camera's clips. Those that overlap are cut from footage that is encoded once.

    `side` caps every clip's longer side. Without it, a copied clip has the camera's size.
    """

    def __init__(self, side: int | None, longest: float) -> None:
        self._side, self._longest = side, longest
        self._transcoder: Transcoder | None = None

    def make(self, job: ClipJob, limit: int, must_stop: Callable[[], bool]) -> bytes | LossReason:
        """Returns a clip of at most `limit` bytes, or why there is none. `must_stop` cuts it short."""
        if limit < _LEAST_LIMIT:
            return LossReason.OVER_BUDGET
        return self._copied(job, limit) or self._encoded(job, limit, must_stop)

    def _copied(self, job: ClipJob, limit: int) -> bytes | None:
        packets = to_show(job.packets, job.span.start, job.span.end)
        if not packets or (self._side and max(packets[0].encoding.size) > self._side):
            return None
        if _size(packets) <= limit and is_playable(packets):
            with suppress(ValueError, av.FFmpegError):
                if len(clip := remux(packets, job.span.start)) <= limit:
                    return clip
        return None

    def _encoded(self, job: ClipJob, limit: int, must_stop: Callable[[], bool]) -> bytes | LossReason:
        span = job.span
        if self._transcoder and self._transcoder.can_extend(job):
            clip = self._cut(self._transcoder, job, limit, must_stop)
            if clip is not LossReason.OVER_BUDGET:
                return clip
        start = span.start if job.shared_from is None else job.shared_from
        times = [packet.t for packet in job.packets]
        seconds = max(min(span.end, max(times)) - max(start, min(times)), 0.5)
        if job.shared_from is not None:
            # The clips that follow may be longer, and should fit without encoding it all again.
            seconds = max(min(2 * seconds, self._longest), seconds) + KEYFRAME_EVERY
        for aim in _AIMS:
            self._transcoder = Transcoder(job, start, self._side or ENCODED_SIDE, limit * aim, seconds)
            clip = self._cut(self._transcoder, job, limit, must_stop)
            if clip is not LossReason.OVER_BUDGET:
                return clip
            start = span.start
        return LossReason.OVER_BUDGET

    def _cut(
        self, transcoder: Transcoder, job: ClipJob, limit: int, must_stop: Callable[[], bool]
    ) -> bytes | LossReason:
        span, is_whole = job.span, transcoder.extend(job, must_stop)
        packets = to_show(transcoder.encoded.since(span.start), span.start, span.end)
        transcoder.encoded.forget_before(min(span.start, span.end - self._longest))
        if not is_whole and not (packets and packets[-1].t >= span.event):
            return LossReason.INTERRUPTED
        if not packets:
            return LossReason.ENCODING_FAILED
        clip = remux(packets, span.start)
        return clip if len(clip) <= limit else LossReason.OVER_BUDGET


def _size(packets: Sequence[Packet]) -> int:
    return index_bytes(len(packets)) + sum(len(packet.data) for packet in packets)
