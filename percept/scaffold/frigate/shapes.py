"""Converts the outlines of Frigate's zones and masks into fractions of the picture."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain

from pydantic import TypeAdapter, ValidationError

from percept.common.geometry import Polygon
from percept.config.shapes import Area
from percept.scaffold.frigate.settings import FrigateCamera, FrigateSetting

_OLD_DEFAULT_SIZE = 1280, 720
_OVERHANG = 1.05
_AREA: TypeAdapter[Polygon] = TypeAdapter(Area)


def picture_size(camera: FrigateCamera) -> tuple[float, float] | None:
    width, height = camera.detect("width"), camera.detect("height")
    return (width, height) if width and height else None


def zones_of(camera: FrigateCamera) -> dict[str, Polygon]:
    zones = {}
    for zone in camera.own["zones"].children():
        if zone["enabled"].is_off():
            zone.leave_out("it is switched off")
        elif outline := _polygon(zone["coordinates"], camera):
            zones[zone.name] = outline
        else:
            zone.use()
    return zones


def ignored_areas(camera: FrigateCamera, labels: Collection[str]) -> list[Polygon]:
    """Returns the areas that are masked for all of the labels that have goals."""
    outlines = _outlines(camera.own["mask"]) + _masks(camera, "motion.mask") + _masks(camera, "objects.mask")
    areas = [_polygon(outline, camera) for outline in outlines]
    by_label = [
        [(outline, _polygon(outline, camera)) for outline in _masks(camera, f"objects.filters.{label}.mask")]
        for label in labels
    ]
    for outline, area in chain.from_iterable(by_label):
        if area in areas or all(area in [other for _, other in masks] for masks in by_label):
            areas.append(area)
        elif area:
            why = "'ignore' hides every label; give this label's goal a zone instead"
            outline.note(why, adds_alerts=True)
    return list(dict.fromkeys(filter(None, areas)))


def _masks(camera: FrigateCamera, keys: str) -> list[FrigateSetting]:
    """Returns the outlines of the masks that are on. A camera's named masks add to the shared ones."""
    own, shared = camera.own[keys], camera.root[keys]
    if not isinstance(camera[keys].node.value, dict):
        return _outlines(camera[keys])
    named = [mask for each in (shared, own) if isinstance(each.node.value, dict) for mask in each.children()]
    outlines = []
    for name in dict.fromkeys(mask.name for mask in named):
        mask = FrigateCamera(own.child(name), shared.child(name))
        if mask["enabled"].is_off():
            (mask.own if mask.own else mask.root).leave_out("it is switched off")
        elif mask["coordinates"]:
            outlines.append(mask["coordinates"])
    camera.root.usage.inherited.add(shared.path)
    return outlines


def _outlines(setting: FrigateSetting) -> list[FrigateSetting]:
    """Reads one outline, or a list of them."""
    return [
        each for each in (setting.children() if isinstance(setting.node.value, list) else [setting]) if each
    ]


def _polygon(setting: FrigateSetting, camera: FrigateCamera) -> Polygon | None:
    """Reads `x,y,x,y,...` or a list of `x,y` as fractions of the picture. What can't be used is noted."""
    try:
        words = [word for part in setting.use().children() or [setting] for word in part.words()]
        numbers = [float(word) for word in words if word != "poly"]
    except ValueError:
        _note(setting, "this is not a list of coordinates")
        return None
    if not numbers or len(numbers) % 2:
        _note(setting, f"{len(numbers)} numbers do not make x,y pairs")
        return None
    xs, ys = numbers[::2], numbers[1::2]
    size = (1.0, 1.0) if max(numbers) < 2 else _pixel_size(setting, camera, max(xs), max(ys))
    if size is None:
        return None
    points = [[_fraction(x / size[0]), _fraction(y / size[1])] for x, y in zip(xs, ys, strict=True)]
    try:
        return _AREA.validate_python(points)
    except ValidationError as invalid:
        _note(setting, invalid.errors()[0]["msg"].removeprefix("Value error, "))
        return None


def _pixel_size(
    setting: FrigateSetting, camera: FrigateCamera, right: float, bottom: float
) -> tuple[float, float] | None:
    """Returns the size of the picture that an outline's pixels refer to."""
    stated = picture_size(camera)
    width, height = stated or _OLD_DEFAULT_SIZE
    fits = right <= width * _OVERHANG and bottom <= height * _OVERHANG
    advice = "set the camera's detect.width and detect.height, and import again"
    if stated and not fits:
        _note(setting, f"carried over, but cut off at the edge of the {width:g}x{height:g} picture")
    elif not stated and fits:
        _note(setting, f"carried over as pixels of {width}x{height}; if that is wrong, {advice}")
    elif not stated:
        _note(setting, f"it is in pixels of an unknown size; {advice}")
        return None
    return width, height


def _fraction(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 4)


def _note(outline: FrigateSetting, why: str) -> None:
    outline.note(why, adds_alerts="mask" in outline.path)
