"""Cuts parts out of frames: thumbnails that show whether a zone has changed, and pictures for the judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import WHOLE_PICTURE, Box, Polygon, area, bounds, clamp, overlap
from percept.core.entities.entity import Entity
from percept.core.questions import MarkedEntity
from percept.sources.base import Frame, Image

CELLS = 64
"""The pixels along a thumbnail's longer side, however large its zone is in the picture."""
_SIDES = (320, 640, 1280)
_FLOOR = 24.0
"""Added before the logarithm, so that noise in the dark is no change."""
_LOG = np.log(np.arange(256, dtype=np.float32) + _FLOOR)
_DIFFERS = 0.22
"""A pixel differs once a colour is a quarter brighter or darker than the light explains."""
_TEXTURED = 0.08


class _Levels(NamedTuple):
    """Log levels with a row for each colour, so that a change of light adds one number to each row."""

    zone: NDArray[np.float32]
    whole: NDArray[np.float32]
    textured: bool


@dataclass(eq=False)
class ZoneThumbnail:
    """A small copy of a zone in one frame."""

    zone: Image
    whole: Image
    """The whole picture, tiny. It shows how the light has changed where the zone itself cannot."""
    levels: _Levels | None = None


class ZoneRegion:
    """A zone without the areas that the camera ignores. It makes thumbnails and compares them."""

    def __init__(self, polygon: Polygon | None, ignore: Sequence[Polygon]) -> None:
        self.box = bounds(polygon) if polygon else WHOLE_PICTURE
        self._polygon, self._ignore = polygon, ignore
        self._mask: NDArray[np.bool_] = np.ones((0, 0), bool)

    def thumbnail(self, frame: Frame) -> ZoneThumbnail:
        extent = max(self.box[2] - self.box[0], self.box[3] - self.box[1])
        image = frame.bgr(next((side for side in _SIDES if side * extent >= CELLS), _SIDES[-1]))
        part = cut(image, self.box)
        scale = min(CELLS / max(part.shape[:2]), 1.0)
        size = max(round(part.shape[1] * scale), 1), max(round(part.shape[0] * scale), 1)
        zone = cv2.blur(cv2.resize(part, size, interpolation=cv2.INTER_AREA), (2, 2))
        whole = cv2.resize(image, (24, 16), interpolation=cv2.INTER_LINEAR)
        return ZoneThumbnail(np.asarray(zone, np.uint8), np.asarray(whole, np.uint8))

    def change(self, before: ZoneThumbnail, after: ZoneThumbnail) -> float:
        """Returns the share of the zone that differs, apart from changes of light."""
        if before.zone.shape != after.zone.shape:
            return 1.0
        old, new = self._levels(before), self._levels(after)
        steps = new.zone - old.zone
        share = _differing(steps - _median(new.whole - old.whole))
        # Light on the zone alone is told from a new surface only by the pattern that stays.
        if share and old.textured and new.textured:
            share = min(share, _differing(steps - _median(steps[:, :: 1 + steps.shape[1] // 300])))
        return share

    def _levels(self, thumbnail: ZoneThumbnail) -> _Levels:
        if thumbnail.levels is None:
            parts = thumbnail.zone[self._mask_for(thumbnail.zone)], thumbnail.whole.reshape(-1, 3)
            zone, whole = (_LOG.take(np.ascontiguousarray(part.T)) for part in parts)
            thumbnail.levels = _Levels(zone, whole, bool(zone.std(axis=1).max() > _TEXTURED))
        return thumbnail.levels

    def _mask_for(self, zone: Image) -> NDArray[np.bool_]:
        if self._mask.shape != zone.shape[:2]:
            mask = np.full(zone.shape[:2], self._polygon is None, np.uint8)
            for polygon, value in ((self._polygon, 1), *((each, 0) for each in self._ignore)):
                if polygon:
                    extent = np.maximum(np.subtract(self.box[2:], self.box[:2]), 1e-6)
                    points = np.subtract(polygon, self.box[:2]) / extent * mask.shape[::-1] - 0.5
                    cv2.fillPoly(mask, [np.round(points).astype(np.int32)], (value,))
            # A zone that is wholly ignored for motion can still be asked about.
            self._mask = mask.astype(bool) if mask.any() else np.ones(mask.shape, bool)
        return self._mask


def _differing(steps: NDArray[np.float32]) -> float:
    return float(np.count_nonzero(np.abs(steps).max(axis=0) > _DIFFERS) / steps.shape[1])


def _median(steps: NDArray[np.float32]) -> NDArray[np.float32]:
    half = steps.shape[1] // 2
    return np.partition(steps, half, axis=1)[:, half : half + 1]


def cut(image: Image, box: Box) -> Image:
    """Returns the part of the image in the box, which is at least one pixel."""
    height, width = image.shape[:2]
    left, top = min(int(box[0] * width), width - 1), min(int(box[1] * height), height - 1)
    return image[top : max(round(box[3] * height), top + 1), left : max(round(box[2] * width), left + 1)]


ZONE_MARGIN, SUBJECT_MARGIN = 0.1, 0.4
"""Margins, as shares of the box's longer side. What someone carries may lie outside their box."""
MAX_MARKED = 12
_LEAST_CROP = 0.1
_SIDE, _LARGEST_SOURCE = 1024, 3840


class JudgePicture(NamedTuple):
    """A crop for the judge, and the entities to mark in it."""

    image: Image
    marked: tuple[MarkedEntity, ...] = ()

    def jpeg(self) -> bytes:
        return cv2.imencode(".jpg", self.image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    @classmethod
    def decode(cls, jpeg: bytes) -> JudgePicture | None:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        return None if image is None else cls(np.asarray(image, np.uint8))


def picture_of(frame: Frame, box: Box, margin: float, entities: Sequence[Entity]) -> JudgePicture:
    """Crops the frame around the box.

    The pixels are a copy, so they can wait while the source reuses its own.
    """
    crop = _widened(clamp(box), margin, frame.size[0] / frame.size[1])
    extent = max(crop[2] - crop[0], crop[3] - crop[1])
    image = cut(frame.bgr(min(round(_SIDE / extent), _LARGEST_SOURCE)), crop).copy()
    marked = (
        MarkedEntity(entity.symbol, entity.label, _relative_to(entity.box, crop), dict(entity.attributes))
        for entity in entities
    )
    return JudgePicture(image, tuple(marked))


def entities_in(zone: Box, entities: Sequence[Entity]) -> list[Entity]:
    """Returns the entities that show in the zone, the largest first."""
    shares = [(overlap(clamp(entity.box), zone), entity) for entity in entities if entity.reported]
    showing = [
        (shared, entity)
        for shared, entity in shares
        if shared and shared >= 0.3 * min(area(clamp(entity.box)), area(zone))
    ]
    return [entity for _, entity in sorted(showing, key=lambda pair: -pair[0])][:MAX_MARKED]


def _widened(box: Box, margin: float, aspect: float) -> Box:
    width, height = (box[2] - box[0]) * aspect, box[3] - box[1]
    extra = margin * max(width, height)
    dx, dy = max(extra, (_LEAST_CROP - width) / 2) / aspect, max(extra, (_LEAST_CROP - height) / 2)
    return clamp((box[0] - dx, box[1] - dy, box[2] + dx, box[3] + dy))


def _relative_to(box: Box, crop: Box) -> Box:
    left, top, width, height = crop[0], crop[1], crop[2] - crop[0], crop[3] - crop[1]
    x1, x2 = (box[0] - left) / width, (box[2] - left) / width
    return clamp((x1, (box[1] - top) / height, x2, (box[3] - top) / height))
