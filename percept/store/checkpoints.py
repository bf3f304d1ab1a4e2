"""Small files that spare a camera some work after a restart, such as the ground under a parked car."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from percept.common.files import write_atomically


class CheckpointFiles:
    """Losing one costs a repeated arrival or a call to the judge, so a disk that fails is no error here."""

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
