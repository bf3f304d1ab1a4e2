"""The records that the EntityGraph gives out: entities, their relations and their departures."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.common.geometry import Box, Point
from percept.core.inputs import Naming


class Entity(Struct, frozen=True):
    """A confirmed thing in view, as of the latest input."""

    number: int
    """Counts up from 1 for each camera, and is never used again."""
    symbol: str
    """Its continuity identity, such as `person-3`. It stays the same when the label changes."""
    label: str
    score: float
    box: Box
    """Where it is, or is expected if it is not `seen`. May overhang the picture."""
    seen: bool
    """The latest observation showed it. Otherwise it is hidden or was missed, and may still be there."""
    first_seen: float
    first_box: Box
    last_seen: float
    still_since: float | None
    """Since when it has stood in one place; None while it moves."""
    attributes: dict[str, str]
    """What callers asserted about it, or about its appearance. Read-only."""
    inherited: tuple[str, ...] = ()
    """The names in `attributes` that came from its appearance, which a look-alike would get too."""
    appearance: str | None = None
    """Its appearance identity, such as `look-2`, shared by things that look the same."""
    appearance_confidence: float = 0.0
    """How sure it is that it has that appearance. By colour, this is a cosine similarity."""
    resumes: str | None = None
    """The lost entity that it may be. Continuity was broken, so the graph does not claim it."""
    travelled: bool = False
    """It has moved on its own, rather than being carried or put down where it stands."""
    reported: bool = True
    """Its box is good enough to draw: it is seen, or was so recently that the prediction holds."""
    label_sure: bool = True
    """Enough detections agree on its label. Until then the label is only the best guess."""
    preexisting: bool = False
    """It stood there before it was first detected, so it has not arrived."""
    naming: Naming | None = None
    """The latest answer about a label that the detector lacks."""
    may_be: tuple[str, ...] = ()
    """Those labels that it may still be named with."""
    detector_label: str | None = None
    """Where `label` is such a name: what the detector is sure of, or else the name again."""
    false_alarm: str | None = None
    """The incident that marked this thing, in this place, as a false alarm."""


class TrackedBox(Struct, frozen=True):
    """What a frame processor is told of one track, so that it knows what to measure and when."""

    number: int
    """The entity's, or 0 for a candidate."""
    label: str
    label_sure: bool
    score: float
    box: Box
    """Where it was in the previous frame."""
    expected: Box
    seen: bool
    standing: bool
    stood: float
    """For how many seconds it has been seen in one place."""
    first_seen: float
    last_seen: float
    detected_box: Box | None
    detected_at: float
    searched_at: float
    """When the detector last covered its box, whether or not it found it."""

    @property
    def move(self) -> Point:
        """How far its centre is expected to have moved since the previous frame."""
        (x1, y1, x2, y2), (a1, b1, a2, b2) = self.box, self.expected
        return (a1 + a2 - x1 - x2) / 2, (b1 + b2 - y1 - y2) / 2


class RelationKind(StrEnum):
    """How an entity relates to another, or to a zone."""

    IN = "in"
    """It stands in the zone."""
    NEAR = "near"
    """The other is close enough to attend it."""
    HIDES = "hides"
    """It is in front of the other and covers much of it."""
    CARRIED_BY = "carried_by"
    """It moves along with the other, which is larger and touches it."""
    LOOKS_LIKE = "looks_like"
    """They share an appearance, and are two things."""


class Relation(Struct, frozen=True):
    kind: RelationKind
    other: str
    """An entity's symbol, or a zone's name."""


class Departure(StrEnum):
    """Why an entity is no longer in the graph."""

    LEFT_VIEW = "left_view"
    """It moved out over an edge of the picture."""
    VANISHED = "vanished"
    """Its place was watched, with nothing in front, and it is not there."""
    LOST = "lost"
    """It was hidden or unwatched for too long to say which thing it is."""
    EVICTED = "evicted"
    """The graph was full: it had been unseen longest, or was new and found no room."""


class Departed(Struct, frozen=True, tag="Departed"):
    """An entity was removed from the graph."""

    t: float
    entity: Entity
    """As it was last seen."""
    reason: Departure
