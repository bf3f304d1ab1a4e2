"""The cheap first check, which skips frames in which nothing has changed."""

from __future__ import annotations

import math

import cv2
import numpy as np

from percept.sources.base import Frame
from percept.vision.motion.background import Background
from percept.vision.motion.blobs import LARGE
from percept.vision.motion.canvas import LONGEST, Pixels, distance, square, to_planes

THUMBNAIL = LONGEST // 4
"""Averaging down to this size hides noise, but not the smallest object."""
LEAST_CHANGE = 0.85
"""The change that opens the gate, as a share of the background's tolerance there."""
CALM_SECONDS = 5.0
"""For how long after the last change every frame passes, while the detector is unsettled."""
RECHECK_SECONDS = 1.0
FEWEST_CELLS = 2
"""One cell is smaller than any patch that becomes a blob. A burnt-in clock often changes no more."""
LONGEST_WAIT = 0.35
"""Where frames are more seconds apart, waiting for the next one would cost too much time."""
FASTEST = 0.5
"""How far a small object is looked for in the next frame, in the picture's longer side a second."""


class _Limits:
    """The change that each cell may show, which is worked out again only when the background's noise has."""

    def __init__(self) -> None:
        self._watched: Pixels | None = None
        self._tolerance: Pixels | None = None
        self._ignored: Pixels = np.zeros((0, 0), np.uint8)
        self._limits = self._ignored

    def of(self, background: Background, size: tuple[int, int]) -> Pixels:
        if background.watched is not self._watched or self._ignored.shape[::-1] != size:
            self._watched, self._tolerance = background.watched, None
            ignored = cv2.resize(255 * (1 - background.watched), size, interpolation=cv2.INTER_AREA)
            self._ignored = cv2.threshold(ignored, 0, 255, cv2.THRESH_BINARY)[1]
        if background.tolerance is not self._tolerance:
            self._tolerance = background.tolerance
            limits = cv2.convertScaleAbs(cv2.resize(background.tolerance, size), alpha=LEAST_CHANGE)
            self._limits = cv2.max(limits, self._ignored)
        return self._limits


class ChangeGate:
    """Compares a thumbnail of each frame with that of the last frame that it let through.

    Rain, snow and insects in a camera's own light are small, bright, and somewhere else in every frame. So in
    a settled scene, a small change that only brightens passes once a second frame shows one nearby.
    """

    def __init__(self) -> None:
        self._cells: Pixels | None = None
        self._limits = _Limits()
        self._changed = self._passed_at = 0.0
        self._t = -math.inf
        self._glints: Pixels | None = None
        """The cells of the previous frame that were taken for glints."""

    def reset(self) -> None:
        """Lets the next frame through."""
        self._cells = None

    def can_skip(self, frame: Frame, background: Background, unsettled: bool) -> bool:
        """Returns whether the frame can be skipped.

        It is compared with the last frame that passed, not the previous one, so slow movement adds up. While
        the detector is `unsettled` about something, a still frame is evidence too.
        """
        t, cells = frame.t, to_planes(frame.bgr(longest=THUMBNAIL))
        seconds, self._t = t - self._t, t
        if self._has_changed(cells, background, not unsettled and 0 < seconds <= LONGEST_WAIT, seconds):
            self._changed = t
        elif not unsettled or (t - self._changed > CALM_SECONDS and t - self._passed_at < RECHECK_SECONDS):
            return True
        self._cells, self._passed_at = cells, t
        return False

    def _has_changed(self, cells: Pixels, background: Background, may_wait: bool, seconds: float) -> bool:
        earlier, self._glints = self._glints, None
        if self._cells is None or self._cells.shape != cells.shape:
            return True
        limits = self._limits.of(background, (cells.shape[2], cells.shape[1]))
        changed = (distance(cells, self._cells) > limits).view(np.uint8)
        count = cv2.countNonZero(changed)
        if count < FEWEST_CELLS:
            return False
        if not may_wait or count > LARGE * changed.size:
            return True
        darker = distance(np.minimum(cells, self._cells), self._cells) > limits
        if np.count_nonzero(darker) >= FEWEST_CELLS:
            return True
        reach = math.ceil(FASTEST * THUMBNAIL * seconds)
        if earlier is not None and cv2.dilate(earlier, square(2 * reach + 1))[changed > 0].any():
            return True
        self._glints = changed
        return False
