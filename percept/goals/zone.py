"""Whether an entity stands in a zone, allowing for the jitter of its box."""

from __future__ import annotations

from percept.geometry import WHOLE_PICTURE, Box, Polygon, bounds, clamp, contains, foot

JITTER_X, JITTER_Y = 0.25, 0.08
"""How far a standing thing's foot point wanders, in widths and heights of its box."""


class Zone:
    def __init__(self, polygon: Polygon | None) -> None:
        self._polygon = polygon
        self._bounds = bounds(polygon) if polygon else WHOLE_PICTURE

    def holds(self, box: Box) -> bool:
        return self._polygon is None or self._contains(*foot(box))

    def clear_of(self, box: Box) -> bool:
        """Outside by more than jitter explains. On the border, neither this nor `holds` need be true."""
        if self._polygon is None:
            return False
        x1, y1, x2, y2 = clamp(box)
        x, dx, dy = (x1 + x2) / 2, JITTER_X * (x2 - x1), JITTER_Y * (y2 - y1)
        near = (x, y2), (x - dx, y2), (x + dx, y2), (x, y2 - dy), (x, y2 + dy)
        return not any(self._contains(*point) for point in near)

    def _contains(self, x: float, y: float) -> bool:
        x1, y1, x2, y2 = self._bounds
        return x1 <= x <= x2 and y1 <= y <= y2 and contains(self._polygon or (), (x, y))
