"""Appearance identity: a bounded gallery of the ways that things look."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite, sqrt

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from percept.entities.track import Track

MAX_LOOKS = 256
LINK = 0.8
"""The cosine similarity from which two things share an appearance."""
DEFAULT_FLOOR = 0.9
"""The confidence that a link needs to inherit an assertion that names no floor."""
REFRESH = 0.5
"""Seconds between updates of how an entity looks."""
BLEND = 0.25


class Look(Struct):
    number: int
    vector: bytes
    founder: int
    """The entity that the vector follows. Others are only compared with it, so it can't drift."""
    used: float
    attributes: dict[str, tuple[str, float]] = {}
    """Each asserted value, with its floor."""

    @property
    def symbol(self) -> str:
        return f"look-{self.number}"


class Gallery(Struct):
    looks: dict[int, Look] = {}
    created: int = 0
    evicted: int = 0

    def find(self, symbol: str) -> Look | None:
        return next((look for look in self.looks.values() if look.symbol == symbol), None)

    def link(self, track: Track) -> None:
        """Give the track the appearance that it fits best, or a new one."""
        own = self.looks.get(track.look)
        founded = own is not None and own.founder == track.number
        if own is not None and founded and not own.attributes:
            own.vector = track.embedding
        # A thing half in view founds a look of its own, and may match an older one once it is whole.
        others = [
            look
            for look in self.looks.values()
            if len(look.vector) == len(track.embedding) and (not founded or look.number <= track.look)
        ]
        vectors = _vector(b"".join(look.vector for look in others)).reshape(-1, len(track.embedding) // 4)
        fits = (vectors @ _vector(track.embedding)).tolist()
        linked = [(fit, look) for fit, look in zip(fits, others, strict=True) if fit >= LINK]
        if linked:
            fit, look = max(linked, key=lambda pair: _preference(*pair, track))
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

    def _create(self, track: Track) -> Look:
        if len(self.looks) >= MAX_LOOKS:
            del self.looks[min(self.looks.values(), key=lambda old: (bool(old.attributes), old.used)).number]
            self.evicted += 1
        self.created += 1
        look = self.looks[self.created] = Look(self.created, track.embedding, track.number, track.last_seen)
        return look


def _preference(fit: float, look: Look, track: Track) -> tuple[bool, bool, float]:
    asserted = any(fit >= floor for _, floor in look.attributes.values())
    return asserted, look.founder != track.number, fit


def _vector(packed: bytes) -> NDArray[np.float32]:
    return np.frombuffer(packed, np.float32)


def pack(embedding: Sequence[float]) -> bytes:
    """The embedding as a unit vector, or nothing where it has no direction."""
    vector = np.array(embedding, np.float64)
    length = sqrt(vector @ vector)
    return (vector / length).astype(np.float32).tobytes() if length and isfinite(length) else b""


def similarity(a: bytes, b: bytes) -> float | None:
    """The cosine of two packed embeddings, or None where they can't be compared."""
    return float(_vector(a) @ _vector(b)) if a and len(a) == len(b) else None


def blend(mean: bytes, sample: bytes) -> bytes:
    if len(mean) != len(sample):
        return sample or mean
    return pack((_vector(mean) * (1 - BLEND) + _vector(sample) * BLEND).tolist())


def refresh(track: Track, sample: bytes) -> None:
    """Blend a new sample into how the track looks, if one is due."""
    if not track.number or not track.look or track.last_seen - track.embedded >= REFRESH:
        track.embedding, track.embedded = blend(track.embedding, sample), track.last_seen
