"""One frame in, one input for the core out."""

from __future__ import annotations

from collections.abc import Sequence

import cv2

from percept.entities.entity import Entity
from percept.geometry import Polygon
from percept.inputs import MOTION_LABEL, Detection, Drop, Dropped, Observation, Skipped
from percept.sources.base import Frame
from percept.vision.appearance import describe
from percept.vision.motion.background import Background, cover
from percept.vision.motion.blobs import SMALLEST_THING, Kind, find_blobs
from percept.vision.motion.canvas import LONGEST, fit, square, to_planes, watched_mask
from percept.vision.motion.ghosts import find_ghosts


class MotionDetector:
    """Finds things in one fixed camera's frames, given in order of time."""

    def __init__(self, ignore: Sequence[Polygon] = ()) -> None:
        self._ignore = tuple(ignore)
        self._background: Background | None = None
        self._t = 0.0

    def see(self, frame: Frame, expected: Sequence[Entity]) -> Observation | Skipped | Dropped:
        image = fit(frame.bgr(longest=LONGEST))
        planes = to_planes(image)
        shape = planes.shape[1:]
        seconds, self._t = min(max(frame.t - self._t, 0), 1), frame.t
        if self._background is None or self._background.watched.shape != shape:
            self._background = Background(frame.t, planes, watched_mask(self._ignore, shape))
        seen = self._background.compare(frame.t, planes)
        if cv2.mean(seen.solid)[0] > 0.6:
            self._background = None
            return Dropped(frame.t, Drop.SCENE_CHANGE)
        blobs = find_blobs(seen)
        for ghost in find_ghosts(seen, blobs):
            rect = ghost.rect.grown(3).inside(shape)
            self._background.replace(
                seen, rect, cv2.dilate(ghost.mask_in(rect), square(5)), rect.crop(planes)
            )
        kept = [(b.rect, b.mask) for b in blobs if b.kind in (Kind.THING, Kind.GHOST)]
        self._background.learn(seen, cover(kept, shape), seconds)
        boxes = [
            (b.rect.box(shape), b.clarity) for b in blobs if b.kind is Kind.THING and b.area >= SMALLEST_THING
        ]
        found = (
            Detection(MOTION_LABEL, score, box, describe(image, box, seen.solid)) for box, score in boxes
        )
        return Observation(frame.t, tuple(found), frame.size[0] / frame.size[1], from_motion=True)
