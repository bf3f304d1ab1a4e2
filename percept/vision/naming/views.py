"""Cuts the picture of one thing that the naming model gets, and says when that can't show what it is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from percept.common.geometry import Box, clamp
from percept.core.inputs import NamingDoubt
from percept.sources.base import Image

CONTEXT = 1.6
"""The crop's side, in the thing's longer sides. A box of motion often lacks the legs or the head."""
SMALLEST = 24
"""The longer side, in pixels, below which the model is not asked."""
BLACK, DIM = 32, 110
"""The level of a thing's brightest parts below which the model is not asked, and is often wrong."""
CHANGED = 6.0
"""The mean difference in level from which two views are worth a call each."""
_THUMBNAIL = 16
_LARGEST = 448


@dataclass(frozen=True, slots=True)
class View:
    """A square crop around one thing."""

    crop: Image
    size: int
    """The thing's longer side, in pixels."""
    brightest: float
    thumbnail: Image

    @property
    def doubt(self) -> NamingDoubt | None:
        """Why the model need not be asked at all."""
        if self.size < SMALLEST:
            return NamingDoubt.TOO_SMALL
        return NamingDoubt.TOO_DARK if self.brightest < BLACK else None

    @property
    def is_dim(self) -> bool:
        return self.brightest < DIM

    def differs_from(self, thumbnail: Image) -> bool:
        return float(cv2.absdiff(self.thumbnail, thumbnail).mean()) >= CHANGED


def cut_view(picture: Image, box: Box) -> View:
    """Returns the view of that box. Near the picture's edge, the square is moved to lie inside."""
    height, width = picture.shape[:2]
    x1, y1, x2, y2 = np.multiply(clamp(box), (width, height, width, height))
    size = max(round(max(x2 - x1, y2 - y1)), 1)
    across, down = (min(round(size * CONTEXT), most) for most in (width, height))
    left = int(np.clip((x1 + x2 - across) / 2, 0, width - across))
    top = int(np.clip((y1 + y2 - down) / 2, 0, height - down))
    crop = picture[top : top + down, left : left + across]
    crop = _resized(crop, _LARGEST) if min(across, down) > _LARGEST else crop.copy()
    row, column = min(int(y1), height - 1), min(int(x1), width - 1)
    thing = _resized(picture[row : int(y2) + 1, column : int(x2) + 1], 2 * _THUMBNAIL)
    return View(crop, size, float(np.percentile(thing.max(axis=2), 98)), _resized(crop, _THUMBNAIL))


def _resized(image: Image, side: int) -> Image:
    return cast(Image, cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA))
