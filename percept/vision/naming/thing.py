"""A named thing, and how cheap evidence carries it from one look to the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from percept.common.geometry import WHOLE_PICTURE, Box
from percept.sources.base import Image
from percept.vision.naming.boxes import absolute, share_in
from percept.vision.naming.carriers import Carrier
from percept.vision.naming.patch import Patch

RESTS_AFTER = 0.8
"""Seconds for which a rider's patch must stay the same for it to have come to rest."""
FORGET_AFTER = 60.0
"""Seconds after which a standing thing that nothing shows is left to the core, which remembers for longer."""


@dataclass(slots=True, eq=False)
class Thing:
    """It rides on a carrier, or else it stands where its patch was taken."""

    box: Box
    score: float
    shown_at: float
    votes: Counter[str] = field(default_factory=Counter)
    carrier: Carrier | None = None
    seat: Box = WHOLE_PICTURE
    """Its box, in fractions of its carrier's."""
    patch: Patch | None = None
    embedding: tuple[float, ...] | None = None
    shown: bool = True
    """Cheap evidence vouches for it in the latest frame."""
    proven: bool = False
    """One unsure look with nothing else to back it is a ghost until a second look agrees."""
    misses: int = 0
    looked_at: float = float("-inf")
    looked_box: Box | None = None
    origin: tuple[float, Box] | None = None
    entity: int | None = None

    @property
    def label(self) -> str:
        return self.votes.most_common(1)[0][0]

    def carry(self, t: float, image: Image, unnamed: Sequence[Carrier]) -> None:
        if self.shown:  # Frames that were skipped since have vouched for it too.
            self.shown_at = t
        in_place = self.patch is not None and self.patch.still_in(image)
        if self.carrier is not None and self.patch is not None:
            if not in_place:
                self.patch = None
            elif t - self.looked_at >= RESTS_AFTER and self.label != "person":
                # A thing at rest no longer follows the hand that put it down. People never rest for long.
                self.carrier, self.box = None, self.patch.box
        if self.carrier is not None:
            self.shown = self.carrier.seen
            if self.shown:
                self.box = absolute(self.seat, self.carrier.box)
        else:
            # The core can't know of unnamed motion in front of a thing, and would think the thing gone.
            covered = self.shown and any(share_in(self.box, other.box) > 0.3 for other in unnamed)
            self.shown = in_place or covered

    def forgotten(self, t: float) -> bool:
        left = self.carrier is not None and self.carrier.gone and not self.carrier.standing
        return left or t - self.shown_at > FORGET_AFTER
