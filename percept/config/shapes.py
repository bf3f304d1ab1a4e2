"""Reads zones, ignored areas and lines, and refuses shapes that cannot work."""

from __future__ import annotations

import math
from itertools import combinations
from typing import Annotated

from pydantic import BeforeValidator

from percept.common.geometry import Line, Point, Polygon
from percept.config import limits
from percept.config.errors import ConfigError
from percept.config.fields import picture_fraction
from percept.core.plan import Direction

_EPSILON = 1e-9
_MIN_SLANT = math.sin(math.radians(3))


def _points(value: object, example: str) -> list[Point]:
    if not isinstance(value, list) or not all(isinstance(item, list) for item in value):
        raise ConfigError("expected a list of [x, y] points", f"Write it like {example}")
    if len(value) > limits.POINTS:
        raise ConfigError(f"{len(value)} points are more than the limit of {limits.POINTS}")
    points: list[Point] = []
    for index, item in enumerate(value):
        if len(item) != 2:
            hint = "Write [x, y], with a point for decimals"
            raise ConfigError(f"a point takes 2 numbers, not {len(item)}", hint, at=(index,))
        try:
            points.append((picture_fraction(item[0]), picture_fraction(item[1])))
        except ConfigError as error:
            raise ConfigError(error.message, error.hint, at=(index,)) from None
    return points


def _side(a: Point, b: Point, point: Point) -> float:
    """Returns a number whose sign says on which side of the line from `a` to `b` the point lies."""
    return (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])


def _straddles(edge: Line, other: Line) -> bool:
    """Tells whether the ends of `other` lie on opposite sides of the line through `edge`."""
    return _side(*edge, other[0]) * _side(*edge, other[1]) < -(_EPSILON**2)


def _polygon(value: object) -> Polygon:
    points = _points(value, "[[0.1, 0.5], [0.5, 0.5], [0.5, 1], [0.1, 1]]")
    # Drawing tools repeat the first point at the end.
    corners = [point for point, after in zip(points, points[1:] + points[:1], strict=True) if point != after]
    if len(set(corners)) < 3:
        raise ConfigError("an area needs at least 3 different points", "For a rectangle, give all 4 corners")
    if all(abs(_side(corners[0], corners[1], point)) <= _EPSILON for point in corners):
        raise ConfigError("the points lie on one line, so they enclose nothing")
    edges = zip(corners, corners[1:] + corners[:1], strict=True)
    if any(_straddles(a, b) and _straddles(b, a) for a, b in combinations(edges, 2)):
        raise ConfigError("the outline crosses itself", "List the corners in order around the area")
    return tuple(corners)


def _polygons(value: object) -> object:
    if not isinstance(value, list):
        raise ConfigError("expected a list of areas", "Start each area's line with a dash")
    if value and isinstance(value[0], list) and value[0] and not isinstance(value[0][0], list):
        return [value]
    if len(value) > limits.SHAPES:
        raise ConfigError(f"{len(value)} areas are more than the limit of {limits.SHAPES}")
    return value


def _line(value: object) -> Line:
    points = _points(value, "[[0.6, 0.2], [0.6, 1]]")
    if len(points) != 2:
        raise ConfigError(f"a line takes 2 points, not {len(points)}")
    if math.dist(*points) <= _EPSILON:
        raise ConfigError("both ends of the line are the same point")
    return points[0], points[1]


def sides(line: Line) -> tuple[Direction, ...]:
    """Returns the sides that a crossing can end on. A level line has no left or right."""
    (ax, ay), (bx, by) = line
    least = math.dist(*line) * _MIN_SLANT
    across = (Direction.LEFT, Direction.RIGHT) if abs(by - ay) > least else ()
    return across + ((Direction.UP, Direction.DOWN) if abs(bx - ax) > least else ())


Area = Annotated[Polygon, BeforeValidator(_polygon)]
Areas = Annotated[tuple[Area, ...], BeforeValidator(_polygons)]
Segment = Annotated[Line, BeforeValidator(_line)]
