"""Workers as child processes, one for each core of this machine. Run as a module, this is such a child."""

from __future__ import annotations

import os
import pickle
import platform
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, cast

from percept.common.threads import thread_limits
from percept.runtime.fleet.backend import ClusterNode, WorkerHandle, WorkerLostError
from percept.runtime.fleet.messages import WorkerCommands, WorkerUpdate

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.inference import InferenceConfig
    from percept.runtime.processors import Pool


class ProcessBackend:
    """`nodes` means nothing here: every camera runs on this machine."""

    def nodes(self) -> list[ClusterNode]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return [ClusterNode("local", platform.node() or "local", cores or 1, frozenset("*"))]

    def hire(self, node: ClusterNode) -> WorkerHandle:
        return _Child(node.id)

    def survivors(self) -> list[WorkerHandle]:
        return []

    def detectors(self, config: Config) -> Callable[[], Pool]:
        return partial(_own_pool, config.inference)

    def close(self) -> None:
        """Each child ends with its pipe."""


def _own_pool(settings: InferenceConfig) -> Pool:
    from percept.vision.detectors import DetectorPool

    return DetectorPool(settings)


class _Child:
    def __init__(self, node: str) -> None:
        self.node = node
        # In a session of its own, Ctrl-C reaches only the writer, which then ends it in good order.
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | thread_limits() | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )

    def exchange(self, orders: WorkerCommands, timeout: float) -> WorkerUpdate:
        """Nothing can come between it and its child, so only a death ends the wait."""
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps(orders, pickle.HIGHEST_PROTOCOL))
            self._process.stdin.flush()
            return cast(WorkerUpdate, pickle.load(self._process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            self.dismiss()
            raise WorkerLostError(f"it ended with status {self._process.returncode}") from None

    def dismiss(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass


def _serve() -> None:
    from percept.runtime.fleet.worker import Worker

    # Whatever a plug-in prints must not get into the pipe.
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    worker = Worker()
    with suppress(OSError, EOFError):
        while True:
            out.write(pickle.dumps(worker.exchange(pickle.load(sys.stdin.buffer)), pickle.HIGHEST_PROTOCOL))
            out.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
