"""Makes a consistent copy of a state folder, also while a watch writes to it."""

from __future__ import annotations

import shutil
from contextlib import closing, suppress
from pathlib import Path

from evidence import sqlite
from percept.common.errors import InputError, PerceptError
from percept.store.database import explained
from percept.store.state import State

_LEFT_OUT = ("*.db", "*.db-wal", "*.db-shm", "*.lock", "*.tmp", "*.part", "reserve")


def back_up(state: State, target: Path, *, evidence: bool = True) -> None:
    """Copies the state to `target`, which is then a state folder too. It appears only once it is whole."""
    if not state.database.exists():
        raise InputError("no watch has stored anything here", file=state.folder)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError("this exists already", file=target, hint="Name a new or empty folder")
    if target.resolve().is_relative_to(state.folder.resolve()):
        raise InputError("a backup can't lie inside the state that it copies", file=target)
    incomplete = target.with_name(f"{target.name}.incomplete")
    try:
        incomplete.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", file=incomplete) from None
    try:
        pixels = state.evidence, state.previews, state.checkpoints
        _copy_folder(state.folder, incomplete, skip=() if evidence else pixels)
        incomplete.replace(target)
    except OSError as error:
        raise PerceptError(f"the backup failed: {error.strerror}", file=target) from None
    finally:
        shutil.rmtree(incomplete, ignore_errors=True)


def _copy_folder(folder: Path, target: Path, skip: tuple[Path, ...]) -> None:
    """Copies databases before the files that they name, since evidence is on disk before its handle is."""
    for database in sorted(folder.glob("*.db")):
        if ".damaged-" not in database.name:
            _copy_database(database, target / database.name)
    for entry in sorted(folder.iterdir()):
        # What is evicted meanwhile is simply not in the copy.
        with suppress(FileNotFoundError):
            if entry.is_dir() and entry not in skip:
                (target / entry.name).mkdir(mode=0o700)
                _copy_folder(entry, target / entry.name, skip)
            elif entry.is_file() and not any(map(entry.match, _LEFT_OUT)):
                shutil.copy2(entry, target / entry.name)


def _copy_database(path: Path, target: Path) -> None:
    with (
        explained(path),
        closing(sqlite.connect(path, "read")) as source,
        closing(sqlite.connect(target)) as copy,
    ):
        source.backup(copy)
