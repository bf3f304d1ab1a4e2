"""Opening the database, and bringing its format up to date."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from evidence import sqlite
from percept.common.errors import InputError, PerceptError
from percept.store.schema import MIGRATIONS


class StoreError(PerceptError):
    """The database cannot be read or written."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ours."""
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(f"the database cannot be used: {error}", file=path) from error


def _version(db: sqlite3.Connection, path: Path, newest: int) -> int:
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
    with explained(path):
        db = sqlite.connect(path)
        _version(db, path, len(migrations))
        # The system caches the file too. SQLite's own 2 MB would take a week to fill, and look like a leak.
        sqlite.configure(
            db, journal_mode="WAL", synchronous="FULL", journal_size_limit=4_200_000, cache_size=-256
        )
        sqlite.migrate(db, migrations)
    return db


def open_for_reading(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """Works while a watch writes. Where no watch has run, this is an empty database.

    An older format is brought up to date in a temporary copy, since an older watch may still be writing.
    """
    with explained(path):
        if not path.exists():
            return _up_to_date_copy(None, migrations)
        db = sqlite.connect(path, "read")
        if (version := _version(db, path, len(migrations))) == len(migrations):
            return db
        with closing(db):
            return _up_to_date_copy(db if version else None, migrations)


def _up_to_date_copy(db: sqlite3.Connection | None, migrations: Sequence[str]) -> sqlite3.Connection:
    copy = sqlite.temporary_copy(db) if db else sqlite.connect(None)
    sqlite.migrate(copy, migrations)
    return copy
