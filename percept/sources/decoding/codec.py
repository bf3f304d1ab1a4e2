"""Creates decoders, in software or on a device, that decode packets away from their container."""

from __future__ import annotations

import logging
from fractions import Fraction
from typing import cast

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from percept.sources.base import Encoding
from percept.sources.checks import MAX_PIXELS
from percept.sources.decoding.frames import Orientation


def padded_packet(data: bytes) -> av.Packet[VideoStream]:
    """Copies the data into FFmpeg's own padded memory, because decoders read a little past the end."""
    packet = cast("av.Packet[VideoStream]", av.Packet(len(data)))
    packet.update(data)
    return packet


def limit_decoder(decoder: VideoCodecContext) -> None:
    """Limits the picture size, and sets one thread, which costs least and conceals damage repeatably."""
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
    """Returns what `new_decoder` needs to make another decoder like this one."""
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
    """Returns a decoder that can start at any keyframe among the packets of this encoding."""
    decoder = cast(VideoCodecContext, av.CodecContext.create(encoding.codec, "r", hardware))
    limit_decoder(decoder)
    decoder.width, decoder.height = encoding.size
    decoder.extradata = encoding.extradata
    decoder.bits_per_coded_sample = encoding.bits_per_pixel
    if encoding.pixel_format and not hardware:
        decoder.pix_fmt = encoding.pixel_format
    if encoding.tag:
        decoder.codec_tag = encoding.tag
    return decoder


AUTO = "auto"
_log = logging.getLogger(__name__)


class HardwareDecoders:
    """Creates decoders on a GPU or a video engine.

    `wanted` is `auto`, a kind of device such as `cuda`, or a kind and a device, as in `cuda:1`.
    """

    def __init__(self, wanted: str, source: str) -> None:
        self._wanted, self._source = wanted, source
        self._warned = False

    def decoder(self, encoding: Encoding) -> VideoCodecContext | None:
        """Returns None if software has to do the decoding, which is logged the first time."""
        kind, _, device = self._wanted.partition(":")
        offered = hwdevices_available()
        for candidate in offered if kind == AUTO else [kind]:
            try:
                decoder = new_decoder(encoding, HWAccel(candidate, device or None))
            except (av.FFmpegError, ValueError, RuntimeError):
                continue
            if decoder.is_hwaccel:
                return decoder
        if not self._warned:
            self._warned = True
            why = f"no such device can decode {encoding.codec} here"
            if kind not in (AUTO, *offered):
                why = f"this build of PyAV offers only {', '.join(offered) or 'software'}"
            _log.warning("%s: decoding in software, not with '%s': %s", self._source, self._wanted, why)
        return None
