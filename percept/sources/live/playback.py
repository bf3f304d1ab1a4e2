"""Decodes one connection's packets on the frame loop's thread, and sheds what it has no time for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator

from percept.inputs import Drop, Dropped
from percept.sources.base import Frame, Item
from percept.sources.decoding import Decoding
from percept.sources.live.backlog import Overflow
from percept.sources.live.connection import TIME_BASE, Received
from percept.sources.packets import padded

LOOK_WITHIN = 0.5
"""A packet that has waited longer is decoded, but its frame is shed."""
DECODE_WITHIN = 2.0
"""After a packet that has waited longer, nothing is decoded until a keyframe that has waited half as long."""
LEAST_LOOKS = 1.0
"""However far behind, a decoded frame is looked at this often, in seconds."""


def ticks(t: float) -> int:
    return round(t * TIME_BASE.denominator)


class Playback:
    def __init__(self, decoding: Decoding, now: Callable[[], float]) -> None:
        self._decoding, self._now = decoding, now
        self._skipping: Drop | None = None
        self._damaged = 0
        """The decoder's count of damaged frames at the last fresh start."""
        self._looked = -math.inf

    def take(self, received: Received) -> Iterator[Item]:
        packet, waited = received.packet, self._now() - received.arrival
        if received.damaged:
            yield from self._skip(Drop.DAMAGED)
        elif waited > DECODE_WITHIN:
            yield from self._skip(Drop.SHED)
        elif self._skipping and packet.keyframe and waited <= DECODE_WITHIN / 2:
            self._skipping, self._damaged = None, self._decoding.damaged
        if self._skipping or self._decoding.can_spare(ticks(packet.t)):
            yield from self._decoding.pass_over(ticks(packet.t), self._skipping or Drop.SHED)
            return
        coded = padded(packet.data)
        coded.pts, coded.is_keyframe = ticks(packet.t), packet.keyframe
        yield from self._sift(self._decoding.push(coded), received.arrival)
        if self._decoding.damaged > self._damaged:
            yield from self._skip(Drop.DAMAGED)

    def lose(self, overflow: Overflow) -> Iterator[Item]:
        yield from self._skip(Drop.SHED)
        step = (overflow.last - overflow.first) / max(overflow.count - 1, 1)
        for number in range(overflow.count):
            yield from self._decoding.pass_over(ticks(overflow.first + number * step), Drop.SHED)

    def finish(self) -> Iterator[Item]:
        """The frames that the decoder still holds."""
        if not self._skipping:
            yield from self._sift(self._decoding.interrupt(), self._now())

    def _skip(self, reason: Drop) -> Iterator[Item]:
        """Every frame up to the next keyframe builds on the one that is left out."""
        yield from self.finish()
        self._skipping = reason

    def _sift(self, items: Iterable[Item], arrival: float) -> Iterator[Item]:
        for item in items:
            if not isinstance(item, Frame):
                yield item
            elif self._decoding.damaged > self._damaged:
                yield Dropped(item.t, Drop.DAMAGED)
            elif self._now() - arrival > LOOK_WITHIN and item.t - self._looked < LEAST_LOOKS:
                yield Dropped(item.t, Drop.SHED)
            else:
                self._looked = item.t
                yield item
