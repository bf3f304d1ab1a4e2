"""The learnt scene, and how a frame differs from it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from percept.vision.motion.canvas import Pixels, Rect, distance, flat
from percept.vision.motion.light import relight

CONTRAST = 11
"""The least difference that counts, in log levels: about 10% of the brightness."""
NOISE_SIGMAS = 3.2
LEARN_SECONDS = 4.0
NOISE_SECONDS = 15.0
LONGEST_STEP = 1.0
"""One frame teaches no more than this many seconds would, however long the gap before it."""
DEEPEST_SHADOW = 48
BRIGHTEST_GLOW = 24


@dataclass(slots=True)
class Comparison:
    """One frame beside the background."""

    t: float
    planes: Pixels
    expected: Pixels
    """The background in this frame's light."""
    shift: float
    """How far the light is from the background's, in levels."""
    tolerance: Pixels
    difference: Pixels
    changed: Pixels
    solid: Pixels
    """The changed pixels that a shadow or a glow would not explain."""
    last_moved: Pixels
    """For each pixel, the seconds from `origin` at which it last took a new value."""
    origin: float

    def still_for(self, rect: Rect) -> Pixels:
        return (self.t - self.origin) - rect.crop(self.last_moved)


class Background:
    """A running mean of each pixel, and how far that pixel strays when nothing is there."""

    def __init__(self, t: float, planes: Pixels, watched: Pixels) -> None:
        self.watched = watched
        self.age = 0.0
        self._mean = planes.astype(np.float32)
        self._variance = np.zeros(watched.shape, np.float32)
        self.tolerance: Pixels = np.full(watched.shape, CONTRAST, np.uint8)
        self._free = watched
        self._resting = planes.copy()
        self._last_moved = np.zeros(watched.shape, np.float32)
        self._confirmed = np.zeros(watched.shape, np.float32)
        self._origin = t

    @property
    def planes(self) -> Pixels:
        return cv2.convertScaleAbs(flat(self._mean)).reshape(self._mean.shape)

    def compare(self, t: float, planes: Pixels) -> Comparison:
        expected, shift = relight(self.planes, planes, self._free)
        self._time_stillness(t, planes)
        masks = self._classify(planes, expected)
        return Comparison(t, planes, expected, shift, self.tolerance, *masks, self._last_moved, self._origin)

    def replace(self, seen: Comparison, rect: Rect, mask: Pixels, planes: Pixels) -> None:
        """Make `planes`, which are in this frame's light, the background under the mask."""
        mean, expected = rect.crop(self._mean), rect.crop(seen.expected)
        where = mask > 0
        light = (expected - mean).mean(axis=(1, 2), keepdims=True)
        np.copyto(mean, np.maximum(planes - light, 0), where=where)
        np.copyto(expected, planes, where=where)
        np.copyto(rect.crop(self._confirmed), 0, where=where)
        fresh = self._classify(rect.crop(seen.planes), expected, rect)
        for whole, part in zip((seen.difference, seen.changed, seen.solid), fresh, strict=True):
            rect.crop(whole)[:] = part

    def confirmed_for(self, rect: Rect, mask: Pixels) -> float:
        """For how many seconds frames have shown the background under the mask."""
        return float(np.median(rect.crop(self._confirmed)[mask > 0]))

    def learn(self, seen: Comparison, covered: Pixels, seconds: float) -> None:
        """Move toward the frame. Where things cover the scene, follow only the light."""
        cv2.add(self._confirmed, (seconds,), self._confirmed, 1 - seen.changed)
        if seconds > LONGEST_STEP:
            # Frames were skipped while the light crept on. What still matches has been shown all along.
            agrees = np.concatenate([1 - (seen.changed | covered)] * 3)
            cv2.accumulateWeighted(flat(seen.planes), flat(self._mean), _rate(seconds, LEARN_SECONDS), agrees)
            seconds = LONGEST_STEP
        self.age += seconds
        self._free = self.watched & (1 - covered)
        # While the model is young, a plain mean of all frames so far learns faster.
        young = seconds / (self.age + seconds) if seconds else 0.0
        target = seen.planes.copy()
        for plane, expected in zip(target, seen.expected, strict=True):
            cv2.copyTo(expected, covered, plane)
        cv2.accumulateWeighted(flat(target), flat(self._mean), max(_rate(seconds, LEARN_SECONDS), young))
        stray = cv2.min(seen.difference, cv2.add(self.tolerance, self.tolerance)).astype(np.float32)
        rate = max(_rate(seconds, NOISE_SECONDS), young)
        cv2.accumulateWeighted(stray * stray, self._variance, rate, self._free)
        spread = cv2.convertScaleAbs(cv2.sqrt(self._variance), alpha=NOISE_SIGMAS)
        self.tolerance = np.maximum(cv2.max(spread, cv2.blur(spread, (5, 5))), np.full_like(spread, CONTRAST))

    def _classify(
        self, planes: Pixels, expected: Pixels, rect: Rect | None = None
    ) -> tuple[Pixels, Pixels, Pixels]:
        tolerance = rect.crop(self.tolerance) if rect else self.tolerance
        watched = rect.crop(self.watched) if rect else self.watched
        signed = cv2.addWeighted(flat(planes), 1, flat(expected), -1, 128).reshape(planes.shape)
        high, low = signed.max(axis=0), signed.min(axis=0)
        difference = distance(planes, expected)
        changed = (difference > tolerance) & watched
        tinted = high - low > difference // 4 + 7
        solid = changed & (tinted | (low < 128 - DEEPEST_SHADOW) | (high > 128 + BRIGHTEST_GLOW))
        return difference, changed, solid

    def _time_stillness(self, t: float, planes: Pixels) -> None:
        if t - self._origin > 3600:  # float32 would lose fractions of a second after some days
            self._last_moved -= t - self._origin
            self._origin = t
        moved = (distance(planes, self._resting) > self.tolerance).view(np.uint8)
        for resting, plane in zip(self._resting, planes, strict=True):
            cv2.copyTo(plane, moved, resting)
        np.putmask(self._last_moved, moved.view(bool), t - self._origin)


def _rate(seconds: float, memory: float) -> float:
    return -math.expm1(-seconds / memory)
