"""What each camera shows now, handed from a watch to its viewers through one small file a camera."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import msgspec

from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.common.geometry import Box, Point, clamp, foot
from percept.common.ids import derive_id
from percept.core.inputs import CameraFault
from percept.core.plan import CameraPlan
from percept.store.state import State

if TYPE_CHECKING:
    from percept.core.core import Core
    from percept.core.entities import Entity
    from percept.sources.base import Frame

VERSION = 1
WANTED_FOR = 5.0
"""Seconds for which one `want` holds."""
WANTED_EVERY, UNWANTED_EVERY = 0.25, 300.0
ASK_EVERY = 1.0
PICTURE_SIDE, PICTURE_QUALITY = 960, 75
TRAIL_SECONDS, TRAIL_POINTS = 5.0, 20
MAX_FORMER = 16
"""Previews kept of cameras that the present watch does not have."""


class PreviewEntity(msgspec.Struct, frozen=True):
    symbol: str
    label: str
    box: Box
    seen: bool
    trail: tuple[Point, ...]
    """Where it stood in the last few seconds, oldest first."""


class Preview(msgspec.Struct, frozen=True):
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
    """This is the last of its run."""


class _PreviewFile(msgspec.Struct, frozen=True):
    version: int
    body: msgspec.Raw


class Previews:
    """A preview is a courtesy, so a disk that fails is no error on either side."""

    def __init__(self, state: State) -> None:
        self._folder = state.previews

    def want(self) -> None:
        """Someone is looking. Say so again every second or two."""
        with suppress(OSError):
            (self._folder / "wanted").touch()

    def latest(self, camera: str) -> Preview | None:
        return self._preview(self._file(camera))

    def cameras(self) -> list[str]:
        previews = map(self._preview, self._folder.glob("cam_*.preview"))
        return sorted(preview.camera for preview in previews if preview)

    def config_path(self) -> Path | None:
        """The config file that the last watch ran, if it ran one."""
        with suppress(OSError, msgspec.DecodeError):
            name = msgspec.msgpack.decode(self._read(self._folder / "config"), type=bytes)
            return Path(os.fsdecode(name)) if name else None
        return None

    def begin(self, config: Path | None, cameras: Collection[str]) -> None:
        """For the watch, as it starts."""
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            # Better none than an earlier watch's, should the next write fail.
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
        envelope = msgspec.msgpack.decode(path.read_bytes(), type=_PreviewFile)
        if envelope.version > VERSION:
            raise InputError("a newer Percept wrote this preview", file=path, hint="Upgrade Percept")
        return envelope.body

    def _write(self, path: Path, content: object) -> None:
        with suppress(OSError):
            write_atomically(
                path,
                msgspec.msgpack.encode({"version": VERSION, "body": content}),
                durable=False,
                sole_writer=True,
            )


class PreviewSink(Protocol):
    """What a camera needs of `Previews`."""

    def is_wanted(self) -> bool: ...
    def put(self, preview: Preview) -> None: ...


class PreviewRecorder:
    """One camera's side. Between two updates, a frame costs it one comparison."""

    def __init__(self, previews: PreviewSink, *, live: bool) -> None:
        self._previews, self._live = previews, live
        self._frame: Frame | None = None
        self._jpeg: bytes | None = None
        self._trails: dict[str, deque[tuple[float, Point]]] = {}
        self._due = self._put_at = float("-inf")

    def see(self, frame: Frame | None) -> None:
        if frame is not None:
            self._frame = frame

    def turn(self, core: Core, now: float) -> None:
        """`now` is on the steady clock."""
        if now < self._due or core.t is None:
            return
        wanted = self._previews.is_wanted()
        self._due = now + (WANTED_EVERY if wanted else ASK_EVERY)
        first_picture = self._jpeg is None and self._frame is not None
        if wanted or first_picture or now - self._put_at >= UNWANTED_EVERY:
            self._put_at = now
            self._put(core, core.t, ended=False)

    def end(self, core: Core) -> None:
        if core.t is not None:
            self._put(core, core.t, ended=True)

    def _put(self, core: Core, t: float, *, ended: bool) -> None:
        if self._frame is not None:
            self._jpeg, self._frame = _jpeg(self._frame), None
        entities = core.graph.entities
        self._trails = {entity.symbol: self._trail(entity, t) for entity in entities}
        shown = tuple(
            PreviewEntity(
                e.symbol, e.label, clamp(e.box), e.seen, tuple(at for _, at in self._trails[e.symbol])
            )
            for e in entities
        )
        scene = shown, core.plan, core.health.faults
        self._previews.put(
            Preview(core.plan.name, self._jpeg, t, core.origin + t, *scene, time.time(), self._live, ended)
        )

    def _trail(self, entity: Entity, t: float) -> deque[tuple[float, Point]]:
        trail = self._trails.get(entity.symbol) or deque(maxlen=TRAIL_POINTS)
        if entity.seen and entity.still_since is None:
            trail.append((t, foot(entity.box)))
        while trail and t - trail[0][0] > TRAIL_SECONDS:
            trail.popleft()
        return trail


def _jpeg(frame: Frame) -> bytes:
    import cv2

    _, data = cv2.imencode(".jpg", frame.bgr(PICTURE_SIDE), [cv2.IMWRITE_JPEG_QUALITY, PICTURE_QUALITY])
    return data.tobytes()
