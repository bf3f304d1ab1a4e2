"""Extracts a picture's fine pattern, which changes of light leave alone, and compares two patterns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from percept.common.geometry import Polygon
from percept.vision.motion.canvas import Pixels, watched_mask

CELL = 12
FAINT = 0.5
"""The least pattern, in grey levels, by which a cell can be recognised."""
ALIKE, INVERTED = 0.5, -0.65
"""The correlations from which a cell is the same. Infrared turns some dark things light."""
TURNS = (4, -4, 8, -8, 13, -13)
"""The angles, in degrees, that are tried to find out whether the camera has rolled."""


@dataclass(frozen=True, slots=True)
class ViewPattern:
    """The fine pattern of one view, which is compared in square cells."""

    pattern: Pixels
    strength: Pixels
    """The root mean square of the pattern in each cell."""
    sharpness: float
    """The fine pattern's strength over that of the coarse one. Fog and dim light lower both alike."""

    @classmethod
    def of(cls, image: Pixels, watched: Pixels) -> ViewPattern:
        grey: Pixels = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
        grey = (
            cv2.resize(grey, watched.shape[::-1], interpolation=cv2.INTER_LINEAR)
            if grey.shape != watched.shape
            else grey
        )
        soft = cv2.GaussianBlur(grey, (5, 5), 1.1)
        pattern, coarse = (grey - soft) * watched, (soft - cv2.blur(soft, (9, 9))) * watched
        return cls.from_pattern(
            pattern, cv2.norm(pattern, cv2.NORM_L1) / (cv2.norm(coarse, cv2.NORM_L1) + 1e-6)
        )

    @classmethod
    def from_pattern(cls, pattern: Pixels, sharpness: float) -> ViewPattern:
        return cls(pattern, np.sqrt(_cells(pattern * pattern)), sharpness)

    @property
    def textured(self) -> Pixels:
        """A mask of the cells that have a pattern."""
        return self.strength > FAINT

    @property
    def blank(self) -> bool:
        """Whether there is no more to see than a camera's own caption."""
        return bool(self.textured.mean() < 0.2)

    def toward(self, other: ViewPattern, rate: float) -> ViewPattern:
        """Returns the pattern blended toward the other, by `rate` at most."""
        # Undamped, a high-contrast passer-by would drown out a faint background at once.
        damping = np.minimum((self.strength + FAINT) / (other.strength + FAINT), 1)
        rates = rate * cv2.resize(damping, self.pattern.shape[::-1], interpolation=cv2.INTER_NEAREST)
        pattern = self.pattern + rates * (other.pattern - self.pattern)
        return ViewPattern.from_pattern(pattern, self.sharpness + rate * (other.sharpness - self.sharpness))

    def found_in(self, other: ViewPattern) -> Pixels:
        """Returns a mask of its textured cells that the other shows too, however faintly."""
        alike = _cells(self.pattern * other.pattern) / (self.strength * other.strength + 1e-3)
        found: Pixels = self.textured & ((alike > ALIKE) | (alike < INVERTED))
        return found

    def share_in(self, other: ViewPattern) -> float:
        """Returns the share of its textured cells that the other shows too."""
        return int(self.found_in(other).sum()) / max(int(self.textured.sum()), 1)

    def displacement_in(self, other: ViewPattern, rolled: bool) -> tuple[float, float]:
        """Aligns the other view with this one.

        It returns the share of cells that then match, and the displacement as a share of the picture. With
        `rolled`, rotations are tried too.
        """
        return max(self._moved_back(other, degrees) for degrees in ((0, *TURNS) if rolled else (0,)))

    def _moved_back(self, other: ViewPattern, degrees: float) -> tuple[float, float]:
        height, width = self.pattern.shape
        move = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1.0)
        upright = cv2.warpAffine(other.pattern, move, (width, height))
        # Capped, so that a caption's hard edges, which stay in place, do not outweigh the scene.
        (across, down), _ = cv2.phaseCorrelate(np.tanh(self.pattern / 2), np.tanh(upright / 2))
        if not math.isfinite(across + down):
            return 0.0, 0.0
        move[:, 2] -= np.array([across, down])
        back = ViewPattern.from_pattern(cv2.warpAffine(other.pattern, move, (width, height)), other.sharpness)
        return self.share_in(back), max(
            math.hypot(across / width, down / height), abs(math.radians(degrees)) / 1.5
        )


def watched_part(ignore: Sequence[Polygon], shape: Sequence[int]) -> Pixels:
    """Returns a mask without the ignored areas and their rims, into which their pattern spreads."""
    mask = watched_mask(ignore, [max(side, CELL) for side in shape])
    return cv2.erode(mask, np.ones((5, 5), np.uint8)).astype(np.float32)


def _cells(pixels: Pixels) -> Pixels:
    height, width = pixels.shape
    return cv2.resize(pixels, (round(width / CELL), round(height / CELL)), interpolation=cv2.INTER_AREA)
