"""Small files that save a camera some work after a restart, such as its learnt background."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from percept.common.files import write_atomically


class CheckpointFiles:
    """Reads and writes checkpoints.

    Losing one costs only a repeated arrival or a call to the judge, so disk errors are ignored.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, name: str) -> bytes:
        with suppress(OSError):
            return (self._folder / name).read_bytes()
        return b""

    def write(self, name: str, data: bytes) -> None:
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self._folder / name, data, durable=False, sole_writer=True)
