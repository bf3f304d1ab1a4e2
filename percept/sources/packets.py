"""Handing on a stream's packets, so that they can be decoded again away from their container."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import av
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from percept.sources.base import Encoding, Item, Packet
from percept.sources.checks import MAX_PIXELS
from percept.sources.orientation import Orientation

_MAX_WAITING = 24
_MAX_UNSTARTED = 64


@dataclass(slots=True)
class _Coded:
    stamp: int
    data: bytes
    keyframe: bool
    encoding: Encoding | None = None
    shown: int | None = None


class PacketLine:
    """Keeps packets ahead of their frames, while each packet waits to learn when it is shown."""

    def __init__(self) -> None:
        self._line: deque[_Coded | Item] = deque()

    def add_packet(self, stamp: int, data: bytes, keyframe: bool) -> None:
        self._line.append(_Coded(stamp, data, keyframe))
        # Only packets wait here before the first picture, and the oldest have led to none.
        if len(self._line) > _MAX_UNSTARTED and all(isinstance(entry, _Coded) for entry in self._line):
            self._line.popleft()

    def add(self, item: Item) -> None:
        self._line.append(item)

    def describe(self, encoding: Encoding) -> None:
        """Give the packets that have no encoding yet this one."""
        for entry in self._line:
            if isinstance(entry, _Coded) and entry.encoding is None:
                entry.encoding = encoding

    def settle(self, stamp: int | None, shown: int) -> None:
        for entry in self._line:
            if isinstance(entry, _Coded) and entry.stamp == stamp:
                entry.shown = shown

    def release(self, seconds: Callable[[int], float], *, wait: bool) -> Iterator[Item]:
        """What may go on. Without `wait`, a packet's own stamp is taken for its time."""
        while self._line:
            entry = self._line[0]
            if not isinstance(entry, _Coded):
                yield entry
            elif wait and entry.shown is None and len(self._line) <= _MAX_WAITING:
                return
            elif entry.encoding:
                t = seconds(entry.stamp if entry.shown is None else entry.shown)
                yield Packet(t, entry.data, entry.keyframe, entry.encoding)
            self._line.popleft()


def padded(data: bytes) -> av.Packet[VideoStream]:
    """A packet in FFmpeg's own memory, because decoders read a little past the end."""
    packet = cast("av.Packet[VideoStream]", av.Packet(len(data)))
    packet.update(data)
    return packet


def restrain(decoder: VideoCodecContext) -> None:
    """One thread costs least in all, and conceals damage the same way each time."""
    decoder.thread_count = 1
    # FFmpeg counts the padding of each row against this limit.
    decoder.options = {**decoder.options, "max_pixels": str(MAX_PIXELS + MAX_PIXELS // 32)}


def encoding_of(
    decoder: VideoCodecContext,
    extradata: bytes | None,
    time_base: Fraction,
    orientation: Orientation,
    pixel_aspect: float,
) -> Encoding:
    try:
        tag = decoder.codec_tag.strip("\0") and decoder.codec_tag
    except UnicodeDecodeError:
        tag = ""
    return Encoding(
        codec=decoder.name,
        extradata=extradata,
        size=(decoder.width, decoder.height),
        pixel_format=decoder.pix_fmt,
        time_base=time_base,
        quarter_turns=orientation.quarter_turns,
        mirrored=orientation.mirrored,
        pixel_aspect=pixel_aspect,
        tag=tag or None,
        bits_per_pixel=decoder.bits_per_coded_sample,
    )


def new_decoder(encoding: Encoding, hardware: HWAccel | None = None) -> VideoCodecContext:
    """A decoder that can start at any keyframe among the packets of this encoding."""
    decoder = cast(VideoCodecContext, av.CodecContext.create(encoding.codec, "r", hardware))
    restrain(decoder)
    decoder.width, decoder.height = encoding.size
    decoder.extradata = encoding.extradata
    decoder.bits_per_coded_sample = encoding.bits_per_pixel
    if encoding.pixel_format and not hardware:
        decoder.pix_fmt = encoding.pixel_format
    if encoding.tag:
        decoder.codec_tag = encoding.tag
    return decoder
