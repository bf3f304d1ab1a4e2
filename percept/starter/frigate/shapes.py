"""Frigate's zones and masks as polygons in fractions of the picture."""

from __future__ import annotations

from pydantic import TypeAdapter, ValidationError

from percept.config.shapes import Area
from percept.geometry import Polygon
from percept.starter.frigate.settings import Camera, Setting

_OLD_DEFAULT_SIZE = 1280, 720
_OVERHANG = 1.05
_AREA: TypeAdapter[Polygon] = TypeAdapter(Area)


def size_of(camera: Camera) -> tuple[float, float] | None:
    width, height = camera.detect("width"), camera.detect("height")
    return (width, height) if width and height else None


def masks(setting: Setting, camera: Camera) -> list[Polygon]:
    """One text, a list of them, or masks by name with `coordinates` each."""
    if isinstance(setting.node.value, str):
        outlines = [setting]
    elif isinstance(setting.node.value, list):
        outlines = setting.children()
    else:
        outlines = []
        for mask in setting.children():
            if mask["enabled"].is_off():
                mask.leave_out("it is switched off")
            else:
                outlines.append(mask["coordinates"])
    return [found for outline in outlines if outline and (found := polygon(outline, camera))]


def polygon(setting: Setting, camera: Camera) -> Polygon | None:
    """From `x,y,x,y,...` or a list of `x,y`. What can't be used is noted."""
    try:
        words = [word for part in setting.use().children() or [setting] for word in part.words()]
        numbers = [float(word) for word in words if word != "poly"]
    except ValueError:
        setting.note("this is not a list of coordinates")
        return None
    if not numbers or len(numbers) % 2:
        setting.note(f"{len(numbers)} numbers do not make x,y pairs")
        return None
    xs, ys = numbers[::2], numbers[1::2]
    size = (1.0, 1.0) if max(numbers) < 2 else _pixels(setting, camera, max(xs), max(ys))
    if size is None:
        return None
    points = [[_fraction(x / size[0]), _fraction(y / size[1])] for x, y in zip(xs, ys, strict=True)]
    try:
        return _AREA.validate_python(points)
    except ValidationError as invalid:
        setting.note(invalid.errors()[0]["msg"].removeprefix("Value error, "))
        return None


def _pixels(setting: Setting, camera: Camera, right: float, bottom: float) -> tuple[float, float] | None:
    """The size of the picture that the pixels count in."""
    stated = size_of(camera)
    width, height = stated or _OLD_DEFAULT_SIZE
    fits = right <= width * _OVERHANG and bottom <= height * _OVERHANG
    advice = "set the camera's detect.width and detect.height, and import again"
    if stated and not fits:
        setting.note(f"carried over, but cut off at the edge of the {width:g}x{height:g} picture")
    elif not stated and fits:
        setting.note(f"carried over as pixels of {width}x{height}; if that is wrong, {advice}")
    elif not stated:
        setting.note(f"it is in pixels of an unknown size; {advice}")
        return None
    return width, height


def _fraction(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 4)
