"""What evidence points at, and the kinds in which it is stored."""

from __future__ import annotations

from dataclasses import dataclass

from percept.common.geometry import Box, Line, Polygon


@dataclass(frozen=True, slots=True)
class Annotation:
    caption: str
    box: Box | None = None
    polygon: Polygon | None = None
    segment: Line | None = None
    path: tuple[tuple[float, Box], ...] = ()
    """The subject's recent times and boxes, oldest first."""
