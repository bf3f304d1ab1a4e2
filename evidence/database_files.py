"""Notices that a database's files are damaged, or were deleted or overwritten under an open connection."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from enum import StrEnum
from itertools import count
from pathlib import Path

from evidence import sqlite

DELETION_TAKES = 0.3
"""Seconds to wait once a file is gone. Making it again at once would make the deletion of its folder fail."""
_JOURNALS = ("-wal", "-shm")
_WAL_MAGIC = b"\x37\x7f\x06"
_SMALLEST_PAGE = 512


def error_code(error: BaseException | None) -> int:
    """Returns SQLite's primary result code, which is the low byte of the extended one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: BaseException | None) -> bool:
    """Returns whether the error comes from a corrupt file, and not from a full disk or the like."""
    cut_short = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_IOERR_SHORT_READ
    return cut_short or error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def integrity_problem(db: sqlite3.Connection, *, indexes: bool = False) -> str | None:
    """Returns the first fault that SQLite's own check finds. Comparing the `indexes` too takes longer."""
    found: str = db.execute(f"PRAGMA {'integrity' if indexes else 'quick'}_check(1)").fetchone()[0]
    return None if found == "ok" else " ".join(found.split())


def damage_in(path: Path, *, indexes: bool = False) -> str | None:
    """Reads the whole file, and returns how it is damaged. One that can't be opened is not known to be."""
    try:
        with closing(sqlite.connect(path, "read", timeout=5)) as db:
            return integrity_problem(db, indexes=indexes)
    except sqlite3.Error as error:
        return str(error) if is_damage(error) else None


def set_aside(path: Path, name: Callable[[int], str]) -> Path:
    """Moves a database with its journals to the first numbered name that is free, and returns that."""
    target = next(target for number in count(1) if not (target := path.with_name(name(number))).exists())
    for suffix in (*_JOURNALS, ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{target}{suffix}")
    return target


class FileChange(StrEnum):
    """What another program did to an open database, in words that follow the file's name."""

    DELETED = "was deleted"
    REPLACED = "was replaced"
    OVERWRITTEN = "was overwritten"
    JOURNAL_LOST = "lost its journal"
    WRITTEN = "was written by another program"
    """Another connection's checkpoint does that too, so it need not be harmful."""


class OpenFiles:
    """Remembers which files a connection has open.

    SQLite goes on writing to a deleted file without an error, and reads an overwritten one from its cache.
    Only the write-ahead log is ever opened here: closing one of the others would drop this process's locks.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._wal, self._shm = path, Path(f"{path}-wal"), Path(f"{path}-shm")
        self._shm_size = 0
        self._inodes, self._version = self._present_inodes(), file_version(path)
        self.note_own_writes()

    def note_own_writes(self) -> None:
        """Call it after each use of the connection, so that later writes are known to be another's."""
        version, self._wal_version = file_version(self._path), file_version(self._wal)
        # SQLite leaves whole pages, so any other size is the work of a program that wrote meanwhile.
        if version and version[0] and version[0] % _SMALLEST_PAGE == 0:
            self._version = version
        self._shm_size = max(self._shm_size, _size(self._shm))

    def change(self, *, check_damage: bool) -> FileChange | None:
        """Returns what has happened to the files. With `check_damage`, a written one is read to the end."""
        self._restore_shared_memory()
        version, inodes = file_version(self._path), self._present_inodes()
        if any(self._inodes[suffix] and not inode for suffix, inode in inodes.items()):
            time.sleep(DELETION_TAKES)
            version, inodes = file_version(self._path), self._present_inodes()
        if version is None or inodes[""] != self._inodes[""]:
            return FileChange.DELETED if inodes[""] is None else FileChange.REPLACED
        written, self._version = version != self._version, version
        suspect = check_damage and (written or self._wal_is_suspect())
        if (written and not version[0]) or (suspect and damage_in(self._path, indexes=True)):
            return FileChange.OVERWRITTEN
        if any(self._inodes[suffix] not in (None, inodes[suffix]) for suffix in _JOURNALS):
            return FileChange.JOURNAL_LOST
        return FileChange.WRITTEN if written else None

    def release(self, db: sqlite3.Connection, change: FileChange) -> None:
        """Closes the connection after a change, so that the path can be opened again.

        What it committed goes into the file that it has open. Its journals must not reach a new file.
        """
        checkpoint = change in (FileChange.DELETED, FileChange.REPLACED, FileChange.JOURNAL_LOST)
        stale = [suffix for suffix in _JOURNALS if self._inode(suffix) == self._inodes[suffix]]
        with suppress(sqlite3.Error), closing(db):
            if checkpoint:
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")
        for suffix in stale if self._inode("") != self._inodes[""] else ():
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()

    def _restore_shared_memory(self) -> None:
        """Gives a truncated `-shm` file its length back, and SQLite fills it again.

        It is mapped into memory, so touching what was cut off would kill the process with SIGBUS.
        """
        if _size(self._shm) < self._shm_size and self._inode("-shm") == self._inodes["-shm"]:
            with suppress(OSError):
                os.truncate(self._shm, self._shm_size)

    def _wal_is_suspect(self) -> bool:
        """Whether the write-ahead log has been changed otherwise than by another connection's commit."""
        before, self._wal_version = self._wal_version, file_version(self._wal)
        if before is None or self._wal_version in (None, before):
            return False
        with suppress(OSError), self._wal.open("rb") as wal:
            return _size(self._wal) < before[0] or wal.read(len(_WAL_MAGIC)) != _WAL_MAGIC
        return False

    def _present_inodes(self) -> dict[str, tuple[int, int] | None]:
        return {suffix: self._inode(suffix) for suffix in ("", *_JOURNALS)}

    def _inode(self, suffix: str) -> tuple[int, int] | None:
        try:
            found = Path(f"{self._path}{suffix}").stat()
        except OSError:
            return None
        return found.st_dev, found.st_ino


def file_version(path: Path) -> tuple[int, int] | None:
    """Returns the size and the modification time, or None if there is no such file."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def _size(path: Path) -> int:
    return (file_version(path) or (0, 0))[0]
