"""Chooses the part of the picture that the detector gets, so that small and distant things are enlarged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from percept.common.geometry import WHOLE_PICTURE, Box, area, bounds, clamp, grown
from percept.core.inputs import Detection
from percept.sources.base import Frame, Image

MOST_PIXELS, LEAST_PIXELS = 512 * 384, 384 * 288
"""The area of the model's input for the whole picture, and for the smallest crop."""
KNOWN_SIDE, DOUBTFUL_SIDE = 26, 52
"""How long a thing must be in the model's input: to be found again, and for a label to be decided."""
ZOOMS = (1.5, 2.25, 3.4, 5.0)
"""Enlargements, beside the whole picture as the model gets it."""
MOST_ENLARGED = 2.0
"""Input pixels for each of the source's. Enlarging further shows nothing more."""
KNOWN_CONTEXT, DOUBTFUL_CONTEXT = 0.4, 1.0
"""What is shown around a thing, in its own size."""
HALF_WIDTH = 0.86, 0.9
"""No sensor has this aspect. Recorders store 16:9 at half its width, as in the 960x1080 of "1080N"."""
NEARLY_WHOLE = 0.75
"""From this share of the picture on, a crop saves too little to be worth what it cuts off."""
_CELL = 32
"""Crops are whole cells of the model's input."""
_LEAST_CELLS = 8
"""The shortest side that the model takes."""
_CUT = 0.01
"""A box that comes this near a crop's border was cut by it."""


class Target(NamedTuple):
    """What a call is for."""

    box: Box
    doubtful: bool = False
    """It is not yet known what it is."""
    required: bool = False
    """The crop must hold it, even if another target is then enlarged less."""


@dataclass(frozen=True, slots=True)
class Crop:
    region: Box
    pixels: int
    """The size of input to ask the model for."""
    smallest: float = 0.0
    """The longer side, in picture heights, below which a thing is too small to be found in this crop."""

    def cut(self, frame: Frame) -> Image:
        width, height = frame.size
        shrink = min((2 * self.pixels / (area(self.region) * width * height)) ** 0.5, 1.0)
        image = frame.bgr(longest=round(max(width, height) * shrink))
        height, width = image.shape[:2]
        x1, y1, x2, y2 = self.region
        part = image[round(y1 * height) : round(y2 * height), round(x1 * width) : round(x2 * width)]
        return part.repeat(_widening(frame.size), axis=1)

    def in_picture(self, detections: Sequence[Detection]) -> list[Detection]:
        """Returns them in fractions of the whole picture, without those that the crop cut through."""
        inner = [self.region[0] > 0, self.region[1] > 0, self.region[2] < 1, self.region[3] < 1]
        kept = []
        for detection in detections:
            x1, y1, x2, y2 = detection.box
            margins = x1, y1, 1 - x2, 1 - y2
            if not any(cuts and margin < _CUT for cuts, margin in zip(inner, margins, strict=True)):
                kept.append(replace(detection, box=(*self._point(x1, y1), *self._point(x2, y2))))
        return kept

    def _point(self, x: float, y: float) -> tuple[float, float]:
        left, top, right, bottom = self.region
        return left + x * (right - left), top + y * (bottom - top)


def choose_crop(due: Sequence[Target], others: Sequence[Target], size: tuple[int, int]) -> Crop:
    """Enlarges as much as the first target needs, as far as every required target stays in the crop.

    The remaining targets are taken in where they fit.
    """
    aspect = size[0] / size[1] * _widening(size)
    whole = math.sqrt(MOST_PIXELS / aspect)
    first = due[0]
    needed = (DOUBTFUL_SIDE if first.doubtful else KNOWN_SIDE) / max(_longer_side(first.box, aspect), 1e-6)
    held = _joined([_with_context(each, aspect) for each in due if each.required or each is first])
    height, smallest = whole, 0.0
    for closer in (whole * zoom for zoom in ZOOMS):
        if height >= needed:
            smallest = KNOWN_SIDE / height / _widening(size)
            break
        if closer > MOST_ENLARGED * size[1] or not _fits(held, closer, aspect):
            break
        height = closer
    for target in (*due, *others):
        joined = _joined([held, _with_context(target, aspect)])
        if height == whole or _fits(joined, height, aspect):
            held = joined
    columns, rows = grid = _grid(height, aspect)
    left, top, right, bottom = cells = _cells(held, grid)
    if height == whole and area(cells) > NEARLY_WHOLE * columns * rows:
        return Crop(WHOLE_PICTURE, MOST_PIXELS, smallest)
    return Crop(
        (left / columns, top / rows, right / columns, bottom / rows), round(area(cells)) * _CELL**2, smallest
    )


def _joined(boxes: Sequence[Box]) -> Box:
    return bounds(tuple(corner for box in boxes for corner in (box[:2], box[2:])))


def _grid(height: float, aspect: float) -> tuple[int, int]:
    """Returns the columns and rows of the whole picture, if it were that many input pixels high."""
    return max(round(height * aspect / _CELL), 1), max(round(height / _CELL), 1)


def _fits(box: Box, height: float, aspect: float) -> bool:
    return area(_cells(box, _grid(height, aspect))) * _CELL**2 <= MOST_PIXELS


def _longer_side(box: Box, aspect: float) -> float:
    return max((box[2] - box[0]) * aspect, box[3] - box[1])


def _widening(size: tuple[int, int]) -> int:
    return 2 if HALF_WIDTH[0] < size[0] / size[1] < HALF_WIDTH[1] else 1


def _with_context(target: Target, aspect: float) -> Box:
    margin = (DOUBTFUL_CONTEXT if target.doubtful else KNOWN_CONTEXT) * _longer_side(target.box, aspect)
    return clamp(grown(target.box, margin / aspect, margin))


def _cells(box: Box, grid: tuple[int, int]) -> Box:
    """Returns the cells that hold the box, and more around them if they are too few for the model."""
    columns, rows = grid
    left, right = math.floor(box[0] * columns), math.ceil(box[2] * columns)
    top, bottom = math.floor(box[1] * rows), math.ceil(box[3] * rows)
    across, down = min(max(right - left, _LEAST_CELLS), columns), min(max(bottom - top, _LEAST_CELLS), rows)
    while across * down * _CELL**2 < LEAST_PIXELS and (across < columns or down < rows):
        if down == rows or (across < columns and across < down * 4 / 3):
            across += 1
        else:
            down += 1
    left = min(max((left + right - across) // 2, 0), columns - across)
    top = min(max((top + bottom - down) // 2, 0), rows - down)
    return left, top, left + across, top + down
