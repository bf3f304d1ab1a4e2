"""What passes between the foreman and a worker. The foreman calls, so a slow writer is never flooded."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from percept.config import Config
from percept.memory.entity_assertions import EntityAssertions
from percept.runtime.executor import Progress


class CameraJob(Struct, frozen=True):
    """One live camera, or one recording of a camera."""

    key: str
    camera: str
    name: str
    path: str | None = None
    """The recording. None for a stream, whose address stays in the config."""
    terms: str = ""
    """A hash of all in the config that bears on it. When that changes, it starts again."""
    unreachable: bool = False
    """No node that can reach it is alive, so this only keeps its blind time and raises its alarm."""


class NumberedCall(Struct, frozen=True):
    """A call on a part of the writer's `Home`."""

    seq: int
    part: str
    method: str
    args: tuple[Any, ...]
    keywords: dict[str, Any] = {}
    asks: bool = False


class CallReply(Struct, frozen=True):
    token: str
    seq: int
    value: Any
    error: str | None = None


class JobResult(Struct, frozen=True):
    ran_out: bool
    error: str | None = None
    input_is_wrong: bool = False


class JobReport(Struct, frozen=True):
    """Of one lease. Calls come again until they are acknowledged."""

    token: str
    job: CameraJob
    calls: list[NumberedCall]
    progress: Progress | None
    cost: float | None
    """The cores that it has lately used."""
    ending: JobResult | None


class WorkerSettings(Struct, frozen=True):
    config: Config
    start: float | None
    make_pool: Any


class WorkerCommands(Struct):
    settings: WorkerSettings | None = None
    assertions: EntityAssertions | None = None
    begin: dict[str, CameraJob] = {}
    stop: list[str] = []
    """These end cleanly, with a checkpoint."""
    drop: list[str] = []
    """Nothing more of these is wanted."""
    acknowledged: dict[str, int] = {}
    replies: list[CallReply] = []
    retrace: list[str] = []
    """These are to begin a new segment of their trace."""
    previews_wanted: bool = False
    roll_call: bool = False
    """Report every lease at once, whether or not it has news."""


class WorkerUpdate(Struct, frozen=True):
    reports: list[JobReport]
    logs: list[tuple[int, str]]
