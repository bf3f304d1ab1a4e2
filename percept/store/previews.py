"""What each camera shows at present, passed from a watch to its viewers through one small file a camera."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.common.geometry import Box, Point
from percept.common.ids import derive_id
from percept.core.inputs import CameraFault
from percept.core.plan import CameraPlan
from percept.store.state import State

VERSION = 1
WANTED_FOR = 5.0
"""Seconds for which one `want` holds."""
MAX_FORMER = 16
"""Previews kept of cameras that the present watch does not have."""


class PreviewEntity(msgspec.Struct, frozen=True):
    """An entity as a preview draws it."""

    symbol: str
    label: str
    box: Box
    seen: bool
    trail: tuple[Point, ...]
    """Where it stood in the last few seconds, oldest first."""


class Preview(msgspec.Struct, frozen=True):
    """A camera's latest picture, with its entities, zones and faults."""

    camera: str
    jpeg: bytes | None
    """None for a source without pixels."""
    t: float
    epoch: float
    """The same moment, in seconds past 1970."""
    entities: tuple[PreviewEntity, ...]
    plan: CameraPlan
    faults: tuple[CameraFault, ...]
    written: float
    live: bool
    ended: bool
    """Whether it is the last of its run."""


class _PreviewFile(msgspec.Struct, frozen=True):
    version: int
    body: msgspec.Raw


class Previews:
    """Reads and writes the preview files. Nothing depends on them, so disk errors are ignored."""

    def __init__(self, state: State) -> None:
        self._folder = state.previews
        self._writing = threading.Lock()
        """Several jobs of one camera may write its preview, as for a folder of recordings."""

    def want(self) -> None:
        """Tells the watch that someone is viewing. Call it again every second or two."""
        with suppress(OSError):
            (self._folder / "wanted").touch()

    def latest(self, camera: str) -> Preview | None:
        return self._preview(self._file(camera))

    def cameras(self) -> list[str]:
        previews = map(self._preview, self._folder.glob("cam_*.preview"))
        return sorted(preview.camera for preview in previews if preview)

    def config_path(self) -> Path | None:
        """Returns the config file that the last watch ran, if it ran one."""
        with suppress(OSError, msgspec.DecodeError):
            name = msgspec.msgpack.decode(self._read(self._folder / "config"), type=bytes)
            return Path(os.fsdecode(name)) if name else None
        return None

    def begin(self, config: Path | None, cameras: Collection[str]) -> None:
        """Notes the config of a watch that is starting, and limits the previews of cameras that it lacks."""
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            # If the write below fails, no config is better than that of an earlier watch.
            (self._folder / "config").unlink(missing_ok=True)
            former = set(self._folder.glob("cam_*")).difference(map(self._file, cameras))
            for path in sorted(former, key=lambda path: path.stat().st_mtime, reverse=True)[MAX_FORMER:]:
                path.unlink()
        self._write(self._folder / "config", os.fsencode(config.absolute()) if config else b"")

    def is_wanted(self) -> bool:
        try:
            return abs(time.time() - (self._folder / "wanted").stat().st_mtime) < WANTED_FOR
        except OSError:
            return False

    def put(self, preview: Preview) -> None:
        self._write(self._file(preview.camera), preview)

    def _file(self, camera: str) -> Path:
        return self._folder / f"{derive_id('cam', camera)}.preview"

    def _preview(self, path: Path) -> Preview | None:
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.msgpack.decode(self._read(path), type=Preview)
        return None

    def _read(self, path: Path) -> msgspec.Raw:
        file = msgspec.msgpack.decode(path.read_bytes(), type=_PreviewFile)
        if file.version > VERSION:
            raise InputError("a newer Percept wrote this preview", file=path, hint="Upgrade Percept")
        return file.body

    def _write(self, path: Path, content: object) -> None:
        with self._writing, suppress(OSError):
            write_atomically(
                path,
                msgspec.msgpack.encode({"version": VERSION, "body": content}),
                durable=False,
                sole_writer=True,
            )
