"""Tells whether an entity is a thing that someone marked as a false alarm, in the place where it stood."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from percept.appearance.metric import shape_distance, unpack
from percept.appearance.views import EntityView, crop_of
from percept.common.geometry import Box, clamp, iou, overlap
from percept.core.entities import Entity
from percept.core.entities.track import shared_shift
from percept.core.inputs import MarkCheck
from percept.sources.base import Frame
from percept.vision.embedding.dino import AppearanceModel, Kind

SAME_THING = 0.25
"""The distance up to which a place shows what was marked there. Other light stays below it, a person not."""
_ARRIVES, _STAYS = 0.5, 0.3
"""The overlap, as IoU, with which an entity's box is at a marked place, and with which it remains so."""
_CHANGED = 0.6
"""The IoU with its box at the last check below which an entity is checked again."""
_MOST_AT_A_PLACE = 4
_SHIFTED = 0.08
"""The share of the picture by which no standing thing's box shifts."""


class MarkedThing(Struct, frozen=True):
    """The subject of an incident that is marked as a false alarm."""

    incident: str
    box: Box
    kind: Kind
    view: bytes


class MarkChecker:
    """Decides when one entity has to be compared with the marks. Light that changes never causes that."""

    def __init__(self) -> None:
        self._checked: tuple[Box, list[MarkedThing]] | None = None

    def due(
        self, frame: Frame, entity: Entity, others: Sequence[Entity], marks: Sequence[MarkedThing]
    ) -> Callable[[AppearanceModel], MarkCheck] | MarkCheck | None:
        """Returns the result where no model is needed, or the work that gives it, or None if it stands."""
        box = clamp(entity.box)
        here = [] if entity.travelled else _marks_at(box, marks, entity.false_alarm)
        if (
            self._checked
            and self._checked[1] == here
            and (not here or iou(self._checked[0], box) >= _CHANGED)
        ):
            return None
        if not here:
            self._checked = box, here
            return MarkCheck(0.0, entity.symbol)
        passing = (each for each in others if each.travelled and each.still_since is None)
        if not entity.seen or any(overlap(each.box, here[0].box) for each in passing):
            return None
        self._checked = box, here
        views = [EntityView(frame.t, mark.box, mark.kind, crop_of(frame, mark.box)) for mark in here]
        return partial(_compare, entity.symbol, here, views)


def has_shifted(entity: Entity) -> bool:
    """Whether two opposite edges of its box have moved the same way, and too far for jitter.

    Someone close to the camera can walk in and stop without having travelled by their own size.
    """
    left, top, right, bottom = (now - first for now, first in zip(entity.box, entity.first_box, strict=True))
    return max(abs(shared_shift(left, right)), abs(shared_shift(top, bottom))) >= _SHIFTED


def _marks_at(box: Box, marks: Sequence[MarkedThing], matched: str | None) -> list[MarkedThing]:
    here = [
        mark for mark in marks if iou(mark.box, box) >= (_STAYS if mark.incident == matched else _ARRIVES)
    ]
    if stays := [mark for mark in here if mark.incident == matched]:
        return stays
    return here[:_MOST_AT_A_PLACE]


def _compare(
    subject: str, marks: Sequence[MarkedThing], views: Sequence[EntityView], model: AppearanceModel
) -> MarkCheck:
    for mark, view in zip(marks, views, strict=True):
        if shape_distance(view.vector(model)[None], unpack(mark.view)) <= SAME_THING:
            return MarkCheck(0.0, subject, mark.incident)
    return MarkCheck(0.0, subject)
