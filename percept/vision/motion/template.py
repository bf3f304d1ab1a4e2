"""How one entity looks, as a sparse set of its pixels that can be searched for."""

from __future__ import annotations

import math

import numpy as np

from percept.vision.motion.blobs import Blob
from percept.vision.motion.canvas import Pixels, Rect

POINTS = 80
STEPS = 5
"""Shifts tried on each side of where it is expected."""
SIZE_SECONDS = 0.5
SAMPLE_SECONDS = 0.25
HIDDEN_SECONDS = 8.0
# Steps of the golden ratio spread the points evenly, whatever the width of the rows.
_SPREAD = np.sort(np.arange(POINTS) * 0.6180339887 % 1)
_FIT = (0.3 + 0.7 * np.exp(-0.5 * (np.arange(256) / 22) ** 2)).astype(np.float32)
_SHIFTS = np.arange(-STEPS, STEPS + 1)
_ACROSS, _DOWN = (axis.ravel() for axis in np.meshgrid(_SHIFTS, _SHIFTS))
_PULL = 0.12 * (_ACROSS**2 + _DOWN**2) / STEPS**2


class Template:
    def __init__(self, blob: Blob, planes: Pixels, t: float) -> None:
        self.width, self.height = float(blob.rect.width), float(blob.rect.height)
        self.area = float(blob.area)
        self.apart = 0.0
        """Seconds for which it was seen on its own, which shows that it is no piece of something else."""
        self._whole_at, self._whole_in = t, blob.rect
        self._sample(blob, planes, t)

    def update(self, blob: Blob, planes: Pixels, t: float, outright: bool = False) -> None:
        """Take in a whole view of it. With `outright`, its earlier size is forgotten."""
        seconds = min(t - self._whole_at, SIZE_SECONDS / 2)
        rate = 1.0 if outright else -math.expm1(-seconds / SIZE_SECONDS)
        self.width += rate * (blob.rect.width - self.width)
        self.height += rate * (blob.rect.height - self.height)
        self.area += rate * (blob.area - self.area)
        self.apart += seconds
        self._whole_at, self._whole_in = t, blob.rect
        if outright or t - self._sampled >= SAMPLE_SECONDS:
            self._sample(blob, planes, t)

    def partly_hidden(self, blob: Blob, t: float) -> bool:
        """Whether the blob is too small to be all of it. A post hides it only near where that began."""
        shrunk = blob.area < 0.72 * self.area or blob.rect.height < 0.8 * self.height
        near = blob.rect.gap(self._whole_in) < self.width
        return shrunk and near and t - self._whole_at < HIDDEN_SECONDS

    def _sample(self, blob: Blob, planes: Pixels, t: float) -> None:
        rect = blob.rect
        pixels = np.flatnonzero(blob.mask)
        rows, columns = np.divmod(pixels[(_SPREAD * len(pixels)).astype(np.intp)], rect.width)
        self._across, self._down = (columns + 0.5) / rect.width, (rows + 0.5) / rect.height
        self._colours = rect.crop(planes)[:, rows, columns]
        self._sampled = t

    def at(self, rect: Rect) -> Rect:
        """A box of its own size with the same centre."""
        left = round((rect.left + rect.right - self.width) / 2)
        top = round((rect.top + rect.bottom - self.height) / 2)
        return Rect(left, top, left + max(round(self.width), 1), top + max(round(self.height), 1))

    def find(self, near: Rect, planes: Pixels, unclaimed: Pixels) -> tuple[Rect, float]:
        """Where it fits best, and how well, from 0 to 1. `unclaimed` weighs each pixel of the picture."""
        rect = self.at(near)
        step = max(round(math.sqrt(rect.area) / 22), 1)
        height, width = unclaimed.shape
        columns = (rect.left + self._across * rect.width).astype(np.intp) + step * _SHIFTS[:, None]
        rows = (rect.top + self._down * rect.height).astype(np.intp) + step * _SHIFTS[:, None]
        starts, offsets = np.clip(rows, 0, height - 1) * width, np.clip(columns, 0, width - 1)
        places = (starts[:, None] + offsets).reshape(len(_PULL), -1)
        found = planes.reshape(3, -1).take(places, axis=1)
        wanted = self._colours[:, None]
        misfit = (np.maximum(found, wanted) - np.minimum(found, wanted)).max(axis=0)
        fits = (_FIT.take(misfit) * unclaimed.take(places)).mean(axis=1)
        best = int((fits - _PULL).argmax())
        return rect.moved(step * int(_ACROSS[best]), step * int(_DOWN[best])), float(fits[best])
