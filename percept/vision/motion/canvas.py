"""The small picture that the detector works on, and rectangles in it.

Every frame is scaled to `LONGEST`, so a length in canvas pixels is a fixed fraction of the picture.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import Box, Polygon

LONGEST = 384
SHORTEST = 16

Pixels = NDArray[Any]
"""Any array that OpenCV takes or returns. A mask is uint8, 0 or 1; planes have the shape (3, h, w)."""

# On a log scale a change of light adds the same to every pixel. The 40 keeps noise in the dark small.
_LOG = np.round(120 * np.log1p(np.arange(256) / 40)).astype(np.uint8)
WHITE = int(_LOG[-1])


class Rect(NamedTuple):
    """A rectangle of canvas pixels from `left` and `top` up to, but without, `right` and `bottom`."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, box: Box, shape: Sequence[int]) -> Rect:
        height, width = shape[-2:]
        left, top = round(box[0] * width), round(box[1] * height)
        return cls(left, top, max(round(box[2] * width), left + 1), max(round(box[3] * height), top + 1))

    @classmethod
    def around(cls, rects: Iterable[Rect]) -> Rect:
        lefts, tops, rights, bottoms = zip(*rects, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    def box(self, shape: Sequence[int]) -> Box:
        height, width = shape[-2:]
        return self.left / width, self.top / height, self.right / width, self.bottom / height

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def longest(self) -> int:
        return max(self.right - self.left, self.bottom - self.top)

    @property
    def area(self) -> int:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    def crop(self, pixels: Pixels) -> Pixels:
        """Returns a view of this part of a mask or of planes."""
        left, top, right, bottom = self
        if left < 0 or top < 0:
            return pixels[..., max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
        return pixels[..., top:bottom, left:right]

    def grown(self, by: int) -> Rect:
        return Rect(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def moved(self, x: int, y: int) -> Rect:
        return Rect(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def within(self, other: Rect) -> Rect:
        """Returns the intersection."""
        return Rect(
            max(self[0], other[0]), max(self[1], other[1]), min(self[2], other[2]), min(self[3], other[3])
        )

    def inside(self, shape: Sequence[int]) -> Rect:
        return self.within(Rect(0, 0, shape[-1], shape[-2]))

    def at_edge(self, shape: Sequence[int]) -> bool:
        return self.left <= 0 or self.top <= 0 or self.right >= shape[-1] or self.bottom >= shape[-2]

    def shared(self, other: Rect) -> int:
        """Returns the area of the intersection."""
        if self[0] >= other[2] or other[0] >= self[2] or self[1] >= other[3] or other[1] >= self[3]:
            return 0
        return self.within(other).area

    def iou(self, other: Rect) -> float:
        shared = self.shared(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def gap(self, other: Rect) -> int:
        """Returns how far apart two rectangles are, which is negative if they overlap."""
        return max(self[0] - other[2], other[0] - self[2], self[1] - other[3], other[1] - self[3])


def fit(image: Pixels) -> Pixels:
    """Returns the BGR image at the canvas's size."""
    height, width = image.shape[:2]
    scale = LONGEST / max(height, width)
    size = max(round(width * scale), SHORTEST), max(round(height * scale), SHORTEST)
    return image if size == (width, height) else cv2.resize(image, size)


def to_planes(image: Pixels) -> Pixels:
    """Splits a BGR image into its three planes, on the log scale."""
    planes = np.empty((3, *image.shape[:2]), np.uint8)
    cv2.split(image, list(planes))
    cv2.LUT(flat(planes), _LOG, flat(planes))
    return planes


def flat(planes: Pixels) -> Pixels:
    """Returns the three planes one above the other, as OpenCV needs them."""
    return planes.reshape(-1, planes.shape[-1])


def distance(a: Pixels, b: Pixels) -> Pixels:
    """Returns for each pixel the largest difference of any plane."""
    largest: Pixels = cv2.absdiff(flat(a), flat(b)).reshape(a.shape).max(axis=0)
    return largest


def square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)


def watched_mask(ignore: Sequence[Polygon], shape: Sequence[int]) -> Pixels:
    """Returns a mask of the pixels outside the ignored polygons."""
    height, width = shape[-2:]
    mask = np.ones((height, width), np.uint8)
    for polygon in ignore:
        cv2.fillPoly(mask, [np.round(np.array(polygon) * (width, height) - 0.5).astype(np.int32)], (0,))
    return mask
