"""Tests whether an entity stands in a zone, allowing for the jitter of its box."""

from __future__ import annotations

from percept.common.geometry import WHOLE_PICTURE, Box, Polygon, bounds, clamp, contains, foot

JITTER_X, JITTER_Y = 0.25, 0.08
"""How far a standing thing's foot point wanders, in widths and heights of its box."""
MOST_AT_REST = 0.025
"""A cap on that for what stands still, as a fraction of the picture: a car parked past a line is past it."""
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
        return self._polygon is None or self._contains(*foot(box))

    def clear_of(self, box: Box, *, standing: bool = False) -> bool:
        """Whether it is outside by more than jitter. On the border, this and `holds` can both be false."""
        if self._polygon is None:
            return False
        (x, y), (dx, dy) = foot(box), jitter(box, standing=standing)
        near = (x, y), (x - dx, y), (x + dx, y), (x, y - dy), (x, y + dy)
        return not any(self._contains(*point) for point in near)

    def _contains(self, x: float, y: float) -> bool:
        x1, y1, x2, y2 = self._bounds
        within = x1 - _ROUNDING <= x <= x2 + _ROUNDING and y1 - _ROUNDING <= y <= y2 + _ROUNDING
        return within and contains(self._polygon or (), (x, y))
