"""Follows boxes from one frame to the next by sparse optical flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import Box, Point, clamp
from percept.sources.base import Image

LONGEST = 640
"""The longer side of the grey picture in which flow is measured."""
_GRID = np.array([(x, y) for x in (0.3, 0.43, 0.57, 0.7) for y in np.linspace(0.12, 0.7, 6)])
"""Points in fractions of a box. Its sides are mostly background, and its lowest part is swinging legs."""
_WINDOW, _LEVELS = (11, 11), 3
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.03
ROUND_TRIP = 1.5
"""A point counts if following it back ends within this many pixels of where it began."""
LEAST_POINTS = 5

Points = NDArray[np.float32]


def follow(
    before: Image, after: Image, boxes: Sequence[Box], guesses: Sequence[Point] | None = None
) -> list[Box | None]:
    """Returns where each box has moved, or None where that can't be measured. `guesses` are likely moves."""
    if not boxes or before.shape != after.shape:
        return [None] * len(boxes)
    size = np.array(before.shape[::-1])
    corners = np.array([clamp(box) for box in boxes]).reshape(-1, 2, 1, 2)
    start = ((corners[:, 0] + _GRID * (corners[:, 1] - corners[:, 0])) * size).astype(np.float32)
    guess = (np.array(guesses)[:, None] * size).astype(np.float32) if guesses else np.float32(0)
    end, found = _track(before, after, start, start + guess)
    back, returned = _track(after, before, end, end - guess)
    good = found & returned & (np.abs(back - start).max(2) < ROUND_TRIP)
    moved: list[Box | None] = []
    for (x1, y1, x2, y2), moves, counts in zip(boxes, end - start, good, strict=True):
        if counts.sum() < LEAST_POINTS:
            moved.append(None)
        else:
            x, y = (np.median(moves[counts], 0) / size).tolist()
            moved.append((x1 + x, y1 + y, x2 + x, y2 + y))
    return moved


def _track(before: Image, after: Image, start: Points, guess: Points) -> tuple[Points, NDArray[np.bool_]]:
    end, status, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        start.reshape(-1, 1, 2),
        guess.reshape(-1, 1, 2).copy(),
        winSize=_WINDOW,
        maxLevel=_LEVELS,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return cast(Points, end.reshape(start.shape)), status.reshape(start.shape[:2]) > 0
