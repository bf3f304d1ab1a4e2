"""The cheap gate: has anything changed since the last frame that was looked at?"""

from __future__ import annotations

import cv2

from percept.vision.motion.canvas import Pixels

CELL = 4
"""Canvas pixels are averaged in squares of this side, which hides noise but not the smallest thing."""
STIR = 7
"""The change of a cell, in levels out of 255, that opens the gate."""
CALM_SECONDS = 5.0
"""For how long after the last change an open question still gets every frame."""
RECHECK_SECONDS = 1.0


class Stillness:
    def __init__(self) -> None:
        self._cells: Pixels | None = None
        self._watched: Pixels | None = None
        self._changed = self._looked = 0.0

    def watch(self, watched: Pixels) -> None:
        """Start afresh, heeding only these pixels."""
        self._cells = None
        self._watched = None if watched.all() else watched

    def holds(self, t: float, image: Pixels, unsettled: bool) -> bool:
        """Whether the frame can be skipped.

        It is compared with the last frame looked at, not the previous one, so slow movement adds up.
        While something is `unsettled`, a still frame is evidence too.
        """
        if self._watched is not None:
            image = cv2.bitwise_and(image, image, mask=self._watched)
        cells = image
        for _ in range(CELL.bit_length() - 1):
            cells = cv2.resize(cells, (cells.shape[1] // 2, cells.shape[0] // 2))
        if self._cells is None or cv2.norm(cells, self._cells, cv2.NORM_INF) > STIR:
            self._changed = t
        elif not unsettled or (t - self._changed > CALM_SECONDS and t - self._looked < RECHECK_SECONDS):
            return True
        self._cells, self._looked = cells, t
        return False
