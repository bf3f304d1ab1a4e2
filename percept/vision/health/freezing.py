"""Detects a frozen picture: one that never used to repeat exactly, and has begun to."""

from __future__ import annotations

import math
import zlib

import cv2
import numpy as np

from percept.vision.motion.canvas import Pixels

FROZEN_SECONDS = 20.0
"""Longer than the time between keyframes, within which an encoder may repeat a live picture exactly."""
NOISE = 3
"""The largest change of a thumbnail's pixel that is noise."""
NOISY_SHARE = 0.3
NOISE_SECONDS = 3.0
STEADY_NOISE = 0.85
"""The share of samples that sensor noise changes. Keyframes, which an encoder rounds anew, change fewer."""
QUIET_SECONDS = 12.0
"""For how long a still scene must keep changing faintly, or in one spot, to show that it always does."""
QUIET_CHANGES = 5
CLOCK_AREA, CLOCK_HEIGHT = 0.02, 0.1
PROOF_SECONDS = 15.0
"""How long before the last change the noise or the clock may have last been seen.

An encoder goes on refining a frozen picture for a while.
"""
CYCLE_SECONDS = 5.0
"""A frozen picture that is encoded afresh comes out the same after each keyframe, up to this far apart."""
MOST_HASHES = 1000


class FreezeDetector:
    """Reports a freeze when a picture that had sensor noise or a ticking clock starts to repeat.

    Movement does not show that the picture is live, since a noiseless scene repeats as soon as the movement
    ends.
    """

    def __init__(self, frozen: bool) -> None:
        self.frozen = frozen
        self._previous: Pixels | None = None
        self._clock = self._repeated = self._noise = 0.0
        self._alive_at = -math.inf
        self._quiet_since, self._quiet_changes = 0.0, 0
        self._spots: Pixels | None = None
        self.calm = False
        """Whether nothing moves, in which case every frame should be passed to `note`."""
        self._recent: dict[int, float] = {}
        self._novel = False
        self._changing_since = 0.0

    def note(self, t: float, image: Pixels) -> None:
        """Records the picture's hash, to find out whether the very same one was shown a moment ago."""
        key = zlib.crc32(np.ascontiguousarray(image).data)
        self._novel |= abs(t - self._recent.pop(key, -math.inf)) > CYCLE_SECONDS
        self._recent[key] = t
        if len(self._recent) > MOST_HASHES:
            del self._recent[next(iter(self._recent))]

    def update(self, image: Pixels, seconds: float, blank: bool) -> None:
        """Takes the next sample. A `blank` one, all black or white, repeats although the camera works."""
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
        self.calm = bool(difference.max() <= NOISE)
        if not self.calm or (novel and difference.any()):
            self._changed(difference, seconds)
            return
        self._repeated += seconds
        self._noise *= math.exp(-seconds / NOISE_SECONDS)
        if blank:
            self._alive_at = -math.inf
        was_alive = self._clock - self._repeated - self._alive_at <= PROOF_SECONDS
        self.frozen |= was_alive and self._repeated >= FROZEN_SECONDS

    def _changed(self, difference: Pixels, seconds: float) -> None:
        # One sample counts for little, or a few keyframes of a settling encoder would pass for noise.
        self._noise += (_is_noisy(difference) - self._noise) * -math.expm1(-min(seconds, 1) / NOISE_SECONDS)
        if self._keeps_ticking((difference > NOISE).view(np.uint8)) or self._noise > STEADY_NOISE:
            self._alive_at = self._clock
        if self._repeated > 2 * CYCLE_SECONDS:
            self._changing_since = self._clock
        self._repeated = 0.0
        # An encoder's rounding may be new for one cycle. A live picture changes more, or for longer.
        obvious = not self.calm or np.count_nonzero(difference) > NOISY_SHARE * difference.size
        self.frozen &= not obvious and self._clock - self._changing_since <= CYCLE_SECONDS

    def _keeps_ticking(self, changed: Pixels) -> bool:
        """Returns whether the changes have long kept to a spot as small as an on-screen clock."""
        spots: Pixels = changed if self._spots is None else self._spots | changed
        _, _, width, height = cv2.boundingRect(spots)
        small = width * height <= CLOCK_AREA * spots.size and height <= CLOCK_HEIGHT * spots.shape[0]
        if self._spots is None or not small or self._repeated > FROZEN_SECONDS / 2:
            self._spots, self._quiet_since, self._quiet_changes = np.zeros_like(changed), self._clock, 0
            return False
        self._spots = spots
        self._quiet_changes += 1
        return self._quiet_changes >= QUIET_CHANGES and self._clock - self._quiet_since >= QUIET_SECONDS


def _is_noisy(difference: Pixels) -> bool:
    """Returns whether much of the picture has changed faintly, away from anything that moved."""
    largest = cv2.dilate(difference, np.ones((9, 9), np.uint8))
    calm = int(np.count_nonzero(largest <= 2 * NOISE))
    faint = calm - np.count_nonzero(largest == 0)
    return bool(faint > NOISY_SHARE * max(calm, largest.size / 2))
