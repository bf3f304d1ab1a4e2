"""The view that the camera is meant to have, and what one look says of it."""

from __future__ import annotations

import math
from enum import Enum, auto

import numpy as np
from msgspec import Struct

from percept.vision.health.view import CELL, FAINT, View
from percept.vision.motion.packing import pack, unpack

HEADER = b"percept view 1\n"
LEARN_SECONDS = 30.0
FADE_SECONDS = 2.0
TRUST_SECONDS = 1.5
"""For how long a view must have been seen before it can be lost."""
GLIMPSE, PLAIN, WHOLE = 0.15, 0.4, 0.75
"""Shares of the view: enough to show that the camera is in place, to end a fault, and to look no further."""
LEAST_MOVE = 0.035
BLURRED = 0.45
"""The share of the usual sharpness under which the lens is smeared or out of focus."""
NOISY = 2.5
"""The sharpness of a picture that is all grain, as a camera makes of darkness."""


class Verdict(Enum):
    SAME = auto()
    GLIMPSED = auto()
    """Much is hidden or lit differently, and the rest is in place."""
    BLANK = auto()
    BLURRED = auto()
    SHIFTED = auto()
    OTHER = auto()


class _Saved(Struct, frozen=True):
    shape: tuple[int, int]
    pattern: bytes
    sharpness: float
    contrast: float


class Reference:
    def __init__(self, view: View) -> None:
        self.view = view
        self.seen_for = 0.0
        """Seconds for which it has been seen, since it was taken or since watching broke off."""
        self.established = False
        self._contrast = float(np.median(view.strength[view.marked])) if view.marked.any() else 0.0
        """How strong the pattern has lately been, where it was found."""
        self._clearest = self._contrast
        """The same for its clearest fifth, which is more than a caption that never fades."""

    @property
    def trusted(self) -> bool:
        """It was there a moment ago. At dusk or in thickening fog it fades, and so can't be lost."""
        return self.seen_for >= TRUST_SECONDS and self._clearest > 2 * FAINT and not self.view.blank

    def judge(self, now: View) -> Verdict:
        share = self.view.share_in(now)
        blurred = now.sharpness < BLURRED * self.view.sharpness
        # Small bright lamps blur nothing, but make the picture's coarse pattern strong.
        if blurred and self._kept(now, 0.5) < GLIMPSE:
            return Verdict.BLANK if share < GLIMPSE else Verdict.BLURRED
        if share < WHOLE and not now.blank:
            found, moved = self.view.displacement_in(now, rolled=share < PLAIN + GLIMPSE)
            if found > max(share + 0.2, 0.3):
                return Verdict.SHIFTED if moved >= LEAST_MOVE else Verdict.SAME
        if share >= GLIMPSE:
            return Verdict.SAME if share >= PLAIN else Verdict.GLIMPSED
        only_noise = now.sharpness > max(NOISY, 1.5 * self.view.sharpness)
        lost = now.blank or blurred or only_noise or self._kept(now, 0.25) < PLAIN
        return Verdict.BLANK if lost else Verdict.OTHER

    def learn(self, now: View, seconds: float) -> None:
        found = self.view.found_in(now)
        fading = -math.expm1(-seconds / FADE_SECONDS)
        if found.any():
            self._contrast += fading * (float(np.median(now.strength[found])) - self._contrast)
        self._clearest += fading * (float(np.quantile(now.strength * found, 0.8)) - self._clearest)
        self.seen_for += seconds
        self.established |= self.seen_for >= TRUST_SECONDS
        # At first a plain mean, which soon forgets whoever was passing.
        rate = -math.expm1(-seconds / LEARN_SECONDS)
        self.view = self.view.toward(now, max(rate, seconds / (self.seen_for + 1 + seconds)))

    def _kept(self, now: View, share: float) -> float:
        """How much of the view has any pattern at all of this share of the usual strength."""
        strong = now.strength[self.view.marked] > share * self._contrast
        return int(strong.sum()) / max(strong.size, 1)

    def to_bytes(self) -> bytes:
        height, width = self.view.pattern.shape
        pattern = self.view.pattern.astype("<f2").tobytes()
        return pack(HEADER, _Saved((height, width), pattern, self.view.sharpness, self._contrast))

    @classmethod
    def from_bytes(cls, data: bytes) -> Reference | None:
        try:
            saved = unpack(HEADER, data, _Saved)
            pattern = np.frombuffer(saved.pattern, "<f2").reshape(saved.shape).astype(np.float32)
        except ValueError:
            return None
        if min(saved.shape) < CELL:
            return None
        reference = cls(View.having(pattern, saved.sharpness))
        reference._contrast, reference.established = saved.contrast, True
        return reference
