"""The cheap first check, which skips frames in which nothing has changed."""

from __future__ import annotations

import cv2
import numpy as np

from percept.sources.base import Frame
from percept.vision.motion.background import Background
from percept.vision.motion.canvas import LONGEST, Pixels, distance, to_planes

THUMBNAIL = LONGEST // 4
"""Averaging down to this size hides noise, but not the smallest object."""
LEAST_CHANGE = 0.85
"""The change that opens the gate, as a share of the background's tolerance there."""
CALM_SECONDS = 5.0
"""For how long after the last change every frame passes, while the detector is unsettled."""
RECHECK_SECONDS = 1.0


class ChangeGate:
    """Compares a thumbnail of each frame with that of the last frame that it let through."""

    def __init__(self) -> None:
        self._cells: Pixels | None = None
        self._limits: Pixels | None = None
        self._changed = self._passed_at = 0.0

    def reset(self) -> None:
        """Lets the next frame through."""
        self._cells = None

    def can_skip(self, frame: Frame, background: Background, unsettled: bool) -> bool:
        """Returns whether the frame can be skipped.

        It is compared with the last frame that passed, not the previous one, so slow movement adds up. While
        the detector is `unsettled` about something, a still frame is evidence too.
        """
        t, cells = frame.t, to_planes(frame.bgr(longest=THUMBNAIL))
        if self._has_changed(cells, background):
            self._changed = t
        elif not unsettled or (t - self._changed > CALM_SECONDS and t - self._passed_at < RECHECK_SECONDS):
            return True
        self._cells, self._limits, self._passed_at = cells, None, t
        return False

    def _has_changed(self, cells: Pixels, background: Background) -> bool:
        if self._cells is None or self._cells.shape != cells.shape:
            return True
        if self._limits is None:
            size = cells.shape[2], cells.shape[1]
            self._limits = cv2.convertScaleAbs(cv2.resize(background.tolerance, size), alpha=LEAST_CHANGE)
            ignored = cv2.resize(255 * (1 - background.watched), size, interpolation=cv2.INTER_AREA)
            np.putmask(self._limits, ignored > 0, 255)
        return bool((distance(cells, self._cells) > self._limits).any())
