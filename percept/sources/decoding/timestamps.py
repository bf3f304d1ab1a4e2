"""Repairs a stream's missing, stray and restarted timestamps, so that its time never runs backwards."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from fractions import Fraction

_REORDER_DEPTH = 17
"""The most frames by which H.264 and H.265 may decode ahead of what they show."""
_MAX_PAUSE = 3600
"""In a format whose clock may restart, a jump of more seconds than this is a new clock, not a pause."""


class TimestampRepair:
    """Gives a stamp to each packet in decoding order, and then to each picture in display order.

    A stamp is a repaired timestamp, in ticks of the stream's time base.
    """

    def __init__(self, time_base: Fraction, rate: float, *, may_restart: bool) -> None:
        self._second = float(1 / time_base)
        self._duration = max(round(self._second / rate), 1)
        self._may_restart = may_restart
        self._offset = 0
        self._highest: int | None = None
        self._shown: int | None = None
        self._waiting: list[int] = []
        self.stamps_reordered = False
        """The stamps have proved to be display times, and not a mere count of packets."""

    def stamp(self, given: int | None, following: int | None, duration: int | None, keyframe: bool) -> int:
        """Returns a packet's stamp, from its own timestamp and that of the packet after it."""
        highest = self._highest
        if highest is None:
            stamp = given or 0
        elif given is None or self._is_stray(given, following, highest):
            stamp = highest + self._duration
        else:
            if self._is_new_clock(given + self._offset - highest, keyframe):
                self._offset = highest + self._duration - given
            stamp = given + self._offset
            self.stamps_reordered |= stamp < highest
        if duration and duration > 0:
            self._duration = duration
        self._highest = stamp if highest is None else max(highest, stamp)
        insort(self._waiting, stamp)
        del self._waiting[: -2 * _REORDER_DEPTH]
        return stamp

    def show(self, own: int | None, *, keyframe: bool, decoder_reorders: bool) -> int:
        """Returns a picture's stamp, from that of its packet. It never runs backwards."""
        waiting = self._waiting
        if own is not None and (self.stamps_reordered or not decoder_reorders):
            stamp = own
        else:
            # The stamps only count packets, as in AVI and raw streams: assign them in display order.
            if own is not None and keyframe:
                del waiting[: bisect_left(waiting, own)]
            stamp = waiting[0] if waiting else (self._shown or 0) + self._duration
        del waiting[: bisect_right(waiting, stamp)]
        self._shown = stamp if self._shown is None else max(self._shown, stamp)
        return self._shown

    def forget(self, stamp: int) -> None:
        """Notes that the packet with this stamp will give no picture."""
        if stamp in self._waiting:
            self._waiting.remove(stamp)

    def _reorder_window(self) -> float:
        return max(_REORDER_DEPTH * self._duration, 2 * self._second)

    def _is_stray(self, given: int, following: int | None, highest: int) -> bool:
        """Tells whether one timestamp is far from both of its neighbours."""
        if following is None or abs(following + self._offset - highest) > self._reorder_window():
            return False
        return abs(given + self._offset - highest) > 2 * self._reorder_window()

    def _is_new_clock(self, step: int, keyframe: bool) -> bool:
        if step > 0:
            return self._may_restart and step > _MAX_PAUSE * self._second
        # A keyframe is shown after everything that was decoded before it.
        return -step > (self._duration if keyframe else self._reorder_window())
