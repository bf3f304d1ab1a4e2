"""Turns a video stream's packets into the items of a source: frames, dropped frames, gaps and packets."""

from __future__ import annotations

import math
from bisect import insort
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from percept.core.inputs import Dropped, DropReason
from percept.sources.base import Encoding, Item, Packet
from percept.sources.checks import check_size
from percept.sources.decoding.codec import encoding_of, limit_decoder
from percept.sources.decoding.frames import DecodedFrame, Orientation, orientation_of
from percept.sources.decoding.timestamps import TimestampRepair
from percept.sources.pacing import Pacer

ASSUMED_RATE = 25.0
_INTRA_ONLY = ("mjpeg", "png", "rawvideo")
_MAX_LOST = 64
_MIN_HOLE = 2
"""The fewest missing frames that count as a hole, since recorders often slip by one."""
_MAX_PIXEL_ASPECT = 4


def constant_rate(stream: VideoStream) -> float | None:
    """Returns the frames a second, or None if the container shows that they vary."""
    nominal, average = stream.guessed_rate, stream.average_rate
    if not nominal or _has_flag(stream, av.format.Flags.no_timestamps):
        return float(nominal or ASSUMED_RATE)
    # A last frame of odd length shifts the average of a short recording by up to a frame.
    slack = 1 / stream.frames if stream.frames else 0.001
    return float(nominal) if average and abs(average / nominal - 1) <= slack else None


def _has_flag(stream: VideoStream, flag: av.format.Flags) -> bool:
    return flag in av.format.Flags(stream.container.format.flags)


def _timestamp(packet: av.Packet[VideoStream] | None) -> int | None:
    return None if packet is None else packet.dts if packet.pts is None else packet.pts


@dataclass(frozen=True, slots=True)
class VideoTrack:
    """A decoder, and what is known of its stream beforehand."""

    decoder: VideoCodecContext
    time_base: Fraction
    nominal_rate: float
    constant_rate: float | None = None
    may_restart: bool = False
    pixel_aspect: Fraction | None = None
    origin: int | None = None
    """The stamp at which `t` is 0. By default it is the first picture's."""


def video_track(stream: VideoStream) -> VideoTrack:
    time_base, aspect = stream.time_base or Fraction(1, 90_000), stream.sample_aspect_ratio
    return VideoTrack(
        stream.codec_context,
        Fraction(time_base.numerator, time_base.denominator),
        float(stream.guessed_rate or ASSUMED_RATE),
        constant_rate(stream),
        _has_flag(stream, av.format.Flags.ts_discont),
        Fraction(aspect.numerator, aspect.denominator) if aspect else None,
    )


