"""The one writer: a thread that commits every camera's batches, several at a time."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable

from percept.runtime.outlet import Outlet
from percept.store.ledger import Batch, Ledger

QUEUE_SIZE = 256


class Writer:
    def __init__(self, ledger: Ledger, outlet: Outlet, on_failure: Callable[[Exception], None]) -> None:
        self._ledger, self._outlet, self._on_failure = ledger, outlet, on_failure
        self._queue: queue.Queue[Batch | threading.Event | None] = queue.Queue(QUEUE_SIZE)
        self._failed = False
        self._thread = threading.Thread(target=self._run, name="percept-writer", daemon=True)
        self._thread.start()

    def submit(self, batch: Batch) -> None:
        self._queue.put(batch)

    def settle(self) -> None:
        """Wait until what was submitted is stored, and its incidents are read."""
        self._queue.put(stored := threading.Event())
        stored.wait()
        self._outlet.wait_until_read()

    def close(self) -> None:
        """Returns once everything that was submitted is committed."""
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            taken = [self._queue.get()]
            taken += [self._queue.get() for _ in range(self._queue.qsize())]
            self._commit([batch for batch in taken if isinstance(batch, Batch)])
            for marker in taken:
                if isinstance(marker, threading.Event):
                    marker.set()
            if taken[-1] is None:
                return

    def _commit(self, batches: list[Batch]) -> None:
        # After a failure nothing more is written, so that progress never passes a lost batch.
        if self._failed or not batches:
            return
        try:
            for incident in self._ledger.commit(batches):
                self._outlet.put(incident)
        except Exception as error:
            self._failed = True
            self._on_failure(error)
