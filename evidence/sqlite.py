"""Opens SQLite databases, migrates them and runs transactions.

Every database of Percept goes through this module. It is in `evidence` because that package imports no other.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

Mode = Literal["create", "write", "read", "immutable"]
_QUERIES = {"create": "mode=rwc", "write": "mode=rw", "read": "mode=ro", "immutable": "immutable=1"}


def connect(path: Path | None, mode: Mode = "create", *, timeout: float = 30.0) -> sqlite3.Connection:
    """Opens a connection on which each statement outside a `transaction` commits by itself.

    Without a path the database is in memory. The caller keeps threads from using the connection at once.
    """
    address = ":memory:" if path is None else f"{path.absolute().as_uri()}?{_QUERIES[mode]}"
    return _open(address, timeout)


def temporary_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """Copies the database to a file that SQLite deletes when the returned connection is closed."""
    copy = _open("", timeout=0.0)
    db.backup(copy)
    return copy


def _open(address: str, timeout: float) -> sqlite3.Connection:
    return sqlite3.connect(address, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)


def configure(db: sqlite3.Connection, **pragmas: str | int) -> None:
    """Sets the pragmas, in the order given."""
    for name, value in pragmas.items():
        db.execute(f"PRAGMA {name} = {value}")


def format_version(db: sqlite3.Connection) -> int:
    """Returns how many migrations the database has had."""
    return _pragma(db, "user_version")


def used_bytes(db: sqlite3.Connection) -> int:
    """Returns the size of the database without its free pages."""
    return file_bytes(db) - _pragma(db, "freelist_count") * _pragma(db, "page_size")


def file_bytes(db: sqlite3.Connection) -> int:
    """Returns the size that the file has once its journal is written back."""
    return _pragma(db, "page_count") * _pragma(db, "page_size")


def shrink(db: sqlite3.Connection) -> None:
    """Gives the free pages back to the disk. This rewrites the whole database."""
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    value: int = db.execute(f"PRAGMA {name}").fetchone()[0]
    return value


def migrate(db: sqlite3.Connection, migrations: Sequence[str]) -> None:
    """Runs each missing script in its own transaction, once, however many processes try at the same time."""
    version = format_version(db)
    for number, script in enumerate(migrations[version:], version + 1):
        still_due = (
            f"CREATE TEMP TABLE due (version CHECK (version < {number}));"
            " INSERT INTO due SELECT user_version FROM pragma_user_version; DROP TABLE temp.due"
        )
        try:
            db.executescript(
                f"BEGIN IMMEDIATE; {still_due}; {script}; PRAGMA user_version = {number}; COMMIT;"
            )
        except sqlite3.Error:
            db.rollback()
            if format_version(db) < number:
                raise


@contextmanager
def read_transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Makes all of the block's queries see the database as it was at the first. Writers do not wait."""
    db.execute("SAVEPOINT reading")
    try:
        yield
    finally:
        db.execute("RELEASE reading")


@contextmanager
def transaction(
    db: sqlite3.Connection, *, durable: bool = True, timeout: float | None = None, dry_run: bool = False
) -> Iterator[sqlite3.Connection]:
    """Commits all of the block's writes, or none after an error or in a `dry_run`. It holds the write lock.

    What is not `durable` survives a crash, but perhaps not a power cut. `timeout` is how many seconds to wait
    for another writer. Inside another transaction this is a savepoint, and the outer one's options apply.
    """
    pragmas: dict[str, str | int] = {}
    if db.in_transaction:
        begin, commit, undo = "SAVEPOINT inner", "RELEASE inner", ["ROLLBACK TO inner", "RELEASE inner"]
    else:
        begin, commit, undo = "BEGIN IMMEDIATE", "COMMIT", ["ROLLBACK"]
        if not durable:
            pragmas["synchronous"] = "NORMAL"
        if timeout is not None:
            pragmas["busy_timeout"] = round(timeout * 1000)
    before = {name: _pragma(db, name) for name in pragmas}
    try:
        configure(db, **pragmas)
        db.execute(begin)
        try:
            yield db
            if not dry_run:
                db.execute(commit)
                undo = []
        finally:
            # On a full disk SQLite has already rolled back.
            for statement in undo if db.in_transaction else ():
                db.execute(statement)
    finally:
        configure(db, **before)
