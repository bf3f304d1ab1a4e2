"""Frames that FFmpeg decoded."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter

from percept.sources.arrays import fit
from percept.sources.base import Frame, Image
from percept.sources.orientation import Orientation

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
        on_report: Callable[[bool], None] | None = None,
    ) -> None:
        self.t, self.index = t, index
        self.size = orientation.turned((max(round(picture.width * pixel_aspect), 1), picture.height))
        self._picture, self._orientation, self._on_report = picture, orientation, on_report
        self._recent: list[Image] = []
        self.finer: Callable[[float], Frame | None] | None = None
        # PyAV changes a frame's colour tags while it converts it.
        self._lock = threading.Lock()

    def bgr(self, longest: int | None = None) -> Image:
        size = fit(self.size, longest)
        with self._lock:
            for image in self._recent:
                if image.shape[1::-1] == size:
                    return image
            image = self._orientation.apply(self._convert(*self._orientation.turned(size)))
            image.flags.writeable = False
            self._recent = [image, *self._recent[:1]]
            return image

    def report(self, *, unchanged: bool) -> None:
        if self._on_report:
            self._on_report(unchanged)

    def for_evidence(self, t: float) -> Frame:
        return (self.finer(t) if self.finer else None) or self

    def _convert(self, width: int, height: int) -> Image:
        picture = self._picture
        scaler = _scalers.get(picture.width, picture.height, picture.format.name, width, height)
        converted = scaler.reformat(
            picture, width, height, "bgr24", interpolation=Interpolation.AREA, threads=1
        )
        return np.asarray(converted.to_ndarray(), np.uint8)
