"""The connection through which a watch writes `watch.db`, which goes on in a new file if that one is lost."""

from __future__ import annotations

import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from evidence import sqlite
from evidence.database_files import FileChange, OpenFiles
from percept.store.database import (
    JOURNAL_BYTES,
    StoreError,
    explained,
    is_damage,
    open_for_writing,
    set_aside,
    set_aside_if_damaged,
)

log = logging.getLogger(__name__)

RESERVE = 2_000_000
"""Bytes held back, so that the watch can start on a disk that has filled up meanwhile."""

_UNFINISHED = (
    *("outbox WHERE dead IS NULL", "held", "unlisted", "admitted", "told"),
    *("heartbeats", "snapshots", "habits", "leases"),
    *("episodes WHERE ending IS NULL", "stays WHERE ending IS NULL"),
)
"""The rows that a new database takes over, so that no alarm is lost or repeated."""


class _CarriedRows(NamedTuple):
    insert: str
    rows: list[Any]


class WatchDatabase:
    """The ledger and the outbox share it, and any thread may use it.

    Before each use it checks that the file is still the one that it has open. `on_loss` is told in words of
    one that was deleted, overwritten or damaged. A damaged one is set aside, and never written again.
    """

    def __init__(self, path: Path, on_loss: Callable[[str], None] = log.warning) -> None:
        self.path, self._on_loss, self._lock = path, on_loss, threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._carried: list[_CarriedRows] = []
        self._open()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Lends the connection without a transaction, for reads, which often work when writes do not."""
        with self._lock:
            if self._db is not None and not self._db.in_transaction:
                self._close_if_changed(self._db)
            db = self._db or self._open()
            try:
                with explained(self.path):
                    self._insert_carried(db)
                    yield db
            except StoreError as error:
                if is_damage(error) and self._db is db:
                    self._abandon(db, FileChange.OVERWRITTEN, f"is damaged ({error.__cause__})")
                raise
            finally:
                self._files.note_own_writes()

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Commits the block's writes together. Without `durable`, a power cut may undo them, but no crash."""
        with self.connection() as db, sqlite.transaction(db, durable=durable):
            yield db

    def shrink_to(self, max_size: int) -> None:
        """Gives free pages back to the disk if the file exceeds `max_size`, and keeps its journal in step."""
        with self.connection() as db:
            journal = min(max_size // 4, JOURNAL_BYTES)
            sqlite.configure(db, journal_size_limit=journal, wal_autocheckpoint=max(journal // 4200, 1))
            # Rewriting the file for each little that is freed would hold up the alarms.
            if sqlite.file_bytes(db) > max(max_size, 1.1 * sqlite.used_bytes(db)):
                sqlite.shrink(db)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    def _open(self) -> sqlite3.Connection:
        if moved := set_aside_if_damaged(self.path):
            self._on_loss(moved)
        self._db = _open_with_reserve(self.path)
        self._files = OpenFiles(self.path)
        return self._db

    def _close_if_changed(self, db: sqlite3.Connection) -> None:
        change = self._files.change(check_damage=True)
        if change is FileChange.WRITTEN:
            log.warning("%s %s, and is still sound", self.path, change)
            with suppress(sqlite3.Error):
                db.execute("PRAGMA shrink_memory")  # Pages cached from before would damage it.
        elif change is FileChange.JOURNAL_LOST:
            log.warning("%s %s, and is opened again. Nothing is lost", self.path, change)
            self._db = None
            self._files.release(db, change)
        elif change:
            self._abandon(db, change, change)

    def _abandon(self, db: sqlite3.Connection, change: FileChange, what_happened: str) -> None:
        self._db, self._carried = None, self._carried or _unfinished_rows(db)
        try:
            if change is FileChange.OVERWRITTEN:
                self._on_loss(set_aside(self.path, what_happened))
            else:
                then = "The new file is used" if change is FileChange.REPLACED else "A new one begins"
                self._on_loss(f"{self.path} {what_happened}, with its history. {then}")
        finally:
            self._files.release(db, change)

    def _insert_carried(self, db: sqlite3.Connection) -> None:
        if self._carried and not db.in_transaction:
            with sqlite.transaction(db):
                for insert, rows in self._carried:
                    db.executemany(insert, rows)
            self._carried = []


def _unfinished_rows(db: sqlite3.Connection) -> list[_CarriedRows]:
    """Returns as many of them as can still be read."""
    carried = []
    for selection in _UNFINISHED:
        table = selection.split()[0]
        with suppress(sqlite3.Error):
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})") if row[1] != "seq"]
            names, marks = ", ".join(columns), ", ".join("?" * len(columns))
            order = " ORDER BY seq" if table == "outbox" else ""
            rows = db.execute(f"SELECT {names} FROM {selection}{order}").fetchall()
            carried.append(_CarriedRows(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})", rows))
    return carried


def _open_with_reserve(path: Path) -> sqlite3.Connection:
    """Opens the database for writing. The reserve is used up on a full disk, and made where there is room."""
    reserve = path.with_name("reserve")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Opening may need no room, so its success does not show that there is any.
        if shutil.disk_usage(path.parent).free < RESERVE // 2:
            reserve.unlink()
    try:
        db = open_for_writing(path)
    except StoreError:
        with suppress(OSError):
            reserve.unlink()
        return open_for_writing(path)
    try:
        if not reserve.exists() and shutil.disk_usage(path.parent).free > 2 * RESERVE:
            reserve.write_bytes(bytes(RESERVE))
    except OSError:
        with suppress(OSError):
            reserve.unlink()
    return db
