"""Recognises a detection that shows only part of a thing, at the picture's edge or behind another."""

from __future__ import annotations

from percept.common.geometry import Box, area, overlap
from percept.core.entities.measurements import Measurements
from percept.core.entities.termination import occlusion
from percept.core.entities.track import Track, is_cut
from percept.core.inputs import CREATE_SCORE
from percept.core.labels import group_of

HOLDS, GROWN = 0.5, 2.0
"""The whole of a thing holds this share of its part, and is this many times as long in one direction only."""
PARTLY_HIDDEN = 0.1
"""The share of a parked thing behind others from which its box stays as it is."""
RESHAPED = 1.25
"""A box that shrinks this much more one way than the other has been cut. What drives away keeps its shape."""


def cut_box(track: Track) -> Box:
    """Returns the box that the picture's edge may cut: that of the last detection, or the expected one."""
    cut = track.detected_box
    return cut if cut and track.seen and is_cut(cut) else track.expected


def whole_of(track: Track, found: Measurements) -> int | None:
    """Returns the detection that shows all of a thing, of which flow has followed the first part in view."""
    cut, part = track.detected_box, track.expected
    if track.standing or not (cut and track.seen and track.last_seen > track.detected_at and is_cut(cut)):
        return None
    if area(part) < HOLDS * area(cut):
        # It is on its way out, so a whole thing in its place is a newcomer.
        return None
    for column, detection in enumerate(found.detections):
        less, more = _ratios(detection.box, part)
        holds = overlap(part, detection.box) > HOLDS * area(part) and less < GROWN < more
        if holds and group_of(detection.label) == group_of(track.label):
            return column
    return None


def is_part_of(parked: Box, found: Measurements, column: int) -> bool:
    """Whether a parked thing's detection shows only what is not hidden of it."""
    less, more = _ratios(found.detections[column].box, parked)
    others = [
        d.box for index, d in enumerate(found.detections) if index != column and d.score >= CREATE_SCORE
    ]
    return less * RESHAPED < min(more, 1.0) or occlusion(parked, others) > PARTLY_HIDDEN


def _ratios(box: Box, other: Box) -> list[float]:
    """Returns how many times as wide and as high the box is as the other, the lesser first."""
    return sorted((box[axis + 2] - box[axis]) / max(other[axis + 2] - other[axis], 1e-6) for axis in (0, 1))
