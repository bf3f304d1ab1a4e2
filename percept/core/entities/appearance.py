"""Appearance identity: a bounded gallery of the ways that things look."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite, log1p, sqrt

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from percept.core.entities.track import Track

MAX_APPEARANCES = 256
LINK = 0.9
"""The cosine similarity from which two things share an appearance."""
DEFAULT_FLOOR = 0.95
"""The confidence that a link needs to inherit an assertion that names no floor."""
REFRESH = 0.5
"""Seconds between updates of how an entity looks."""
BLEND = 0.25
"""How far each update moves it."""
SAME, UNLIKE, MOST_AGAINST = 3.0, 3.0, 6.0
"""Log odds: for an identical sample, against by the logarithm of its distance, and the most against."""
LEAST_VARIETY = 0.02


class Appearance(Struct):
    number: int
    label: str
    vector: bytes
    founder: int
    """The entity that the vector follows. Others are only compared with it, so it can't drift."""
    used: float
    attributes: dict[str, tuple[str, float]] = {}
    """Each asserted value, with its floor."""

    @property
    def symbol(self) -> str:
        return f"look-{self.number}"

    def binds(self, confidence: float) -> bool:
        """Whether a link of this confidence inherits anything."""
        return any(confidence >= floor for _, floor in self.attributes.values())


class Gallery(Struct):
    looks: dict[int, Appearance] = {}
    created: int = 0

    def find(self, symbol: str) -> Appearance | None:
        return next((look for look in self.looks.values() if look.symbol == symbol), None)

    def link(self, track: Track) -> None:
        """Give the track the appearance that it fits best, or a new one."""
        own = self.looks.get(track.look)
        founded = own is not None and own.founder == track.number
        if own is not None and founded and not own.attributes:
            own.label, own.vector = track.label, track.embedding
        # A thing half in view founds a look of its own, and may match an older one once it is whole.
        others = [
            look
            for look in self.looks.values()
            if len(look.vector) == len(track.embedding) and (not founded or look.number <= track.look)
            if look is own or look.label == track.label or look.label in track.votes
        ]
        vectors = _vector(b"".join(look.vector for look in others)).reshape(-1, len(track.embedding) // 4)
        fits = (vectors @ _vector(track.embedding)).tolist()
        linked = [
            (fit, look)
            for fit, look in zip(fits, others, strict=True)
            if fit >= LINK or (look.attributes and look.binds(fit))
        ]
        if linked:
            fit, look = max(linked, key=lambda pair: _preference(pair[0], pair[1], track))
        else:
            fit, look = 1.0, self._create(track)
        look.used = track.last_seen
        track.look, track.look_confidence = look.number, min(round(fit, 4), 1.0)

    def inherited(self, track: Track) -> dict[str, str]:
        look = self.looks.get(track.look)
        if look is None:
            return {}
        return {
            name: value for name, (value, floor) in look.attributes.items() if track.look_confidence >= floor
        }

    def _create(self, track: Track) -> Appearance:
        if len(self.looks) >= MAX_APPEARANCES:
            del self.looks[min(self.looks.values(), key=lambda old: (bool(old.attributes), old.used)).number]
        self.created += 1
        look = self.looks[self.created] = Appearance(
            self.created, track.label, track.embedding, track.number, track.last_seen
        )
        return look


def _preference(fit: float, look: Appearance, track: Track) -> tuple[bool, bool, float]:
    """A look with assertions comes first, and the track's own, which always fits, last."""
    return look.binds(fit), look.founder != track.number, fit


def _vector(packed: bytes) -> NDArray[np.float32]:
    return np.frombuffer(packed, np.float32)


def pack(embedding: Sequence[float]) -> bytes:
    """The embedding as a unit vector, or nothing where it has no direction."""
    vector = np.array(embedding, np.float64)
    length = sqrt(vector @ vector)
    return (vector / length).astype(np.float32).tobytes() if length and isfinite(length) else b""


def resemblance(track: Track, sample: bytes) -> float:
    """The log odds that the sample shows this thing. Scaled by its own variety, so any embedding serves."""
    if not sample or len(sample) != len(track.embedding):
        return 0.0
    distance = max(1 - float(_vector(track.embedding) @ _vector(sample)), 0.0)
    return max(SAME - UNLIKE * log1p(distance / (track.variety + LEAST_VARIETY)), -MOST_AGAINST)


def refresh(track: Track, sample: bytes) -> None:
    """Blend a new sample into how the track looks, if one is due."""
    if len(sample) != len(track.embedding):
        track.embedding, track.embedded = sample, track.last_seen
    elif not track.look or track.last_seen - track.embedded >= REFRESH:
        mean, new = _vector(track.embedding), _vector(sample)
        track.variety += BLEND * (max(1 - float(mean @ new), 0.0) - track.variety)
        track.embedding, track.embedded = pack((mean + BLEND * (new - mean)).tolist()), track.last_seen