class StreamDecoder:
    """Makes one pass over a stream, and counts and skips damaged frames."""

    def __init__(self, track: VideoTrack, name: str, *, fps: float | None, packets: bool) -> None:
        self.frames = 0
        """The number of source frames so far, including damaged ones."""
        self.damaged = 0
        self.holes = self.missing = 0
        """The places where a constant-rate stream lacks frames, and how many frames that is in all."""
        self.t = 0.0
        self._name, self._wants_packets = name, packets
        self._decoder = track.decoder
        limit_decoder(self._decoder)
        self._time_base = track.time_base
        self._timestamps = TimestampRepair(track.time_base, track.nominal_rate, may_restart=track.may_restart)
        self._rate = track.constant_rate
        self._pacer = Pacer(fps, self._rate)
        self._has_shown = False
        self._origin = track.origin
        self.orientation = Orientation()
        self._extradata = self._decoder.extradata
        self._encoding: Encoding | None = None
        self._declared_aspect = track.pixel_aspect
        self._first_aspect = self._decoder.sample_aspect_ratio
        self._output = OutputBuffer()
        self._lost: list[int] = []

    @property
    def has_refused(self) -> bool:
        """Whether a packet could not be decoded that is not yet counted in `damaged`."""
        return bool(self._lost)

    def items(self, packets: Iterable[av.Packet[VideoStream]]) -> Iterator[Item]:
        """Yields the items of a whole recording."""
        for packet, following in pairwise(chain((p for p in packets if p.size), [None])):
            assert packet is not None
            yield from self.push(packet, _timestamp(following))
        yield from self._drain()

    def push(self, packet: av.Packet[VideoStream], after: int | None = None) -> Iterator[Item]:
        """Yields the items that one packet leads to. `after` is the next packet's timestamp, if known."""
        stamp = self._timestamps.stamp(_timestamp(packet), after, packet.duration, packet.is_keyframe)
        packet.pts = stamp
        self._decode_packet(packet, stamp)
        yield from self._release()

    def interrupt(self) -> Iterator[Item]:
        """Yields all that is held back. The next packet to be pushed must be a keyframe."""
        yield from self._drain()
        self._decoder.flush_buffers()

    def can_skip(self, stamp: int) -> bool:
        """Tells whether `fps` will leave this frame out, and no other frame depends on it."""
        return self._decoder.name in _INTRA_ONLY and self._pacer.will_skip(self._seconds(stamp))

    def skip(self, stamp: int, reason: DropReason) -> Iterator[Item]:
        """Counts a frame whose packet will not be pushed."""
        self.t, self.frames = max(self.t, self._seconds(stamp)), self.frames + 1
        blind, taken = self._pacer.step(self.t)
        if blind:
            yield blind
        if taken:
            yield Dropped(self.t, reason)

    def _drain(self) -> Iterator[Item]:
        self._show(self._decode(None) or [])
        self._drop_lost(before=math.inf)
        self._update_encoding()
        yield from self._output.release(self._seconds, wait=False)

    def _is_timed(self) -> bool:
        """Tells whether a packet's stamp says when its picture is shown."""
        return self._timestamps.stamps_reordered or not self._decoder.has_b_frames

    def _release(self) -> Iterator[Item]:
        # A packet's time is known only once the first picture's is.
        if self._origin is not None:
            yield from self._output.release(self._seconds, wait=not self._is_timed())

    def _decode_packet(self, packet: av.Packet[VideoStream], stamp: int) -> None:
        pictures = self._decode(packet)
        if self._wants_packets:
            if packet.has_sidedata("new_extradata"):
                self._extradata = bytes(packet.get_sidedata("new_extradata"))
            damaged = pictures is None or packet.is_corrupt or any(one.is_corrupt for one in pictures)
            self._output.add_packet(stamp, bytes(packet), packet.is_keyframe, damaged)
        if pictures is None or packet.is_discard:
            self._timestamps.forget(stamp)
            self._output.set_shown(stamp, stamp)
        if pictures is None:
            insort(self._lost, stamp)
        if len(self._lost) > _MAX_LOST:
            self._drop_lost(before=self._lost[_MAX_LOST // 2] + 1)
        self._show(pictures or [])
        self._update_encoding(renew=packet.is_keyframe)

    def _decode(self, packet: av.Packet[VideoStream] | None) -> list[av.VideoFrame] | None:
        """Returns the pictures that are due, or None if the packet is damaged."""
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            check_size(self._decoder.width, self._decoder.height, file=self._name)
            return None

    def _show(self, pictures: list[av.VideoFrame]) -> None:
        for picture in pictures:
            check_size(picture.width, picture.height, file=self._name)
            if picture.key_frame or not self._has_shown:
                self.orientation = orientation_of(picture) or self.orientation
            self._has_shown = True
            stamp = self._timestamps.show(
                picture.pts, keyframe=picture.key_frame, decoder_reorders=self._decoder.has_b_frames
            )
            self._output.set_shown(picture.pts, stamp)
            self._drop_lost(before=stamp)
            self._add_frame(stamp, None if picture.is_corrupt else picture)

    def _drop_lost(self, before: float) -> None:
        """Puts the frames that could not be decoded in their place among those that could."""
        while self._lost and self._lost[0] < before:
            self._add_frame(self._lost.pop(0), None)

    def _add_frame(self, stamp: int, picture: av.VideoFrame | None) -> None:
        if self._origin is None:
            self._origin = stamp
        t = max(self.t, self._seconds(stamp))
        if self._rate and (absent := round((t - self.t) * self._rate) - 1) >= _MIN_HOLE:
            self.holes, self.missing = self.holes + 1, self.missing + absent
        blind, taken = self._pacer.step(t)
        if blind:
            self._output.add(blind)
        if taken and picture is None:
            self._output.add(Dropped(t, DropReason.DAMAGED))
        elif taken and picture is not None:
            self._output.add(DecodedFrame(t, self.frames, picture, self.orientation, self._pixel_aspect()))
        self.t, self.frames, self.damaged = t, self.frames + 1, self.damaged + (picture is None)

    def _update_encoding(self, *, renew: bool = False) -> None:
        if not (self._wants_packets and self._has_shown):
            return
        if renew or self._encoding is None:
            self._encoding = encoding_of(
                self._decoder, self._extradata, self._time_base, self.orientation, self._pixel_aspect()
            )
        self._output.set_encoding(self._encoding)

    def _seconds(self, stamp: int) -> float:
        return (stamp - (self._origin or 0)) * self._time_base.numerator / self._time_base.denominator

    def _pixel_aspect(self) -> float:
        """Returns the container's value, unless the stream has changed its own since the start."""
        current = self._decoder.sample_aspect_ratio
        aspect = float((self._declared_aspect if current == self._first_aspect else None) or current or 1)
        return aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1.0


_MAX_WAITING = 24
_MAX_UNSTARTED = 64


@dataclass(slots=True)
class _WaitingPacket:
    """A packet whose encoding or display time may not be known yet."""

    stamp: int
    data: bytes
    keyframe: bool
    damaged: bool
    encoding: Encoding | None = None
    shown: int | None = None


class OutputBuffer:
    """Keeps each packet ahead of its frame in the output, until the packet's display time is known."""

    def __init__(self) -> None:
        self._entries: deque[_WaitingPacket | Item] = deque()

    def add_packet(self, stamp: int, data: bytes, keyframe: bool, damaged: bool) -> None:
        self._entries.append(_WaitingPacket(stamp, data, keyframe, damaged))
        # Only packets wait here before the first picture, and the oldest have led to none.
        if len(self._entries) > _MAX_UNSTARTED and all(
            isinstance(entry, _WaitingPacket) for entry in self._entries
        ):
            self._entries.popleft()

    def add(self, item: Item) -> None:
        self._entries.append(item)

    def set_encoding(self, encoding: Encoding) -> None:
        """Sets the encoding of the packets that have none yet."""
        for entry in self._entries:
            if isinstance(entry, _WaitingPacket) and entry.encoding is None:
                entry.encoding = encoding

    def set_shown(self, stamp: int | None, shown: int) -> None:
        """Sets the display time of the packet with this stamp."""
        for entry in self._entries:
            if isinstance(entry, _WaitingPacket) and entry.stamp == stamp:
                entry.shown = shown

    def release(self, seconds: Callable[[int], float], *, wait: bool) -> Iterator[Item]:
        """Yields the items that are ready. Without `wait`, a packet's own stamp is taken as its time."""
        while self._entries:
            entry = self._entries[0]
            if not isinstance(entry, _WaitingPacket):
                yield entry
            elif wait and entry.shown is None and len(self._entries) <= _MAX_WAITING:
                return
            elif entry.encoding:
                t = seconds(entry.stamp if entry.shown is None else entry.shown)
                yield Packet(t, entry.data, entry.keyframe, entry.encoding, entry.damaged)
            self._entries.popleft()
