"""What is drawn on a picture to show which subject and place it is about."""

from __future__ import annotations

from dataclasses import dataclass

from percept.common.geometry import Box, Line, Polygon


@dataclass(frozen=True, slots=True)
class Annotation:
    """A caption, with the subject's box and path and the goal's zone or line where there are any."""

    caption: str
    box: Box | None = None
    polygon: Polygon | None = None
    segment: Line | None = None
    path: tuple[tuple[float, Box], ...] = ()
    """The subject's recent times and boxes, oldest first."""
