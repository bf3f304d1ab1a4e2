"""What the coordinator needs in order to start workers, and the backend that runs them as child processes.

Run as a module, this file is such a child.
"""

from __future__ import annotations

import os
import pickle
import platform
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from percept.common.threads import thread_limits

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.inference import InferenceConfig
    from percept.runtime.fleet.messages import WorkerCommands, WorkerUpdate
    from percept.vision.detectors import DetectorPool

ANY_NAME = "*"
"""A node with this tag matches every name in a camera's `nodes`."""


class WorkerLostError(Exception):
    """A worker died, or gave no answer in time. It may still be running."""


@dataclass(frozen=True)
class ClusterNode:
    """A machine that can run workers."""

    id: str
    name: str
    """The name that messages show."""
    cores: int
    tags: frozenset[str] = frozenset()
    """The names by which a camera's `nodes` may call it, case-folded."""


class WorkerHandle(Protocol):
    """The coordinator's handle on one `Worker`. Only one thread uses it."""

    node_id: str

    def exchange(self, commands: WorkerCommands, timeout: float) -> WorkerUpdate:
        """Calls `Worker.exchange`, or raises `WorkerLostError`."""

    def kill(self) -> None:
        """Ends the worker if it can be reached. It never raises, and never waits long."""


class WorkerBackend(Protocol):
    """Starts workers. The coordinator knows no more than this about Ray or processes."""

    def nodes(self) -> list[ClusterNode]:
        """Returns the nodes that are alive and may run cameras."""

    def start_worker(self, node: ClusterNode) -> WorkerHandle:
        """Returns at once. The first exchange waits for the worker to start."""

    def surviving_workers(self) -> list[WorkerHandle]:
        """Returns this state's workers that have outlived an earlier writer."""

    def pool_factory(self, config: Config) -> Callable[[], DetectorPool]:
        """Returns a function that is pickled, and that a worker calls for this config's detector pool."""

    def close(self) -> None: ...


class ProcessBackend:
    """Runs a child process for each core of this machine, and so ignores the cameras' `nodes`."""

    def nodes(self) -> list[ClusterNode]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return [ClusterNode("local", platform.node() or "local", cores or 1, frozenset({ANY_NAME}))]

    def start_worker(self, node: ClusterNode) -> WorkerHandle:
        return _ChildProcess(node.id)

    def surviving_workers(self) -> list[WorkerHandle]:
        return []

    def pool_factory(self, config: Config) -> Callable[[], DetectorPool]:
        return partial(_local_pool, config.inference)

    def close(self) -> None:
        """Does nothing, since each child ends when its pipe closes."""


def _local_pool(settings: InferenceConfig) -> DetectorPool:
    # Only a process that needs a neural detector pays for this import.
    from percept.vision.detectors.pool import DetectorPool, calls_at_once

    # There is a child for each core, and each has a pool of its own.
    return DetectorPool(settings, at_once=calls_at_once(settings, cores=1))


class _ChildProcess:
    def __init__(self, node_id: str) -> None:
        self.node_id = node_id
        # In a session of its own, Ctrl-C reaches only the writer, which then ends the child cleanly.
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | thread_limits() | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )

    def exchange(self, commands: WorkerCommands, timeout: float) -> WorkerUpdate:
        """Ignores the timeout: a pipe can't be cut off, so only the child's death ends the wait."""
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps(commands, pickle.HIGHEST_PROTOCOL))
            self._process.stdin.flush()
            update: WorkerUpdate = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.kill()
            raise WorkerLostError(f"it ended with status {self._process.returncode}") from None
        return update

    def kill(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass  # Leaving the block closes the pipes and waits for the child.


def _serve_parent() -> None:
    from percept.runtime.fleet.worker import Worker

    # Whatever a plug-in prints must not get into the pipe.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    worker = Worker()
    with suppress(OSError, EOFError):
        while True:
            pipe.write(pickle.dumps(worker.exchange(pickle.load(sys.stdin.buffer)), pickle.HIGHEST_PROTOCOL))
            pipe.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve_parent()
