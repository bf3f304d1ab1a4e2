"""Turns a camera's packets into those of a small, upright H.264 stream."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import cast

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from percept.capture.footage import ClipJob, PacketRing, from_keyframe
from percept.capture.remux import TICKS, TIME_BASE, index_bytes
from percept.sources.base import Encoding, Image, Packet
from percept.sources.decoding.codec import new_decoder, padded_packet
from percept.sources.decoding.frames import BgrConverter

KEYFRAME_EVERY = 6.0
_STEPS = ((12_000, 0.06), (4000, 0.12), (1500, 0.19), (0, 0.45))
"""From so many bytes a second on, the least seconds between frames. The first gives about 15 a second."""
_SIDE_PER_ROOT_RATE = 4.5
"""The longer side is at most this times the root of the bytes a second, so each pixel gets enough bits."""
_SMALLEST_SIDE = 96
_BUFFER_SECONDS = 2
_BT601, _LIMITED_RANGE = 6, 1


class Transcoder:
    """Encodes footage from `start` on, so that any `seconds` of it take about `aim` bytes at most.

    It keeps its decoder and encoder between jobs, and so can go on where the last job ended.
    """

    def __init__(self, job: ClipJob, start: float, side: int, aim: float, seconds: float) -> None:
        self.encoded = PacketRing()
        self._start = self._due = start
        self._keyframe_due = -math.inf
        self._step = next(step for least, step in _STEPS if aim / seconds >= least)
        fps = _frame_rate(job.packets, self._step)
        rate = max(aim - index_bytes(round(fps * seconds)), 1000) / (seconds + _BUFFER_SECONDS)
        side = min(side, max(round(_SIDE_PER_ROOT_RATE * math.sqrt(rate)), _SMALLEST_SIDE))
        size = _clip_size(min(job.packets, key=lambda one: abs(one.t - job.span.event)).encoding, side)
        self._encoder = _new_encoder(size, fps, rate)
        self._encoding = Encoding("h264", None, size, "yuv420p", TIME_BASE)
        self._decoder: tuple[av.VideoCodecContext, Encoding] | None = None
        self._last: Packet | None = None
        self._reached = -math.inf

    def can_extend(self, job: ClipJob) -> bool:
        """Tells whether the job's footage is encoded already, or goes on from what is."""
        if job.span.start < max(self._start, self.encoded.forgotten_until):
            return False
        return self._covers(job) or (self._decoder is not None and self._place_in(job) is not None)

    def extend(self, job: ClipJob, must_stop: Callable[[], bool]) -> bool:
        """Encodes what is new in the job, and returns whether it got to the end."""
        if self._covers(job):
            return True
        place = self._place_in(job)
        for packet in from_keyframe(job.packets, self._start) if place is None else job.packets[place + 1 :]:
            if must_stop():
                return False
            self._add(packet)
        if job.is_last or job.shared_from is None:
            self._drain()
        return True

    def _covers(self, job: ClipJob) -> bool:
        return self._reached >= max(packet.t for packet in job.packets)

    def _place_in(self, job: ClipJob) -> int | None:
        return next((place for place, packet in enumerate(job.packets) if packet is self._last), None)

    def _add(self, packet: Packet) -> None:
        self._last, self._reached = packet, max(self._reached, packet.t)
        if self._decoder is None or self._decoder[1] != packet.encoding:
            self._drain()
            self._decoder = new_decoder(packet.encoding), packet.encoding
        if packet.encoding.codec != "mjpeg" or self._is_due(packet.t):
            coded = padded_packet(packet.data)
            coded.pts, coded.is_keyframe = round(packet.t * TICKS), packet.keyframe
            self._decode(coded)

    def _drain(self) -> None:
        self._decode(None)
        self._decoder = None

    def _is_due(self, t: float) -> bool:
        return t >= self._due - 1 / TICKS

    def _decode(self, coded: av.Packet[av.VideoStream] | None) -> None:
        if self._decoder is None:
            return
        decoder, encoding = self._decoder
        try:
            frames = decoder.decode(coded)
        except av.FFmpegError:
            return  # A damaged packet costs its frame, not the clip.
        for frame in frames:
            if frame.pts is not None and self._is_due(t := frame.pts / TICKS):
                self._due = t + self._step
                self._encode(t, _upright(frame, encoding, self._encoding.size))

    def _encode(self, t: float, image: Image) -> None:
        planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        picture = av.VideoFrame.from_ndarray(cast(Image, planes), format="yuv420p")
        picture.pts, picture.time_base = round(t * TICKS), TIME_BASE
        if t >= self._keyframe_due:
            picture.pict_type, self._keyframe_due = PictureType.I, t + KEYFRAME_EVERY
        for coded in self._encoder.encode(picture):
            self.encoded.add(Packet(t, bytes(coded), coded.is_keyframe, self._encoding))


def _frame_rate(packets: Sequence[Packet], step: float) -> float:
    """Returns the usual frames a second, once those closer together than `step` are left out."""
    kept: list[float] = []
    for t in sorted(packet.t for packet in packets):
        if not kept or t >= kept[-1] + step - 1 / TICKS:
            kept.append(t)
    gaps = np.diff(kept)
    return max(1 / float(np.median(gaps)), 0.1) if gaps.size else 1.0


def _new_encoder(size: tuple[int, int], fps: float, rate: float) -> av.VideoCodecContext:
    """Returns an encoder of constant quality, capped at `rate` bytes a second, that holds no frame back."""
    encoder = av.CodecContext.create("libx264", "w")
    kilobits = max(int(rate * 8 / 1000), 1)
    encoder.options = {
        "preset": "ultrafast",
        "tune": "zerolatency",
        "crf": "32",
        "maxrate": f"{kilobits}k",
        "bufsize": f"{_BUFFER_SECONDS * kilobits}k",
        "forced-idr": "1",
        # x264's CPU-specific code gives bytes that vary from run to run.
        "x264-params": "keyint=infinite:deblock=0,0:subme=1:cpu-independent=1",
    }
    encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
    encoder.time_base, encoder.framerate = TIME_BASE, Fraction(round(fps * 100), 100)
    encoder.colorspace, encoder.color_range = _BT601, _LIMITED_RANGE
    # One thread gives the same bytes on every run, and leaves the other cores to the cameras.
    encoder.thread_count = 1
    return encoder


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
