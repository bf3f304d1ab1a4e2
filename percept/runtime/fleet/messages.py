"""The two messages of an exchange: the coordinator sends commands, and the worker returns an update.

The coordinator always starts the exchange, so a slow writer is never flooded. A job is named by the token of
its lease, which is new each time the job is given to a worker.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import tzinfo
from typing import TYPE_CHECKING

from msgspec import Struct

from percept.config import Config
from percept.core.modes import SiteModes
from percept.memory.entity_assertions import EntityAssertions
from percept.runtime.executor import Progress
from percept.runtime.fleet.calls import WriterCall
from percept.runtime.fleet.jobs import CameraJob

if TYPE_CHECKING:
    from percept.vision.detectors import DetectorPool


class NumberedCall(Struct, frozen=True):
    seq: int
    """Counts the calls of one lease, from 1."""
    call: WriterCall


class CallReply(Struct, frozen=True):
    """The writer's answer to the `WriterRequest` with this token and number."""

    token: str
    seq: int
    value: object
    error: str | None = None


class WorkerSettings(Struct, frozen=True):
    config: Config
    start: float | None
    """When the recordings began, if the user has said so."""
    make_pool: Callable[[], DetectorPool]
    tz: tzinfo | None = None
    """The site's time zone, in which a date in a file's name is read."""


class WorkerCommands(Struct):
    """All that the coordinator has collected for a worker since their last exchange."""

    settings: WorkerSettings | None = None
    assertions: EntityAssertions | None = None
    modes: SiteModes | None = None
    start: dict[str, CameraJob] = {}
    stop: list[str] = []
    """These jobs end cleanly, with a checkpoint."""
    drop: list[str] = []
    """These jobs are forgotten, with any calls that they still hold."""
    acknowledged: dict[str, int] = {}
    """The number of each job's last call that the writer has applied."""
    replies: list[CallReply] = []
    new_segment: list[str] = []
    """These jobs begin a new segment of their trace."""
    previews_wanted: bool = False
    is_first: bool = False
    """Marks a connection's first exchange, at which the worker reports every job without waiting."""


class JobResult(Struct, frozen=True):
    """How a job ended."""

    ran_out: bool
    """Its source came to an end."""
    error: str | None = None
    is_input_error: bool = False


class JobReport(Struct, frozen=True):
    token: str
    job: CameraJob
    calls: list[NumberedCall]
    """They are sent again until they are acknowledged."""
    progress: Progress | None
    cost: float | None
    """The cores that the job has used lately."""
    result: JobResult | None


class WorkerUpdate(Struct, frozen=True):
    reports: list[JobReport]
    logs: list[tuple[int, str]]
    """The level and the text of each line that the worker has logged."""
