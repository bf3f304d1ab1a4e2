"""Follows a box from one frame to the next, by matching the pixels of its middle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import Box, Point, clamp
from percept.sources.base import Image

Pixels = NDArray[np.float32]

LONGEST = 640
"""The longer side of the picture in which flow is measured."""
SIDE = 32
"""Every box is scaled to this many pixels, so that near and far things cost and move alike."""
TORSO, BODY = (0.2, 0.08, 0.8, 0.6), (0.03, 0.1, 0.97, 0.9)
"""The part that is matched, of a tall box and of any other. A person's is mostly background and legs."""
TALL = 1.4
"""The height over the width from which a box is tall."""
REACH = 14
"""How far from the expected place a match is looked for, in those pixels."""
SURPRISE = 1.0
"""What a match at the full reach costs, in the logarithm of the error. It decides between look-alikes."""
LEAST_VISIBLE = 0.7
"""The share of that part that must be free of nearer things."""
CHANGED_LEVELS, UNCHANGED_WEIGHT = 12, 0.2
"""Pixels that changed less than this count less, so that a post in front does not hold the box back."""
AS_GOOD, MOST_AS_GOOD = 0.1, 40
"""If more places than this match about as well as the best, the thing is too plain to be followed."""
_NOISE = 25.0
"""A squared error that any two frames have."""
_STEPS = np.arange(-REACH, REACH + 1) / REACH
_DISTANCES = (_STEPS[:, None] ** 2 + _STEPS**2).astype(np.float32)


def follow(
    before: Image, after: Image, box: Box, guess: Point = (0.0, 0.0), in_front: Sequence[Box] = ()
) -> Box | None:
    """Returns where the box has moved, or None if that can't be told. `guess` is its likely move."""
    if before.shape != after.shape:
        return None
    size = np.array(before.shape[1::-1])
    corners = np.reshape(clamp(box), (2, 2)) * size
    extent = corners[1] - corners[0]
    if extent.min() < 2:
        return None
    step = extent.max() / SIDE
    low, high = corners[0] + np.reshape(TORSO if extent[1] > TALL * extent[0] else BODY, (2, 2)) * extent
    shape = np.maximum(np.round((high - low) / step), 3).astype(int)
    weights = np.ones(shape[::-1], np.float32)
    for other in in_front:
        (x1, y1), (x2, y2) = np.clip((np.reshape(other, (2, 2)) * size - low) / step, 0, shape).astype(int)
        weights[y1:y2, x1:x2] = 0
    if weights.mean() < LEAST_VISIBLE:
        return None
    template = _sample(before, low, shape, step)
    changed = np.abs(template - _sample(after, low, shape, step)).max(2) > CHANGED_LEVELS
    weights *= np.where(changed, 1.0, UNCHANGED_WEIGHT)
    window = _sample(after, low + guess * size - REACH * step, shape + 2 * REACH, step)
    errors = np.log(_squared_errors(window, template, weights) + _NOISE)
    costs = errors + SURPRISE * _DISTANCES
    row, column = divmod(int(costs.argmin()), len(costs))
    if not (0 < row < 2 * REACH and 0 < column < 2 * REACH):
        return None
    if np.count_nonzero(errors < errors[row, column] + AS_GOOD) > MOST_AS_GOOD:
        return None
    best = column + _between(costs[row, column - 1 :]), row + _between(costs[row - 1 :, column])
    x, y = (guess + (np.array(best) - REACH) * step / size).tolist()
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


def _sample(image: Image, corner: NDArray[np.float64], shape: NDArray[np.int64], step: float) -> Pixels:
    """Cuts out `shape` pixels of the size `step`. Beyond the picture its border is repeated."""
    fine = min(int(step) + 1, 3)
    scale = step / fine
    x, y = corner + (scale - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.array([[scale, 0, x], [0, scale, y]])
    cut = cv2.warpAffine(image, matrix, (shape * fine).tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(cut, shape.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)


def _squared_errors(window: Pixels, template: Pixels, weights: Pixels) -> Pixels:
    """Returns the weighted mean of the squared differences, for each place of the template in the window."""
    weights = weights / (3 * weights.sum())
    weighted = template * weights[..., None]
    own = cv2.matchTemplate(np.einsum("yxc,yxc->yx", window, window), weights, cv2.TM_CCORR)
    shared = cv2.matchTemplate(window, weighted, cv2.TM_CCORR)
    return cast(Pixels, np.maximum(own - 2 * shared + np.vdot(weighted, template), 0.0))


def _between(costs: Pixels) -> float:
    """Returns how far from the second of three costs the bottom of their parabola is."""
    left, middle, right = costs[:3].tolist()
    return float((left - right) / (2 * max(left - 2 * middle + right, 1e-6)))
