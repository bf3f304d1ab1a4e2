"""Finds ghosts: places where the background is wrong, because something that was learnt with it has gone."""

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
    """The ghosts of one object, gathered so far."""

    t: float
    """When it last grew."""
    rect: Rect
    area: int
    reported: bool = False


def find_ghosts(diff: FrameDiff, blobs: list[Blob]) -> list[Blob]:
    """Returns the still parts of the foreground whose outline is in the background and not in the frame.

    Parts are tested, since a ghost is at first joined to the object that leaves it.
    """
    patches = dict.fromkeys(
        blob.halo or blob for blob in blobs if blob.kind in (BlobKind.OBJECT, BlobKind.GHOST)
    )
    return [ghost for patch in patches for ghost in _ghosts_in(patch, diff)]


def _ghosts_in(patch: Blob, diff: FrameDiff) -> list[Blob]:
    if patch.still_share(diff, STILL_SECONDS) < 0.2:
        return []
    rect = patch.rect.grown(3).inside(diff.planes.shape)
    mask = patch.mask_in(rect)
    still = denoise(mask & (diff.still_for(rect) >= STILL_SECONDS))
    moving = cv2.morphologyEx(mask & (1 - still), cv2.MORPH_OPEN, square(3))
    open_ground = 1 - cv2.dilate(moving, square(5))
    now, before = (edges(rect.crop(planes).copy()) for planes in (diff.planes, diff.expected))
    ghosts = []
    for part in components(still, rect.left, rect.top):
        whole_rim = outline(part.mask_in(rect))
        rim = whole_rim & open_ground
        exposed = cv2.countNonZero(rim) >= max(0.6 * cv2.countNonZero(whole_rim), SMALLEST)
        if exposed and cv2.mean(now, rim)[0] < GHOST_EDGES * cv2.mean(before, rim)[0]:
            part.confidence = ghost_confidence(part, diff)
            ghosts.append(part)
    return ghosts


class RemovalCollector:
    """Gathers the ghosts of one object, which may be absorbed piece by piece, into one report."""

    def __init__(self) -> None:
        self._removals: list[_Removal] = []

    @property
    def pending(self) -> bool:
        return any(not removal.reported for removal in self._removals)

    def note(self, t: float, ghost: Blob, stood_for: float) -> None:
        """Adds a ghost. `stood_for` is for how long the frames had shown what is gone."""
        if stood_for < STOOD_SECONDS or ghost.confidence < 0.6:
            return
        for removal in self._removals:
            if removal.rect.gap(ghost.rect) < 0.3 * max(removal.rect.longest, ghost.rect.longest):
                removal.rect, removal.area = (
                    Rect.around((removal.rect, ghost.rect)),
                    removal.area + ghost.area,
                )
                removal.t = t
                return
        self._removals.append(_Removal(t, ghost.rect, ghost.area))

    def due(self, t: float) -> list[Rect]:
        """Returns the places that have stopped growing and are large enough, each once."""
        finished = [
            removal for removal in self._removals if not removal.reported and t - removal.t >= GATHER_SECONDS
        ]
        for removal in finished:
            removal.reported = True
        self._removals = [removal for removal in self._removals if t - removal.t < QUIET_SECONDS]
        return [removal.rect for removal in finished if removal.area >= 2 * SMALLEST_OBJECT]
