"""A frozen picture: one that never used to repeat exactly, and now does."""

from __future__ import annotations

import math
import zlib

import cv2
import numpy as np

from percept.vision.motion.canvas import Pixels

FROZEN_SECONDS = 20.0
"""Longer than the time between keyframes, within which an encoder may repeat a live picture exactly."""
GRAIN = 3
"""The largest change of a thumbnail's pixel that is noise."""
GRAINY_SHARE = 0.3
GRAIN_SECONDS = 3.0
ALWAYS = 0.85
"""The share of looks that noise changes. Keyframes alone, which an encoder rounds anew, change fewer."""
QUIET_SECONDS = 12.0
"""For how long a still scene must keep changing faintly, or in one spot, to show that it always does."""
QUIET_CHANGES = 5
CLOCK_AREA, CLOCK_HEIGHT = 0.02, 0.1
PROOF_SECONDS = 15.0
"""How long before the last change the signs of life may lie. An encoder goes on refining a frozen picture."""
CYCLE_SECONDS = 5.0
"""A frozen picture that is encoded afresh comes out the same after each keyframe, up to this far apart."""
MOST_REMEMBERED = 1000


class FreezeDetector:
    """Movement is no sign of life, since a noiseless scene repeats as soon as the movement ends."""

    def __init__(self, frozen: bool) -> None:
        self.frozen = frozen
        self._previous: Pixels | None = None
        self._clock = self._repeated = self._grain = 0.0
        self._alive_at = -math.inf
        self._quiet_since, self._quiet_changes = 0.0, 0
        self._spots: Pixels | None = None
        self.calm = False
        """Nothing moves, so every frame should be noted."""
        self._recent: dict[int, float] = {}
        self._novel = False
        self._changing_since = 0.0

    def note(self, t: float, image: Pixels) -> None:
        """Find out whether this very picture has just been shown."""
        key = zlib.crc32(np.ascontiguousarray(image).data)
        self._novel |= abs(t - self._recent.pop(key, -math.inf)) > CYCLE_SECONDS
        self._recent[key] = t
        if len(self._recent) > MOST_REMEMBERED:
            del self._recent[next(iter(self._recent))]

    def update(self, image: Pixels, seconds: float, blank: bool) -> None:
        """A `blank` picture, clipped to black or white, repeats although the camera works."""
        previous, self._previous = self._previous, image.copy()
        novel, self._novel = self._novel, False
        self._clock += seconds
        if previous is None:
            return
        if previous.shape != image.shape:
            self.frozen, self._repeated, self._spots, self._alive_at = False, 0.0, None, -math.inf
            return
        difference = cv2.absdiff(image, previous)
        difference = np.maximum(np.maximum(difference[..., 0], difference[..., 1]), difference[..., 2])
        self.calm = bool(difference.max() <= GRAIN)
        if not self.calm or (novel and difference.any()):
            self._changed(difference, seconds)
            return
        self._repeated += seconds
        self._grain *= math.exp(-seconds / GRAIN_SECONDS)
        if blank:
            self._alive_at = -math.inf
        was_alive = self._clock - self._repeated - self._alive_at <= PROOF_SECONDS
        self.frozen |= was_alive and self._repeated >= FROZEN_SECONDS

    def _changed(self, difference: Pixels, seconds: float) -> None:
        # One look counts for little, or a few keyframes of an encoder that is settling would pass for noise.
        self._grain += (_is_grainy(difference) - self._grain) * -math.expm1(-min(seconds, 1) / GRAIN_SECONDS)
        if self._keeps_ticking((difference > GRAIN).view(np.uint8)) or self._grain > ALWAYS:
            self._alive_at = self._clock
        if self._repeated > 2 * CYCLE_SECONDS:
            self._changing_since = self._clock
        self._repeated = 0.0
        # An encoder's rounding may be new for one cycle. Life is plainer than that, or lasts.
        plain = not self.calm or np.count_nonzero(difference) > GRAINY_SHARE * difference.size
        self.frozen &= not plain and self._clock - self._changing_since <= CYCLE_SECONDS

    def _keeps_ticking(self, changed: Pixels) -> bool:
        spots: Pixels = changed if self._spots is None else self._spots | changed
        _, _, width, height = cv2.boundingRect(spots)
        small = width * height <= CLOCK_AREA * spots.size and height <= CLOCK_HEIGHT * spots.shape[0]
        if self._spots is None or not small or self._repeated > FROZEN_SECONDS / 2:
            self._spots, self._quiet_since, self._quiet_changes = np.zeros_like(changed), self._clock, 0
            return False
        self._spots = spots
        self._quiet_changes += 1
        return self._quiet_changes >= QUIET_CHANGES and self._clock - self._quiet_since >= QUIET_SECONDS


def _is_grainy(difference: Pixels) -> bool:
    """Whether much of the picture has changed faintly, away from anything that moved."""
    largest = cv2.dilate(difference, np.ones((9, 9), np.uint8))
    calm = int(np.count_nonzero(largest <= 2 * GRAIN))
    faint = calm - np.count_nonzero(largest == 0)
    return bool(faint > GRAINY_SHARE * max(calm, largest.size / 2))
