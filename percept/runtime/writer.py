"""The one writer: a thread that commits every camera's batches, several at a time."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable

from percept.incidents import Incident
from percept.store.ledger import Batch, Ledger

QUEUE_SIZE = 256


class Writer:
    def __init__(
        self, ledger: Ledger, on_incident: Callable[[Incident], None], on_failure: Callable[[Exception], None]
    ) -> None:
        self._ledger, self._on_incident, self._on_failure = ledger, on_incident, on_failure
        self._queue: queue.Queue[Batch | None] = queue.Queue(QUEUE_SIZE)
        self._thread = threading.Thread(target=self._run, name="percept-writer", daemon=True)
        self._thread.start()

    def submit(self, batch: Batch) -> None:
        self._queue.put(batch)

    def close(self) -> None:
        """Returns once everything that was submitted is committed."""
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        failed = False
        while True:
            taken = [self._queue.get()]
            taken += [self._queue.get() for _ in range(self._queue.qsize())]
            try:
                # After a failure nothing more is written, so that progress never passes a lost batch.
                for incident in () if failed else self._ledger.commit([batch for batch in taken if batch]):
                    self._on_incident(incident)
            except Exception as error:
                failed = True
                self._on_failure(error)
            if None in taken:
                return
