"""Where messages lie: in the watch's database, or in a spare one in memory while that can't be written."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from evidence import sqlite
from percept.common.errors import PerceptError
from percept.delivery import outbox
from percept.delivery.schema import TABLES
from percept.store.database import open_for_reading

Transaction = Callable[[], AbstractContextManager[sqlite3.Connection]]
FAULTS = (PerceptError, sqlite3.Error)
_Result = TypeVar("_Result")
_COLUMNS = {
    "outbox": "channel, id, type, queued, attempts, error, dead, died, body",
    "held": "id, camera, goal, reason, since, epoch, body",
    "admitted": "id, goal, epoch",
}


class OutboxStorage:
    """Whoever needs both takes `durable` first."""

    def __init__(self, path: Path, durable: Transaction) -> None:
        self.durable, self._path = durable, path
        self._lock = threading.RLock()
        self._spare: sqlite3.Connection | None = None

    def read(self, query: Callable[[sqlite3.Connection], _Result]) -> _Result | None:
        """From the database, which can often be read when it can't be written."""
        with suppress(*FAULTS), self.durable() as db:
            return query(db)
        with suppress(*FAULTS), closing(open_for_reading(self._path)) as db:
            return query(db)
        return None

    def use_spare(self, work: Callable[[sqlite3.Connection], _Result]) -> _Result | None:
        """Does nothing where there is no spare."""
        with self._lock:
            if self._spare is None:
                return None
            with sqlite.transaction(self._spare):
                return work(self._spare)

    @contextmanager
    def spare(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._spare is None:
                self._spare = sqlite.connect(None)
                self._spare.executescript(TABLES)
                # Rates carry on from where they stood.
                with suppress(*FAULTS), closing(open_for_reading(self._path)) as db:
                    _copy("admitted", db, self._spare)
            with sqlite.transaction(self._spare):
                yield self._spare

    def copy_spare(self, db: sqlite3.Connection) -> None:
        """Safe to repeat, so the transaction may roll back."""
        with self._lock:
            if self._spare is not None:
                for table in _COLUMNS:
                    _copy(table, self._spare, db)

    def retire_spare(self) -> None:
        """Moves the spare's rows to the database, if that can be written again."""
        if self._spare is None:
            return
        locked = False
        try:
            with suppress(*FAULTS):
                with self.durable() as db:
                    # Held past the commit, so that nothing is added to the spare between copy and close.
                    locked = self._lock.acquire()
                    if (spare := self._spare) is None:
                        return
                    self.copy_spare(db)
                    _add_counts(spare, db)
                spare.close()
                self._spare = None
        finally:
            if locked:
                self._lock.release()


def _copy(table: str, source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    columns = _COLUMNS[table]
    target.executemany(
        f"INSERT OR IGNORE INTO {table} ({columns}) VALUES (?{', ?' * columns.count(',')})",
        source.execute(f"SELECT {columns} FROM {table} ORDER BY rowid"),
    )


def _add_counts(spare: sqlite3.Connection, db: sqlite3.Connection) -> None:
    db.executemany(
        "INSERT INTO unlisted VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
        spare.execute("SELECT * FROM unlisted"),
    )
    for row in spare.execute("SELECT name, overflowed, discarded FROM channels"):
        outbox.count_losses(db, *row)
    # A write that is sure to reach the disk: an empty transaction would succeed on a full one.
    db.execute("INSERT OR REPLACE INTO channels (name) VALUES ('')")
    db.execute("DELETE FROM channels WHERE name = ''")
