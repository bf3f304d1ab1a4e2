"""What turns a frame's pixels into inputs for the core."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from percept.core.entities import EntityGraph
from percept.core.inputs import MOTION_LABEL, CameraFault, Detection, Input, Observation
from percept.core.plan import CameraPlan
from percept.sources import check_detections
from percept.sources.base import Frame, Image

Detector = Callable[[Image], Iterable[Detection]]
"""A caller's own detector. It gets the upright picture in BGR, and gives boxes in fractions of it."""


class FrameProcessor(ABC):
    @abstractmethod
    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        """The frame's own input comes last."""

    def detector_usage(self) -> tuple[int, int]:
        """How often a detector other than motion has run, and on how many pixels in all."""
        return 0, 0

    def replan(self, plan: CameraPlan) -> None:  # noqa: B027
        """The camera has other zones or goals from now on."""

    @property
    def checkpoint_revision(self) -> int:
        """Goes up whenever `memory` has something new that matters."""
        return 0

    def checkpoint(self) -> bytes:
        """What it needs after a restart, to see a restored core's entities as before."""
        return b""

    def restore(self, checkpoint: bytes, faults: Collection[CameraFault]) -> None:  # noqa: B027
        """Take up an earlier `memory`, which may be empty or damaged. `faults` are those still open."""


class MotionProcessor(FrameProcessor):
    labels = frozenset([MOTION_LABEL])

    def __init__(self, plan: CameraPlan) -> None:
        from percept.vision.motion import MotionDetector

        self._motion = MotionDetector(plan.ignore)

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        return [self._motion.process(frame, graph.expected(frame.t))]

    @property
    def checkpoint_revision(self) -> int:
        return self._motion.checkpoint_revision

    def checkpoint(self) -> bytes:
        return self._motion.checkpoint()

    def restore(self, checkpoint: bytes, faults: Collection[CameraFault]) -> None:
        self._motion.restore(checkpoint)


class CustomProcessor(FrameProcessor):
    """Runs a caller's detector on every frame taken."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._calls = self._pixels = 0

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        from percept.vision.appearance import describe

        image = frame.bgr()
        self._calls, self._pixels = self._calls + 1, self._pixels + frame.size[0] * frame.size[1]
        found = [
            found if found.embedding else replace(found, embedding=describe(image, found.box))
            for found in check_detections(self._detector(image))
        ]
        return [Observation(frame.t, tuple(found), frame.size[0] / frame.size[1])]

    def detector_usage(self) -> tuple[int, int]:
        return self._calls, self._pixels
