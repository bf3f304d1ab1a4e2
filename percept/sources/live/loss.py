"""Finds the losses that a decoder conceals without marking its picture as damaged.

On TCP, RTP's sequence numbers are no evidence: cameras share them with other tracks, skip them and restart
them. So FFmpeg gets no queue to sort packets in, which would stall on them, and the video itself is asked.
"""

from __future__ import annotations

import re
from collections import deque
from statistics import median_low

from percept.sources.base import Encoding
from percept.sources.live.failures import FfmpegLog
from percept.sources.live.h264 import FrameNumbers

_LOST_RTP = re.compile(r"RTP: (missed|PT=\w+: bad cseq)")
"""The first is logged only on UDP. The second is a packet that FFmpeg drops when the numbers jump far."""
_SKIPPED_UNIT = re.compile(r"Skipping invalid undecodable NALU: (\d+)")
_LAST_SLICE_TYPE = 31
_USUAL_OF = 9


def has_broken_slice(log: FfmpegLog) -> bool:
    """Tells whether the H.265 decoder gave up on a part of a picture, which it reports only in its log."""
    skipped = (_SKIPPED_UNIT.match(message) for _, _, message in log)
    return any(unit and int(unit[1]) <= _LAST_SLICE_TYPE for unit in skipped)


class LossDetector:
    """Follows the video packets of one connection."""

    def __init__(self, encoding: Encoding, *, rtp: bool) -> None:
        self._numbers = FrameNumbers(encoding.extradata) if rtp and encoding.codec == "h264" else None
        self._suspects = 0
        self._skipped_on_time = False
        self._stamp: float | None = None
        self._steps: deque[float] = deque(maxlen=_USUAL_OF)

    def follows_loss(self, data: bytes, stamp: float | None, log: FfmpegLog) -> bool:
        """Tells whether video was lost in or before this packet. `log` is what reading it logged."""
        # The parser holds one frame back, so a lost RTP packet is in this packet or in the next.
        lost_rtp = any(_LOST_RTP.match(message) for _, _, message in log)
        self._suspects = 2 if lost_rtp else max(self._suspects - 1, 0)
        return self._lacks_frame(data, self._is_on_time(stamp)) or self._suspects > 0

    def _lacks_frame(self, data: bytes, on_time: bool) -> bool:
        """Believes the frame numbers, until a skipped one proves to have left no hole in the timestamps."""
        # The hole shows a packet late where the parser gave the lost frame's timestamp to the next.
        if self._skipped_on_time and on_time:
            self._numbers = None
        skips = self._numbers is not None and self._numbers.skips(data)
        self._skipped_on_time = skips and on_time
        return skips

    def _is_on_time(self, stamp: float | None) -> bool:
        before, self._stamp = self._stamp, stamp
        if stamp is None or before is None:
            return False
        step, usual = stamp - before, median_low(self._steps) if self._steps else 0.0
        self._steps.append(step)
        return abs(step - usual) < usual / 2
