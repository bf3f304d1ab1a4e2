"""From things on the canvas to detections."""

from __future__ import annotations

from percept.inputs import MOTION_LABEL, Detection
from percept.vision.appearance import describe
from percept.vision.motion.background import Comparison
from percept.vision.motion.canvas import Pixels
from percept.vision.motion.thing import WEAK, Thing

DESCRIBE_SECONDS = 0.45


class Reporter:
    """An entity is described now and then, and only while its pixels are its own."""

    def __init__(self) -> None:
        self._described: dict[int | None, tuple[float, tuple[float, ...]]] = {}

    def report(
        self, things: list[Thing], image: Pixels, seen: Comparison, may_start: bool
    ) -> tuple[Detection, ...]:
        earlier, self._described = self._described, {}
        detections = []
        for thing in things:
            box = thing.rect.box(seen.planes.shape)
            t, embedding = earlier.get(thing.follows, (seen.t, ()))
            if not embedding or (thing.blob and seen.t - t >= DESCRIBE_SECONDS):
                t, embedding = seen.t, describe(image, box, seen.changed if thing.blob else None)
            if thing.follows:
                self._described[thing.follows] = t, embedding
            score = thing.score if thing.follows or may_start else min(thing.score, WEAK)
            detections.append(Detection(MOTION_LABEL, round(score, 3), box, embedding, thing.follows))
        return tuple(detections)
