"""Computes a cheap colour histogram of a box, which serves as its appearance embedding."""

from __future__ import annotations

import cv2
import numpy as np

from percept.common.geometry import Box, pixel_slices
from percept.sources.base import Image

_SAMPLE = (12, 24)
_HUES, _GREYS = 6, 4
_BANDS = 2
LENGTH = _BANDS * (_HUES + _GREYS)

_LEVELS = np.arange(256)[:, None]
# Each pixel is shared between neighbouring bins, so that a slight change of light moves little weight.
_HUE_BINS = np.maximum(1 - abs((_LEVELS / 180 * _HUES - np.arange(_HUES) + 3) % _HUES - 3), 0)
_GREY_BINS = np.maximum(1 - abs(np.clip((_LEVELS - 25) / 65, 0, _GREYS - 1) - np.arange(_GREYS)), 0)
# Without a mask, the middle of a box is more likely to show the object than its sides are.
_MIDDLE = np.tile(np.hanning(_SAMPLE[0] + 2)[1:-1], (_SAMPLE[1], 1))


def describe(image: Image, box: Box, mask: Image | None = None) -> tuple[float, ...]:
    """Returns the colours of a box's upper and lower half, as a unit vector to compare by cosine.

    `image` is BGR. `mask` has the image's size, and is not zero on the pixels that belong to objects.
    """
    crop = pixel_slices(box, image.shape[1], image.shape[0])
    weight = _MIDDLE
    if mask is not None:
        inside = cv2.resize(mask[crop], _SAMPLE, interpolation=cv2.INTER_NEAREST) > 0
        weight = _MIDDLE * inside if inside.any() else _MIDDLE
    hsv = cv2.cvtColor(cv2.resize(image[crop], _SAMPLE), cv2.COLOR_BGR2HSV).reshape(_BANDS, -1, 3)
    hue, saturation, value = (hsv[..., channel].astype(np.intp) for channel in range(3))
    weight = weight.reshape(_BANDS, -1)
    coloured = weight * np.clip((saturation * (value / 255) - 12) / 36, 0, 1)
    hues = coloured[:, None] @ _HUE_BINS[hue]
    greys = (weight - coloured)[:, None] @ _GREY_BINS[value]
    counts = np.concatenate([hues, greys], axis=2).ravel()
    return tuple(np.sqrt(counts / counts.sum()).round(3).tolist())
