"""Groups one camera's entities by the embeddings that come with their detections, such as colours."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite, log1p, sqrt

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from percept.core.entities.recognition import look_name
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
LEAST_SPREAD = 0.02
"""Added to a track's spread, so that one whose samples never vary still tolerates some change."""


class Appearance(Struct):
    """An embedding that entities share if they look alike, with what was asserted about it."""

    number: int
    label: str
    vector: bytes
    source_track: int = field(name="founder")
    """The number of the entity whose embedding this is. Others don't change it, so it can't drift."""
    used: float
    attributes: dict[str, tuple[str, float]] = {}
    """Each asserted value, with its floor."""
    series: int = 1
    """0 gives it no name, since the site's gallery names appearances instead."""

    @property
    def symbol(self) -> str | None:
        return look_name(self.series, self.number) if self.series else None

    def inherits(self, confidence: float) -> bool:
        """Whether a link of this confidence inherits anything."""
        return any(confidence >= floor for _, floor in self.attributes.values())


class Gallery(Struct):
    """One camera's appearances, by number."""

    appearances: dict[int, Appearance] = field(name="looks", default_factory=dict)
    created: int = 0
    series: int = 1

    def name_in(self, series: int) -> None:
        """Names new appearances in this series. Those that have a name keep it."""
        self.series = series
        for entry in self.appearances.values():
            entry.series = entry.series or series

    def name_of(self, number: int) -> str | None:
        return entry.symbol if (entry := self.appearances.get(number)) else None

    def find(self, symbol: str) -> Appearance | None:
        return next((entry for entry in self.appearances.values() if entry.symbol == symbol), None)

    def link(self, track: Track) -> None:
        """Gives the track the appearance that it fits best, or a new one."""
        own = self.appearances.get(track.appearance)
        is_source = own is not None and own.source_track == track.number
        if own is not None and is_source and not own.attributes:
            own.label, own.vector = track.label, track.embedding
        # A thing half in view gets an appearance of its own, and may match an older one once it is whole.
        others = [
            entry
            for entry in self.appearances.values()
            if len(entry.vector) == len(track.embedding)
            and (not is_source or entry.number <= track.appearance)
            if entry is own or entry.label == track.label or entry.label in track.votes
        ]
        vectors = _vector(b"".join(entry.vector for entry in others)).reshape(-1, len(track.embedding) // 4)
        fits = (vectors @ _vector(track.embedding)).tolist()
        linked = [
            (fit, entry)
            for fit, entry in zip(fits, others, strict=True)
            if fit >= LINK or (entry.attributes and entry.inherits(fit))
        ]
        if linked:
            fit, entry = max(linked, key=lambda pair: _preference(pair[0], pair[1], track))
        else:
            fit, entry = 1.0, self._create(track)
        entry.used = track.last_seen
        track.appearance, track.appearance_confidence = entry.number, min(round(fit, 4), 1.0)

    def inherited(self, track: Track) -> dict[str, str]:
        entry = self.appearances.get(track.appearance)
        if entry is None:
            return {}
        return {
            name: value
            for name, (value, floor) in entry.attributes.items()
            if track.appearance_confidence >= floor
        }

    def _create(self, track: Track) -> Appearance:
        if len(self.appearances) >= MAX_APPEARANCES:
            del self.appearances[
                min(self.appearances.values(), key=lambda old: (bool(old.attributes), old.used)).number
            ]
        self.created += 1
        entry = self.appearances[self.created] = Appearance(
            self.created, track.label, track.embedding, track.number, track.last_seen, series=self.series
        )
        return entry


def _preference(fit: float, entry: Appearance, track: Track) -> tuple[bool, bool, float]:
    """Ranks matches: an appearance with assertions comes first, and the track's own comes last."""
    return entry.inherits(fit), entry.source_track != track.number, fit


def _vector(packed: bytes) -> NDArray[np.float32]:
    return np.frombuffer(packed, np.float32)


def pack(embedding: Sequence[float]) -> bytes:
    """Returns the embedding as a unit vector, or nothing where it has no direction."""
    vector = np.array(embedding, np.float64)
    length = sqrt(vector @ vector)
    return (vector / length).astype(np.float32).tobytes() if length and isfinite(length) else b""


def resemblance(track: Track, sample: bytes) -> float:
    """Returns the log odds that the sample shows this track. Scaling by its spread suits any embedding."""
    if not sample or len(sample) != len(track.embedding):
        return 0.0
    distance = max(1 - float(_vector(track.embedding) @ _vector(sample)), 0.0)
    return max(SAME - UNLIKE * log1p(distance / (track.spread + LEAST_SPREAD)), -MOST_AGAINST)


def refresh(track: Track, sample: bytes) -> None:
    """Blends a new sample into the track's embedding, if one is due."""
    if len(sample) != len(track.embedding):
        track.embedding, track.embedded = sample, track.last_seen
    elif not track.appearance or track.last_seen - track.embedded >= REFRESH:
        mean, new = _vector(track.embedding), _vector(sample)
        track.spread += BLEND * (max(1 - float(mean @ new), 0.0) - track.spread)
        track.embedding, track.embedded = pack((mean + BLEND * (new - mean)).tolist()), track.last_seen
