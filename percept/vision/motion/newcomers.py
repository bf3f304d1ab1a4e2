"""Whether a blob that no entity explains may start one."""

from __future__ import annotations

from dataclasses import dataclass

from percept.vision.motion.background import Comparison
from percept.vision.motion.blobs import LARGE, SMALLEST_THING, Blob
from percept.vision.motion.canvas import Rect

WEAK = 0.4
"""The score of what may keep an entity going but not start one."""
PARTED_SECONDS = 0.5
"""For how long a piece that touches a known thing must stay distinct from it."""
ENTERING_SECONDS = 0.45
"""For how long a thing that the picture's edge cuts is given to come in, so that it is first shown whole."""
UNMISTAKABLE = 0.9


@dataclass(frozen=True, slots=True)
class _Sighting:
    rect: Rect
    first_rect: Rect
    since: float


class Newcomers:
    """Remembers such blobs from one look to the next, so that a doubtful one can prove itself."""

    def __init__(self) -> None:
        self._sightings: list[_Sighting] = []

    def score(self, seen: Comparison, blobs: list[Blob], followed: list[Rect]) -> list[float]:
        self._sightings = [self._continued(blob.rect, seen.t) for blob in blobs]
        others = followed + [blob.rect for blob in blobs]
        scores = []
        for blob, sighting in zip(blobs, self._sightings, strict=True):
            age = seen.t - sighting.since
            parting = age < PARTED_SECONDS and any(rect.gap(blob.rect) <= 0 for rect in followed)
            entering = age < ENTERING_SECONDS and _is_sliver(blob, seen)
            score = _own_score(blob, sighting, seen)
            weak = parting or entering or blob.area < SMALLEST_THING or _dwarfed(blob.rect, others)
            scores.append(min(score, WEAK) if weak else score)
        return scores

    def _continued(self, rect: Rect, t: float) -> _Sighting:
        earlier = max(self._sightings, key=lambda sighting: sighting.rect.iou(rect), default=None)
        if earlier is None or earlier.rect.iou(rect) < 0.1:
            return _Sighting(rect, rect, t)
        return _Sighting(rect, earlier.first_rect, earlier.since)


def _own_score(blob: Blob, sighting: _Sighting, seen: Comparison) -> float:
    """Leaves swing about one place. A thing among them travels, or comes to rest."""
    if blob.clarity > 0.2 and sighting.first_rect.gap(blob.rect) > blob.rect.longest / 2:
        return max(blob.clarity, 0.6)
    plain = blob.clarity > UNMISTAKABLE or blob.area > LARGE * seen.changed.size
    if blob.restless and not plain and blob.still_share(seen, 2.0) < 0.9:
        return min(blob.clarity, WEAK)
    return blob.clarity


def _is_sliver(blob: Blob, seen: Comparison) -> bool:
    return blob.rect.at_edge(seen.changed.shape) and blob.area < LARGE * seen.changed.size


def _dwarfed(rect: Rect, others: list[Rect]) -> bool:
    """A small blob beside a much larger thing is more likely its hand, shadow or reflection."""
    return any(other.area > 4 * rect.area and other.gap(rect) < 0.25 * other.longest for other in others)
