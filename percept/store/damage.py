"""What to do about a database that is damaged, or that has no room to open."""

from __future__ import annotations

import logging
import sqlite3
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from evidence import sqlite
from percept.store.database import StoreError, explained, open_for_writing

log = logging.getLogger(__name__)

RESERVE = 2_000_000
"""Bytes held back, so that the watch can start on a disk that has filled up meanwhile."""


def is_damage(error: StoreError) -> bool:
    code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def integrity_problem(db: sqlite3.Connection) -> str | None:
    """The first thing that is wrong with it."""
    found: str = db.execute("PRAGMA quick_check(1)").fetchone()[0]
    return None if found == "ok" else " ".join(found.split())


def set_aside(path: Path, why: str) -> None:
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


def open_or_replace(path: Path) -> sqlite3.Connection:
    """The database for writing. One that is damaged is set aside, never overwritten."""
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
            set_aside(path, why)
    return open_for_writing(path)
