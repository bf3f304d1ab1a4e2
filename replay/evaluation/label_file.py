"""The rows of a label file, whether a program wrote it as JSON or a spreadsheet saved it as CSV."""

from __future__ import annotations

import csv
import io
import json
import logging
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from percept.common.errors import InputError
from percept.common.text import decode, without_code_fences
from percept.common.units import format_size
from percept.config.fields import fold_case

log = logging.getLogger("percept.eval")

MAX_BYTES = 50_000_000
CORNERS = "x1", "y1", "x2", "y2"
_COLUMNS = "goal", "t", "at", "until", "camera", "box", "optional", *CORNERS
_ALIASES = {
    **dict.fromkeys(("time", "from", "start", "seconds", "timestamp"), "t"),
    **dict.fromkeys(("to", "end"), "until"),
    "cam": "camera",
}
_PLAIN_UNIT = re.compile(r"s|secs?|seconds?|(h+:)?m+:ss|optional|y(es)?/no?")
_TITLE_ROWS = 50
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]\x1e]+|(?:#|//).*)*")
_EXAMPLE = 'Start with the header goal,t or write lines like {"goal": "visitor", "t": 12.4}'


class LabelRow(NamedTuple):
    line: int
    cells: dict[str, object]
    """By column. Only the known columns are here."""


def read_rows(path: Path) -> list[LabelRow]:
    """Errors carry their line. The caller adds the file."""
    text = _text_of(path)
    opening = _BETWEEN_VALUES.match(text)
    is_json = opening is not None and text[opening.end() : opening.end() + 1] in ("{", "")
    ignored: set[str] = set()
    rows = list(_json_rows(text, ignored) if is_json else _table_rows(text, ignored))
    for name in sorted(ignored):
        if close := get_close_matches(_bare(name), _COLUMNS, n=1, cutoff=0.8):
            log.warning("%s: '%s' is ignored. Did you mean '%s'?", path, name, close[0])
    return rows


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the labels: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"the labels are larger than the limit of {format_size(MAX_BYTES)}")
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("this is a workbook", hint="Save the sheet as CSV")
    text = decode(raw)
    if "\x00" in text:
        raise InputError("this is not a text file", hint="Labels are JSON Lines or CSV")
    return without_code_fences(text)


def _bare(name: str) -> str:
    return re.sub(r"[(\[].*[)\]]", "", fold_case(name)).strip(" \t\n#*:'\"")


def _columns(names: list[str], line: int) -> dict[str, int]:
    """The place of each known column. A column's own name outranks the other words for it."""
    bare = [_bare(name) for name in names]
    found: dict[str, int] = {}
    for place, word in enumerate(bare):
        column = _ALIASES.get(word, word)
        outranked = column != word and (column in bare or (column == "t" and "at" in bare))
        if column not in _COLUMNS or outranked:
            continue
        if column in found:
            both = f"'{names[found[column]].strip()}' and '{names[place].strip()}'"
            raise InputError(f"{both} could both be '{column}'", line=line, hint="Rename one")
        unit = re.search(r"[(\[](.*)[)\]]", fold_case(names[place]))
        if unit and column in ("t", "at", "until") and not _PLAIN_UNIT.fullmatch(unit[1].strip()):
            hint = "Give seconds, or put the unit or time zone in each value"
            raise InputError(f"'{names[place].strip()}' names a unit that is not read", line=line, hint=hint)
        found[column] = place
    return found


def _unused(names: list[str], columns: dict[str, int]) -> Iterable[str]:
    return (name for place, name in enumerate(names) if place not in columns.values())


def _json_rows(text: str, ignored: set[str]) -> Iterator[LabelRow]:
    # Pairs, not a mapping, so that a key given twice is noticed.
    decoder, position, line = json.JSONDecoder(object_pairs_hook=tuple), 0, 1
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", position, gap.end())
        try:
            pairs, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            why = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "too large"
            raise InputError(f"this is not valid JSON: {why}", line=line) from None
        if not isinstance(pairs, tuple):
            raise InputError("this is not a JSON object", line=line, hint=_EXAMPLE)
        names = [name for name, _ in pairs]
        if (columns := layouts.get(tuple(names))) is None:
            columns = layouts[tuple(names)] = _columns(names, line)
            ignored.update(_unused(names, columns))
        yield LabelRow(line, {column: pairs[place][1] for column, place in columns.items()})
        line += text.count("\n", gap.end(), position)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, with the line on which it starts."""
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"this is not valid CSV: {error}", line=line) from None


def _is_header(cells: list[str]) -> bool:
    words = {_ALIASES.get(word, word) for word in map(_bare, cells)}
    return "goal" in words and ("t" in words or "at" in words)


def _header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter is whichever gives a row that names the columns."""
    declared = re.match(r"\s*\"?sep=([^\"\n])", text, re.IGNORECASE)
    for delimiter in (declared[1] if declared else "") + ",;\t|":
        for line, cells in islice(_records(text, delimiter), _TITLE_ROWS):
            if _is_header(cells):
                return delimiter, line, cells
    raise InputError("no row names the columns 'goal' and 't' (or 'at')", line=1, hint=_EXAMPLE)


def _table_rows(text: str, ignored: set[str]) -> Iterator[LabelRow]:
    delimiter, header_line, names = _header(text)
    columns = _columns(names, header_line)
    ignored.update(_unused(names, columns))
    for line, cells in _records(text, delimiter):
        if line <= header_line or cells == names or re.match(r"#(\s|$)", cells[0]):
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            hint = f"Put a value that holds '{delimiter}' in double quotes"
            raise InputError("this row has more cells than the header", line=line, hint=hint)
        if any("\n" in cell for cell in cells):
            _require_closed_quotes(text, line, cells)
        known = {column: cells[place] for column, place in columns.items() if place < len(cells)}
        # A column of tick boxes is saved as FALSE in rows that are otherwise empty.
        if any(cell.strip() for column, cell in known.items() if column != "optional"):
            yield LabelRow(line, dict(known))


def _require_closed_quotes(text: str, line: int, cells: list[str]) -> None:
    """An open quote in a note would swallow every label below it without a word."""
    if "\n" in cells[-1].strip() and text.replace('""', '"').endswith(cells[-1]):
        raise InputError("a quote is never closed", line=line)
