"""Places where the background is wrong, because something that was learnt with it has gone."""

from __future__ import annotations

from dataclasses import dataclass

import cv2

from percept.vision.motion.background import FrameDiff
from percept.vision.motion.blobs import SMALLEST, SMALLEST_OBJECT, Blob, BlobKind, components, denoise
from percept.vision.motion.canvas import Rect, square
from percept.vision.motion.classification import GHOST_EDGES, edges, ghost_confidence, outline

STILL_SECONDS = 0.45
STOOD_SECONDS = 2.0
"""What left sooner than this was only passing when the background was learnt."""
GATHER_SECONDS = 0.7
QUIET_SECONDS = 4.0


@dataclass(slots=True)
class _Removal:
    t: float
    """When it last grew."""
    rect: Rect
    area: int
    reported: bool = False


def find_ghosts(seen: FrameDiff, blobs: list[Blob]) -> list[Blob]:
    """The still parts of the foreground whose outline is in the background and not in the frame.

    Parts are tested, since a ghost is at first joined to the thing that leaves it.
    """
    patches = dict.fromkeys(
        blob.halo or blob for blob in blobs if blob.kind in (BlobKind.OBJECT, BlobKind.GHOST)
    )
    return [ghost for patch in patches for ghost in _ghosts_in(patch, seen)]


def _ghosts_in(patch: Blob, seen: FrameDiff) -> list[Blob]:
    if patch.still_share(seen, STILL_SECONDS) < 0.2:
        return []
    rect = patch.rect.grown(3).inside(seen.planes.shape)
    mask = patch.mask_in(rect)
    still = denoise(mask & (seen.still_for(rect) >= STILL_SECONDS))
    moving = cv2.morphologyEx(mask & (1 - still), cv2.MORPH_OPEN, square(3))
    open_ground = 1 - cv2.dilate(moving, square(5))
    now, before = (edges(rect.crop(planes).copy()) for planes in (seen.planes, seen.expected))
    ghosts = []
    for part in components(still, rect.left, rect.top):
        whole_rim = outline(part.mask_in(rect))
        rim = whole_rim & open_ground
        exposed = cv2.countNonZero(rim) >= max(0.6 * cv2.countNonZero(whole_rim), SMALLEST)
        if exposed and cv2.mean(now, rim)[0] < GHOST_EDGES * cv2.mean(before, rim)[0]:
            part.confidence = ghost_confidence(part, seen)
            ghosts.append(part)
    return ghosts


class RemovalCollector:
    """Gathers the ghosts of one thing, which may heal piece by piece, into one report."""

    def __init__(self) -> None:
        self._places: list[_Removal] = []

    @property
    def pending(self) -> bool:
        return any(not place.reported for place in self._places)

    def note(self, t: float, ghost: Blob, stood_for: float) -> None:
        """`stood_for` is for how long the frames had shown what is now gone."""
        if stood_for < STOOD_SECONDS or ghost.confidence < 0.6:
            return
        for place in self._places:
            if place.rect.gap(ghost.rect) < 0.3 * max(place.rect.longest, ghost.rect.longest):
                place.rect, place.area = Rect.around((place.rect, ghost.rect)), place.area + ghost.area
                place.t = t
                return
        self._places.append(_Removal(t, ghost.rect, ghost.area))

    def due(self, t: float) -> list[Rect]:
        finished = [place for place in self._places if not place.reported and t - place.t >= GATHER_SECONDS]
        for place in finished:
            place.reported = True
        self._places = [place for place in self._places if t - place.t < QUIET_SECONDS]
        return [place.rect for place in finished if place.area >= 2 * SMALLEST_OBJECT]
