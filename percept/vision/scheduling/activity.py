"""Finds where the picture is changing, which tells the scheduler when and where to call the detector."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from percept.common.geometry import Box, Polygon
from percept.sources.base import Frame
from percept.vision.motion.background import YOUNG_SECONDS, Background, FrameDiff
from percept.vision.motion.blobs import LARGE, Blob, BlobKind
from percept.vision.motion.canvas import LONGEST, Rect, fit, to_planes, watched_mask
from percept.vision.motion.change_gate import ChangeGate
from percept.vision.motion.classification import find_blobs

LEAST_CONFIDENCE = 0.3
"""Of a blob. It is lower than the motion detector's own, since a needless call raises no alarm."""
STILL_SECONDS, STILL_SHARE = 0.4, 0.5
"""A patch lies still if this share of it has not changed for so long."""
NEW_SCENE = 0.6
"""The share of the picture that must change for the background to be learnt afresh."""


class ActivityDetector:
    """Subtracts the background, and follows nothing."""

    def __init__(self, ignore: Sequence[Polygon]) -> None:
        self._ignore, self._gate = ignore, ChangeGate()
        self._background: Background | None = None
        self._t = self._skipped_at = 0.0
        self._unsettled = True

    def is_still(self, frame: Frame) -> bool:
        """Whether nothing has changed since the last frame that was not still."""
        still = self._background is not None and self._gate.can_skip(frame, self._background, self._unsettled)
        if still:
            self._skipped_at = frame.t
        return still

    def find(self, frame: Frame, moving: Sequence[Box]) -> list[Box] | None:
        """Returns the boxes of what has changed, or None in a new scene. `moving` things are not learnt."""
        t, planes = frame.t, to_planes(fit(frame.bgr(longest=LONGEST)))
        background, seconds, after_skips = self._background, max(t - self._t, 0.0), self._skipped_at > self._t
        self._t = t
        diff = (
            background.compare(t, planes) if background and background.planes.shape == planes.shape else None
        )
        if (
            background is None
            or diff is None
            or (background.age > YOUNG_SECONDS and diff.changed.mean() > NEW_SCENE)
        ):
            self._background = Background(t, planes, watched_mask(self._ignore, planes.shape))
            self._unsettled = True
            return None
        known = [Rect.of(box, planes.shape) for box in moving]
        found = [
            blob.rect.box(planes.shape) for blob in find_blobs(diff, known) if _may_be_a_thing(blob, diff)
        ]
        covered = np.zeros_like(diff.changed)
        for rect in known:
            rect.grown(2).crop(covered)[:] = 1
        background.learn(diff, covered, seconds, after_skips)
        self._unsettled = bool(found) or background.age < YOUNG_SECONDS
        return found


def _may_be_a_thing(blob: Blob, diff: FrameDiff) -> bool:
    """A large patch that moves counts even if it looks like light, as a car does when it is blurred."""
    if blob.kind is BlobKind.OBJECT and blob.confidence >= LEAST_CONFIDENCE:
        return True
    large = blob.kind is not BlobKind.CLUTTER and blob.area >= LARGE * diff.changed.size
    return large and blob.still_share(diff, STILL_SECONDS) < STILL_SHARE
