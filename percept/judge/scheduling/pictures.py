"""The crops that go to the judge."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from percept.common.geometry import Box, area, clamp, overlap
from percept.core.entities.entity import Entity
from percept.core.questions import MarkedEntity
from percept.judge.scheduling.likeness import cut
from percept.sources.base import Frame, Image

ZONE_MARGIN, SUBJECT_MARGIN = 0.1, 0.4
"""Of the box's longer side. What someone carries may lie outside their box."""
MAX_MARKED = 12
_LEAST = 0.1
_SIDE, _LARGEST_SOURCE = 1024, 3840


class JudgePicture(NamedTuple):
    image: Image
    marked: tuple[MarkedEntity, ...] = ()

    def jpeg(self) -> bytes:
        return cv2.imencode(".jpg", self.image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    @classmethod
    def decode(cls, jpeg: bytes) -> JudgePicture | None:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        return None if image is None else cls(np.asarray(image, np.uint8))


def picture_of(frame: Frame, box: Box, margin: float, entities: Sequence[Entity]) -> JudgePicture:
    """Its pixels are a copy, so they can wait while the source reuses its own."""
    crop = _widened(clamp(box), margin, frame.size[0] / frame.size[1])
    extent = max(crop[2] - crop[0], crop[3] - crop[1])
    image = cut(frame.bgr(min(round(_SIDE / extent), _LARGEST_SOURCE)), crop).copy()
    marked = (
        MarkedEntity(entity.symbol, entity.label, _relative_to(entity.box, crop), dict(entity.attributes))
        for entity in entities
    )
    return JudgePicture(image, tuple(marked))


def entities_in(zone: Box, entities: Sequence[Entity]) -> list[Entity]:
    """Those that show in it, the largest first."""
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
    dx, dy = max(extra, (_LEAST - width) / 2) / aspect, max(extra, (_LEAST - height) / 2)
    return clamp((box[0] - dx, box[1] - dy, box[2] + dx, box[3] + dy))


def _relative_to(box: Box, crop: Box) -> Box:
    left, top, width, height = crop[0], crop[1], crop[2] - crop[0], crop[3] - crop[1]
    x1, x2 = (box[0] - left) / width, (box[2] - left) / width
    return clamp((x1, (box[1] - top) / height, x2, (box[3] - top) / height))
