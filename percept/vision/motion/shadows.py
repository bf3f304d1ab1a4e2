"""Tells an object from the shadow that it casts."""

from __future__ import annotations

import cv2
import numpy as np

from percept.vision.motion.background import FrameDiff
from percept.vision.motion.blobs import Blob
from percept.vision.motion.canvas import Pixels, square

TEXTURED_AREA = 1200
"""A smaller patch has too little inside to show the ground's pattern."""
_WINDOW = (7, 7)


def solid_part(patch: Blob, solid: Pixels, diff: FrameDiff) -> Pixels:
    """Returns the part of a patch that is too dark or too coloured for a shadow, and hides the ground."""
    core: Pixels = patch.rect.crop(solid) & patch.mask
    if patch.area < TEXTURED_AREA or not core.any():
        return core
    return cv2.morphologyEx(core & (1 - _ground_shows(patch, diff)), cv2.MORPH_OPEN, square(3))


def between(core: Pixels) -> Pixels:
    """Adds the pixels with solid ones both above and below them: those are a pale shirt, not a shadow."""
    enclosed: Pixels = np.maximum.accumulate(core) & np.maximum.accumulate(core[::-1])[::-1]
    return enclosed


def _ground_shows(patch: Blob, diff: FrameDiff) -> Pixels:
    """Returns where the background's fine pattern is still there, as it is under even a deep shadow."""
    now, before = (detail(patch.rect.crop(planes)) for planes in (diff.planes, diff.expected))
    own, pattern, shared = (cv2.blur(p, _WINDOW) for p in (now * now, before * before, now * before))
    # An object's own edge can match one in the ground, but not at the same strength.
    shows: Pixels = ((shared > 0.65 * np.sqrt((own + 0.5) * (pattern + 0.5))) & (own < 2 * pattern)).view(
        np.uint8
    )
    return cv2.dilate(cv2.medianBlur(shows, 3), square(5))


def detail(planes: Pixels) -> Pixels:
    """Returns the fine pattern of a picture, which light leaves alone."""
    fine: Pixels = planes[1] - cv2.boxFilter(planes[1], cv2.CV_32F, (5, 5))
    return fine
