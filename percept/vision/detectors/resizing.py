"""Resizes a picture to the input size that a model takes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import cast

import cv2

from percept.sources.base import Image

STRIDE = 32
DEFAULT_PIXELS = 512 * 384
MOST_PIXELS = 1344 * 800
_LEAST_SIDE = 256
_MOST_ELONGATED = 3.0


@dataclass(frozen=True, slots=True)
class InputSizing:
    """The rule by which a model resizes a picture."""

    fixed: tuple[int, int] | None = None
    """The input's width and height, unless they follow the picture."""
    least: int = 0
    """The least area of an input that follows the picture."""
    stretches: bool = True
    """Whether the picture fills the input. If not, it keeps its shape and is padded."""
    stride: int = STRIDE
    """Each side of an input that follows the picture is a multiple of this."""

    def sizes(self, image: Image, pixels: int | None) -> tuple[tuple[int, int], tuple[int, int]]:
        """Returns the size of the input, and the size of the picture within it."""
        size = self.fixed or input_size(image, pixels, self.least, self.stride)
        if self.stretches:
            return size, size
        zoom = min(size[0] / image.shape[1], size[1] / image.shape[0])
        return size, (max(round(image.shape[1] * zoom), 1), max(round(image.shape[0] * zoom), 1))

    def shrunk(self, image: Image, pixels: int | None) -> Image:
        """Returns a picture that is no larger, and from which the model makes exactly the same input."""
        check_picture(image)
        _, extent = sizes = self.sizes(image, pixels)
        if extent[0] * extent[1] >= image.shape[0] * image.shape[1]:
            return image
        small = resized(image, extent)
        # Rounding can give the smaller picture a shape that leads to other sizes.
        return small if self.sizes(small, pixels) == sizes else image


def check_picture(image: Image) -> None:
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != "uint8" or not image.size:
        raise ValueError(f"expected a BGR picture of uint8, not {image.dtype} in the shape {image.shape}")


def input_size(image: Image, pixels: int | None, least: int, stride: int = STRIDE) -> tuple[int, int]:
    """Returns a width and height in whole strides, near the picture's shape and the preferred area."""
    cells = min(max(pixels or DEFAULT_PIXELS, least), MOST_PIXELS) / stride**2
    aspect = min(max(image.shape[1] / image.shape[0], 1 / _MOST_ELONGATED), _MOST_ELONGATED)
    short = max(round(math.sqrt(cells / max(aspect, 1 / aspect))), _LEAST_SIDE // stride)
    long = max(round(cells / short), math.ceil(least / stride**2 / short))
    return (long * stride, short * stride) if aspect >= 1 else (short * stride, long * stride)


def resized(image: Image, size: tuple[int, int]) -> Image:
    # Halving is the fast case of area averaging, and keeps the last, linear step from aliasing.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = cast(Image, cv2.resize(image, half, interpolation=cv2.INTER_AREA))
    return cast(Image, cv2.resize(image, size, interpolation=cv2.INTER_LINEAR))
