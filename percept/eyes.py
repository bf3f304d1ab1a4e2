"""What turns a frame's pixels into inputs for the core."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Protocol

from percept.entities import EntityGraph
from percept.inputs import MOTION_LABEL, Detection, Input, Observation
from percept.plan import CameraPlan
from percept.sources import check_detections
from percept.sources.base import Frame, Image

Detector = Callable[[Image], Iterable[Detection]]
"""A caller's own detector. It gets the upright picture in BGR, and gives boxes in fractions of it."""


class Eyes(Protocol):
    calls: int
    """How often a detector other than motion has run."""
    pixels: int
    """How many it was given."""

    def see(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        """The frame's own input, after any that belong to earlier frames."""


class MotionEyes:
    labels = frozenset([MOTION_LABEL])
    calls = pixels = 0

    def __init__(self, plan: CameraPlan) -> None:
        from percept.vision.motion import MotionDetector

        self._motion = MotionDetector(plan.ignore)

    def see(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        return [self._motion.see(frame, graph.expected(frame.t))]


class CallerEyes:
    """Runs a caller's detector on every frame taken."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.calls = self.pixels = 0

    def see(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        from msgspec.structs import replace

        from percept.vision.appearance import describe

        image = frame.bgr()
        self.calls, self.pixels = self.calls + 1, self.pixels + frame.size[0] * frame.size[1]
        found = [
            found if found.embedding else replace(found, embedding=describe(image, found.box))
            for found in check_detections(self._detector(image))
        ]
        return [Observation(frame.t, tuple(found), frame.size[0] / frame.size[1])]
