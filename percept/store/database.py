"""Opens the state's databases, migrates them, and sets aside one that is damaged."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from evidence import database_files, sqlite
from percept.common.errors import InputError, PerceptError
from percept.store.schema import MIGRATIONS

JOURNAL_BYTES = 4_200_000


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


def refuse_newer(path: Path, migrations: Sequence[str]) -> None:
    """Raises `InputError` if the database exists and has a newer format."""
    if path.exists():
        with explained(path), closing(sqlite.connect(path, "read")) as db:
            _checked_version(db, path, len(migrations))


def open_for_writing(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """Opens or creates a database, and brings its format up to date."""
    with explained(path):
        db = sqlite.connect(path)
        _checked_version(db, path, len(migrations))
        # The system caches the file too. SQLite's own 2 MB would take a week to fill, and look like a leak.
        sqlite.configure(
            db, journal_mode="WAL", synchronous="FULL", journal_size_limit=JOURNAL_BYTES, cache_size=-256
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


def is_damage(error: BaseException) -> bool:
    """Returns whether the error comes from a corrupt file, and not from a full disk or the like."""
    return database_files.is_damage(error.__cause__)


def set_aside(path: Path, what_happened: str) -> str:
    """Moves a database out of the way, so that a new one can begin. Returns a sentence that says so."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    try:
        target = database_files.set_aside(path, lambda number: f"{path.stem}.damaged-{stamp}-{number}.db")
    except OSError as error:
        raise StoreError(f"the damaged database cannot be moved: {error.strerror}", file=path) from None
    return f"{path} {what_happened}. It is set aside as {target.name}, and a new one begins"


def set_aside_if_damaged(path: Path, *, indexes: bool = False) -> str | None:
    """Reads the whole database, and sets it aside if it is damaged. Returns a sentence that says so.

    Of several processes that find the same damage, only the first moves the file.
    """
    from filelock import FileLock

    if not (path.exists() and database_files.damage_in(path, indexes=indexes)):
        return None
    with ExitStack() as stack:
        with suppress(OSError):  # A full disk may have no room for the lock.
            stack.enter_context(FileLock(path.with_name("repair.lock"), timeout=60))
        why = database_files.damage_in(path, indexes=indexes)
        return set_aside(path, f"is damaged ({why})") if why else None
