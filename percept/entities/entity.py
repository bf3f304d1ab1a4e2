"""What the EntityGraph tells the rest of the watch."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.geometry import Box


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
    """The latest look showed it. Otherwise it is hidden or was missed, which is not gone."""
    first_seen: float
    first_box: Box
    last_seen: float
    still_since: float | None
    """Since when it has stood in one place; None while it moves."""
    attributes: dict[str, str]
    """What callers asserted about it. Read-only."""


class Departure(StrEnum):
    """Why an entity is no longer in the graph."""

    LEFT_VIEW = "left_view"
    """It moved out over an edge of the picture."""
    VANISHED = "vanished"
    """Its place was watched, with nothing in front, and it is not there."""
    LOST = "lost"
    """It was hidden or unwatched for too long to say which thing it is."""
    EVICTED = "evicted"
    """The graph was full."""


class Departed(Struct, frozen=True, tag=True):
    t: float
    entity: Entity
    """As it was last seen."""
    reason: Departure
