"""The objects found in one frame, and how they become detections."""

from __future__ import annotations

from dataclasses import dataclass

from percept.core.inputs import MOTION_LABEL, Detection
from percept.vision.embedding.colour import describe
from percept.vision.motion.background import FrameDiff
from percept.vision.motion.blobs import Blob
from percept.vision.motion.canvas import Pixels, Rect

WEAK = 0.4
"""The score of an object that may keep an entity going but not start one."""


@dataclass(frozen=True, slots=True)
class MotionObject:
    """One object in one frame, in canvas pixels."""

    rect: Rect
    score: float
    follows: int | None = None
    """The number of the entity that it was followed from."""
    blob: Blob | None = None
    """Its pixels, where it is foreground and shares them with nothing else."""
    protected: bool = True
    """Whether the background must not learn it."""


DESCRIBE_SECONDS = 0.45


class DetectionBuilder:
    """Turns objects into detections.

    An entity's embedding is renewed now and then, and only while it shares its pixels with no other.
    """

    def __init__(self) -> None:
        self._described: dict[int | None, tuple[float, tuple[float, ...]]] = {}

    def build(
        self, objects: list[MotionObject], image: Pixels, diff: FrameDiff, may_start: bool
    ) -> tuple[Detection, ...]:
        earlier, self._described = self._described, {}
        detections = []
        for obj in objects:
            box = obj.rect.box(diff.planes.shape)
            t, embedding = earlier.get(obj.follows, (diff.t, ()))
            if not embedding or (obj.blob and diff.t - t >= DESCRIBE_SECONDS):
                t, embedding = diff.t, describe(image, box, diff.changed if obj.blob else None)
            if obj.follows:
                self._described[obj.follows] = t, embedding
            score = obj.score if obj.follows or may_start else min(obj.score, WEAK)
            detections.append(Detection(MOTION_LABEL, round(score, 3), box, embedding, obj.follows))
        return tuple(detections)
