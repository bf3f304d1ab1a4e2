"""Where workers can run. The foreman knows no more of Ray, or of processes, than this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from percept.config import Config
    from percept.runtime.fleet.messages import WorkerCommands, WorkerUpdate
    from percept.runtime.processors import Pool


class WorkerLostError(Exception):
    """It died, or gave no answer in time. It may still be running."""


@dataclass(frozen=True)
class ClusterNode:
    id: str
    name: str
    """For people."""
    cores: int
    tags: frozenset[str] = frozenset()
    """What a camera's `nodes` may call it, case-folded."""


class WorkerHandle(Protocol):
    """The near end of one `Worker`. One thread uses it."""

    node: str

    def exchange(self, orders: WorkerCommands, timeout: float) -> WorkerUpdate:
        """Raises WorkerLostError."""

    def dismiss(self) -> None:
        """Ends the worker if it can be reached. Never raises, and never waits long."""


class WorkerBackend(Protocol):
    def nodes(self) -> list[ClusterNode]:
        """Those that are alive and may run cameras."""

    def hire(self, node: ClusterNode) -> WorkerHandle:
        """Returns at once: the first exchange waits for the worker to start."""

    def survivors(self) -> list[WorkerHandle]:
        """This state's workers that outlived an earlier writer."""

    def detectors(self, config: Config) -> Callable[[], Pool]:
        """What a worker calls for its pool. It is pickled. Called again for each new config."""

    def close(self) -> None: ...
