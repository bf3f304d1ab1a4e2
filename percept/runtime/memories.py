"""What a camera's eyes remember across a restart, such as the ground under a parked car."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from percept.eyes import Eyes
from percept.ids import derive
from percept.inputs import Fault

SAVE_EVERY = 60.0
AT_MOST_EVERY = 2.0


class Memories:
    """Losing them costs at most one repeated arrival, so a disk that fails is no error here."""

    def __init__(self, folder: Path, camera: str) -> None:
        self._file = folder / derive("eyes", camera)
        self._saved_at, self._changes = float("-inf"), -1

    def recall(self, eyes: Eyes, faults: Collection[Fault]) -> None:
        memory = b""
        with suppress(OSError):
            memory = self._file.read_bytes()
        eyes.recall(memory, faults)

    def keep(self, eyes: Eyes, t: float, *, now: bool = False) -> None:
        wait = SAVE_EVERY if eyes.memory_changes == self._changes else AT_MOST_EVERY
        if not now and t - self._saved_at < wait:
            return
        self._saved_at, self._changes = t, eyes.memory_changes
        draft = self._file.with_suffix(".tmp")
        with suppress(OSError):
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            draft.write_bytes(eyes.memory())
            draft.replace(self._file)
