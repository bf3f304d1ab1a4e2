"""Where to look: a crop around the action, so that small and distant things are large enough to name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from percept.common.geometry import WHOLE_PICTURE, Box, area, clamp
from percept.core.inputs import Detection
from percept.sources.base import Frame, Image
from percept.vision.naming.boxes import absolute, sides, union

MOST_PIXELS, LEAST_PIXELS = 640 * 480, 448 * 320
LEGIBLE, AMPLE = 56, 110
"""A thing's longer side in the model's input, in pixels: the least that will do, and all that helps."""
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
                kept.append(replace(detection, box=absolute(detection.box, self.region)))
        return kept


def choose_crop(targets: Sequence[Box], size: tuple[int, int]) -> Crop:
    """Shows the first target, and as many of the others as leave all that are shown legible."""
    chosen = [clamp(targets[0])]
    for target in map(clamp, targets[1:]):
        wider = [*chosen, target]
        if _pixels_for(LEGIBLE, wider, size) <= max(MOST_PIXELS, _pixels_for(LEGIBLE, chosen, size)):
            chosen = wider
    region = _region(chosen, size)
    pixels = MOST_PIXELS if WHOLE_PICTURE in chosen else _pixels_for(AMPLE, chosen, size)
    return Crop(region, round(min(max(pixels, LEAST_PIXELS), MOST_PIXELS)))


def _longer_side(box: Box, size: tuple[int, int]) -> float:
    width, height = sides(box)
    return max(width * size[0], height * size[1])


def _pixels_for(side: float, targets: Sequence[Box], size: tuple[int, int]) -> float:
    smallest = min(_longer_side(target, size) for target in targets)
    return area(_region(targets, size)) * size[0] * size[1] * (side / smallest) ** 2


def _region(targets: Sequence[Box], size: tuple[int, int]) -> Box:
    x1, y1, x2, y2 = union(targets)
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
