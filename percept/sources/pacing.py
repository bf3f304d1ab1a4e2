"""Decides which frames `fps` takes, and finds the gaps in which a source gave none."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from statistics import median_low

from percept.common.errors import InputError
from percept.core.inputs import Blind, BlindCause

GAP_SECONDS = 2.0
GAP_INTERVALS = 5
USUAL_OF = 15
"""The usual interval is the median of this many recent ones."""
_FIRST_GAP = 60.0
"""A first interval has nothing to be compared to. Up to this many seconds, it is not a gap."""
_ROUNDING = 0.00101
_EPSILON = 1e-6


def check_fps(fps: float | None) -> None:
    if fps is not None and not 1e-9 < fps < math.inf:
        raise InputError(f"fps must be a number above 0, not {fps:g}")


def stride(rate: float, fps: float | None) -> int:
    """Returns the smallest n for which every n-th frame stays within `fps`."""
    return max(math.ceil(rate / fps - 1e-9), 1) if fps else 1


class Pacer:
    """Thins frames by time, and finds the gaps between them before thinning can widen any.

    Give it the `rate` where that is constant, and the first `intervals` where those are known.
    """

    def __init__(self, fps: float | None, rate: float | None = None, intervals: Iterable[float] = ()) -> None:
        self._period = 0.0 if not fps else stride(rate, fps) / rate if rate else 1 / fps
        self._rate = rate
        self._intervals = deque([1 / rate] if rate else intervals, maxlen=USUAL_OF)
        self._last = math.inf
        self._due = -math.inf
        self._jitter = 0.0

    def step(self, t: float) -> tuple[Blind | None, bool]:
        """Returns the gap that a frame at `t` ends, if any, and whether the frame is taken."""
        interval, self._last = t - self._last, t
        blind = None
        if interval > GAP_SECONDS + _EPSILON and interval > self.longest_usual() + _EPSILON:
            blind, self._due = Blind(t, BlindCause.NO_INPUT), t
        elif self._period and interval > 0 and self._intervals:
            before = self._intervals[-1]
            wobble = min(abs(interval - before), interval / 2, before / 2)
            self._jitter = max(wobble, self._jitter * 0.98)
        if interval > 0:
            self._intervals.append(interval)
        return blind, not self._period or self._take(t)

    def will_skip(self, t: float) -> bool:
        """Tells whether the next frame, at `t`, is sure not to be taken."""
        interval = t - self._last
        early = 0.5 / self._rate if self._rate else _ROUNDING + max(self._jitter, interval / 2)
        return 0 < interval <= GAP_SECONDS and t < self._due - early

    def longest_usual(self) -> float:
        """Returns the longest interval that is no gap, going by the recent ones."""
        return GAP_INTERVALS * median_low(self._intervals) if self._intervals else _FIRST_GAP

    def _take(self, t: float) -> bool:
        # A frame may come a little early, but the next is not due any sooner, so the average rate holds.
        early = 0.5 / self._rate if self._rate else min(_ROUNDING + self._jitter, self._period / 2)
        if t < self._due - early:
            return False
        self._due = max(self._due, t) + self._period
        return True
