"""Tests whether a thing stands in a zone or passes a line, allowing for jitter and for the picture's edge."""

from __future__ import annotations

from math import hypot

from percept.common.geometry import WHOLE_PICTURE, Box, Line, Point, Polygon, bounds, clamp, contains, foot

JITTER_X, JITTER_Y = 0.25, 0.08
"""How far a standing thing's foot point wanders, in widths and heights of its box."""
MOST_AT_REST = 0.025
"""A cap on that for what stands still, as a fraction of the picture: a car parked past a line is past it."""
NEAR_EDGE = 0.03
"""A shape that comes this near an edge of the picture reaches it.

A hand stops short of the edge, while the feet of anyone close to the camera are on it.
"""
_ROUNDING = 1e-6


def jitter(box: Box, *, standing: bool) -> tuple[float, float]:
    """Returns how far across and down the box's foot point may be off."""
    x1, y1, x2, y2 = clamp(box)
    across, down = JITTER_X * (x2 - x1), JITTER_Y * (y2 - y1)
    return (min(across, MOST_AT_REST), min(down, MOST_AT_REST)) if standing else (across, down)


class Zone:
    """A polygon of the picture, or the whole picture where there is none."""

    def __init__(self, polygon: Polygon | None) -> None:
        self._polygon = polygon
        self._bounds = bounds(polygon) if polygon else WHOLE_PICTURE

    def holds(self, box: Box) -> bool:
        return self.covers(foot(box))

    def clear_of(self, box: Box, *, standing: bool = False) -> bool:
        """Whether it is outside by more than jitter. On the border, this and `holds` can both be false."""
        if self._polygon is None:
            return False
        (x, y), (dx, dy) = foot(box), jitter(box, standing=standing)
        return not any(map(self.covers, ((x, y), (x - dx, y), (x + dx, y), (x, y - dy), (x, y + dy))))

    def covers(self, point: Point) -> bool:
        """Whether the point is in the polygon, or between it and an edge of the picture that it reaches."""
        x, y = point
        if self._polygon is None or self._contains(x, y):
            return True
        if NEAR_EDGE <= x <= 1 - NEAR_EDGE and NEAR_EDGE <= y <= 1 - NEAR_EDGE:
            return False
        return self._contains(_away_from_edges(x), _away_from_edges(y))

    def _contains(self, x: float, y: float) -> bool:
        x1, y1, x2, y2 = self._bounds
        within = x1 - _ROUNDING <= x <= x2 + _ROUNDING and y1 - _ROUNDING <= y <= y2 + _ROUNDING
        return within and contains(self._polygon or (), (x, y))


def _away_from_edges(value: float) -> float:
    return min(max(value, NEAR_EDGE), 1 - NEAR_EDGE)


class CrossingLine:
    """A line on the picture. Its side 1 is the one that `normal` points to, and the other is -1."""

    def __init__(self, line: Line) -> None:
        self._start, end = line
        dx, dy = end[0] - self._start[0], end[1] - self._start[1]
        length = hypot(dx, dy)
        dx, dy = dx / length, dy / length
        self.normal = dy, -dx
        self._span = -_gap_to_edge(self._start, (-dx, -dy)), length + _gap_to_edge(end, (dx, dy))

    def side(self, box: Box, *, standing: bool = False) -> int:
        """Returns the side that the box is on by more than jitter, or 0 if it stands on the line."""
        point, (across, down) = foot(box), jitter(box, standing=standing)
        # Feet can't be seen to get further than the bottom edge, however tall the box is.
        down = min(down, max(1 - point[1], NEAR_EDGE))
        offset, margin = self._offset(point), hypot(across * self.normal[0], down * self.normal[1])
        return 1 if offset > margin else -1 if offset < -margin else 0

    def passes_through(self, a: Point, b: Point) -> bool | None:
        """Whether a step changes sides between the ends or around them. None if it keeps to one side."""
        before, after = self._offset(a), self._offset(b)
        if (before > 0) == (after > 0):
            return None
        share = before / (before - after)
        x, y = a[0] + share * (b[0] - a[0]) - self._start[0], a[1] + share * (b[1] - a[1]) - self._start[1]
        along = y * self.normal[0] - x * self.normal[1]
        return self._span[0] - _ROUNDING <= along <= self._span[1] + _ROUNDING

    def _offset(self, point: Point) -> float:
        return (point[0] - self._start[0]) * self.normal[0] + (point[1] - self._start[1]) * self.normal[1]


def _gap_to_edge(end: Point, heading: Point) -> float:
    """Returns how far a line must be continued from its end to the picture's edge, if it is near, else 0."""
    gap = min(((step > 0) - value) / step for value, step in zip(end, heading, strict=True) if step)
    return gap if gap <= NEAR_EDGE + _ROUNDING else 0.0
