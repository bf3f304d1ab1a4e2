"""Yields a live camera's frames, sheds those there is no time for, and reports why there is no picture."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import av.logging
import msgspec

from percept.common.errors import InputError
from percept.core.inputs import Blind, BlindCause, Dropped, DropReason
from percept.sources.base import Encoding, Frame, Item, Packet, PolledSource, SourceInfo
from percept.sources.decoding.codec import HardwareDecoders, new_decoder, padded_packet
from percept.sources.decoding.decoder import ASSUMED_RATE, StreamDecoder, VideoTrack
from percept.sources.decoding.frames import DecodedFrame
from percept.sources.live.connection import (
    TIME_BASE,
    ConnectionSettings,
    MonotonicClock,
    ReceivedPacket,
    ticks,
)
from percept.sources.live.failures import StreamFailure
from percept.sources.live.loss import has_broken_slice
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
        self._broken_slice = False
        self._last_processed = -math.inf
        self.has_picture = False
        """Whether any packet has given a whole picture."""
        self.failing_since: float | None = None
        """When the first packet arrived of those that have given no whole picture since the last one."""
        self.follows_damage = False
        """Whether a packet since the last keyframe was broken or lost."""

    def take(self, received: ReceivedPacket) -> Iterator[Item]:
        """Yields the items that one packet leads to."""
        packet, waited = received.packet, self._now() - received.arrival
        self.follows_damage &= not packet.keyframe
        if received.damaged:
            yield from self._skip(DropReason.DAMAGED)
        elif waited > DECODE_WITHIN:
            yield from self._skip(DropReason.SHED)
        elif self._skipping and packet.keyframe and waited <= DECODE_WITHIN / 2:
            self._skipping, self._damaged, self._broken_slice = None, self._stream_decoder.damaged, False
        unwanted = self.failing_since is None and self._stream_decoder.can_skip(ticks(packet.t))
        if self._skipping is DropReason.SHED or (unwanted and not self._skipping):
            self.failing_since = None
        elif self.failing_since is None:
            self.failing_since = received.arrival
        if self._skipping or unwanted:
            yield from self._stream_decoder.skip(ticks(packet.t), self._skipping or DropReason.SHED)
            return
        yield from self._shed_late(self._decode(packet), received.arrival)
        if self._is_spoilt():
            yield from self._skip(DropReason.DAMAGED)

    def count_lost(self, lost: LostPackets) -> Iterator[Item]:
        """Counts the packets that the queue dropped as shed frames."""
        yield from self._skip(DropReason.SHED)
        self.follows_damage = True
        step = (lost.last - lost.first) / max(lost.count - 1, 1)
        for number in range(lost.count):
            yield from self._stream_decoder.skip(ticks(lost.first + number * step), DropReason.SHED)

    def finish(self) -> Iterator[Item]:
        """Yields the frames that the decoder still holds."""
        if not self._skipping:
            yield from self._shed_late(self._stream_decoder.interrupt(), self._now())

    def _decode(self, packet: Packet) -> list[Item]:
        coded, before = padded_packet(packet.data), self._stream_decoder.frames
        coded.pts, coded.is_keyframe = ticks(packet.t), packet.keyframe
        with av.logging.Capture() as logs:
            items = list(self._stream_decoder.push(coded))
        self._broken_slice |= has_broken_slice(logs)
        if self._stream_decoder.frames > before and not self._is_spoilt():
            self.has_picture, self.failing_since = True, None
        return items

    def _is_spoilt(self) -> bool:
        """Tells whether the decoder has met damage since its last fresh start."""
        return (
            self._broken_slice
            or self._stream_decoder.damaged > self._damaged
            or self._stream_decoder.has_refused
        )

    def _skip(self, reason: DropReason) -> Iterator[Item]:
        """Skips to the next keyframe, since every frame before it depends on the one that is left out."""
        yield from self.finish()
        self._skipping = reason
        self.follows_damage |= reason is DropReason.DAMAGED

    def _shed_late(self, items: Iterable[Item], arrival: float) -> Iterator[Item]:
        for item in items:
            if not isinstance(item, Frame):
                yield item
            elif self._is_spoilt():
                yield Dropped(item.t, DropReason.DAMAGED)
            elif (
                self._now() - arrival > PROCESS_WITHIN
                and item.t - self._last_processed < PROCESS_AT_LEAST_EVERY
            ):
                yield Dropped(item.t, DropReason.SHED)
            else:
                self._last_processed, self.has_picture, self.failing_since = item.t, True, None
                yield item


def stream_decoder_for(
    received: ReceivedPacket, name: str, fps: float | None, hardware: HardwareDecoders | None
) -> StreamDecoder:
    """Returns a decoder for this packet's connection. Snapshots are asked for at `fps`, so all are taken."""
    encoding = received.packet.encoding
    decoder = (hardware and hardware.decoder(encoding)) or new_decoder(encoding)
    track = VideoTrack(decoder, TIME_BASE, ASSUMED_RATE, origin=0)
    return StreamDecoder(track, name, fps=None if received.snapshot else fps, packets=False)


