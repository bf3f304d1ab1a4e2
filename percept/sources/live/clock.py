"""The time of a live camera's packets: spaced as the camera says, but held to this machine's steady clock."""

from __future__ import annotations

import math
import time

_MOST_LEAD = 0.3
_MOST_LAG = 1.5
_MOST_REORDER = 1.0
_SLEW = 0.05
"""The share by which an interval may be stretched or shrunk to follow the arrivals."""
_LEAST_STEP = 0.001


class SteadyCount:
    """Seconds that no change of the date or the time zone can move."""

    def __init__(self, now: float = 0.0) -> None:
        self._zero = time.monotonic() - now

    def __call__(self) -> float:
        return time.monotonic() - self._zero


class StreamClock:
    """One connection's times. Only a frame that is shown before an earlier packet's gets a lower one."""

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._t = -math.inf

    def time(self, stamp: float | None, arrival: float, *, keyframe: bool) -> float:
        step = None if stamp is None or self._stamp is None else stamp - self._stamp
        if step is not None and -_MOST_REORDER < step < 0 and not keyframe:
            return self._t + step
        t = arrival
        if step is not None and step > 0 and -_MOST_LAG < (lag := arrival - self._t - step) < _MOST_LAG:
            slew = max(min(lag, step), -step) * _SLEW
            t = min(self._t + step + slew, arrival + _MOST_LEAD)
        self._stamp, self._t = stamp, max(t, self._t + _LEAST_STEP)
        return self._t
