"""Says when frames are so rare that a visitor can come and go unnoticed."""

from __future__ import annotations

from collections import deque
from statistics import median

from percept.common.units import format_duration

SPARSE = 5.5
"""The most seconds that one frame stands for as watched time."""
FRAMES_TO_CONFIRM = 2
"""About how many rare frames it takes to make an entity."""
_JUDGED_BY = 5


def watched_share(interval: float | None) -> float:
    """Returns the share of the time that frames this many seconds apart have watched."""
    return min(SPARSE / interval, 1.0) if interval else 1.0


def sparse_warning(interval: float) -> str:
    apart, brief = (format_duration(round(interval * frames)) for frames in (1, FRAMES_TO_CONFIRM))
    return f"frames come {apart} apart, so what moves, or stays for less than about {brief}, is missed"


class SparseFrames:
    """Notices, once, that a camera's frames have become rare."""

    def __init__(self) -> None:
        self._long_intervals: deque[float] = deque(maxlen=_JUDGED_BY)
        self._last, self._noticed = float("inf"), False

    def add(self, t: float) -> float | None:
        """Takes a frame's time. Returns the usual interval the first time that several in a row are long."""
        interval, self._last = t - self._last, t
        if interval <= SPARSE or self._noticed:
            self._long_intervals.clear()
            return None
        self._long_intervals.append(interval)
        self._noticed = len(self._long_intervals) == _JUDGED_BY
        return median(self._long_intervals) if self._noticed else None
