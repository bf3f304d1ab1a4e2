"""One entity's appearance, as a sparse set of its pixels that can be searched for."""

from __future__ import annotations

import math

import cv2
import numpy as np

from percept.vision.motion.background import FrameDiff
from percept.vision.motion.blobs import Blob
from percept.vision.motion.canvas import Pixels, Rect

POINTS = 64
STEPS = 4
"""Shifts tried on each side of where it is expected."""
SIZE_SECONDS = 0.5
SAMPLE_SECONDS = 0.25
HIDDEN_SECONDS = 8.0
COASTING_SECONDS = 0.7
TURN_SECONDS = 0.4
# Steps of the golden ratio spread the points evenly, whatever the width of the rows.
_SPREAD = np.sort(np.arange(POINTS) * 0.6180339887 % 1)
_FIT = (0.3 + 0.7 * np.exp(-0.5 * (np.arange(256) / 22) ** 2)).astype(np.float32)
_EVENLY = np.full(POINTS, 1 / (255 * POINTS), np.float32)
_SHIFTS = np.arange(-STEPS, STEPS + 1)
_ACROSS, _DOWN = (axis.ravel() for axis in np.meshgrid(_SHIFTS, _SHIFTS))
_PULL = 0.09 * (_ACROSS**2 + _DOWN**2) / STEPS**2


class Template:
    """An entity's usual size, its velocity and a sample of its colours."""

    def __init__(self, blob: Blob, planes: Pixels, t: float) -> None:
        self.width, self.height = float(blob.rect.width), float(blob.rect.height)
        self.area = float(blob.area)
        self.apart = 0.0
        """Seconds for which it was seen on its own, which shows that it is no piece of something else."""
        self._whole_at, self._whole_in, self._whole_area = t, blob.rect, blob.area
        self._sample(blob, planes, t)
        self._t, self._centre = t, _centre(blob.rect)
        self._velocity: complex | None = None

    def update(self, blob: Blob, planes: Pixels, t: float, outright: bool = False) -> None:
        """Learns from a blob that shows all of it. With `outright`, its earlier size is forgotten."""
        seconds = min(t - self._whole_at, SIZE_SECONDS / 2)
        rate = 1.0 if outright else -math.expm1(-seconds / SIZE_SECONDS)
        self.width += rate * (blob.rect.width - self.width)
        self.height += rate * (blob.rect.height - self.height)
        self.area += rate * (blob.area - self.area)
        self.apart += seconds
        self._whole_at, self._whole_in, self._whole_area = t, blob.rect, blob.area
        if outright or t - self._sampled >= SAMPLE_SECONDS:
            self._sample(blob, planes, t)

    def partly_hidden(self, blob: Blob, diff: FrameDiff) -> bool:
        """Returns whether the blob is too small to be all of it.

        A post can hide it only near where it was last whole.
        """
        shrunk = blob.area < 0.72 * self.area or blob.rect.height < 0.8 * self.height
        if not shrunk or self._whole_in.at_edge(diff.planes.shape) or self.apart < SIZE_SECONDS:
            return False
        # What drives away shrinks too, but keeps its shape.
        across, down = blob.rect.width / self.width, blob.rect.height / self.height
        receding = abs(across - down) < 0.12 and blob.area > 0.75 * self._whole_area
        near = blob.rect.gap(self._whole_in) < self.width
        return near and not receding and diff.t - self._whole_at < HIDDEN_SECONDS

    def _sample(self, blob: Blob, planes: Pixels, t: float) -> None:
        rect = blob.rect
        pixels = np.flatnonzero(blob.mask)
        rows, columns = np.divmod(pixels[(_SPREAD * len(pixels)).astype(np.intp)], rect.width)
        self._across, self._down = (columns + 0.5) / rect.width, (rows + 0.5) / rect.height
        self._colours = rect.crop(planes)[:, rows, columns]
        self._sampled = t

    def expected(self, t: float) -> Rect | None:
        """Predicts its box from its own recent movement, which follows a turn sooner than the graph does."""
        if self._velocity is None or t - self._t > COASTING_SECONDS:
            return None
        return self._around(self._centre + self._velocity * (t - self._t))

    def move(self, rect: Rect, t: float, alone: bool) -> None:
        """Records where it was found. Among others that is less sure, so its velocity changes slowly."""
        seconds, centre = t - self._t, _centre(rect)
        if seconds > COASTING_SECONDS:
            self._velocity = None
        elif seconds > 0:
            velocity = (centre - self._centre) / seconds
            known = velocity if self._velocity is None else self._velocity
            rate = -math.expm1(-seconds / (TURN_SECONDS if alone else 2 * TURN_SECONDS))
            self._velocity = known + rate * (velocity - known)
        self._t, self._centre = t, centre

    def _around(self, centre: complex) -> Rect:
        left, top = round(centre.real - self.width / 2), round(centre.imag - self.height / 2)
        return Rect(left, top, left + max(round(self.width), 1), top + max(round(self.height), 1))

    def at(self, rect: Rect) -> Rect:
        """Returns a box of its own size with the same centre."""
        return self._around(_centre(rect))

    def find(self, near: Rect, planes: Pixels, weights: Pixels) -> tuple[Rect, float]:
        """Returns where it fits best, and how well from 0 to 1. `weights` weighs each pixel, up to 255."""
        rect = self.at(near)
        step = max(round(math.sqrt(rect.area) / 19), 1)
        height, width = weights.shape
        columns = (rect.left + self._across * rect.width).astype(np.intp) + step * _SHIFTS[:, None]
        rows = (rect.top + self._down * rect.height).astype(np.intp) + step * _SHIFTS[:, None]
        starts, offsets = rows.clip(0, height - 1) * width, columns.clip(0, width - 1)
        places = (starts[:, None] + offsets).reshape(len(_PULL), -1)
        found = planes.reshape(3, -1).take(places, axis=1)
        wanted = self._colours[:, None]
        misfit = (np.maximum(found, wanted) - np.minimum(found, wanted)).max(axis=0)
        fits = (cv2.LUT(misfit, _FIT) * weights.take(places)) @ _EVENLY
        best = int((fits - _PULL).argmax())
        return rect.moved(step * int(_ACROSS[best]), step * int(_DOWN[best])), float(fits[best])


def _centre(rect: Rect) -> complex:
    return complex(rect.left + rect.right, rect.top + rect.bottom) / 2
