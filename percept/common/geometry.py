"""Points, boxes and polygons, in fractions of the upright picture with the origin at the top left."""

from __future__ import annotations

import math

Point = tuple[float, float]
Box = tuple[float, float, float, float]
Polygon = tuple[Point, ...]
Line = tuple[Point, Point]

WHOLE_PICTURE: Box = (0.0, 0.0, 1.0, 1.0)
_ON_BORDER = 1e-9


def _unit(value: float) -> float:
    return 0.0 if value < 0.0 else 1.0 if value > 1.0 else value


def clamp(box: Box) -> Box:
    return _unit(box[0]), _unit(box[1]), _unit(box[2]), _unit(box[3])


def pixel_slices(box: Box, width: int, height: int) -> tuple[slice, slice]:
    """Returns the rows and columns of a picture that the box touches. There is at least one of each."""
    x1, y1, x2, y2 = clamp(box)
    left, top = min(int(x1 * width), width - 1), min(int(y1 * height), height - 1)
    return slice(top, max(math.ceil(y2 * height), top + 1)), slice(left, max(math.ceil(x2 * width), left + 1))


def foot(box: Box) -> Point:
    """Returns where a thing stands: the bottom centre of the part of its box that is in the picture."""
    return (_unit(box[0]) + _unit(box[2])) / 2, _unit(box[3])


def grown(box: Box, across: float, down: float) -> Box:
    """Returns the box with a margin of that width on each side."""
    return box[0] - across, box[1] - down, box[2] + across, box[3] + down


def area(box: Box) -> float:
    return max(box[2] - box[0], 0.0) * max(box[3] - box[1], 0.0)


def overlap(a: Box, b: Box) -> float:
    """Returns the area that two boxes share."""
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def iou(a: Box, b: Box) -> float:
    shared = overlap(a, b)
    return shared / (area(a) + area(b) - shared) if shared else 0.0


def bounds(polygon: Polygon) -> Box:
    xs, ys = zip(*polygon, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def contains(polygon: Polygon, point: Point) -> bool:
    """Whether the point is in the polygon or on its border."""
    x, y = point
    inside = False
    ax, ay = polygon[-1]
    for bx, by in polygon:
        side = (bx - ax) * (y - ay) - (by - ay) * (x - ax)
        if abs(side) <= _ON_BORDER and (x - ax) * (x - bx) + (y - ay) * (y - by) <= _ON_BORDER:
            return True
        if (ay > y) != (by > y) and (side > 0) == (by > ay):
            inside = not inside
        ax, ay = bx, by
    return inside
