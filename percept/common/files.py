"""Atomic writes: a reader finds the old file or the whole new one, and never a part."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(
    path: Path, *, private: bool = False, durable: bool = True, sole_writer: bool = False
) -> Iterator[Path]:
    """Yields an empty temporary file, which replaces `path` if the block ends without an error.

    Only its owner can read a `private` file. One that is not `durable` may be lost in a power cut.
    A `sole_writer` always uses the same temporary name, so that crashes do not leave more and more behind.
    """
    temporary = path.with_name(f"{path.name}.tmp" if sole_writer else f".{secrets.token_hex(8)}.tmp")
    temporary.unlink(missing_ok=True)
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield temporary
            if durable:
                os.fsync(file)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(
    path: Path, content: bytes, *, private: bool = False, durable: bool = True, sole_writer: bool = False
) -> None:
    """Replaces the file with `content`. The options are those of `replacing`."""
    with replacing(path, private=private, durable=durable, sole_writer=sole_writer) as temporary:
        temporary.write_bytes(content)
