"""The one writer: a thread that commits every camera's batches, and keeps the alarms going when it can't."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from percept.core.funnel import Bound, Funnel
from percept.delivery.dispatcher import Dispatcher
from percept.runtime.outlet import IncidentQueue
from percept.runtime.shedding import bridge_gap
from percept.store.database import StoreError
from percept.store.ledger import Batch, Ledger

log = logging.getLogger(__name__)

QUEUE_SIZE = 256
MAX_BACKLOG = 100_000
"""Records that wait in memory while the database cannot be written."""
RETRY_EVERY = 2.0
CHORES_EVERY = 60.0
CHORES_AFTER = 20_000
"""Records. A recording writes a month's worth in minutes."""


class Writer:
    def __init__(
        self,
        ledger: Ledger,
        outlet: IncidentQueue,
        dispatcher: Dispatcher,
        chores: Callable[[], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        self.problem: StoreError | None = None
        """Why the database cannot be written at present."""
        self._ledger, self._outlet, self._dispatcher = ledger, outlet, dispatcher
        self._chores, self._on_failure = chores, on_failure
        self._queue: queue.Queue[Batch | Funnel | threading.Event | None] = queue.Queue(QUEUE_SIZE)
        self._backlog: list[Batch] = []
        self._rushed: set[str] = set()
        self._counted = Funnel()
        self._tried_at = self._chores_at = time.monotonic()
        self._since_chores = 0
        self._broken = False
        self._thread = threading.Thread(target=self._run, name="percept-writer", daemon=True)
        self._thread.start()

    @property
    def is_storing(self) -> bool:
        """Whether all that was settled is on record."""
        return not (self._broken or self.problem)

    def submit(self, batch: Batch) -> None:
        self._queue.put(batch)

    def reached(self, camera: str, bound: Bound, times: int) -> None:
        """Count a limit that was reached outside the core."""
        reached = Funnel()
        reached.reached(camera, bound, time.time(), times)
        self._queue.put(reached)

    def wait_until_stored(self, *, until_read: bool = True) -> None:
        """Wait until what was submitted is dealt with, and its incidents are read."""
        self._queue.put(stored := threading.Event())
        stored.wait()
        if until_read:
            self._outlet.wait_until_read()

    def close(self) -> None:
        """Returns once everything that was submitted is committed, or has failed to be."""
        if self._thread.is_alive():
            self._queue.put(None)
            self._thread.join()
            if self.problem:
                self._on_failure(self.problem)

    def _run(self) -> None:
        last = False
        while not last:
            taken = []
            with suppress(queue.Empty):
                taken.append(self._queue.get(timeout=RETRY_EVERY))
            taken += [self._queue.get() for _ in range(self._queue.qsize())]
            last = any(item is None for item in taken)
            self._counted.merge(cell for item in taken if isinstance(item, Funnel) for cell in item.cells())
            try:
                if not self._broken:
                    self._write([item for item in taken if isinstance(item, Batch)], last)
            except Exception as error:
                # Nothing more is written, so that progress never passes a batch that was lost.
                self._broken = True
                self._on_failure(error)
            for item in taken:
                if isinstance(item, threading.Event):
                    item.set()

    def _write(self, batches: list[Batch], last: bool) -> None:
        self._backlog += batches
        self._since_chores += sum(len(batch.records) for batch in batches)
        now = time.monotonic()
        if last or (self._backlog and (not self.problem or now - self._tried_at >= RETRY_EVERY)):
            self._tried_at = now
            self._commit()
        if unannounced := self._outlet.take_unannounced():
            for camera, times in unannounced.items():
                self._counted.reached(camera, Bound.UNANNOUNCED, time.time(), times)
            if not self.problem:
                self._commit()
        if self.problem:
            self._rush(batches)
            self._shed()
        elif last or self._since_chores >= CHORES_AFTER or now - self._chores_at >= CHORES_EVERY:
            self._chores_at, self._since_chores = now, 0
            with suppress(StoreError):
                self._chores()

    def _commit(self) -> None:
        try:
            new = self._ledger.commit(self._backlog, self._dispatcher.enqueue, self._counted)
        except StoreError as error:
            if not self.problem:
                log.error("%s. Alarms still go out, and records wait in memory", error)
            self.problem = error
            return
        if self.problem:
            log.info("the database can be written again")
        self._dispatcher.wake()
        for incident in new:
            if incident.id not in self._rushed:
                self._outlet.put(incident)
        self.problem, self._backlog, self._rushed, self._counted = None, [], set(), Funnel()

    def _rush(self, batches: list[Batch]) -> None:
        incidents = [incident for batch in batches for incident in batch.incidents]
        if incidents:
            self._dispatcher.rush(incidents)
        for incident in incidents:
            self._rushed.add(incident.id)
            self._outlet.put(incident)

    def _shed(self) -> None:
        """Only each camera's newest snapshot matters. Past the bound, incidents are the last to go."""
        newest = {batch.status.camera: batch for batch in self._backlog if batch.snapshot is not None}
        self._backlog = [
            replace(batch, snapshot=None)
            if batch.snapshot and newest[batch.status.camera] is not batch
            else batch
            for batch in self._backlog
        ]
        excess = sum(len(batch.records) + 1 for batch in self._backlog) - MAX_BACKLOG
        if excess <= 0:
            return
        if self.problem and any(batch.progress for batch in self._backlog):
            raise self.problem  # A recording can be run again, so it loses nothing by stopping.
        # The last batch of a run leads on to the present, and carries word of what was lost before it.
        lasts = {(batch.status.camera, batch.status.run): batch for batch in self._backlog}
        spared, going = {id(batch) for batch in lasts.values()}, set()
        for batch in sorted(self._backlog, key=lambda batch: bool(batch.incidents)):
            if excess <= -MAX_BACKLOG // 10:
                break
            if batch.snapshot is None and id(batch) not in spared:
                excess -= len(batch.records) + 1
                going.add(id(batch))
        self._backlog = self._without(going)

    def _without(self, going: set[int]) -> list[Batch]:
        kept: list[Batch] = []
        lost: dict[tuple[str, str], list[Batch]] = {}
        for batch in self._backlog:
            run = batch.status.camera, batch.status.run
            if id(batch) in going:
                lost.setdefault(run, []).append(batch)
                self._rushed -= {incident.id for incident in batch.incidents}
            elif run in lost:
                bridge, gone = bridge_gap(lost.pop(run), batch)
                self._counted.reached(batch.status.camera, Bound.BACKLOG, batch.status.at, gone)
                kept.append(bridge)
            else:
                kept.append(batch)
        return kept
