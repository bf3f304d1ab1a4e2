"""Decides whether a blob that no entity explains may start a new one."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import cv2

from percept.vision.motion.background import FrameDiff
from percept.vision.motion.blobs import LARGE, SMALLEST_OBJECT, Blob
from percept.vision.motion.canvas import Rect, square
from percept.vision.motion.objects import WEAK, MotionObject

PARTED_SECONDS = 0.5
"""For how long a piece that touches a known object must stay distinct from it."""
ENTERING_SECONDS = 0.45
"""How long an object at the picture's edge is given to come in, so that it is first shown whole."""
GRACE_SECONDS = 1.0
"""For how long a fairly clear blob that is not yet an entity is kept out of the background."""
CLEAR, UNMISTAKABLE = 0.7, 0.9
"""The confidence that a blob needs if it has not travelled: at rest, and while it moves among leaves."""
SHIFT = 3
BOLD = 10_000
"""The area times the contrast from which a blob counts even if it comes from nowhere and stays put."""
TRAIL_SECONDS = 20.0
"""For how long a place that an entity has passed may hold something that it left."""
REACH = 0.25
"""How far from an object, in its own size, its hand or what it puts down may be."""
_TRAIL_STEPS = 60


@dataclass(slots=True)
class _BlobHistory:
    rect: Rect
    first_rect: Rect
    since: float
    was_left: bool = False
    """Whether it has lain on an entity's trail. It may stay a mere blob for longer than the trail lasts."""


class NewBlobScorer:
    """Scores unexplained blobs. It follows them from frame to frame, so a doubtful one can prove itself."""

    def __init__(self) -> None:
        self._histories: list[_BlobHistory] = []
        self._trail: deque[tuple[float, list[Rect]]] = deque(maxlen=_TRAIL_STEPS)

    def score(self, diff: FrameDiff, blobs: list[Blob], followed: list[Rect]) -> list[MotionObject]:
        if followed and (not self._trail or diff.t - self._trail[-1][0] >= TRAIL_SECONDS / _TRAIL_STEPS):
            self.add_to_trail(diff.t, followed)
        self._histories = [self._continued(blob.rect, diff.t) for blob in blobs]
        others = followed + [blob.rect for blob in blobs]
        objects = []
        for blob, history in zip(blobs, self._histories, strict=True):
            age = diff.t - history.since
            score = self._own_score(blob, history, diff)
            protected = score >= 0.5 or (
                age < GRACE_SECONDS and blob.confidence >= (0.6 if blob.restless else 0.4)
            )
            parting = age < PARTED_SECONDS and any(rect.gap(blob.rect) <= 0 for rect in followed)
            entering = age < ENTERING_SECONDS and _is_sliver(blob, diff)
            weak = parting or entering or blob.area < SMALLEST_OBJECT or _dwarfed(blob.rect, others)
            objects.append(
                MotionObject(blob.rect, min(score, WEAK) if weak else score, None, blob, protected)
            )
        return objects

    def add_to_trail(self, t: float, places: list[Rect]) -> None:
        self._trail.append((t, places))

    def _own_score(self, blob: Blob, history: _BlobHistory, diff: FrameDiff) -> float:
        """Scores a blob by itself.

        Leaves and flaws of the picture keep to one place. An object travels, is left by an entity, or stands
        out.
        """
        first, rect = history.first_rect, blob.rect
        if blob.confidence > 0.2 and first.gap(rect) > 0:
            return max(blob.confidence, 0.6)
        if blob.area > LARGE * diff.changed.size:
            return blob.confidence
        if blob.restless and blob.confidence < (CLEAR if blob.still_share(diff, 2.0) > 0.9 else UNMISTAKABLE):
            return min(blob.confidence, WEAK)
        if _has_shifted(first, rect):
            return blob.confidence
        distinct = blob.confidence >= CLEAR and _is_thick(blob)
        history.was_left = distinct and (history.was_left or self._on_trail(rect, diff.t))
        if history.was_left or (distinct and _is_bold(blob, diff)):
            return blob.confidence
        return min(blob.confidence, WEAK)

    def _on_trail(self, rect: Rect, t: float) -> bool:
        recent = (other for when, rects in self._trail if t - when < TRAIL_SECONDS for other in rects)
        return any(_within_reach(rect, other) for other in recent)

    def _continued(self, rect: Rect, t: float) -> _BlobHistory:
        earlier = max(self._histories, key=lambda history: history.rect.iou(rect), default=None)
        if earlier is None or earlier.rect.iou(rect) < 0.1:
            return _BlobHistory(rect, rect, t)
        return _BlobHistory(rect, earlier.first_rect, earlier.since, earlier.was_left)


def _has_shifted(first: Rect, rect: Rect) -> bool:
    """Returns whether both sides have moved the same way, which growing or fraying does not do."""
    left, top, right, bottom = (now - then for now, then in zip(rect, first, strict=True))
    return max(min(left, right), min(top, bottom), -max(left, right), -max(top, bottom)) >= SHIFT


def _is_thick(blob: Blob) -> bool:
    inner = cv2.erode(blob.mask, square(5), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return cv2.countNonZero(inner) > 0.15 * blob.area


def _is_bold(blob: Blob, diff: FrameDiff) -> bool:
    contrast = cv2.mean(blob.rect.crop(diff.difference), blob.mask)[0]
    return blob.area * contrast > BOLD


def _is_sliver(blob: Blob, diff: FrameDiff) -> bool:
    return blob.rect.at_edge(diff.changed.shape) and blob.area < LARGE * diff.changed.size


def _dwarfed(rect: Rect, others: list[Rect]) -> bool:
    """Returns whether it is beside a much larger object, and so likely its hand, shadow or reflection."""
    return any(other.area > 4 * rect.area and _within_reach(rect, other) for other in others)


def _within_reach(rect: Rect, other: Rect) -> bool:
    return other.gap(rect) < REACH * other.longest
