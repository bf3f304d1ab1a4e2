"""Yields a live camera's frames, sheds those there is no time for, and reports why there is no picture."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator

import msgspec

from percept.core.inputs import Blind, BlindCause, Dropped, DropReason
from percept.sources.base import Encoding, Frame, Item, PolledSource, SourceInfo
from percept.sources.decoding.codec import HardwareDecoders, new_decoder, padded_packet
from percept.sources.decoding.decoder import ASSUMED_RATE, StreamDecoder, VideoTrack
from percept.sources.decoding.frames import DecodedFrame
from percept.sources.live.connection import (
    TIME_BASE,
    ConnectionSettings,
    MonotonicClock,
    ReceivedPacket,
    StreamFailure,
    ticks,
)
from percept.sources.live.main_stream import MainStream
from percept.sources.live.stream_reader import LostPackets, PacketQueue, StreamReader

PROCESS_WITHIN = 0.5
"""A packet that has waited more seconds than this is decoded, but its frame is shed."""
DECODE_WITHIN = 2.0
"""After a packet that has waited longer, nothing is decoded until a keyframe that has waited half as long."""
PROCESS_AT_LEAST_EVERY = 1.0
"""However far behind the loop is, it gets a decoded frame once in this many seconds."""


class LiveDecoder:
    """Decodes one connection's packets on the frame loop's thread, and sheds frames when that is behind."""

    def __init__(self, stream_decoder: StreamDecoder, now: Callable[[], float]) -> None:
        self._stream_decoder, self._now = stream_decoder, now
        self._skipping: DropReason | None = None
        self._damaged = 0
        """The decoder's count of damaged frames at the last fresh start."""
        self._last_processed = -math.inf

    def take(self, received: ReceivedPacket) -> Iterator[Item]:
        """Yields the items that one packet leads to."""
        packet, waited = received.packet, self._now() - received.arrival
        if received.damaged:
            yield from self._skip(DropReason.DAMAGED)
        elif waited > DECODE_WITHIN:
            yield from self._skip(DropReason.SHED)
        elif self._skipping and packet.keyframe and waited <= DECODE_WITHIN / 2:
            self._skipping, self._damaged = None, self._stream_decoder.damaged
        if self._skipping or self._stream_decoder.can_skip(ticks(packet.t)):
            yield from self._stream_decoder.skip(ticks(packet.t), self._skipping or DropReason.SHED)
            return
        coded = padded_packet(packet.data)
        coded.pts, coded.is_keyframe = ticks(packet.t), packet.keyframe
        yield from self._shed_late(self._stream_decoder.push(coded), received.arrival)
        if self._stream_decoder.damaged > self._damaged:
            yield from self._skip(DropReason.DAMAGED)

    def count_lost(self, lost: LostPackets) -> Iterator[Item]:
        """Counts the packets that the queue dropped as shed frames."""
        yield from self._skip(DropReason.SHED)
        step = (lost.last - lost.first) / max(lost.count - 1, 1)
        for number in range(lost.count):
            yield from self._stream_decoder.skip(ticks(lost.first + number * step), DropReason.SHED)

    def finish(self) -> Iterator[Item]:
        """Yields the frames that the decoder still holds."""
        if not self._skipping:
            yield from self._shed_late(self._stream_decoder.interrupt(), self._now())

    def _skip(self, reason: DropReason) -> Iterator[Item]:
        """Skips to the next keyframe, since every frame before it depends on the one that is left out."""
        yield from self.finish()
        self._skipping = reason

    def _shed_late(self, items: Iterable[Item], arrival: float) -> Iterator[Item]:
        for item in items:
            if not isinstance(item, Frame):
                yield item
            elif self._stream_decoder.damaged > self._damaged:
                yield Dropped(item.t, DropReason.DAMAGED)
            elif (
                self._now() - arrival > PROCESS_WITHIN
                and item.t - self._last_processed < PROCESS_AT_LEAST_EVERY
            ):
                yield Dropped(item.t, DropReason.SHED)
            else:
                self._last_processed = item.t
                yield item


DEFAULT_FPS = 5.0
BLIND_EVERY = 1.0


