"""Bringing the index and the files back into agreement after a crash or damage."""

from __future__ import annotations

import errno
import sqlite3
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from evidence import files
from evidence.index import NAME, Index, Row


def is_disk_full(fault: Exception) -> bool:
    if isinstance(fault, OSError):
        return fault.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(fault, "sqlite_errorcode", 0) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


def is_damage(fault: Exception) -> bool:
    # The low byte of an extended result code is the primary one.
    return getattr(fault, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(folder: Path) -> None:
    """Move a damaged index out of the way, under a name that is not taken."""
    name = next(name for number in count(1) if not (folder / (name := f"damaged-{number}.db")).exists())
    for journal in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            (folder / f"{NAME}{journal}").rename(folder / f"{name}{journal}")


def remove_orphans(folder: Path, index: Index) -> None:
    """Delete files whose write was never committed, or whose eviction was."""
    files.remove(path for path, handle, _, _ in files.stored(folder) if index.find(handle) is None)


def adopt_files(folder: Path, index: Index) -> None:
    """Fill a new index from the files. Which of them were incidents is lost, so all count as such."""
    for path, handle, kind, media_type in files.stored(folder):
        with suppress(OSError):
            if (data := path.read_bytes()) and index.find(handle) is None:
                digest, written = sha256(data).hexdigest(), path.stat().st_mtime
                index.add(Row(handle, "", kind, media_type, len(data), digest, True, written))
