"""Two cheap signs that a scene has changed: the size of a packet, and a glance at a picture."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from percept.geometry import Polygon
from percept.sources.arrays import fit
from percept.sources.orientation import Orientation

_REMEMBERED = 120
_FEWEST = 8
_CELLS = 96
_SAMPLES = 4
"""For each side of a cell."""
_LEAST_CHANGE = 0.04
"""Of a cell's brightness: half of what the motion detector takes for a change."""
_DARK = 40
"""Added to every brightness, so that noise in the dark is no large share of it."""


class EmptySize:
    """Learns how large a packet is that only says "the same again"."""

    def __init__(self) -> None:
        self._sizes: deque[int] = deque(maxlen=_REMEMBERED)

    def add(self, size: int) -> None:
        self._sizes.append(size)

    def limit(self, pixels: int) -> float:
        """The most bytes that can hide no thing. It is 0 where noise or rate control fills the packets."""
        if len(self._sizes) < _FEWEST:
            return 0.0
        # A quarter of what x264 spends on a frame of the smallest, faintest thing that motion finds.
        # The headers of empty P- and B-frames differ by up to 5 bytes.
        margin = max(math.sqrt(pixels) / 80, 6.0)
        sizes = sorted(self._sizes)
        usual = sizes[len(sizes) // 4]
        is_empty = usual - sizes[0] <= margin and usual <= 48 + pixels / 10_000
        return usual + margin if is_empty else 0.0


class Glance:
    """Compares pictures on a coarse grid, outside the areas to `ignore`."""

    def __init__(self, ignore: Sequence[Polygon]) -> None:
        self.orientation = Orientation()
        self._ignore = ignore
        self._scaler = VideoReformatter()

    def cells(self, picture: VideoFrame) -> NDArray[np.float32]:
        width, height = (_SAMPLES * side for side in fit((picture.width, picture.height), _CELLS))
        sampled = self._scaler.reformat(
            picture, width, height, "bgr24", interpolation=Interpolation.POINT, threads=1
        )
        image = self.orientation.apply(np.array(sampled.to_ndarray(), np.uint8))
        for polygon in self._ignore:
            corners = np.round(np.array(polygon) * image.shape[1::-1]).astype(np.int32)
            cv2.fillPoly(image, [corners], (0, 0, 0))
        cells = cv2.resize(image, None, fx=1 / _SAMPLES, fy=1 / _SAMPLES, interpolation=cv2.INTER_AREA)
        return np.log(cells.astype(np.float32) + _DARK)


def differ(a: NDArray[np.float32], b: NDArray[np.float32]) -> bool:
    return a.shape != b.shape or bool(np.abs(a - b).max() > _LEAST_CHANGE)
