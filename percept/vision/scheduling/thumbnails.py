"""Makes grey thumbnails of parts of a picture, and compares them in a way that ignores the light."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import Box, clamp
from percept.sources.base import Image

Patch = NDArray[np.float32]

_NEIGHBOURS = (np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])
_NOISE = 6.0
"""The variance of steps between pixels that is taken for noise, so that two blank patches are the same."""
# On a log scale a change of light adds the same to every pixel, and leaves the steps between them alone.
_LOG = (120 * np.log1p(np.arange(256) / 40)).astype(np.float32)


def clear_of(box: Box, region: Box, side: int) -> NDArray[np.bool_]:
    """Returns the pixels of a region's thumbnail that lie clear of the box."""
    centres = (np.arange(side) + 0.5) / side
    clear = []
    for axis in (0, 1):
        length = region[axis + 2] - region[axis]
        at, margin = region[axis] + centres * length, 1.5 * length / side
        clear.append((at < box[axis] - margin) | (at > box[axis + 2] + margin))
    outside: NDArray[np.bool_] = clear[0][None, :] | clear[1][:, None]
    return outside


def unpack(data: bytes, side: int) -> Patch:
    return np.frombuffer(data, np.float32).reshape(side, side).copy()


def sample(grey: Image, box: Box, side: int, offset: tuple[int, int] = (0, 0)) -> Patch:
    """Returns the thumbnail of a box, moved by `offset` pixels as far as the picture allows."""
    height, width = grey.shape
    x1, y1, x2, y2 = clamp(box)
    left, top = min(int(x1 * width), width - 1), min(int(y1 * height), height - 1)
    across, down = max(math.ceil(x2 * width) - left, 1), max(math.ceil(y2 * height) - top, 1)
    left, top = min(max(left + offset[0], 0), width - across), min(max(top + offset[1], 0), height - down)
    crop = grey[top : top + down, left : left + across]
    return _LOG.take(cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA).astype(np.intp))


def correlate(a: Patch, b: Patch, mask: NDArray[np.bool_] | None = None) -> float:
    """Correlates the steps between pixels, within the mask if there is one.

    It takes the worse of down and across, since a kerb or a post behind the entity would match by itself.
    """
    worst = 1.0
    for ahead, behind in _NEIGHBOURS:
        x, y = a[ahead] - a[behind], b[ahead] - b[behind]
        if mask is not None:
            x, y = (steps[mask[ahead] & mask[behind]] for steps in (x, y))
        floor = _NOISE * max(x.size, 1)
        shared, own, other = (float(np.vdot(u, v)) + floor for u, v in ((x, y), (x, x), (y, y)))
        worst = min(worst, shared / math.sqrt(own * other))
    return worst
