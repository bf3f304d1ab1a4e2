"""Whether the place of a standing thing still looks as it did when the detector saw the thing there."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import Box, clamp
from percept.sources.base import Image

Steps = NDArray[np.float32]

_SIZE = (12, 12)
SAME = 0.7
"""The correlation above which it is unchanged. It is blind to the light growing brighter or dimmer."""
_NOISE = 9.0


class Patch:
    def __init__(self, image: Image, box: Box) -> None:
        self.box = box
        self._steps = self._sample(image)

    def still_in(self, image: Image) -> bool:
        return all(
            _likeness(then, now) > SAME for then, now in zip(self._steps, self._sample(image), strict=True)
        )

    def _sample(self, image: Image) -> tuple[Steps, Steps]:
        """Steps down and across, kept apart so that a strong line of the background can't vouch alone."""
        height, width = image.shape[:2]
        x1, y1, x2, y2 = clamp(self.box)
        left, top = min(int(x1 * width), width - 1), min(int(y1 * height), height - 1)
        crop = image[top : math.ceil(y2 * height) + 1, left : math.ceil(x2 * width) + 1]
        levels = cv2.resize(crop, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        return np.diff(levels, axis=0).ravel(), np.diff(levels, axis=1).ravel()


def _likeness(a: Steps, b: Steps) -> float:
    floor = _NOISE * a.size
    return (float(a @ b) + floor) / math.sqrt((float(a @ a) + floor) * (float(b @ b) + floor))
