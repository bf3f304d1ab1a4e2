"""Decides when a track that is no longer detected ends. One that is hidden behind others lasts longer."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt

from percept.common.geometry import WHOLE_PICTURE, Box, area, overlap
from percept.core.entities.entity import Departure
from percept.core.entities.track import Track, at_edge

HIDDEN = 0.4
"""The fraction of a thing that must be behind others for it to count as hidden."""
IN_FRONT = 0.15
"""How much higher than a thing's feet, in its height, another's may be and still hide it."""
BRIEF = 0.5
"""Seconds for which a candidate may be missed, or an entity that is expected outside the picture."""
MOVING_TIMEOUT = 5.0
"""Seconds for which a moving thing may be missed in the open, as behind a pillar."""
HIDDEN_TIMEOUT = 8.0
"""Seconds for which a moving thing may be unseen for any reason."""
STANDING_TIMEOUT = (15.0, 90.0)
"""The least and most seconds for which a standing thing may be missed. It grows as the thing stands."""
FOREGROUND_TIMEOUT = 5.0
"""The same where motion found it, since foreground does not flicker as a detector's score does."""
STANDING_HIDDEN_TIMEOUT = (30.0, 86400.0)
"""The least and most seconds for which it may be hidden: four times as long as it has stood."""
FLICKER = 2.5
"""The support that a candidate loses in a second of being missed. Real things are seen steadily."""
OUTSIDE = 0.5
"""The fraction of a thing's expected box that must be outside the picture for it to have left."""
REPORT_MOVING, REPORT_STANDING = 0.5, 2.0
"""Seconds missed in the open for which a thing's box is still reported."""
REPORT_UNCERTAINTY = 0.4
"""The largest standard deviation of its position, in its own width, with which it is still reported."""


def occlusion(box: Box, others: Sequence[Box]) -> float:
    """Returns the fraction of the box that is behind the others. What is lower in the picture is nearer."""
    x1, y1, x2, y2 = box
    feet = y2 - IN_FRONT * (y2 - y1)
    shared = [overlap(box, b) for b in others if b[0] < x2 and x1 < b[2] and b[3] > feet and b[1] < y2]
    return min(sum(shared) / max(area(box), 1e-12), 1.0)


def age(track: Track, t: float, dt: float) -> Departure | None:
    """Adds `dt` watched seconds to an unseen track, and returns the reason if that ends it."""
    track.missed += dt
    track.misses += 1
    if track.occlusion < HIDDEN:
        track.missed_in_open += dt
    if not track.number:
        # What was seen once keeps its support, by which clutter is counted.
        if track.hits > 1:
            track.support = max(track.support - FLICKER * dt, 0.0)
        return Departure.LOST if track.missed > BRIEF else None
    if track.misses < 2:
        return None
    return _standing(track) if track.standing else _moving(track, t)


def _standing(track: Track) -> Departure | None:
    stood = track.last_seen - track.anchored
    least, most = STANDING_TIMEOUT
    least = min(max(2 * stood, MOVING_TIMEOUT), least)  # A short pause counts little more than walking.
    limit = FOREGROUND_TIMEOUT if track.from_motion else min(max(2 * sqrt(stood), least), most)
    if track.missed_in_open > limit:
        return Departure.VANISHED
    least, most = STANDING_HIDDEN_TIMEOUT
    return Departure.LOST if track.missed - track.missed_in_open > min(max(4 * stood, least), most) else None


def _moving(track: Track, t: float) -> Departure | None:
    expected = track.expected
    outside = share_outside(expected)
    if track.missed > BRIEF and outside > OUTSIDE and outside > share_outside(track.box):
        return Departure.LEFT_VIEW
    if track.missed_in_open > MOVING_TIMEOUT or t - track.last_seen > HIDDEN_TIMEOUT:
        return Departure.LEFT_VIEW if at_edge(track.box) or at_edge(expected) else Departure.LOST
    return None


def share_outside(box: Box) -> float:
    if not at_edge(box):
        return 0.0
    return 1 - overlap(box, WHOLE_PICTURE) / max(area(box), 1e-12)


def is_reportable(track: Track, uncertainty: float) -> bool:
    """Whether an unseen entity is probably where it is expected, to within `uncertainty` across."""
    expected = track.expected
    if (
        uncertainty > REPORT_UNCERTAINTY * (expected[2] - expected[0])
        or track.missed > track.last_seen - track.first_seen
    ):
        return False
    if track.standing:
        return track.missed_in_open < REPORT_STANDING
    return track.missed_in_open < REPORT_MOVING and share_outside(expected) <= share_outside(track.box) + 0.1
