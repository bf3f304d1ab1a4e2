"""What turns a frame's pixels into inputs for the core."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from percept.entities import EntityGraph
from percept.inputs import MOTION_LABEL, Detection, Fault, Input, Observation
from percept.plan import CameraPlan
from percept.sources import check_detections
from percept.sources.base import Frame, Image

Detector = Callable[[Image], Iterable[Detection]]
"""A caller's own detector. It gets the upright picture in BGR, and gives boxes in fractions of it."""


class Eyes(ABC):
    @abstractmethod
    def see(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        """The frame's own input comes last."""

    def spent(self) -> tuple[int, int]:
        """How often a detector other than motion has run, and on how many pixels in all."""
        return 0, 0

    def replan(self, plan: CameraPlan) -> None:  # noqa: B027
        """The camera has other zones or goals from now on."""

    @property
    def memory_changes(self) -> int:
        """Goes up whenever `memory` has something new that matters."""
        return 0

    def memory(self) -> bytes:
        """What it needs after a restart, to see a restored core's entities as before."""
        return b""

    def recall(self, memory: bytes, faults: Collection[Fault]) -> None:  # noqa: B027
        """Take up an earlier `memory`, which may be empty or damaged. `faults` are those still open."""


class MotionEyes(Eyes):
    labels = frozenset([MOTION_LABEL])

    def __init__(self, plan: CameraPlan) -> None:
        from percept.vision.motion import MotionDetector

        self._motion = MotionDetector(plan.ignore)

    def see(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        return [self._motion.see(frame, graph.expected(frame.t))]

    @property
    def memory_changes(self) -> int:
        return self._motion.memory_changes

    def memory(self) -> bytes:
        return self._motion.memory()

    def recall(self, memory: bytes, faults: Collection[Fault]) -> None:
        self._motion.recall(memory)


class CallerEyes(Eyes):
    """Runs a caller's detector on every frame taken."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._calls = self._pixels = 0

    def see(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        from percept.vision.appearance import describe

        image = frame.bgr()
        self._calls, self._pixels = self._calls + 1, self._pixels + frame.size[0] * frame.size[1]
        found = [
            found if found.embedding else replace(found, embedding=describe(image, found.box))
            for found in check_detections(self._detector(image))
        ]
        return [Observation(frame.t, tuple(found), frame.size[0] / frame.size[1])]

    def spent(self) -> tuple[int, int]:
        return self._calls, self._pixels
