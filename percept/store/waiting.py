"""The file through which `percept start` tells other processes why it has no watch running."""

from __future__ import annotations

from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import msgspec

from percept.common.errors import InputError
from percept.store.state import State

_SIZE = 8192
"""The file is written in place at this size, so that a full disk can be reported too."""
_LONGEST_WORDS = 1000


class WaitReason(StrEnum):
    NO_CAMERA = "no_camera"
    OPENING = "opening"
    ENDED = "ended"
    FAILED = "failed"


class Waiting(msgspec.Struct, frozen=True):
    """Why no watch is running."""

    reason: WaitReason
    words: str


def _paths(state: State) -> tuple[Path, Path]:
    return state.folder / "start.json", state.folder / "start.lock"


class WaitingFile:
    """Writes the file, and keeps the state to one `percept start`, also while that has no watch."""

    def __init__(self, state: State) -> None:
        from filelock import FileLock, Timeout

        state.claim().release()
        self._path, lock = _paths(state)
        self._lock = FileLock(lock, thread_local=False)
        try:
            self._lock.acquire(timeout=0.5)
        except Timeout:
            hint = "Stop it, or choose another --state"
            raise InputError(
                "another 'percept start' is using this state", file=state.folder, hint=hint
            ) from None
        self.write(None)

    def write(self, waiting: Waiting | None) -> None:
        short = waiting and Waiting(
            waiting.reason, waiting.words[:_LONGEST_WORDS].encode(errors="replace").decode()
        )
        with suppress(OSError):
            self._path.touch(mode=0o600)
            with self._path.open("r+b") as file:
                file.write(msgspec.json.encode(short).ljust(_SIZE))

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._lock.release()


def is_started(state: State) -> bool:
    """Returns whether a `percept start` is running on this state."""
    from filelock import FileLock, Timeout

    path, lock = _paths(state)
    with suppress(OSError):
        try:
            if path.exists():
                with FileLock(lock, timeout=0):
                    path.unlink()  # Its process was killed.
        except Timeout:
            return True
    return False


def read_waiting(state: State) -> Waiting | None:
    """Returns None unless a `percept start` is running on this state without a watch."""
    with suppress(OSError, msgspec.DecodeError):
        waiting = msgspec.json.decode(_paths(state)[0].read_bytes(), type=Waiting | None)
        return waiting if waiting and is_started(state) else None
    return None
