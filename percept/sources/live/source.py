"""A live camera as a source: frames while there is a picture, and word of the cause while there is none."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence

import msgspec

from percept.geometry import Polygon
from percept.inputs import Blind, Blindness, Dropped
from percept.sources.base import Encoding, Frame, Item, PolledSource, SourceInfo, Undecoded
from percept.sources.decoding import ASSUMED_RATE, Decoding, Track
from percept.sources.frames import DecodedFrame
from percept.sources.hardware import Hardware
from percept.sources.live.backlog import Backlog, Overflow
from percept.sources.live.clock import SteadyCount
from percept.sources.live.connection import TIME_BASE, Dial, Received
from percept.sources.live.link import Link
from percept.sources.live.main_stream import MainStream
from percept.sources.live.playback import Playback
from percept.sources.live.trouble import Trouble
from percept.sources.packets import new_decoder

DEFAULT_FPS = 5.0
BLIND_EVERY = 1.0
LAZY_HOLD = 0.4
"""The most seconds for which a packet is put aside without a word, so that timers fire on time."""


class LiveSource(PolledSource):
    """It connects once it is iterated over, and ends only when it is closed."""

    def __init__(
        self,
        dial: Dial,
        *,
        fps: float | None = None,
        packets: bool = False,
        lazy: bool = False,
        ignore: Sequence[Polygon] = (),
        main: Dial | None = None,
        hardware: str | None = None,
    ) -> None:
        self.info = SourceInfo(dial.address.name, pixels=True, live=True)
        self._fps, self._wants_packets, self._lazy, self._ignore = fps or DEFAULT_FPS, packets, lazy, ignore
        self._hardware = Hardware(hardware, self.info.name) if hardware else None
        self._count = SteadyCount()
        self._backlog = Backlog()
        self._link = Link(dial, self._now, self._backlog.put)
        self._main = MainStream(main, self._now) if main else None
        self._playback: Playback | None = None
        self._decoding: Decoding | None = None
        self._encoding: Encoding | None = None
        self._trouble: Trouble | None = Trouble.CONNECTING
        self._t = self._blind_due = -math.inf

    def resume(self, t: float) -> None:
        self._count, self._t = SteadyCount(t), t

    def poll(self, every: float) -> Iterator[Item | None]:
        self._blind_due = self._now() + BLIND_EVERY
        while not self._backlog.closed:
            self._link.tend()
            entry = self._backlog.get(every)
            if self._main:
                yield from (packet for packet in self._main.packets() if self._wants_packets)
            for item in self._items(entry):
                yield self._in_order(item)
            yield None

    def close(self) -> None:
        self._backlog.close()
        self._link.close()
        if self._main:
            self._main.close()

    def _now(self) -> float:
        return self._count()

    def _items(self, entry: Received | Trouble | Overflow | None) -> Iterator[Item]:
        if isinstance(entry, Received):
            yield from self._receive(entry)
        elif isinstance(entry, Overflow):
            yield from self._playback.lose(entry) if self._playback else ()
        elif entry is not None:
            yield from self._playback.finish() if self._playback else ()
            if entry is not self._trouble:
                self._blind_due = -math.inf
            self._playback, self._trouble = None, entry
        if self._trouble and self._now() >= self._blind_due and not self._backlog.closed:
            self._blind_due = self._now() + BLIND_EVERY
            yield Blind(self._now(), Blindness.LINK_LOST, self._trouble.words)

    def _receive(self, received: Received) -> Iterator[Item]:
        packet = received.packet
        # A connection's first packet may have been lost in an overflow.
        if self._playback is None or packet.encoding is not self._encoding:
            if not packet.keyframe:
                return
            self._playback, self._encoding = self._start(packet.encoding), packet.encoding
        if self._trouble:
            # The spell lasts up to the first picture. Without a word so far, there was none.
            if self._t > -math.inf and self._trouble is not Trouble.CONNECTING:
                yield Blind(packet.t, Blindness.LINK_LOST, self._trouble.words)
            self._trouble = None
        if self._wants_packets and (self._main is None or self._main.needs(packet)):
            yield packet
        yield from self._playback.take(received)

    def _start(self, encoding: Encoding) -> Playback:
        decoder = (self._hardware and self._hardware.decoder(encoding)) or new_decoder(encoding)
        track = Track(decoder, TIME_BASE, ASSUMED_RATE, origin=0, hold=LAZY_HOLD)
        frames = self._decoding.frames if self._decoding else 0
        self._decoding = Decoding(
            track, self.info.name, fps=self._fps, packets=False, lazy=self._lazy, ignore=self._ignore
        )
        self._decoding.frames = frames
        return Playback(self._decoding, self._now)

    def _in_order(self, item: Item) -> Item:
        """A frame that waited in the backlog may be older than the last word of blindness."""
        if not isinstance(item, Frame | Undecoded | Dropped | Blind):
            return item
        self._t = t = max(self._t, item.t)
        if isinstance(item, DecodedFrame):
            item.t, item.finer = t, self._main.picture if self._main else None
        elif isinstance(item, Undecoded) and item.t < t:
            return dataclasses.replace(item, t=t)
        elif isinstance(item, Dropped | Blind) and item.t < t:
            return msgspec.structs.replace(item, t=t)
        return item
