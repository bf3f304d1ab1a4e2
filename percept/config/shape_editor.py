"""Puts drawn shapes into a camera of a draft, and leaves the points that did not move as typed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from percept.config.errors import ConfigError
from percept.config.variables import Variables

Shapes = Mapping[str, Sequence[Sequence[float]]]
Areas = Sequence[Sequence[Sequence[float]]]
DECIMALS = 4


def set_shapes(camera: dict[str, Any], kind: str, shapes: Shapes, variables: Variables) -> None:
    """Gives the camera exactly these `zones` or `lines`, as `kind` says."""
    old = camera.get(kind, {})
    if shapes or old:
        camera[kind] = {
            name: _keep_typed(old.get(name), points, variables) for name, points in _rounded(shapes).items()
        }


def set_ignored(camera: dict[str, Any], areas: Areas, variables: Variables) -> None:
    """Gives the camera exactly these `ignore` areas."""
    old, wanted = (
        camera.get("ignore", []),
        _rounded({str(place): area for place, area in enumerate(areas)}).values(),
    )
    camera["ignore"] = [
        next((typed for typed in old if _keep_typed(typed, area, variables) is typed), area)
        for area in wanted
    ]
    if not areas:
        del camera["ignore"]


def _rounded(shapes: Shapes) -> dict[str, list[list[float]]]:
    try:
        rounded = {
            name.strip(): [[round(float(number), DECIMALS) + 0.0 for number in point] for point in points]
            for name, points in shapes.items()
        }
    except (TypeError, ValueError, AttributeError, OverflowError):
        raise ConfigError("each shape needs a name and a list of [x, y] points") from None
    if len(rounded) < len(shapes):
        raise ConfigError("two shapes have the same name", "Rename one")
    return rounded


def _keep_typed(typed: object, points: list[list[float]], variables: Variables) -> Sequence[object]:
    if not isinstance(typed, list):
        return points
    read = [
        [_number(each, variables) for each in point] if isinstance(point, list) else [] for point in typed
    ]
    # A zone that was typed with its first point again at the end is loaded without it.
    if read in (points, points + points[:1]):
        return typed
    return [typed[read.index(point)] if point in read else point for point in points]


def _number(typed: object, variables: Variables) -> float:
    try:
        return round(float(variables.substitute(str(typed))), DECIMALS)
    except ValueError:
        return math.nan
