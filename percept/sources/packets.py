"""Describing a stream so that its packets can be decoded again, away from their container."""

from __future__ import annotations

from fractions import Fraction
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext

from percept.sources.base import Encoding
from percept.sources.checks import MAX_PIXELS
from percept.sources.orientation import Orientation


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


def new_decoder(encoding: Encoding) -> VideoCodecContext:
    """A decoder that can start at any keyframe among the packets of this encoding."""
    decoder = cast(VideoCodecContext, av.CodecContext.create(encoding.codec, "r"))
    restrain(decoder)
    decoder.width, decoder.height = encoding.size
    decoder.extradata = encoding.extradata
    decoder.bits_per_coded_sample = encoding.bits_per_pixel
    if encoding.pixel_format:
        decoder.pix_fmt = encoding.pixel_format
    if encoding.tag:
        decoder.codec_tag = encoding.tag
    return decoder
