"""Whether the place of a standing thing still looks as it did when the detector saw the thing there."""

from __future__ import annotations

import math

import cv2
import numpy as np

from percept.geometry import Box, clamp
from percept.sources.base import Image

_SIZE = (12, 12)
SAME = 0.8
"""The correlation above which it is unchanged. It is blind to the light growing brighter or dimmer."""
_NOISE = 4.0


class Patch:
    def __init__(self, image: Image, box: Box) -> None:
        self.box = box
        self._levels = self._sample(image)

    def still_in(self, image: Image) -> bool:
        then, now = self._levels, self._sample(image)
        floor = _NOISE**2
        likeness = ((then * now).mean() + floor) / math.sqrt((then.var() + floor) * (now.var() + floor))
        return bool(likeness > SAME)

    def _sample(self, image: Image) -> np.ndarray:
        height, width = image.shape[:2]
        x1, y1, x2, y2 = clamp(self.box)
        left, top = min(int(x1 * width), width - 1), min(int(y1 * height), height - 1)
        crop = image[top : math.ceil(y2 * height) + 1, left : math.ceil(x2 * width) + 1]
        levels = cv2.resize(crop, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        centred: np.ndarray = levels - levels.mean(axis=(0, 1))
        return centred