class LiveSource(PolledSource):
    """A live camera. It connects once it is iterated over, and ends only when it is closed."""

    def __init__(
        self,
        settings: ConnectionSettings,
        *,
        fps: float | None = None,
        packets: bool = False,
        main: ConnectionSettings | None = None,
        hardware: str | None = None,
    ) -> None:
        self.info = SourceInfo(settings.address.name, pixels=True, live=True)
        self._fps, self._wants_packets = fps or DEFAULT_FPS, packets
        self._hardware = HardwareDecoders(hardware, self.info.name) if hardware else None
        self._clock = MonotonicClock()
        self._queue = PacketQueue()
        self._reader = StreamReader(settings, self._now, self._queue.put)
        self._main = MainStream(main, self._now) if main else None
        self._live_decoder: LiveDecoder | None = None
        self._stream_decoder: StreamDecoder | None = None
        self._encoding: Encoding | None = None
        self._failure: StreamFailure | None = StreamFailure.CONNECTING
        self._t = self._blind_due = -math.inf

    def resume(self, t: float) -> None:
        self._clock, self._t = MonotonicClock(t), t

    def poll(self, every: float) -> Iterator[Item | None]:
        self._blind_due = self._now() + BLIND_EVERY
        while not self._queue.closed:
            self._reader.supervise()
            entry = self._queue.get(every)
            if self._main:
                yield from (packet for packet in self._main.packets() if self._wants_packets)
            for item in self._items(entry):
                yield self._in_order(item)
            yield None

    def close(self) -> None:
        self._queue.close()
        self._reader.close()
        if self._main:
            self._main.close()

    def _now(self) -> float:
        return self._clock()

    def _items(self, entry: ReceivedPacket | StreamFailure | LostPackets | None) -> Iterator[Item]:
        if isinstance(entry, ReceivedPacket):
            yield from self._receive(entry)
        elif isinstance(entry, LostPackets):
            yield from self._live_decoder.count_lost(entry) if self._live_decoder else ()
        elif entry is not None:
            yield from self._live_decoder.finish() if self._live_decoder else ()
            if entry is not self._failure:
                self._blind_due = -math.inf
            self._live_decoder, self._failure = None, entry
        if self._failure and self._now() >= self._blind_due and not self._queue.closed:
            self._blind_due = self._now() + BLIND_EVERY
            yield Blind(self._now(), BlindCause.LINK_LOST, self._failure.message)

    def _receive(self, received: ReceivedPacket) -> Iterator[Item]:
        packet = received.packet
        # A connection's first packet may have been lost in an overflow.
        if self._live_decoder is None or packet.encoding is not self._encoding:
            if not packet.keyframe:
                return
            self._live_decoder, self._encoding = self._start(packet.encoding), packet.encoding
        if self._failure:
            # The outage lasts up to the first picture. If no item has been yielded yet, there was none.
            if self._t > -math.inf and self._failure is not StreamFailure.CONNECTING:
                yield Blind(packet.t, BlindCause.LINK_LOST, self._failure.message)
            self._failure = None
        if self._wants_packets and (self._main is None or self._main.needs(packet)):
            yield packet
        yield from self._live_decoder.take(received)

    def _start(self, encoding: Encoding) -> LiveDecoder:
        decoder = (self._hardware and self._hardware.decoder(encoding)) or new_decoder(encoding)
        track = VideoTrack(decoder, TIME_BASE, ASSUMED_RATE, origin=0)
        frames = self._stream_decoder.frames if self._stream_decoder else 0
        self._stream_decoder = StreamDecoder(track, self.info.name, fps=self._fps, packets=False)
        self._stream_decoder.frames = frames
        return LiveDecoder(self._stream_decoder, self._now)

    def _in_order(self, item: Item) -> Item:
        """Keeps times from falling, since a queued frame may be older than the last `Blind` item."""
        if not isinstance(item, Frame | Dropped | Blind):
            return item
        self._t = t = max(self._t, item.t)
        if isinstance(item, DecodedFrame):
            item.t, item.main_picture = t, self._main.picture if self._main else None
        elif isinstance(item, Dropped | Blind) and item.t < t:
            return msgspec.structs.replace(item, t=t)
        return item
