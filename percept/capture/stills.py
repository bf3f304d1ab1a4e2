"""Makes the JPEG pictures and crops of episodes, whose size does not grow with the camera's resolution."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import cv2

from percept.common.geometry import Box, bounds, clamp
from percept.sources.base import Frame, Image
from percept.vision.annotation import Annotation
from percept.vision.overlay import draw

PICTURE_SIDE = 800
CROP_SIDE = 224
VIEW_SIDE = 640
_CROP_SOURCE_SIDE = 1920
"""A small subject is cut from a frame of up to this size, for detail that the whole picture lacks."""
MARGIN = 0.15
_LEAST_CROP = 0.06
"""The least share of the picture's longer side, so that a speck is shown with its surroundings."""
_QUALITIES = (80, 60, 40)
_SMALLEST_SIDE = 48


@dataclass(frozen=True, slots=True)
class Still:
    """Pixels copied from a frame. Drawing and compression wait until they are known to be wanted."""

    whole: Image
    detail: Image | None

    def picture(self, annotation: Annotation, limit: int) -> bytes:
        canvas = self.whole.copy()
        draw(canvas, annotation)
        return _jpeg(canvas, limit)

    def crop(self, limit: int) -> bytes | None:
        return None if self.detail is None else _jpeg(self.detail, limit)


class StillTaker:
    """Takes stills from frames. Those of one frame share their pixels."""

    def __init__(self) -> None:
        self._last: tuple[Frame, Image] | None = None

    def take(self, frame: Frame, annotation: Annotation) -> Still:
        if self._last is None or self._last[0] is not frame:
            # Copied, since a caller's own frames may reuse one buffer.
            self._last = frame, frame.bgr(longest=PICTURE_SIDE).copy()
        whole = self._last[1]
        outline = annotation.polygon or annotation.segment
        box = annotation.box or (bounds(outline) if outline else None)
        if box is None:
            return Still(whole, None)
        detail = _cut(whole, box)
        if max(detail.shape[:2]) < CROP_SIDE and max(frame.size) > PICTURE_SIDE:
            detail = _cut(frame.bgr(longest=_CROP_SOURCE_SIDE), box)
        return Still(whole, _scaled(detail, CROP_SIDE / max(detail.shape[:2])))


def close_view(frame: Frame, box: Box, limit: int) -> bytes:
    """Returns an unmarked JPEG of the box, with the detail that the frame has, up to `VIEW_SIDE`."""
    rows, columns = crop_area(*frame.size, box)
    side = max(rows.stop - rows.start, columns.stop - columns.start)
    detail = _cut(frame.bgr(longest=round(max(frame.size) * min(VIEW_SIDE / side, 1.0))), box)
    side = max(detail.shape[:2])
    return _jpeg(_scaled(detail, min(max(side, CROP_SIDE), VIEW_SIDE) / side), limit)


def _cut(image: Image, box: Box) -> Image:
    return image[crop_area(image.shape[1], image.shape[0], box)]


def crop_area(width: int, height: int, box: Box) -> tuple[slice, slice]:
    """Returns the rows and columns of a picture that a box's crop shows."""
    x1, y1, x2, y2 = clamp(box)
    longer = max((x2 - x1) * width, (y2 - y1) * height)
    least = max(_LEAST_CROP * max(width, height), longer / 2)
    return _span(y1, y2, height, least), _span(x1, x2, width, least)


def _span(low: float, high: float, extent: int, least: float) -> slice:
    length = min(max(round(max((high - low) * extent * (1 + 2 * MARGIN), least)), 1), extent)
    start = min(max(round(((low + high) * extent - length) / 2), 0), extent - length)
    return slice(start, start + length)


def _scaled(image: Image, factor: float) -> Image:
    height, width = image.shape[:2]
    size = max(round(width * factor), 1), max(round(height * factor), 1)
    method = cv2.INTER_AREA if factor < 0.6 else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(image, size, interpolation=method))


def _jpeg(image: Image, limit: int) -> bytes:
    """Returns the best JPEG within `limit` bytes. Quality gives way first, then size."""
    while True:
        for quality in _QUALITIES:
            _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
            if data.size <= limit:
                return data.tobytes()
        if max(image.shape[:2]) <= _SMALLEST_SIDE:
            return data.tobytes()
        image = _scaled(image, 0.7)
