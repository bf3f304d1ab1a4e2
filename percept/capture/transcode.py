"""Turns a camera's packets into a small, upright H.264 MP4 that browsers play."""

from __future__ import annotations

import io
import threading
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby, takewhile
from typing import cast

import av
import cv2
import numpy as np

from evidence import LossReason
from percept.capture.footage import ClipJob
from percept.sources.base import Encoding, Image, Packet
from percept.sources.decoding.codec import new_decoder, padded_packet
from percept.sources.decoding.frames import BgrConverter

CLIP_SIDE = 512
_LEAST_STEP = 0.06
"""Seconds between a clip's frames, so about 15 a second at most."""
_ATTEMPTS = ((CLIP_SIDE, _LEAST_STEP, 0.8), (384, 0.12, 0.6), (256, 0.19, 0.4), (128, 0.45, 0.3))
"""Longest side, least step, and the share of the byte limit to aim at. Tried in turn until one fits."""
_LEAST_LIMIT = 4000
_TICKS = 90_000
_TIME_BASE = Fraction(1, _TICKS)
_BT601, _LIMITED_RANGE = 6, 1

_Decoded = tuple[float, av.VideoFrame, Encoding]


def make_clip(job: ClipJob, limit: int, abandoned: threading.Event) -> bytes | LossReason:
    """Returns a clip of at most `limit` bytes, or why there is none."""
    if limit < _LEAST_LIMIT:
        return LossReason.OVER_BUDGET
    for side, step, share in _ATTEMPTS:
        packets = takewhile(lambda _: not abandoned.is_set(), job.packets)
        clip = _encode(job, _within(job, _decode(packets), step), side, step, limit * share)
        if clip is None:
            return LossReason.ENCODING_FAILED
        if len(clip) <= limit:
            return clip
    return LossReason.OVER_BUDGET


def _decode(packets: Iterable[Packet]) -> Iterator[_Decoded]:
    for encoding, run in groupby(packets, key=lambda packet: packet.encoding):
        decoder = new_decoder(encoding)
        for packet in run:
            yield from _frames(decoder, _timed(packet), encoding)
        yield from _frames(decoder, None, encoding)


def _timed(packet: Packet) -> av.Packet[av.VideoStream]:
    coded = padded_packet(packet.data)
    coded.pts, coded.is_keyframe = round(packet.t * _TICKS), packet.keyframe
    return coded


def _frames(
    decoder: av.VideoCodecContext, packet: av.Packet[av.VideoStream] | None, encoding: Encoding
) -> list[_Decoded]:
    try:
        frames = decoder.decode(packet)
    except av.FFmpegError:
        # A damaged packet costs its frame, not the clip.
        return []
    return [(frame.pts / _TICKS, frame, encoding) for frame in frames if frame.pts is not None]


def _within(job: ClipJob, frames: Iterable[_Decoded], step: float) -> Iterator[_Decoded]:
    due, slack = job.start, 1 / _TICKS
    for decoded in frames:
        if due - slack <= decoded[0] <= job.end + slack:
            due = decoded[0] + step
            yield decoded


def _encode(job: ClipJob, frames: Iterable[_Decoded], side: int, step: float, aim: float) -> bytes | None:
    seconds = max(min(job.end, job.packets[-1].t) - max(job.start, job.packets[0].t), 0.5)
    # Room for the index ahead of the pictures: a fast start, with no temporary file.
    index_bytes = 1500 + 32 * round(min((job.end - job.start) / step, len(job.packets)) + 2)
    size = _clip_size(min(job.packets, key=lambda packet: abs(packet.t - job.event)).encoding, side)
    file = io.BytesIO()
    first: float | None = None
    with av.open(file, "w", format="mp4", container_options={"moov_size": str(index_bytes)}) as container:
        stream = _add_stream(container, size, max(aim - index_bytes, 1000) * 8 / (seconds + 2))
        coded = []
        for t, frame, encoding in frames:
            first = t if first is None else first
            planes = cv2.cvtColor(_upright(frame, encoding, size), cv2.COLOR_BGR2YUV_I420)
            picture = av.VideoFrame.from_ndarray(cast(Image, planes), format="yuv420p")
            picture.pts, picture.time_base = round((t - first) * _TICKS), _TIME_BASE
            coded += stream.encode(picture)
        if first is None:
            return None
        coded += stream.encode(None)
        # The last frame lasts as long as the others do on average.
        duration = (coded[-1].pts or 0) // (len(coded) - 1) if len(coded) > 1 else _TICKS
        for packet in coded:
            packet.duration = duration
            container.mux(packet)
    return file.getvalue()


def _add_stream(
    container: av.container.OutputContainer, size: tuple[int, int], rate: float
) -> av.VideoStream:
    """Adds a stream of constant quality, capped at `rate` bits a second with a buffer of two seconds."""
    kilobits = max(int(rate / 1000), 1)
    options = {"preset": "superfast", "crf": "29", "maxrate": f"{kilobits}k", "bufsize": f"{2 * kilobits}k"}
    # x264's macroblock tree spends bits on what stays, which for a fixed camera is nearly everything.
    # Its CPU-specific code gives bytes that vary from run to run.
    options["x264-params"] = "bframes=0:mbtree=1:rc-lookahead=10:cpu-independent=1"
    stream = container.add_stream("libx264", rate=15, options=options)
    encoder = stream.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
    stream.time_base = encoder.time_base = _TIME_BASE
    encoder.colorspace, encoder.color_range = _BT601, _LIMITED_RANGE
    # One thread gives the same bytes on every run, and leaves the other cores to the cameras.
    encoder.thread_count = 1
    return stream


def _clip_size(encoding: Encoding, side: int) -> tuple[int, int]:
    shown = encoding.size[0] * encoding.pixel_aspect, encoding.size[1]
    width, height = shown[::-1] if encoding.quarter_turns % 2 else shown
    factor = min(side / max(width, height), 1.0)
    return max(round(width * factor / 2), 1) * 2, max(round(height * factor / 2), 1) * 2


def _upright(frame: av.VideoFrame, encoding: Encoding, size: tuple[int, int]) -> Image:
    """Returns the frame at the clip's size, between black bars if the stream changed its shape."""
    sideways = encoding.quarter_turns % 2
    room = size[::-1] if sideways else size
    shown_width = frame.width * encoding.pixel_aspect
    factor = min(room[0] / shown_width, room[1] / frame.height)
    width, height = max(round(shown_width * factor), 1), max(round(frame.height * factor), 1)
    if room[0] - width <= 4 and room[1] - height <= 4:
        width, height = room
    image = np.rot90(BgrConverter(frame).at_size(width, height), encoding.quarter_turns)
    if encoding.mirrored:
        image = image[:, ::-1]
    if (width, height) == room:
        return np.ascontiguousarray(image)
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    top, left = (size[1] - image.shape[0]) // 2, (size[0] - image.shape[1]) // 2
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    return canvas
