"""The view that the camera is meant to have, and how a sample compares with it."""

from __future__ import annotations

import math
from enum import Enum, auto

import numpy as np
from msgspec import Struct

from percept.vision.health.pattern import CELL, FAINT, ViewPattern
from percept.vision.motion.canvas import Pixels
from percept.vision.motion.serialization import pack, unpack

HEADER = b"percept view 1\n"
LEARN_SECONDS = 30.0
FADE_SECONDS = 2.0
TRUST_SECONDS = 1.5
"""For how long a view must have been seen before it can be lost."""
IN_PLACE, RECOGNISED, WHOLE = 0.15, 0.4, 0.75
"""Shares of the view: enough to show that the camera is in place, to end a fault, and to skip alignment."""
LEAST_MOVE = 0.035
BLURRED = 0.45
"""The share of the usual sharpness under which the lens is smeared or out of focus."""
NOISY = 2.5
"""The sharpness of a picture that is all grain, as a camera makes of darkness."""


class ViewMatch(Enum):
    """How a sample compares with the reference view."""

    SAME = auto()
    PARTIAL = auto()
    """Much is hidden or lit differently, and the rest is in place."""
    BLANK = auto()
    BLURRED = auto()
    SHIFTED = auto()
    OTHER = auto()


class _StoredReference(Struct, frozen=True):
    shape: tuple[int, int]
    pattern: bytes
    sharpness: float
    contrast: float


class ReferenceView:
    """The camera's usual view, which slowly follows the scene."""

    def __init__(self, view: ViewPattern) -> None:
        self.view = view
        self.seen_for = 0.0
        """Seconds for which it has been seen, since it was taken or since watching broke off."""
        self.established = False
        self._contrast = float(np.median(view.strength[view.textured])) if view.textured.any() else 0.0
        """How strong the pattern has lately been, where it was found."""
        self._clearest = self._contrast
        """The same for its clearest fifth, which is more than a caption that never fades."""

    @property
    def trusted(self) -> bool:
        """Whether it was clearly there a moment ago, so that losing it is a fault.

        At dusk or in thickening fog it fades instead.
        """
        return self.seen_for >= TRUST_SECONDS and self._clearest > 2 * FAINT and not self.view.blank

    def compare(self, now: ViewPattern) -> ViewMatch:
        share = self.view.share_in(now)
        blurred = now.sharpness < BLURRED * self.view.sharpness
        # Small bright lamps blur nothing, but make the picture's coarse pattern strong.
        if blurred and self._kept(now, 0.5) < IN_PLACE:
            return ViewMatch.BLANK if share < IN_PLACE else ViewMatch.BLURRED
        if share < WHOLE and not now.blank:
            found, moved = self.view.displacement_in(now, rolled=share < RECOGNISED + IN_PLACE)
            if found > max(share + 0.2, 0.3):
                return ViewMatch.SHIFTED if moved >= LEAST_MOVE else ViewMatch.SAME
        if share >= IN_PLACE:
            return ViewMatch.SAME if share >= RECOGNISED else ViewMatch.PARTIAL
        only_noise = now.sharpness > max(NOISY, 1.5 * self.view.sharpness)
        lost = now.blank or blurred or only_noise or self._kept(now, 0.25) < RECOGNISED
        return ViewMatch.BLANK if lost else ViewMatch.OTHER

    def learn(self, now: ViewPattern, seconds: float) -> None:
        """Blends a sample that shows the same view into the reference."""
        found = self.view.found_in(now)
        fading = -math.expm1(-seconds / FADE_SECONDS)
        if found.any():
            self._contrast += fading * (_quantile(now.strength[found], 0.5) - self._contrast)
        self._clearest += fading * (_quantile(now.strength * found, 0.8) - self._clearest)
        self.seen_for += seconds
        self.established |= self.seen_for >= TRUST_SECONDS
        # At first a plain mean, which soon forgets whoever was passing.
        rate = -math.expm1(-seconds / LEARN_SECONDS)
        self.view = self.view.toward(now, max(rate, seconds / (self.seen_for + 1 + seconds)))

    def _kept(self, now: ViewPattern, share: float) -> float:
        """Returns how much of the view has any pattern at all of this share of the usual strength."""
        strong = now.strength[self.view.textured] > share * self._contrast
        return int(strong.sum()) / max(strong.size, 1)

    def to_bytes(self) -> bytes:
        height, width = self.view.pattern.shape
        pattern = self.view.pattern.astype("<f2").tobytes()
        return pack(HEADER, _StoredReference((height, width), pattern, self.view.sharpness, self._contrast))

    @classmethod
    def from_bytes(cls, data: bytes) -> ReferenceView | None:
        try:
            saved = unpack(HEADER, data, _StoredReference)
            pattern = np.frombuffer(saved.pattern, "<f2").reshape(saved.shape).astype(np.float32)
        except ValueError:
            return None
        if min(saved.shape) < CELL:
            return None
        reference = cls(ViewPattern.from_pattern(pattern, saved.sharpness))
        reference._contrast, reference.established = saved.contrast, True
        return reference


def _quantile(cells: Pixels, share: float) -> float:
    """Does what `np.quantile` does, without its overhead, which dwarfs the work on so few cells."""
    ordered: list[float] = sorted(cells.ravel().tolist())
    place = share * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return low + (high - low) * (place % 1)
