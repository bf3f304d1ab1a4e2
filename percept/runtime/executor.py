"""The interface of whatever runs a watch's cameras: threads in this process, or a fleet of workers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from percept.common.errors import PerceptError
from percept.sources.base import RecordingDate, SourceInfo

if TYPE_CHECKING:
    from percept.config import Config
    from percept.runtime.services import CameraServices
    from percept.runtime.writer import Writer
    from percept.store.ledger import Ledger


class Progress(Struct, frozen=True):
    """How far one camera, or one of its recordings, has got."""

    camera: str
    name: str
    """The camera's name, followed by the file's where it has several recordings."""
    recording: bool
    info: SourceInfo | None = None
    """None until it has been opened."""
    first_t: float | None = None
    t: float | None = None
    frames: int = 0
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    watched_before: bool = False
    ended: bool = False
    date: RecordingDate | None = None
    """The date that a recording has been given. None for a stream, and where `t` is Unix time."""


@dataclass(frozen=True)
class ExecutorContext:
    """The parts of an open watch that an executor uses."""

    services: CameraServices
    ledger: Ledger
    writer: Writer
    on_failure: Callable[[Exception], None]
    """Takes an error that the watch raises when it ends."""


@dataclass(frozen=True)
class Switch:
    """What the rest of a watch does when its executor takes a new config."""

    before: Callable[[], None]
    """Runs just before the cameras change, and may still refuse by raising."""
    after: Callable[[], None]
    rewatch: bool
    """Whether a recording begins again if its plan has changed. Otherwise it keeps the plan that it has."""


class WatchEndedError(PerceptError):
    """A watch was given a new config too late."""

    def __init__(self) -> None:
        super().__init__("the watch has ended")


class Executor(Protocol):
    """Runs the frame loop of each camera in a config."""

    def prepare(self, context: ExecutorContext, /) -> None:
        """Gets ready, once the state is open. Whatever is wrong with the set-up raises here at the latest."""

    def work(self) -> None:
        """Runs the cameras, and returns when all have ended."""

    def stop(self) -> None:
        """Asks the cameras to end. Safe in any thread and in a signal handler."""

    def reconfigure(self, config: Config, switch: Switch, /) -> None:
        """Switches to a new config. Whatever is slow or can fail comes first, and holds up no camera.

        It raises `WatchEndedError` once the cameras have ended.
        """

    def progress(self) -> list[Progress]: ...

    def is_responsive(self) -> bool:
        """Returns False where only a restart of this process would help."""

    def close(self) -> None: ...
