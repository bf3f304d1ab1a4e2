"""Frame processors, which turn one camera's frames into inputs for the core."""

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
    """Turns one camera's frames, given in order of time, into inputs for the core."""

    @abstractmethod
    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        """Returns the inputs for this frame. The one that accounts for the frame itself comes last."""

    def detector_usage(self) -> tuple[int, int]:
        """Returns how often a detector other than motion has run, and on how many pixels in all."""
        return 0, 0

    def replan(self, plan: CameraPlan) -> None:  # noqa: B027
        """Takes note that the camera has other zones or goals from this frame on."""

    @property
    def checkpoint_revision(self) -> int:
        """A counter that goes up whenever the checkpoint has changed enough to be saved soon."""
        return 0

    def checkpoint(self) -> bytes:
        """Returns what it needs after a restart to go on detecting a restored core's entities."""
        return b""

    def restore(self, checkpoint: bytes, faults: Collection[CameraFault]) -> None:  # noqa: B027
        """Loads a checkpoint, which may be empty or damaged. `faults` are those that are still open."""


class MotionProcessor(FrameProcessor):
    """Runs the motion detector alone, which gives everything the same label."""

    labels = frozenset([MOTION_LABEL])

    def __init__(self, plan: CameraPlan) -> None:
        from percept.vision.motion import MotionDetector

        self._motion = MotionDetector(plan.ignore)

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        return [self._motion.process(frame, graph.expected(frame.t))]

    def replan(self, plan: CameraPlan) -> None:
        # Only an observation tells the core which names there are now.
        self._motion.look_again()

    @property
    def checkpoint_revision(self) -> int:
        return self._motion.checkpoint_revision

    def checkpoint(self) -> bytes:
        return self._motion.checkpoint()

    def restore(self, checkpoint: bytes, faults: Collection[CameraFault]) -> None:
        self._motion.restore(checkpoint)


class CustomProcessor(FrameProcessor):
    """Runs a detector function that a user of the Python API supplied, on every frame taken."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._calls = self._pixels = 0

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        from percept.vision.embedding.colour import describe

        image = frame.bgr()
        self._calls, self._pixels = self._calls + 1, self._pixels + frame.size[0] * frame.size[1]
        detections = tuple(
            found if found.embedding else replace(found, embedding=describe(image, found.box))
            for found in check_detections(self._detector(image))
        )
        return [Observation(frame.t, detections, frame.size[0] / frame.size[1])]

    def detector_usage(self) -> tuple[int, int]:
        return self._calls, self._pixels
