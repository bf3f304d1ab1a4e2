"""Chooses the part of the picture that the detector gets, so that small and distant things are enlarged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from percept.common.geometry import WHOLE_PICTURE, Box, area, bounds, clamp
from percept.core.inputs import Detection
from percept.sources.base import Frame, Image

WHOLE_PIXELS, CROP_PIXELS = 512 * 384, 448 * 320
"""The area of the model's input for the whole picture, and for a crop."""
LEGIBLE = 36
"""The least that a thing's longer side should measure in the model's input, in pixels."""
CONTEXT = 0.5
"""What is shown around a thing, in its own size. Motion is often only a part of it."""
SMALLEST_SIDE = 192
"""In the source's pixels. A smaller crop holds too little to go by."""
_CUT = 0.01


@dataclass(frozen=True, slots=True)
class Crop:
    region: Box
    pixels: int
    """The size of input to ask the model for."""

    def cut(self, frame: Frame) -> Image:
        width, height = frame.size
        shrink = min((2 * self.pixels / (area(self.region) * width * height)) ** 0.5, 1.0)
        image = frame.bgr(longest=round(max(width, height) * shrink))
        height, width = image.shape[:2]
        x1, y1, x2, y2 = self.region
        return image[round(y1 * height) : round(y2 * height), round(x1 * width) : round(x2 * width)].copy()

    def in_picture(self, detections: Sequence[Detection]) -> list[Detection]:
        """In fractions of the whole picture, without those that the crop cut through."""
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


def choose_crop(targets: Sequence[Box], size: tuple[int, int]) -> Crop:
    """Returns the whole picture if the first target is legible in it, or else a crop around that target.

    The crop also takes in as many of the other targets as leave the first one legible.
    """
    chosen = [clamp(targets[0])]
    if _side_in_input(chosen[0], WHOLE_PICTURE, WHOLE_PIXELS, size) >= LEGIBLE:
        return Crop(WHOLE_PICTURE, WHOLE_PIXELS)
    for target in map(clamp, targets[1:]):
        if _side_in_input(chosen[0], _region([*chosen, target], size), CROP_PIXELS, size) >= 1.5 * LEGIBLE:
            chosen.append(target)
    region = _region(chosen, size)
    return Crop(region, WHOLE_PIXELS if region == WHOLE_PICTURE else CROP_PIXELS)


def _longer_side(box: Box, size: tuple[int, int]) -> float:
    return max((box[2] - box[0]) * size[0], (box[3] - box[1]) * size[1])


def _side_in_input(target: Box, region: Box, pixels: int, size: tuple[int, int]) -> float:
    return _longer_side(target, size) * math.sqrt(pixels / (area(region) * size[0] * size[1]))


def _region(targets: Sequence[Box], size: tuple[int, int]) -> Box:
    x1, y1, x2, y2 = bounds(tuple(corner for box in targets for corner in (box[:2], box[2:])))
    margin = 2 * CONTEXT * max(_longer_side(target, size) for target in targets)
    width, height = (x2 - x1) * size[0] + margin, (y2 - y1) * size[1] + margin
    width, height = max(width, height * 0.75, SMALLEST_SIDE), max(height, width * 0.5, SMALLEST_SIDE)
    across, down = min(width / size[0], 1.0), min(height / size[1], 1.0)
    if across * down > 0.8:
        return WHOLE_PICTURE
    left, top = (
        min(max((x1 + x2 - across) / 2, 0.0), 1 - across),
        min(max((y1 + y2 - down) / 2, 0.0), 1 - down),
    )
    return left, top, 1.0 if left == 1 - across else left + across, 1.0 if top == 1 - down else top + down
