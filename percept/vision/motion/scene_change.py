"""Detects changes of the whole scene that no tone curve explains: a lamp, infrared, a turned camera."""

from __future__ import annotations

import cv2
import numpy as np

from percept.vision.motion.background import CONTRAST, Background, FrameDiff
from percept.vision.motion.blobs import Blob, BlobKind
from percept.vision.motion.canvas import Pixels, distance
from percept.vision.motion.objects import MotionObject

SUDDEN = 0.4
"""The share of the picture that must change with no object to explain it."""
RELIT = 0.3
"""The same, for a patch that is recognised as light."""
OVERWHELMING = 0.85
NOISE_KNOWN_SECONDS = 0.6
"""A younger background would take a noisy picture for one change after another."""
STEADY_SECONDS = 0.4
LONGEST_SECONDS = 2.0
BLANK_SECONDS = 10.0
"""A blank picture shows no absence, so it is waited out until a covered lens would have been reported."""


def scene_changed(
    diff: FrameDiff, blobs: list[Blob], objects: list[MotionObject], background: Background
) -> bool:
    """Returns whether the background must be learnt again.

    `objects` are those of the last frame processed, since one that comes close may fill much of the picture.
    """
    if background.age < NOISE_KNOWN_SECONDS:
        return False
    if diff.shift > CONTRAST and _is_blank(diff.planes) and not _is_blank(background.planes):
        return True
    watched = background.watched
    area = max(cv2.countNonZero(watched), watched.size // 4)
    changed, solid = cv2.countNonZero(diff.changed) / area, cv2.countNonZero(diff.solid) / area
    relit = sum(blob.area for blob in blobs if blob.kind is BlobKind.LIGHT) / area
    explained = 2 * sum(obj.rect.area for obj in objects if obj.blob) / area
    if solid > OVERWHELMING or relit > RELIT:
        return True
    return changed - explained > (SUDDEN if diff.shift > CONTRAST else 1.5 * SUDDEN)


class Relearning:
    """Waits for the picture to steady, since a camera hunts for its exposure after a change."""

    def __init__(self, t: float, before: Pixels) -> None:
        self.before = before
        self._began = self._steady_since = t
        self._steady: Pixels | None = None

    def done(self, t: float, planes: Pixels) -> bool:
        sample = np.ascontiguousarray(planes[:, ::8, ::8])
        if self._steady is None or self._steady.shape != sample.shape or _differ(sample, self._steady):
            self._steady, self._steady_since = sample, t
        if t - self._began < BLANK_SECONDS and _is_blank(planes) and not _is_blank(self.before):
            return False
        return t - self._steady_since >= STEADY_SECONDS or t - self._began >= LONGEST_SECONDS


def _is_blank(planes: Pixels) -> bool:
    low, high = np.percentile(cv2.resize(planes[1], (32, 24), interpolation=cv2.INTER_AREA), (3, 97))
    return bool(high - low < 3)


def _differ(a: Pixels, b: Pixels) -> bool:
    return bool((distance(a, b) > CONTRAST).mean() > 0.2)
