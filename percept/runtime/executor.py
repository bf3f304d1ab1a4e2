"""Whoever runs a watch's cameras: a `Crew` of threads here, or a `Foreman` with workers elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from percept.sources.base import SourceInfo

if TYPE_CHECKING:
    from percept.config import Config
    from percept.runtime.services import CameraServices
    from percept.runtime.writer import Writer
    from percept.store.ledger import Ledger


class Progress(Struct, frozen=True):
    """How one camera, or one of its recordings, is getting on."""

    camera: str
    name: str
    """The camera's, with the file's where it has several."""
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


@dataclass(frozen=True)
class ExecutorContext:
    services: CameraServices
    ledger: Ledger
    writer: Writer
    on_failure: Callable[[Exception], None]


class Executor(Protocol):
    def prepare(self, place: ExecutorContext) -> None:
        """Once the state is open. Whatever is wrong with the set-up raises here at the latest."""

    def work(self) -> None:
        """Returns when every camera has ended."""

    def stop(self) -> None:
        """Safe in any thread and in a signal handler."""

    def reconfigure(self, config: Config, also: Callable[[], None]) -> None:
        """Everything that can fail, `also` included, is tried before any camera is touched."""

    def progress(self) -> list[Progress]: ...

    def is_responsive(self) -> bool:
        """False where only a restart of this process would help."""

    def close(self) -> None: ...
