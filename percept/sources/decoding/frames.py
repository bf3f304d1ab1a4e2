"""Converts the pictures that FFmpeg decoded to upright BGR arrays."""

from __future__ import annotations

import math
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer
from av.video.plane import VideoPlane
from av.video.reformatter import Interpolation, VideoReformatter

from percept.sources.base import Frame, Image, fit_size

_PLANAR = frozenset(f"yuv{full}{sampling}p" for full in ("", "j") for sampling in (420, 422, 444))
"""The formats with three planes of bytes, which OpenCV shrinks several times faster than FFmpeg does."""
_FAINTEST_BLUR = 0.02
"""A neighbour's weight below which blurring changes too little to pay for."""
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True, slots=True)
class Orientation:
    """How a coded picture is turned and flipped to stand upright."""

    quarter_turns: int = 0
    """The turns are anticlockwise."""
    mirrored: bool = False
    """The picture is flipped left to right, after turning."""

    def turned(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.quarter_turns % 2 else size

    def apply(self, image: Image) -> Image:
        """Returns the upright picture, contiguous in memory."""
        if self.quarter_turns:
            image = np.asarray(cv2.rotate(image, _ROTATIONS[self.quarter_turns]), np.uint8)
        if self.mirrored:
            image = np.asarray(cv2.flip(image, 1), np.uint8)
        return np.ascontiguousarray(image)


def orientation_of(frame: VideoFrame) -> Orientation | None:
    """Reads the frame's display matrix, to the nearest quarter turn. EXIF arrives this way too."""
    # `frame.side_data` would tie the frame into a cycle, and keep its pixels until a collection.
    data = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if data is None:
        return None
    # The matrix sends (x, y) to (a x + c y, b x + d y), with y downwards.
    a, b, _, c, d = struct.unpack_from("5i", bytes(data))
    mirrored = a * d - b * c < 0
    if mirrored:
        a = -a
    turns = (0 if a >= 0 else 2) if abs(a) >= abs(b) else (1 if b < 0 else 3)
    return Orientation(turns, mirrored)


_UPRIGHT = Orientation()


class _Scalers(threading.local):
    """A scaler is slow to set up and unsafe to share, so each thread keeps one for each conversion."""

    def __init__(self) -> None:
        self.get: Callable[..., VideoReformatter] = lru_cache(16)(lambda *_: VideoReformatter())


_scalers = _Scalers()


def _pixels(plane: VideoPlane) -> Image:
    rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
    return rows.reshape(plane.height, -1)[:, : plane.width]


def _softened(plane: Image, step: float) -> Image:
    """Blurs a plane so that interpolating at every `step` pixels spreads as widely as averaging would."""
    side = (step * step - 1) / 24
    if side < _FAINTEST_BLUR:
        return plane
    sigma = (2 * math.log(1 / side - 2)) ** -0.5
    return np.asarray(cv2.GaussianBlur(plane, (3, 3), sigma), np.uint8)


def _halved(halves: list[Image], width: int, height: int) -> Image:
    """Halves the plane `halves[0]` as often as that size allows, and keeps the halves in the list.

    Halving averages every pixel in, which interpolation would not do over a longer step.
    """
    for plane in halves:
        rows, columns = plane.shape
        if rows < 2 * height or columns < 2 * width:
            break
        if plane is halves[-1]:
            halves.append(np.asarray(cv2.resize(plane, (columns // 2, rows // 2)), np.uint8))
    return plane


def _reformatted(picture: VideoFrame, width: int, height: int) -> Image:
    scaler = _scalers.get(picture.width, picture.height, picture.format.name, width, height)
    converted = scaler.reformat(picture, width, height, "bgr24", interpolation=Interpolation.AREA, threads=1)
    return np.asarray(converted.to_ndarray(), np.uint8)


class BgrConverter:
    """Converts one decoded picture to BGR at any size. Several sizes share the work of shrinking it."""

    def __init__(self, picture: VideoFrame) -> None:
        self._picture = picture
        self._halves: list[list[Image]] = []

    def at_size(self, width: int, height: int) -> Image:
        picture, layout = self._picture, self._picture.format.name
        smaller = width < picture.width and height < picture.height
        if not (smaller and layout in _PLANAR and picture.planes[0].line_size > 0):
            return _reformatted(picture, width, height)
        self._halves = self._halves or [[_pixels(plane)] for plane in picture.planes]
        # FFmpeg's quick conversion needs even sides, so an odd one gets a margin, which is cut off again.
        small = VideoFrame(width + width % 2, height + height % 2, layout)
        small.colorspace, small.color_range = picture.colorspace, picture.color_range
        for halves, plane in zip(self._halves, small.planes, strict=True):
            into = _pixels(plane)[:height, :width]
            rows, columns = into.shape
            source = _halved(halves, columns, rows)
            if halves is self._halves[0]:  # Only the brightness has detail that is fine enough to alias.
                source = _softened(source, min(source.shape[0] / rows, source.shape[1] / columns))
            cv2.resize(source, (columns, rows), into)
        return _reformatted(small, small.width, small.height)[:height, :width]


class DecodedFrame(Frame):
    """A picture in its decoder's own format. Any thread may convert it."""

    def __init__(
        self,
        t: float,
        index: int,
        picture: VideoFrame,
        orientation: Orientation = _UPRIGHT,
        pixel_aspect: float = 1.0,
    ) -> None:
        self.t, self.index = t, index
        self.size = orientation.turned((max(round(picture.width * pixel_aspect), 1), picture.height))
        self._converter, self._orientation = BgrConverter(picture), orientation
        self._recent: list[Image] = []
        self.main_picture: Callable[[float], Frame | None] | None = None
        # PyAV changes a frame's colour tags while it converts it.
        self._lock = threading.Lock()

    def bgr(self, longest: int | None = None) -> Image:
        size = fit_size(self.size, longest)
        with self._lock:
            for image in self._recent:
                if image.shape[1::-1] == size:
                    return image
            image = self._orientation.apply(self._converter.at_size(*self._orientation.turned(size)))
            image.flags.writeable = False
            self._recent = [image, *self._recent[:1]]
            return image

    def for_evidence(self, t: float) -> Frame:
        return (self.main_picture(t) if self.main_picture else None) or self
