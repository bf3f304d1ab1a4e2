"""Hidden is not gone: what it means that a look did not show a thing."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt

from percept.common.geometry import WHOLE_PICTURE, Box, area, overlap
from percept.core.entities.entity import Departure
from percept.core.entities.track import Track, at_edge

HIDDEN = 0.4
"""The fraction of a thing that must be behind others to excuse a miss."""
IN_FRONT = 0.15
"""How much higher than a thing's feet, in its height, another's may be and still hide it."""
BRIEF = 0.5
"""Seconds for which a candidate may be missed, or an entity that is expected outside the picture."""
MEMORY = 5.0
"""Seconds for which a moving thing may be missed in the open, as behind a pillar."""
HIDDEN_MEMORY = 8.0
"""Seconds for which a moving thing may be unseen for any reason."""
STANDING_MEMORY = (15.0, 90.0)
"""The least and most seconds for which a standing thing may be missed. Standing longer earns more."""
FOREGROUND_MEMORY = 5.0
"""The same where motion found it, since foreground does not flicker as a detector's score does."""
STANDING_HIDDEN_MEMORY = (30.0, 86400.0)
"""The least and most seconds for which it may be hidden: four times as long as it has stood."""
FLICKER = 2.5
"""The evidence that a candidate loses in a second of being missed. Real things are seen steadily."""
OUTSIDE = 0.5
DRAW_MOVING, DRAW_STANDING = 0.5, 2.0
"""Seconds missed in the open for which a thing's box is still reported."""
DRAW_DOUBT = 0.4
"""The most doubt about its place, in its own width, with which it is."""


def cover(box: Box, others: Sequence[Box]) -> float:
    """The fraction of the box that is behind the others. What stands lower in the picture is nearer."""
    x1, y1, x2, y2 = box
    feet = y2 - IN_FRONT * (y2 - y1)
    shared = [overlap(box, b) for b in others if b[0] < x2 and x1 < b[2] and b[3] > feet and b[1] < y2]
    return min(sum(shared) / max(area(box), 1e-12), 1.0)


def age(track: Track, t: float, dt: float) -> Departure | None:
    """Count `dt` watched seconds against an unseen track, and say if it is now gone."""
    track.missed += dt
    track.misses += 1
    if track.cover < HIDDEN:
        track.exposed += dt
    if not track.number:
        # What was seen once keeps its evidence, by which the ghosts are counted.
        if track.hits > 1:
            track.evidence = max(track.evidence - FLICKER * dt, 0.0)
        return Departure.LOST if track.missed > BRIEF else None
    if track.misses < 2:
        return None
    return _standing(track) if track.standing else _moving(track, t)


def _standing(track: Track) -> Departure | None:
    stood = track.last_seen - track.anchored
    least, most = STANDING_MEMORY
    least = min(max(2 * stood, MEMORY), least)  # A short pause earns little more than walking does.
    patience = FOREGROUND_MEMORY if track.from_motion else min(max(2 * sqrt(stood), least), most)
    if track.exposed > patience:
        return Departure.VANISHED
    least, most = STANDING_HIDDEN_MEMORY
    return Departure.LOST if track.missed - track.exposed > min(max(4 * stood, least), most) else None


def _moving(track: Track, t: float) -> Departure | None:
    expected = track.expected
    outside = _outside(expected)
    if track.missed > BRIEF and outside > OUTSIDE and outside > _outside(track.box):
        return Departure.LEFT_VIEW
    if track.exposed > MEMORY or t - track.last_seen > HIDDEN_MEMORY:
        return Departure.LEFT_VIEW if at_edge(track.box) or at_edge(expected) else Departure.LOST
    return None


def _outside(box: Box) -> float:
    if not at_edge(box):
        return 0.0
    return 1 - overlap(box, WHOLE_PICTURE) / max(area(box), 1e-12)


def drawable(track: Track, doubt: float) -> bool:
    """Whether an unseen entity is probably where it is expected, to within `doubt` across."""
    expected = track.expected
    if doubt > DRAW_DOUBT * (expected[2] - expected[0]) or track.missed > track.last_seen - track.first_seen:
        return False
    if track.standing:
        return track.exposed < DRAW_STANDING
    return track.exposed < DRAW_MOVING and _outside(expected) <= _outside(track.box) + 0.1
