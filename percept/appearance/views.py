"""Chooses the few views of an entity that are worth embedding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from percept.common.geometry import Box, area, clamp, overlap, pixel_slices
from percept.core.entities import Entity
from percept.sources.base import Frame, Image
from percept.vision.embedding.dino import AppearanceModel, Kind, Vector

MAX_VIEWS = 8
FIRST_GAP, _GROWTH = 0.15, 1.5
"""Seconds between the first two views, and how each later gap grows, so that they cover a whole path."""
_MOST_TAKEN = 11
SMALLEST = 28
"""Pixels of the longer side, below which all things look alike."""
_HIDDEN = 0.2
"""The share of its box that another entity may cover."""
_EDGE = 0.004
_ENOUGH_PIXELS = 168
_CUT_TRUSTED_AFTER = 2.0
"""What is still cut by the picture's edge after this many seconds will probably stay so."""


class ViewQuality(IntEnum):
    """Only the views of the best quality so far are kept."""

    POOR = 0
    """Small, or partly hidden by another entity."""
    CUT = 1
    """Cut by the edge of the picture."""
    CLEAR = 2


@dataclass(slots=True)
class EntityView:
    """A crop, until it is first needed as a vector."""

    t: float
    box: Box
    kind: Kind
    content: Image | Vector

    def vector(self, model: AppearanceModel) -> Vector:
        if self.content.dtype == np.uint8:
            self.content = model.embed(np.asarray(self.content, np.uint8), self.kind)
        return np.asarray(self.content, np.float32)


class ViewSet:
    """One entity's views."""

    def __init__(self) -> None:
        self.views: list[EntityView] = []
        self.quality = ViewQuality.POOR
        self._since, self._taken = 0.0, 0

    @property
    def clear(self) -> int:
        return len(self.views) if self.quality is ViewQuality.CLEAR else 0

    @property
    def trusted(self) -> bool:
        """Whether they are good enough to silence an alarm."""
        lasted = self.views[-1].t - self._since if self.views else 0.0
        return self.clear >= 2 or (self.quality is ViewQuality.CUT and lasted >= _CUT_TRUSTED_AFTER)

    def offer(self, frame: Frame, entity: Entity, others: Sequence[Entity], *, urgent: bool) -> bool:
        """Takes a view if one is due, and returns whether it did. An edge waits for an `urgent` one."""
        kind, quality = Kind.of(entity.label), quality_of(entity, others, frame.size)
        if not self.views or quality > self.quality or kind is not self.views[0].kind:
            self.views, self.quality, self._since, self._taken = [], quality, frame.t, 0
        elif quality < self.quality or not self._is_due(frame.t, urgent):
            return False
        box = clamp(entity.box)
        if quality is not ViewQuality.CLEAR:  # Something that is coming into view shows more each time.
            self.views = [view for view in self.views if area(view.box) >= area(box) / 2]
        if len(self.views) >= MAX_VIEWS:
            del self.views[
                min(range(1, MAX_VIEWS - 1), key=lambda n: self.views[n + 1].t - self.views[n - 1].t)
            ]
        self.views.append(EntityView(frame.t, box, kind, crop_of(frame, box)))
        self._taken += not urgent or self._taken < 2
        return True

    def _is_due(self, t: float, urgent: bool) -> bool:
        gap = FIRST_GAP if urgent or self._taken < 2 else FIRST_GAP * _GROWTH**self._taken
        return t - self.views[-1].t >= gap and (urgent or self._taken < _MOST_TAKEN)


def quality_of(entity: Entity, others: Sequence[Entity], size: tuple[int, int]) -> ViewQuality:
    box = clamp(entity.box)
    # What it carries or wears is part of how it looks.
    rivals = (other.box for other in others if other is not entity and area(other.box) > area(box) / 4)
    if _longer_side(box, size) < SMALLEST or any(_covers(rival, box) for rival in rivals):
        return ViewQuality.POOR
    return ViewQuality.CUT if min(box[:2]) < _EDGE or max(box[2:]) > 1 - _EDGE else ViewQuality.CLEAR


def _covers(rival: Box, box: Box) -> bool:
    """Of two things on the ground, the one that stands lower in the picture is in front."""
    in_front = rival[3] > box[3] - 0.1 * (box[3] - box[1])
    return in_front and overlap(rival, box) > _HIDDEN * area(box)


def _longer_side(box: Box, size: tuple[int, int]) -> float:
    return max((box[2] - box[0]) * size[0], (box[3] - box[1]) * size[1])


def crop_of(frame: Frame, box: Box) -> Image:
    """Returns a copy of what lies in the box, without converting more of a large frame than that needs."""
    needed = max(frame.size) * _ENOUGH_PIXELS / max(_longer_side(box, frame.size), 1.0)
    image = frame.bgr(next((side for side in (640, 1280, 2560) if side >= needed), None))
    return image[pixel_slices(box, image.shape[1], image.shape[0])].copy()
