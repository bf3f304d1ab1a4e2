"""The writer: one thread that commits every camera's batches, and keeps alarms going out when it can't.

It calls the ledger and then the dispatcher in one transaction, so that an incident, its episode and its
outbox rows commit together. Neither of them calls the other, or back.
"""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from evidence import EvidenceStore, sqlite
from percept.common.heap import trim_heap
from percept.core.funnel import Bound, Funnel
from percept.core.incidents import Incident
from percept.delivery import outbox
from percept.delivery.dispatcher import Dispatcher
from percept.runtime.shedding import backlog_size, keep_newest_snapshots, shed
from percept.store.database import StoreError
from percept.store.ledger import Batch, Ledger

log = logging.getLogger(__name__)

QUEUE_SIZE = 256
MAX_BACKLOG = 100_000
"""Records that wait in memory while the database cannot be written."""
RETRY_EVERY = 2.0
CLEAN_UP_EVERY = 60.0
CLEAN_UP_AFTER = 0.1
"""The growth, as a share of the size limit, after which old data is cleaned up early.

A recording writes a month's worth in minutes.
"""
MAX_UNREAD = 10_000


class Writer:
    """Stores batches, queues their messages, and then puts their incidents in `incidents`."""

    def __init__(
        self,
        ledger: Ledger,
        dispatcher: Dispatcher,
        evidence: EvidenceStore,
        max_size: int,
        on_failure: Callable[[Exception], None],
    ) -> None:
        self.incidents = IncidentQueue()
        self.max_size = max_size
        """The bytes to which the database is pruned."""
        self.problem: StoreError | None = None
        """Why the database cannot be written at present."""
        self._ledger, self._dispatcher, self._evidence = ledger, dispatcher, evidence
        self._on_failure = on_failure
        self._queue: queue.Queue[Batch | Funnel | threading.Event | None] = queue.Queue(QUEUE_SIZE)
        self._backlog: list[Batch] = []
        self._counts = Funnel()
        self._sent_unstored: set[str] = set()
        """The ids of incidents in the backlog that have gone out already."""
        self._tried_at = self._cleaned_at = time.monotonic()
        self._cleaned_to = 0, max_size
        """The bytes in use after the last clean-up, and the limit that it applied."""
        self._broken = False
        self._thread = threading.Thread(target=self._run, name="percept-writer", daemon=True)
        self._thread.start()

    @property
    def is_storing(self) -> bool:
        """Whether all that `wait_until_stored` waited for is in the database."""
        return not (self._broken or self.problem)

    def submit(self, batch: Batch) -> None:
        self._queue.put(batch)

    def reached(self, camera: str, bound: Bound, times: int) -> None:
        """Counts a limit that was reached outside the core."""
        counts = Funnel()
        counts.reached(camera, bound, time.time(), times)
        self._queue.put(counts)

    def wait_until_stored(self, *, until_read: bool = True) -> None:
        """Waits until all that was submitted is committed or in the backlog, and its incidents are read."""
        self._queue.put(stored := threading.Event())
        stored.wait()
        if until_read:
            self.incidents.wait_until_read()

    def announce(self, incidents: Sequence[Incident]) -> None:
        """Stores and delivers incidents that no camera raised. It runs on the caller's thread."""
        with self._ledger.database.transaction() as db:
            self._ledger.write_incidents(db, incidents)
            self._dispatcher.enqueue(db, incidents)
        self._dispatcher.wake()
        for incident in incidents:
            self.incidents.put(incident)

    def clean_up(self) -> None:
        """Applies the size limits of the evidence and of the database, and frees the disk space."""
        self._cleaned_at, limit, database = time.monotonic(), self.max_size, self._ledger.database
        trim_heap()
        self._evidence.sweep()
        try:
            with database.transaction(durable=False) as db:
                outbox.trim_to_size(db, limit)
                self._ledger.prune(db, limit)
                self._cleaned_to = sqlite.used_bytes(db), limit
            database.shrink_to(limit)
        except StoreError as error:
            log.warning("old records could not be cleared away: %s", error)
            self._cleaned_to = max(self._cleaned_to[0], limit), limit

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
            items = []
            with suppress(queue.Empty):
                items.append(self._queue.get(timeout=RETRY_EVERY))
            items += [self._queue.get() for _ in range(self._queue.qsize())]
            last = any(item is None for item in items)
            self._counts.merge(cell for item in items if isinstance(item, Funnel) for cell in item.cells())
            try:
                if not self._broken:
                    self._write([item for item in items if isinstance(item, Batch)], last)
            except Exception as error:
                # Nothing more is written, so that progress never passes a batch that was lost.
                self._broken = True
                self._on_failure(error)
            for item in items:
                if isinstance(item, threading.Event):
                    item.set()

    def _write(self, batches: list[Batch], last: bool) -> None:
        self._backlog += batches
        now = time.monotonic()
        if last or (self._backlog and (not self.problem or now - self._tried_at >= RETRY_EVERY)):
            self._tried_at = now
            self._commit()
        if dropped := self.incidents.take_dropped():
            for camera, times in dropped.items():
                self._counts.reached(camera, Bound.UNANNOUNCED, time.time(), times)
            if not self.problem:
                self._commit()
        if self.problem:
            self._send_unstored(batches)
            self._limit_backlog(self.problem)
        elif now - self._cleaned_at >= CLEAN_UP_EVERY or self._has_outgrown_limit():
            self.clean_up()

    def _has_outgrown_limit(self) -> bool:
        used, limit = self._cleaned_to
        with suppress(StoreError), self._ledger.database.connection() as db:
            return limit != self.max_size or sqlite.used_bytes(db) - used > CLEAN_UP_AFTER * limit
        return False

    def _commit(self) -> None:
        durable = any(batch.incidents for batch in self._backlog)
        try:
            with self._ledger.database.transaction(durable=durable) as db:
                events = self._ledger.write(db, self._backlog, self._counts)
                self._dispatcher.enqueue(db, events)
        except StoreError as error:
            if not self.problem:
                log.error("%s. Alarms still go out, and records wait in memory", error)
            self.problem = error
            return
        if self.problem:
            log.info("the database can be written again")
        self._dispatcher.wake()
        for event in events:
            if isinstance(event, Incident) and event.id not in self._sent_unstored:
                self.incidents.put(event)
        self.problem, self._backlog, self._sent_unstored, self._counts = None, [], set(), Funnel()

    def _send_unstored(self, batches: list[Batch]) -> None:
        incidents = [incident for batch in batches for incident in batch.incidents]
        if incidents:
            self._dispatcher.enqueue_in_memory(incidents)
        for incident in incidents:
            self._sent_unstored.add(incident.id)
            self.incidents.put(incident)

    def _limit_backlog(self, problem: StoreError) -> None:
        self._backlog = keep_newest_snapshots(self._backlog)
        if backlog_size(self._backlog) <= MAX_BACKLOG:
            return
        if any(batch.progress for batch in self._backlog):
            raise problem  # A recording can be run again, so it loses nothing by stopping.
        self._backlog, lost = shed(self._backlog, MAX_BACKLOG * 9 // 10, self._counts)
        self._sent_unstored -= {incident.id for incident in lost}


class IncidentQueue:
    """Passes incidents to whoever iterates over the watch.

    Putting never waits. If nobody reads, the oldest are dropped from here, but are stored all the same.
    """

    def __init__(self) -> None:
        self._unread: deque[Incident] = deque(maxlen=MAX_UNREAD)
        self._changed = threading.Condition()
        self._being_read = False
        self._closed = False
        self._dropped: Counter[str] = Counter()

    @property
    def exhausted(self) -> bool:
        return self._closed and not self._unread

    def put(self, incident: Incident) -> None:
        with self._changed:
            if len(self._unread) == MAX_UNREAD:
                self._dropped[self._unread[0].camera] += 1
            self._unread.append(incident)
            self._changed.notify_all()

    def take_dropped(self) -> Counter[str]:
        """Returns how many incidents of each camera were dropped since the last call."""
        with self._changed:
            taken, self._dropped = self._dropped, Counter()
        return taken

    def get(self, timeout: float) -> Incident | None:
        """Returns the next incident, if one comes in time. The previous one then counts as read."""
        with self._changed:
            self._being_read = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._unread or self._closed, timeout)
            self._being_read = bool(self._unread)
            return self._unread.popleft() if self._unread else None

    def wait_until_read(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or not (self._unread or self._being_read))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
