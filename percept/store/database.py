"""Opens the state's databases, migrates them, and deals with one that is damaged or has no room."""

from __future__ import annotations

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from evidence import sqlite
from percept.common.errors import InputError, PerceptError
from percept.store.schema import MIGRATIONS

log = logging.getLogger(__name__)

RESERVE = 2_000_000
"""Bytes held back, so that the watch can start on a disk that has filled up meanwhile."""


class StoreError(PerceptError):
    """The database cannot be read or written."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Raises SQLite's errors as `StoreError`s that name the file."""
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(f"the database cannot be used: {error}", file=path) from error


def _checked_version(db: sqlite3.Connection, path: Path, newest: int) -> int:
    version = sqlite.format_version(db)
    if version > newest:
        db.close()
        raise InputError(
            f"a newer Percept wrote this state (format {version}; this one reads up to {newest})",
            file=path,
            hint="Upgrade Percept",
        )
    return version


def open_for_writing(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """Opens or creates a database, and brings its format up to date."""
    with explained(path):
        db = sqlite.connect(path)
        _checked_version(db, path, len(migrations))
        # The system caches the file too. SQLite's own 2 MB would take a week to fill, and look like a leak.
        sqlite.configure(
            db, journal_mode="WAL", synchronous="FULL", journal_size_limit=4_200_000, cache_size=-256
        )
        sqlite.migrate(db, migrations)
    return db


def open_for_reading(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """Opens a database read-only, also while a watch writes. A missing file reads as an empty database.

    An older format is brought up to date in a temporary copy, since an older watch may still be writing.
    """
    with explained(path):
        if not path.exists():
            return _up_to_date_copy(None, migrations)
        db = sqlite.connect(path, "read")
        if (version := _checked_version(db, path, len(migrations))) == len(migrations):
            return db
        with closing(db):
            return _up_to_date_copy(db if version else None, migrations)


def _up_to_date_copy(db: sqlite3.Connection | None, migrations: Sequence[str]) -> sqlite3.Connection:
    copy = sqlite.temporary_copy(db) if db else sqlite.connect(None)
    sqlite.migrate(copy, migrations)
    return copy


class WatchDatabase:
    """The one connection through which a watch writes `watch.db`. The ledger and the outbox share it.

    Any thread may use it. A database that turns out to be damaged is set aside, and the next use starts anew.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._db: sqlite3.Connection | None = _open_or_replace(path)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Lends the connection without a transaction, for reads, which often work when writes do not."""
        with self._lock:
            db = self._db = self._db or _open_or_replace(self.path)
            try:
                with explained(self.path):
                    yield db
            except StoreError as error:
                if is_damage(error):
                    self.close()
                    _set_aside(self.path, str(error.__cause__))
                raise

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Commits the block's writes together. Without `durable`, a power cut may undo them, but no crash."""
        with self.connection() as db, sqlite.transaction(db, durable=durable):
            yield db

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None


def is_damage(error: StoreError) -> bool:
    """Returns whether the error comes from a corrupt file, and not from a full disk or the like."""
    code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def integrity_problem(db: sqlite3.Connection) -> str | None:
    """Returns the first fault that SQLite's quick check finds, if any."""
    found: str = db.execute("PRAGMA quick_check(1)").fetchone()[0]
    return None if found == "ok" else " ".join(found.split())


def _set_aside(path: Path, why: str) -> None:
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    names = (path.with_name(f"{path.stem}.damaged-{stamp}-{number}.db") for number in count(1))
    target = next(name for name in names if not name.exists())
    try:
        for suffix in "", "-wal", "-shm":
            with suppress(FileNotFoundError):
                path.with_name(path.name + suffix).rename(target.with_name(target.name + suffix))
    except OSError as error:
        raise StoreError(f"the damaged database cannot be moved: {error.strerror}", file=path) from None
    log.warning("the database is damaged (%s). It is set aside as %s, and a new one begins", why, target)


def _open_or_replace(path: Path) -> sqlite3.Connection:
    """Opens the database for writing, using up the reserve if need be. A damaged one is never overwritten."""
    reserve = path.with_name("reserve")
    try:
        db = _open_checked(path)
    except StoreError:
        with suppress(OSError):
            reserve.unlink()
        return _open_checked(path)
    try:
        if not reserve.exists():
            reserve.write_bytes(bytes(RESERVE))
    except OSError:
        reserve.unlink(missing_ok=True)
    return db


def _open_checked(path: Path) -> sqlite3.Connection:
    if path.exists():
        try:
            with explained(path), closing(sqlite.connect(path, "read", timeout=5)) as db:
                why = integrity_problem(db)
        except StoreError as error:
            why = str(error.__cause__) if is_damage(error) else None
        if why:
            _set_aside(path, why)
    return open_for_writing(path)
