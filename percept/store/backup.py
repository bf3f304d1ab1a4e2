"""Makes a consistent copy of a state folder, also while a watch writes to it."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from evidence import database_files, sqlite
from percept.common.errors import InputError, PerceptError
from percept.store.database import explained
from percept.store.state import State

_NOT_COPIED = (
    "*.db",
    "*.db-wal",
    "*.db-shm",
    "*.db-journal",
    "*.lock",
    "*.tmp",
    "*.part",
    "reserve",
    "status.json",
)
_PASSWORDS = ("*.secrets", "setup.token", "setup.html")
"""They stay behind, since a copy may go to a disk on which no file is private."""
_SET_ASIDE = "*damaged-*.db"
_OF_THE_DISK = ("lost+found", "System Volume Information", "$RECYCLE.BIN", ".*")
"""What systems leave on a disk that people take for empty."""
_UNFINISHED = ".percept-backup"


def back_up(state: State, target: Path, *, evidence: bool = True) -> dict[Path, str]:
    """Copies the state to `target`, which is a state folder too once it is whole.

    Returns the databases that are damaged, each with how. They are copied as they are.
    """
    if not state.database.exists():
        raise InputError("no watch has stored anything here", file=state.folder)
    folder = target.resolve()
    if folder.is_relative_to(state.folder.resolve()):
        raise InputError("a backup can't lie inside the state that it copies", file=target)
    if folder.exists() and not (folder.is_dir() and _is_free(folder, state)):
        raise InputError("this exists already", file=target, hint="Name a new or empty folder")
    # A folder that exists may be a mount point, which nothing can be renamed to.
    work = folder / _UNFINISHED if folder.exists() else folder.with_name(f".{folder.name}{_UNFINISHED}")
    skip = () if evidence else (state.evidence, state.search, state.previews, state.checkpoints)
    with _emptied(work, target) as copy:
        try:
            damaged = _copy_folder(state.folder, copy, skip)
            _move_into_place(copy, folder, last=state.database.name)
        except OSError as error:
            raise PerceptError(
                f"the backup failed: {error.strerror}", file=error.filename or target
            ) from None
    return damaged


def _is_free(folder: Path, state: State) -> bool:
    """Returns whether the folder is empty, or holds only a backup that was cut short."""
    cut_short = (folder / _UNFINISHED).is_dir() and not (folder / state.database.name).exists()
    return all(
        _matches(entry, _OF_THE_DISK) or (cut_short and (state.folder / entry.name).exists())
        for entry in folder.iterdir()
    )


@contextmanager
def _emptied(work: Path, target: Path) -> Iterator[Path]:
    """Yields an empty folder inside `work`, without what a killed backup left there. Then deletes `work`."""
    from filelock import FileLock, Timeout

    lock, copy = FileLock(work / "backup.lock"), work / "state"
    try:
        work.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(timeout=0)
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir(mode=0o700)
    except Timeout:
        raise InputError("another backup is writing to this folder", file=target) from None
    except OSError as error:
        raise InputError(f"cannot write to this folder: {error.strerror}", file=target) from None
    try:
        yield copy
    finally:
        lock.release()
        shutil.rmtree(work, ignore_errors=True)


def _move_into_place(copy: Path, folder: Path, last: str) -> None:
    if not folder.exists():
        copy.replace(folder)
        return
    for entry in sorted(copy.iterdir(), key=lambda entry: entry.name == last):
        shutil.rmtree(folder / entry.name, ignore_errors=True)
        with suppress(OSError):  # Others can read the folder that it moves to. FAT has no modes.
            entry.chmod(0o700 if entry.is_dir() else 0o600)
        entry.replace(folder / entry.name)


def _copy_folder(folder: Path, target: Path, skip: tuple[Path, ...]) -> dict[Path, str]:
    """Copies databases before the files that they name, since evidence is on disk before its handle is."""
    damaged = {}
    for database in sorted(folder.glob("*.db")):
        if not database.match(_SET_ASIDE) and (why := _copy_database(database, target / database.name)):
            damaged[database] = why
    for entry in sorted(folder.iterdir()):
        # What is evicted meanwhile is simply not in the copy.
        with suppress(FileNotFoundError):
            if entry in skip or _matches(entry, (*_NOT_COPIED, *_PASSWORDS, *_OF_THE_DISK)):
                continue
            if entry.is_dir():
                (target / entry.name).mkdir(mode=0o700)
                damaged |= _copy_folder(entry, target / entry.name, skip)
            elif entry.is_file():
                shutil.copyfile(entry, target / entry.name)
                with suppress(PermissionError):
                    shutil.copystat(entry, target / entry.name)
    return damaged


def _copy_database(path: Path, target: Path) -> str | None:
    """Returns how the database is damaged, if it is."""
    with explained(path):
        try:
            with closing(sqlite.connect(path, "read")) as source, closing(sqlite.connect(target)) as copy:
                source.backup(copy)
                return database_files.integrity_problem(copy)
        except sqlite3.DatabaseError as error:
            if not database_files.is_damage(error):
                raise
            shutil.copyfile(path, target)
            return str(error)


def _matches(path: Path, patterns: tuple[str, ...]) -> bool:
    return any(map(path.match, patterns))
