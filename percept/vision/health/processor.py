"""Puts the picture health checks in front of a frame processor."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import msgspec

from percept.core.entities import EntityGraph
from percept.core.inputs import CameraFault, Dropped, DropReason, Input
from percept.core.plan import CameraPlan
from percept.sources.base import Frame
from percept.vision.health import PictureHealth
from percept.vision.processor import FrameProcessor

_DROP_REASONS = {CameraFault.FROZEN: DropReason.FROZEN, CameraFault.COVERED: DropReason.COVERED}


class HealthCheckedProcessor(FrameProcessor):
    """Reports picture faults, and drops the frames of a frozen or covered camera.

    Such frames would otherwise count as evidence that nothing is there.
    """

    def __init__(self, processor: FrameProcessor, plan: CameraPlan, *, live: bool) -> None:
        self._processor, self._live, self._ignore = processor, live, plan.ignore
        self._health = PictureHealth(live=live, ignore=plan.ignore)

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        changes = self._health.check(frame)
        for fault, reason in _DROP_REASONS.items():
            if fault in self._health.faults:
                return [*changes, Dropped(frame.t, reason)]
        return [*changes, *self._processor.process(frame, graph)]

    def detector_usage(self) -> tuple[int, int]:
        return self._processor.detector_usage()

    def replan(self, plan: CameraPlan) -> None:
        self._processor.replan(plan)

    @property
    def checkpoint_revision(self) -> int:
        return self._processor.checkpoint_revision

    def checkpoint(self) -> bytes:
        return msgspec.msgpack.encode((self._health.checkpoint(), self._processor.checkpoint()))

    def restore(self, checkpoint: bytes, faults: Collection[CameraFault]) -> None:
        try:
            view, inner = msgspec.msgpack.decode(checkpoint, type=tuple[bytes, bytes])
        except msgspec.DecodeError:
            view = inner = b""
        picture_faults = [fault for fault in faults if fault is not CameraFault.LOST]
        self._health = PictureHealth(live=self._live, ignore=self._ignore, faults=picture_faults)
        self._health.restore(view)
        self._processor.restore(inner, faults)
