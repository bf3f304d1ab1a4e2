"""The state folder, which holds everything that a watch stores."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from percept.common.errors import InputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from evidence import EvidenceReader

_lock_check = threading.Lock()
"""A check takes the watch's lock for a moment, so two at once would mistake each other for a watch."""


@dataclass(frozen=True)
class State:
    """The paths in a state folder, and the lock that keeps it to one watch."""

    folder: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None) -> State:
        """Returns the given folder, else `$PERCEPT_STATE`, else the platform's folder for user data."""
        chosen = folder or os.environ.get("PERCEPT_STATE") or platformdirs.user_data_dir("percept")
        path = Path(chosen).expanduser().absolute()
        for part in (path, *path.parents):
            if part.exists() and not part.is_dir():
                raise InputError("this is a file, and the state needs a folder", file=part)
        return cls(path)

    @property
    def database(self) -> Path:
        return self.folder / "watch.db"

    @property
    def site(self) -> Path:
        return self.folder / "site.db"

    @property
    def lock(self) -> Path:
        return self.folder / "watch.lock"

    @property
    def memory(self) -> Path:
        return self.folder / "memory.db"

    @property
    def appearances(self) -> Path:
        return self.folder / "appearances.db"

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "cameras"

    @property
    def previews(self) -> Path:
        return self.folder / "previews"

    @property
    def search(self) -> Path:
        return self.folder / "find"

    @property
    def trace(self) -> Path:
        return self.folder / "trace"

    def set_aside(self) -> list[Path]:
        """Returns the damaged databases that were moved out of the way."""
        return sorted(self.folder.glob("*.damaged-*.db"))

    def is_watched(self) -> bool:
        """Returns whether a watch is running on this state."""
        from filelock import FileLock, Timeout

        if not self.lock.exists():
            return False
        try:
            with _lock_check, FileLock(self.lock, timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    def read_evidence(self) -> EvidenceReader:
        from evidence import EvidenceError, EvidenceStore

        try:
            return EvidenceStore.reader(self.evidence)
        except EvidenceError as error:
            raise InputError(str(error)) from None

    def claim(self) -> BaseFileLock:
        """Takes the lock of this folder's one watch. The system releases it when the process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.lock, thread_local=False)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire(timeout=0.5)
        except Timeout:
            raise InputError(
                "another watch is using this state",
                file=self.folder,
                hint="Stop it, or choose another --state",
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot keep the state here: {error.strerror}",
                file=self.folder,
                hint="Choose another --state",
            ) from None
        return lock
