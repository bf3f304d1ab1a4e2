"""Reads the hint table, which has a query hash and its tag on each line."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from percept.common.errors import InputError
from percept.common.text import decode
from percept.common.units import format_size

MAX_BYTES = 1_000_000
MIN_DIGITS, MAX_DIGITS = 8, 64
_HASH = re.compile(rf"[0-9a-f]{{{MIN_DIGITS},{MAX_DIGITS}}}")
_QUOTES = "\"'\u2018\u2019\u201c\u201d "
_ADVICE = f"Write at least {MIN_DIGITS} digits of the hash and then a tag, as in '9f86d081884c, probe'"


def read_hints(path: Path) -> dict[str, str]:
    """Returns the tag of each hash, or start of a hash, in the file."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"can't read the hint table: {error.strerror}", file=path) from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"the hint table is larger than the limit of {format_size(MAX_BYTES)}", file=path)
    hints: dict[str, str] = {}
    columns = 0, 1
    for number, line in enumerate(decode(raw).casefold().split("\n"), 1):
        cells = _cells(line)
        names = [re.sub(r"^query[ _]?", "", cell) for cell in cells]
        if "hash" in names and "tag" in names:
            columns = names.index("hash"), names.index("tag")
            continue
        if not any(cells) or line.startswith(("sep=", "```")):
            continue
        query, tag = (cells[at] if at < len(cells) else "" for at in columns)
        if not (_HASH.fullmatch(query) and tag):
            raise InputError("this is not a query hash and a tag", file=path, line=number, hint=_ADVICE)
        if hints.setdefault(query, tag) != tag:
            raise InputError("this hash already has another tag", file=path, line=number)
    return hints


def _cells(line: str) -> list[str]:
    text = line.partition("#")[0]
    cells = re.split(r"[,;:|\t]", text)
    if len(cells) == 1:
        cells = text.split(maxsplit=1)
    return [" ".join(cell.split()).strip(_QUOTES) for cell in cells]


def tag_of(query: str, hints: Mapping[str, str]) -> str | None:
    """Returns the tag of the longest hint that the query's hash starts with."""
    starts = (query[:length] for length in range(MAX_DIGITS, MIN_DIGITS - 1, -1))
    return next((hints[start] for start in starts if start in hints), None)


def is_probe(tag: str | None) -> bool:
    """Says whether the tag marks a query that an operator made only to test the system."""
    return tag is not None and re.fullmatch(r"operator|(operator[ _-]?)?probes?", tag) is not None
