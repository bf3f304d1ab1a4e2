"""Turns a picture's vector into a name, a second opinion, or the reason why there is neither."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from percept.core.inputs import NamingDoubt
from percept.core.labels import group_of
from percept.core.vocabulary import ANIMALS
from percept.vision.embedding.siglip import Vector
from percept.vision.naming.decoys import NO_THING, UNUSUAL

SHARPNESS = 117.3
"""The factor from cosines to log odds with which the model was trained."""
UNUSUAL_WEIGHT = 0.25
"""How likely an unusual decoy is taken to be, beside a label that the site asks for."""
NAMED = 0.5
"""The share from which a thing has one of the site's labels."""
RULED_OUT, SURE = 0.05, 0.75
"""It has none if they share less than the first, and surely so if another thing has the second."""
OPINION = 0.9
"""The share that a second opinion needs."""
REFUTING = frozenset(["fire hydrant", *ANIMALS])
"""What a detector may take for a person, and no person is hidden by, wears or rides."""


class Reading(NamedTuple):
    """What one view shows."""

    label: str | None
    score: float
    doubt: NamingDoubt | None = None
    settled: bool = False
    """Another view of the same kind would not be worth a call."""


class Choices:
    """The labels that a picture is compared with: a site's own, and the decoys."""

    def __init__(self, vectors: Mapping[str, Sequence[Vector]], own: Collection[str]) -> None:
        """`vectors` holds a unit vector for each description of each label."""
        self._labels = list(vectors)
        self._rows = np.array([row for rows in vectors.values() for row in rows])
        self._starts = np.cumsum([0, *map(len, vectors.values())])[:-1]
        unusual = [label in UNUSUAL and label not in own for label in vectors]
        self._weights = np.where(unusual, UNUSUAL_WEIGHT, 1.0)

    def shares(self, picture: Vector) -> dict[str, float]:
        """Returns each label's probability. A label counts by the description that fits best."""
        cosines = np.maximum.reduceat(self._rows @ picture, self._starts)
        odds = np.exp(SHARPNESS * (cosines - cosines.max())) * self._weights
        return dict(zip(self._labels, (odds / odds.sum()).tolist(), strict=True))


def read(shares: Mapping[str, float], names: Collection[str], *, dim: bool, last: bool) -> Reading:
    """Returns one of the names, another label, or an unknown. With `last`, no better view is expected."""
    best = max(shares, key=shares.__getitem__)
    score = round(shares[best], 3)
    if best in names and score >= NAMED:
        return Reading(best, score, settled=True)
    if sum(shares[name] for name in names) < RULED_OUT:
        if score >= SURE and best not in NO_THING:
            return Reading(best, score, settled=True)
        if last and not dim:
            return Reading(best, score)
    return Reading(None, 0.0, NamingDoubt.TOO_DARK if dim else NamingDoubt.UNCLEAR)


def agrees(shares: Mapping[str, float], detected: str) -> bool | None:
    """Returns the second opinion on a detector's label, or None if the picture leaves it open.

    The model often overlooks a small person, so not finding the label is no reason to refute it.
    """
    group = group_of(detected)
    if sum(share for label, share in shares.items() if group_of(label) == group) >= OPINION:
        return True
    refuted = group == "person" and any(shares.get(label, 0.0) >= OPINION for label in REFUTING)
    return False if refuted else None
