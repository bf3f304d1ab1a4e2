"""Keeps converted models on disk between runs."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.vision.networks.preparing import cache_folder, preparing


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def cache_path(name: str) -> Path:
    return cache_folder() / "models" / name


def cached(name: str, build: Callable[[], bytes]) -> Path:
    """Returns the cached file, after building it if it is missing or damaged. Only one process builds."""
    path = cache_path(name)
    if _is_intact(path):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not _is_intact(path):
                with preparing("Preparing a model for this machine, once"):
                    content = build()
                write_atomically(path, content, durable=False, sole_writer=True)
                checksum = hashlib.sha256(content).hexdigest().encode()
                write_atomically(Path(f"{path}.sha256"), checksum, durable=False, sole_writer=True)
    except OSError as error:
        raise InputError(
            f"can't keep the converted model here: {error.strerror}",
            file=path.parent,
            hint="Set PERCEPT_CACHE to a folder that is writable and has room",
        ) from None
    return path


def _is_intact(path: Path) -> bool:
    try:
        return Path(f"{path}.sha256").read_bytes() == sha256(path).encode()
    except OSError:
        return False
