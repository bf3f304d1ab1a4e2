"""When a camera's eyes save what they remember across a restart."""

from __future__ import annotations

from collections.abc import Collection

from percept.common.ids import derive_id
from percept.core.inputs import CameraFault
from percept.runtime.services import CheckpointStore
from percept.vision.processor import FrameProcessor

SAVE_EVERY = 60.0
AT_MOST_EVERY = 2.0


class ProcessorCheckpoints:
    def __init__(self, checkpoints: CheckpointStore, camera: str) -> None:
        self._checkpoints, self._name = checkpoints, derive_id("eyes", camera)
        self._saved_at, self._changes = float("-inf"), -1

    def restore(self, processor: FrameProcessor, faults: Collection[CameraFault]) -> None:
        processor.restore(self._checkpoints.read(self._name), faults)

    def keep(self, processor: FrameProcessor, t: float, *, now: bool = False) -> None:
        wait = SAVE_EVERY if processor.checkpoint_revision == self._changes else AT_MOST_EVERY
        if now or t - self._saved_at >= wait:
            self._saved_at, self._changes = t, processor.checkpoint_revision
            self._checkpoints.write(self._name, processor.checkpoint())
