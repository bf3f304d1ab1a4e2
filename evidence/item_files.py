"""Keeps each item's bytes in a private file, which is named so that a lost index can be rebuilt."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from evidence.handles import EvidenceHandle, is_handle

_BLOCK = 4096
_SUFFIXES = {"image/jpeg": "jpg", "image/png": "png", "video/mp4": "mp4", "application/json": "json"}
_MEDIA_TYPES = {suffix: media_type for media_type, suffix in _SUFFIXES.items()}


def footprint(size: int) -> int:
    """Returns what a file takes on a usual disk. Counting this keeps many tiny items under the cap too."""
    return -(-size // _BLOCK) * _BLOCK


def path_of(folder: Path, handle: str, kind: str, media_type: str) -> Path:
    return folder / handle[3:5] / f"{handle}.{kind}.{_SUFFIXES.get(media_type, 'bin')}"


def write(path: Path, data: bytes) -> None:
    """Writes and syncs a file. Its name is durable only after `sync_folder` on its parent."""
    if not path.parent.is_dir():
        path.parent.mkdir(mode=0o700, exist_ok=True)
        sync_folder(path.parent.parent)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def has_digest(path: Path, digest: str) -> bool:
    with suppress(OSError):
        return sha256(path.read_bytes()).hexdigest() == digest
    return False


def sync_folder(folder: Path) -> None:
    # Windows and some network file systems can't sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def stored(folder: Path) -> Iterator[tuple[Path, EvidenceHandle, str, str]]:
    """Yields the path, handle, kind and media type of each file of evidence. Other files are left out."""
    for subfolder in sorted(folder.glob("[0-9a-f][0-9a-f]")):
        for path in subfolder.glob("ev_*.*.*"):
            handle, kind, suffix = path.name.split(".", 2)
            if is_handle(handle):
                yield path, EvidenceHandle(handle), kind, _MEDIA_TYPES.get(suffix, "application/octet-stream")
