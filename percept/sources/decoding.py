"""From a video stream's packets to the items of a source."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, pairwise

import av
from av.video.stream import VideoStream

from percept.inputs import Drop, Dropped
from percept.sources.base import Encoding, Item, Packet
from percept.sources.checks import check_size
from percept.sources.frames import DecodedFrame
from percept.sources.orientation import Orientation, orientation_of
from percept.sources.pacing import Pacer
from percept.sources.packets import encoding_of, restrain
from percept.sources.timeline import Timeline

ASSUMED_RATE = 25.0
_MAX_HELD = 64
_MAX_PIXEL_ASPECT = 4


def constant_rate(stream: VideoStream) -> float | None:
    """Frames a second, unless the container shows that they vary."""
    nominal, average = stream.guessed_rate, stream.average_rate
    if not nominal or _has_flag(stream, av.format.Flags.no_timestamps):
        return float(nominal or ASSUMED_RATE)
    # A last frame of odd length shifts the average of a short recording by up to a frame.
    slack = 1 / stream.frames if stream.frames else 0.001
    return float(nominal) if average and abs(average / nominal - 1) <= slack else None


def _has_flag(stream: VideoStream, flag: av.format.Flags) -> bool:
    return bool(stream.container.format.flags & flag.value)


def _timestamp(packet: av.Packet[VideoStream] | None) -> int | None:
    return None if packet is None else packet.dts if packet.pts is None else packet.pts


class Decoding:
    """One pass over a stream, with its first picture at t = 0. Damage is counted and passed over."""

    def __init__(self, stream: VideoStream, name: str, *, fps: float | None, packets: bool) -> None:
        self.frames = 0
        """Source frames so far, with the damaged ones."""
        self.damaged = 0
        self.t = 0.0
        self._stream, self._name, self._wants_packets = stream, name, packets
        self._decoder = stream.codec_context
        restrain(self._decoder)
        self._time_base = Fraction(stream.time_base or Fraction(1, 90_000))
        self._timeline = Timeline(
            self._time_base,
            float(stream.guessed_rate or ASSUMED_RATE),
            may_restart=_has_flag(stream, av.format.Flags.ts_discont),
        )
        self._pacer = Pacer(fps, constant_rate(stream))
        self._origin: int | None = None
        self._orientation = Orientation()
        self._extradata = self._decoder.extradata
        self._encoding: Encoding | None = None
        self._declared_aspect = stream.sample_aspect_ratio
        self._first_aspect = self._decoder.sample_aspect_ratio
        # A packet's time and orientation are known only once the first picture is.
        self._held: deque[tuple[int, bytes, bool]] = deque(maxlen=_MAX_HELD)
        self._lost: list[int] = []

    def items(self, packets: Iterable[av.Packet[VideoStream]]) -> Iterator[Item]:
        for packet, following in pairwise(chain((p for p in packets if p.size), [None])):
            assert packet is not None
            yield from self._feed(packet, following)
        yield from self._emit(self._decode(None) or [])
        yield from self._losses(before=None)

    def _feed(
        self, packet: av.Packet[VideoStream], following: av.Packet[VideoStream] | None
    ) -> Iterator[Item]:
        stamp = self._timeline.stamp(
            _timestamp(packet), _timestamp(following), packet.duration, packet.is_keyframe
        )
        packet.pts = stamp
        pictures = self._decode(packet)
        if pictures is None or packet.is_discard:
            self._timeline.forget(stamp)
        if pictures is None:
            self._lost = sorted([*self._lost, stamp])
        if self._wants_packets:
            if packet.has_sidedata("new_extradata"):
                self._extradata = bytes(packet.get_sidedata("new_extradata"))
            self._held.append((stamp, bytes(packet), packet.is_keyframe))
        yield from self._emit(pictures or [])
        if len(self._lost) > _MAX_HELD:
            yield from self._losses(before=self._lost[_MAX_HELD // 2] + 1)

    def _decode(self, packet: av.Packet[VideoStream] | None) -> list[av.VideoFrame] | None:
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            check_size(self._decoder.width, self._decoder.height, file=self._name)
            return None

    def _emit(self, pictures: list[av.VideoFrame]) -> Iterator[Item]:
        for picture in pictures:
            check_size(picture.width, picture.height, file=self._name)
            if picture.key_frame or self._origin is None:
                self._orientation = orientation_of(picture) or self._orientation
            stamp = self._timeline.show(
                picture.pts, keyframe=picture.key_frame, decoder_reorders=self._decoder.has_b_frames
            )
            if self._origin is None:
                # Frames that were lost at the start still took their time.
                self._origin = min([stamp, *self._lost])
            yield from self._packets()
            yield from self._losses(before=stamp)
            yield from self._frame(stamp, None if picture.is_corrupt else picture)
        if self._origin is not None:
            yield from self._packets()

    def _losses(self, before: int | None) -> Iterator[Item]:
        """Frames that could not be decoded, in their place among those that could."""
        while self._lost and (before is None or self._lost[0] < before):
            stamp = self._lost.pop(0)
            if self._origin is None:
                self._origin = stamp
            yield from self._frame(stamp, None)

    def _frame(self, stamp: int, picture: av.VideoFrame | None) -> Iterator[Item]:
        index, self.frames = self.frames, self.frames + 1
        self.t = max(self.t, self._seconds(stamp))
        self.damaged += picture is None
        blind, taken = self._pacer.step(self.t)
        if blind:
            yield blind
        if taken and picture is None:
            yield Dropped(self.t, Drop.DAMAGED)
        elif taken and picture is not None:
            yield DecodedFrame(self.t, index, picture, self._orientation, self._pixel_aspect())

    def _packets(self) -> Iterator[Packet]:
        while self._held:
            stamp, data, keyframe = self._held.popleft()
            if keyframe or self._encoding is None:
                encoding = encoding_of(
                    self._decoder, self._extradata, self._time_base, self._orientation, self._pixel_aspect()
                )
                if encoding != self._encoding:
                    self._encoding = encoding
            yield Packet(self._seconds(stamp), data, keyframe, self._encoding)

    def _seconds(self, stamp: int) -> float:
        return (stamp - (self._origin or 0)) * self._time_base.numerator / self._time_base.denominator

    def _pixel_aspect(self) -> float:
        """The container's word, unless the stream has changed its own since the start."""
        current = self._decoder.sample_aspect_ratio
        aspect = float((self._declared_aspect if current == self._first_aspect else None) or current or 1)
        return aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1.0
