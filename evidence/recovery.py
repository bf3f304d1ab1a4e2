"""Brings the index and the files back into agreement after a crash or damage."""

from __future__ import annotations

import errno
import shutil
import sqlite3
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from evidence import database_files, item_files, pins
from evidence.index import NAME, EvidenceIndex, IndexRow

_NEARLY_FULL = 256_000


def is_disk_full(fault: Exception, folder: Path) -> bool:
    if isinstance(fault, OSError):
        return fault.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if database_files.error_code(fault) == sqlite3.SQLITE_FULL:
        return True
    # SQLite has other names for a full disk when it is a journal that can't be made.
    with suppress(OSError):
        return shutil.disk_usage(folder).free < _NEARLY_FULL
    return False


def is_temporary(fault: Exception, folder: Path) -> bool:
    """Returns whether trying again later can help."""
    code = database_files.error_code(fault)
    return is_disk_full(fault, folder) or code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


def set_aside(folder: Path) -> str:
    """Moves a damaged index out of the way, and returns its new name."""
    return database_files.set_aside(folder / NAME, "damaged-{}.db".format).name


def remove_orphans(folder: Path, index: EvidenceIndex) -> None:
    """Deletes files whose write was never committed, or whose eviction was."""
    item_files.remove(path for path, handle, _, _ in item_files.stored(folder) if index.find(handle) is None)


def adopt_files(folder: Path, index: EvidenceIndex) -> None:
    """Fills a new index from the files. Which of them were incidents is lost, so all count as such."""
    for path, handle, kind, media_type in item_files.stored(folder):
        with suppress(OSError):
            if (data := path.read_bytes()) and index.find(handle) is None:
                digest, written = sha256(data).hexdigest(), path.stat().st_mtime
                index.add(IndexRow(handle, "", kind, media_type, len(data), digest, True, written))
    pins.restore(folder, index)
