"""Reads, hashes and orders the files that sources are made of."""

from __future__ import annotations

import hashlib
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from percept.common.errors import InputError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"})
MAX_LINE = 16 * 2**20
HASHED_BYTES = 256 * 2**20
_BLOCK = 32 * 2**10


@contextmanager
def reading(name: str | Path) -> Iterator[None]:
    """Turns an `OSError` into an `InputError` that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"can't be read: {error.strerror or error}", file=error.filename or name) from None


def hash_file(path: Path, budget: int = HASHED_BYTES) -> str:
    """Hashes the whole file, or if it is over `budget` bytes, its size and samples from end to end."""
    with path.open("rb") as file:
        size = path.stat().st_size
        if size <= budget:
            return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(str(size).encode())
        # The ends get most: they hold the container's index, with the size of every frame.
        end, samples = budget // 8, max(budget // 4 // _BLOCK, 1)
        spread = [(size * (2 * n + 1) // (2 * samples), _BLOCK) for n in range(samples)]
        for start, length in [(0, end), *spread, (size - end, end)]:
            file.seek(start)
            digest.update(file.read(length))
        return digest.hexdigest()


def text_lines(file: io.BufferedReader, name: str | Path) -> Iterator[tuple[int, str]]:
    """Yields each line that is not blank with its number, as it arrives. Bad bytes become U+FFFD."""
    text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace")
    try:
        number = 0
        while line := text.readline(MAX_LINE + 1):
            number += 1
            if len(line) > MAX_LINE:
                raise InputError(f"the line is longer than {MAX_LINE:,} characters", file=name, line=number)
            # Files that were joined have a byte order mark in the middle, and DOS ends with Ctrl-Z.
            if line := line.strip("\ufeff\x1a\xa0 \t\n"):
                yield number, line
    finally:
        if not file.closed:
            text.detach()


def file_lines(path: Path) -> Iterator[tuple[int, str]]:
    with reading(path), path.open("rb") as file:
        yield from text_lines(file, path)


def natural_order(path: Path) -> tuple[list[str | float], str]:
    """Returns a sort key that puts `2.jpg` before `10.jpg`."""
    parts = re.split(r"(\d+)", path.stem.casefold())
    key: list[str | float] = [int(part) if place % 2 else part for place, part in enumerate(parts)]
    if re.fullmatch(r"\D*\d+\.\d+", path.stem):
        # A name such as 12.25 is a time, and comes before 12.5.
        key[1:] = [float(f"{parts[1]}.{parts[3]}"), ""]
    return key, path.name
