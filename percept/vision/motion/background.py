"""The background model, and how a frame differs from it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from percept.vision.motion.canvas import Pixels, Rect, distance, flat
from percept.vision.motion.light import pools, relight

CONTRAST = 11
"""The least difference that counts, in log levels: about 10% of the brightness."""
NOISE_SIGMAS = 3.2
LEARN_SECONDS = 4.0
NOISE_SECONDS = 15.0
SHORTEST_STEP = 0.35
"""Learning from frames closer in time than this costs more and adds little."""
FIRST_GUESS_SECONDS = 0.45
YOUNG_SECONDS = 2.5
"""For how long a new background learns from every frame, to estimate its noise."""
LONGEST_STEP = 1.0
"""One frame counts for no more than this many seconds, however long the gap before it."""
STAYED_SECONDS = 1.0
"""Light that keeps its level for this long is a lamp or the sun, and not a passing beam."""
DEEPEST_SHADOW = 48
BRIGHTEST_GLOW = 24


@dataclass(slots=True)
class FrameDiff:
    """One frame, compared with the background pixel by pixel."""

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
        """Returns for how many seconds each pixel of the rectangle has kept its value."""
        return (self.t - self.origin) - rect.crop(self.last_moved)


class Background:
    """A running mean of each pixel, and how far that pixel varies when nothing is there."""

    def __init__(self, t: float, planes: Pixels, watched: Pixels) -> None:
        self.watched = watched
        self.age = 0.0
        self._mean = planes.astype(np.float32)
        self._planes: Pixels | None = None
        self._unlearnt = 0.0
        self._variance = np.zeros(watched.shape, np.float32)
        self.tolerance: Pixels = np.full(watched.shape, CONTRAST, np.uint8)
        self._free = watched
        self._resting = planes.copy()
        self._last_moved = np.zeros(watched.shape, np.float32)
        self._confirmed = np.zeros(watched.shape, np.float32)
        self._origin = t

    @property
    def planes(self) -> Pixels:
        if self._planes is None:
            self._planes = cv2.convertScaleAbs(flat(self._mean)).reshape(self._mean.shape)
        return self._planes.copy()

    def resume(self, tolerance: Pixels) -> None:
        """Takes over the noise estimate from before a restart."""
        self.tolerance, self.age = tolerance, 2 * YOUNG_SECONDS
        self._variance = (tolerance.astype(np.float32) / NOISE_SIGMAS) ** 2

    def compare(self, t: float, planes: Pixels) -> FrameDiff:
        expected, shift = relight(self.planes, planes, self._free)
        self._time_stillness(t, planes)
        masks = self._classify(planes, expected)
        return FrameDiff(t, planes, expected, shift, self.tolerance, *masks, self._last_moved, self._origin)

    def replace(self, diff: FrameDiff, rect: Rect, mask: Pixels, planes: Pixels) -> None:
        """Makes `planes`, which are in this frame's light, the background under the mask."""
        mean, expected = rect.crop(self._mean), rect.crop(diff.expected)
        where = mask > 0
        light = (expected - mean).mean(axis=(1, 2), keepdims=True)
        np.copyto(mean, np.maximum(planes - light, 0), where=where)
        np.copyto(expected, planes, where=where)
        self._planes = None
        np.copyto(rect.crop(self._confirmed), 0, where=where)
        fresh = self._classify(rect.crop(diff.planes), expected, rect)
        for whole, part in zip((diff.difference, diff.changed, diff.solid), fresh, strict=True):
            rect.crop(whole)[:] = part

    def forget_noise(self, rect: Rect) -> None:
        """Lowers a place's noise to that around it, where an object that has now left may have raised it."""
        usual = np.median(rect.grown(rect.longest // 2).crop(self._variance))
        np.minimum(rect.crop(self._variance), usual, out=rect.crop(self._variance))
        self._update_tolerance()

    def confirmed_for(self, rect: Rect, mask: Pixels) -> float:
        """Returns for how many seconds frames have shown the background under the mask."""
        return float(np.median(rect.crop(self._confirmed)[mask > 0]))

    def learn(self, diff: FrameDiff, covered: Pixels, seconds: float, after_skips: bool) -> None:
        """Moves the model toward the frame. Where objects cover the scene, it follows only the light."""
        self._free = self.watched & (1 - covered)
        self._unlearnt += seconds
        if self._unlearnt < SHORTEST_STEP and self.age > YOUNG_SECONDS:
            return
        seconds, self._unlearnt = self._unlearnt, 0.0
        cv2.add(self._confirmed, (seconds,), self._confirmed, 1 - diff.changed)
        np.copyto(self._confirmed, 0, where=(diff.solid & self._free).view(bool))
        step = min(seconds, LONGEST_STEP)
        self.age += step
        if after_skips and seconds > LONGEST_STEP:
            # The light crept on while frames were skipped: that is not noise, so learn only the mean.
            self._learn_mean(diff, covered | diff.changed, _rate(seconds, LEARN_SECONDS))
            return
        # While the model is young, a plain mean of all frames so far learns faster.
        young = step / (self.age + step) if step else 0.0
        # Headlights are neither the scene nor its noise. Learnt as either, they would hide the next walker.
        lit = pools(diff.planes, diff.expected)
        if lit is not None:
            covered = covered | (lit & (self._last_moved > diff.t - self._origin - STAYED_SECONDS))
        self._learn_mean(diff, covered, max(_rate(step, LEARN_SECONDS), young))
        unlit = self._free if lit is None else self._free & (1 - lit)
        self._learn_noise(diff.difference, unlit, max(_rate(step, NOISE_SECONDS), young))

    def _learn_mean(self, diff: FrameDiff, covered: Pixels, rate: float) -> None:
        target = diff.planes
        if cv2.hasNonZero(covered):
            target = target.copy()
            for plane, expected in zip(target, diff.expected, strict=True):
                cv2.copyTo(expected, covered, plane)
        cv2.accumulateWeighted(flat(target), flat(self._mean), rate)
        self._planes = None

    def _learn_noise(self, difference: Pixels, where: Pixels, rate: float) -> None:
        # Only frequent outliers may raise the tolerance, or traffic too far off to follow would mask a road.
        most = cv2.add(self.tolerance, self.tolerance) if self.age < FIRST_GUESS_SECONDS else self.tolerance
        deviation = cv2.min(difference, most).astype(np.float32)
        cv2.accumulateWeighted(np.square(deviation, out=deviation), self._variance, rate, where)
        self._update_tolerance()

    def _update_tolerance(self) -> None:
        spread = cv2.convertScaleAbs(cv2.sqrt(self._variance), alpha=NOISE_SIGMAS)
        self.tolerance = cv2.max(cv2.max(spread, cv2.blur(spread, (5, 5))), np.full_like(spread, CONTRAST))

    def _classify(
        self, planes: Pixels, expected: Pixels, rect: Rect | None = None
    ) -> tuple[Pixels, Pixels, Pixels]:
        """Returns each pixel's difference, and the masks `changed` and `solid` of a `FrameDiff`."""
        tolerance = rect.crop(self.tolerance) if rect else self.tolerance
        watched = rect.crop(self.watched) if rect else self.watched
        difference = distance(planes, expected)
        changed = (difference > tolerance).view(np.uint8) & watched
        solid = np.zeros_like(changed)
        # Few pixels have changed, so only they are looked at.
        places = np.flatnonzero(changed.view(bool))
        now, before = (each.reshape(3, -1).take(places, axis=1) for each in (planes, expected))
        common = np.minimum(now, before)
        brighter, darker = now - common, before - common
        up, down = brighter.max(axis=0), darker.max(axis=0)
        # Light changes all three planes alike.
        tint = (up - brighter.min(axis=0)).astype(np.int16) + (down - darker.min(axis=0))
        tinted = tint > np.maximum(up, down) // 4 + 7
        solid.put(places, tinted | (down > DEEPEST_SHADOW) | (up > BRIGHTEST_GLOW))
        return difference, changed, solid

    def _time_stillness(self, t: float, planes: Pixels) -> None:
        if t - self._origin > 3600:  # float32 would lose fractions of a second after some days
            self._last_moved -= t - self._origin
            self._origin = t
        moved = (distance(planes, self._resting) > self.tolerance).view(np.uint8)
        for resting, plane in zip(self._resting, planes, strict=True):
            cv2.copyTo(plane, moved, resting)
        self._last_moved.put(np.flatnonzero(moved.view(bool)), t - self._origin)


def _rate(seconds: float, time_constant: float) -> float:
    return -math.expm1(-seconds / time_constant)