DEFAULT_FPS = 5.0
UNUSABLE_AFTER = 5.0
"""A connection whose packets give no whole picture for this many seconds is an outage, and is made anew."""
BLIND_EVERY = 1.0
FIRST_PICTURE_WITHIN = 10.0
"""Unless something fails, the link is not lost for this many seconds at the start: a keyframe may be due."""
REPEAT_EVERY = 1.5
"""A snapshot that has not been renewed is taken again only after this many seconds.

Taken each time, whatever moves would seem to stand still and then jump, and be counted again.
"""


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
        self._reader = StreamReader(settings, self._now, self._queue.put, self._fps)
        self._main = MainStream(main, self._now, self._fps) if main else None
        self._live_decoder: LiveDecoder | None = None
        self._stream_decoder: StreamDecoder | None = None
        self._encoding: Encoding | None = None
        self._given_up: Encoding | None = None
        self._failure: StreamFailure | None = StreamFailure.CONNECTING
        self._t = self._blind_due = self._picture_due = -math.inf
        self._snapshot: Packet | None = None
        """The latest one that was taken."""

    def resume(self, t: float) -> None:
        self._clock, self._t = MonotonicClock(t), t

    def poll(self, every: float) -> Iterator[Item | None]:
        self._blind_due, self._picture_due = self._now() + BLIND_EVERY, self._now() + FIRST_PICTURE_WITHIN
        while not self._queue.closed:
            self._reader.supervise()
            entry = self._queue.get(every)
            if self._main:
                yield from (packet for packet in self._main.packets() if self._wants_packets)
            for item in self._items(entry):
                # An outage counts as blind time. A dropped frame in it would pass for the camera's return.
                if not (self._failure and isinstance(item, Dropped)):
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
            yield from () if self._is_repeat(entry) else self._receive(entry)
        elif isinstance(entry, LostPackets):
            yield from self._live_decoder.count_lost(entry) if self._live_decoder else ()
        elif entry is not None:
            yield from self._live_decoder.finish() if self._live_decoder else ()
            self._fail(entry)
        if self._failure and self._now() >= self._blind_due and not self._queue.closed:
            self._blind_due = self._now() + BLIND_EVERY
            is_starting = self._failure is StreamFailure.CONNECTING and self._now() < self._picture_due
            cause = BlindCause.NO_INPUT if is_starting else BlindCause.LINK_LOST
            yield Blind(self._now(), cause, self._failure.message)

    def _is_repeat(self, received: ReceivedPacket) -> bool:
        """Tells whether it is the very snapshot that was taken a moment ago."""
        packet, last = received.packet, self._snapshot
        is_recent = last and not received.first and packet.t - last.t < REPEAT_EVERY
        if last and is_recent and packet.data and packet.data == last.data:
            return True
        self._snapshot = packet if received.snapshot else None
        return False

    def _fail(self, failure: StreamFailure) -> None:
        if failure is not self._failure:
            self._blind_due = -math.inf
        self._live_decoder, self._failure = None, failure

    def _receive(self, received: ReceivedPacket) -> Iterator[Item]:
        packet = received.packet
        # A connection's first packet may have been lost in an overflow.
        if self._live_decoder is None or packet.encoding is not self._encoding:
            if not packet.keyframe or packet.encoding is self._given_up:
                return
            self._live_decoder, self._encoding = self._start(received), packet.encoding
        decoder = self._live_decoder
        if self._wants_packets and packet.data and (self._main is None or self._main.needs(packet)):
            damaged = received.damaged or (decoder.follows_damage and not packet.keyframe)
            yield replace(packet, damaged=True) if damaged else packet
        try:
            for item in decoder.take(received):
                yield from self._end_outage(item.t) if decoder.has_picture else ()
                yield item
        except InputError:
            self._give_up(packet.encoding, StreamFailure.TOO_LARGE)
            return
        if decoder.failing_since is not None and received.arrival - decoder.failing_since > UNUSABLE_AFTER:
            self._give_up(packet.encoding, StreamFailure.UNDECODABLE)

    def _end_outage(self, t: float) -> Iterator[Blind]:
        failure, self._failure = self._failure, None
        # The outage lasts up to the first picture. If no item has been yielded yet, there was none.
        if failure and self._t > -math.inf and failure is not StreamFailure.CONNECTING:
            yield Blind(t, BlindCause.LINK_LOST, failure.message)

    def _give_up(self, encoding: Encoding, failure: StreamFailure) -> None:
        self._given_up = encoding
        self._reader.give_up(encoding, failure)
        self._fail(failure)

    def _start(self, received: ReceivedPacket) -> LiveDecoder:
        frames = self._stream_decoder.frames if self._stream_decoder else 0
        self._stream_decoder = stream_decoder_for(received, self.info.name, self._fps, self._hardware)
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
