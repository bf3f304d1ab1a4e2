"""Converts the pictures that FFmpeg decoded to upright BGR arrays."""

from __future__ import annotations

import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import Interpolation, VideoReformatter

from percept.sources.base import Frame, Image, fit_size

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
        self._picture, self._orientation = picture, orientation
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
            image = self._orientation.apply(self._convert(*self._orientation.turned(size)))
            image.flags.writeable = False
            self._recent = [image, *self._recent[:1]]
            return image

    def for_evidence(self, t: float) -> Frame:
        return (self.main_picture(t) if self.main_picture else None) or self

    def _convert(self, width: int, height: int) -> Image:
        picture = self._picture
        scaler = _scalers.get(picture.width, picture.height, picture.format.name, width, height)
        converted = scaler.reformat(
            picture, width, height, "bgr24", interpolation=Interpolation.AREA, threads=1
        )
        return np.asarray(converted.to_ndarray(), np.uint8)
