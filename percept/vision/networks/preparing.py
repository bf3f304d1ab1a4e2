"""Tells other processes which model is being downloaded or converted, through files in the cache folder."""

from __future__ import annotations

import math
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from percept.common.files import write_atomically

_WRITE_EVERY = 0.25


class Preparing(msgspec.Struct, frozen=True):
    """A download or a conversion that is under way. Only a download has its bytes counted."""

    words: str
    done: int | None = None
    total: int | None = None


def cache_folder() -> Path:
    folder = os.environ.get("PERCEPT_CACHE")
    return Path(folder).expanduser() if folder else user_cache_path("percept")


@contextmanager
def preparing(words: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Publishes the work until the block or the process ends. Yields a function for the bytes done."""
    path = cache_folder() / "preparing" / f"{time.time_ns():020}-{secrets.token_hex(4)}.json"
    written_at = -math.inf

    def write(done: int | None) -> None:
        nonlocal written_at
        if time.monotonic() - written_at >= _WRITE_EVERY or done == total:
            written_at = time.monotonic()
            with suppress(OSError):
                write_atomically(path, msgspec.json.encode(Preparing(words, done, total)), durable=False)

    with ExitStack() as stack:
        stack.callback(_remove, path)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
            write(None if total is None else 0)
        yield write


def being_prepared() -> Preparing | None:
    """Returns the work that is under way: the oldest download, or else the oldest conversion."""
    found = []
    for path in sorted((cache_folder() / "preparing").glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):
            try:
                FileLock(path.with_suffix(".lock"), timeout=0).acquire().lock.release()
            except Timeout:
                found.append(msgspec.json.decode(path.read_bytes(), type=Preparing))
            else:
                _remove(path)  # Its process was killed.
    return min(found, key=lambda each: each.total is None, default=None)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink(missing_ok=True)
        path.with_suffix(".lock").unlink(missing_ok=True)
