"""Keeps the best view so far of each subject of an episode."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from percept.common.geometry import Box, clamp

if TYPE_CHECKING:
    from percept.core.entities import Entity
    from percept.sources.base import Frame

_RATE_EVERY = 0.3
_BETTER = 1.1
"""A view replaces the best one only if it rates this many times higher, since each costs a conversion."""
_EDGE = 0.004
_CUT = 0.5
"""What is left of the rating of a subject that the picture's edge cuts."""
_SHARPEN_AFTER = 1.5
"""A view that stays the best for this many seconds is taken again from the main stream, which is costly."""


@dataclass(slots=True)
class BestView:
    """A subject's best view as a JPEG, which is None until the subject has been seen."""

    jpeg: bytes | None = None
    rating: float = 0.0
    t: float = -math.inf
    box: Box | None = None
    """Its place at `t`, until the main stream has been tried."""


class BestViews:
    """Rates the subjects a few times a second. A view takes at most `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._views: dict[str, BestView] = {}
        self._rated_at = self._sharpened_at = -math.inf

    def of(self, subject: str) -> BestView:
        """Returns the subject's view, which from now on improves until the subject is gone."""
        if subject not in self._views:
            self._views[subject], self._rated_at = BestView(), -math.inf
        return self._views[subject]

    def observe(self, t: float, frame: Frame | None, entities: Sequence[Entity]) -> None:
        """Takes the frame's views that are better than those so far, and forgets subjects that are gone."""
        if not self._views or t - self._rated_at < _RATE_EVERY - 1e-3:
            return
        subjects = [entity for entity in entities if entity.symbol in self._views]
        self._views = {entity.symbol: self._views[entity.symbol] for entity in subjects}
        if frame is None:
            return
        self._rated_at = t
        for entity in subjects:
            view = self._views[entity.symbol]
            if entity.seen and (rating := rate(entity, entities)) > view.rating * _BETTER:
                view.rating, view.t, view.box = rating, frame.t, entity.box
                view.jpeg = self._jpeg(frame, entity.box)
            elif view.box and frame.t - max(view.t, self._sharpened_at) >= _SHARPEN_AFTER:
                if (main := frame.for_evidence(view.t)) is not frame:
                    view.jpeg, self._sharpened_at = self._jpeg(main, view.box), frame.t
                view.box = None

    def _jpeg(self, frame: Frame, box: Box) -> bytes:
        from percept.capture.stills import close_view

        return close_view(frame, box, self._limit)


def rate(entity: Entity, entities: Sequence[Entity]) -> float:
    """Rates a view higher the larger, surer and more complete it is, and the less others overlap it."""
    x1, y1, x2, y2 = box = clamp(entity.box)
    if (area := (x2 - x1) * (y2 - y1)) <= 0:
        return 0.0
    others = (other.box for other in entities if other is not entity and other.seen)
    covered = max((_overlap(box, other) for other in others), default=0.0) / area
    is_cut = min(x1, y1) < _EDGE or max(x2, y2) > 1 - _EDGE
    return math.sqrt(area) * max(entity.score, 0.1) * (1 - 0.8 * covered) * (_CUT if is_cut else 1.0)


def _overlap(one: Box, other: Box) -> float:
    width, height = (min(one[i + 2], other[i + 2]) - max(one[i], other[i]) for i in (0, 1))
    return max(width, 0.0) * max(height, 0.0)
