"""Reads the rows and cells of a label file, which a program wrote as JSON or a spreadsheet saved as CSV.

A cell that cannot be read raises ValueError, with advice on how to write it.
"""

from __future__ import annotations

import csv
import io
import json
import logging
import math
import re
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from percept.common.dates import day_comes_first
from percept.common.errors import InputError
from percept.common.geometry import Box, area, clamp
from percept.common.periods import parse_offset, parse_timestamp
from percept.common.text import decode, without_code_fences
from percept.common.times import LAST_TIME
from percept.common.units import format_size, parse_duration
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
_BLANKS = {"", "-", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "null", "none", "\\n"}
_YES = {"yes", "y", "x", "true", "t", "1", "1.0", "on", "optional", "\u2713", "\u2714", "\u2611"}
_NO = {"no", "n", "false", "f", "0", "0.0", "off", "required", "\u2610"}
# Spreadsheets save TRUE and FALSE in their own language.
_YES |= {"ja", "oui", "si", "sí", "sì", "sim", "wahr", "waar", "vrai", "vero", "verdadero", "verdadeiro"}
_NO |= {"nein", "nee", "non", "não", "falsch", "onwaar", "faux", "falso"}
_COULD_BE_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"([1-9]\d{0,2}([., '\u2019])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_OVERHANG = 0.5


class LabelRow(NamedTuple):
    """One row of a label file, with the line on which it starts."""

    line: int
    cells: dict[str, object]
    """The cells of the known columns, by column name."""


def read_rows(path: Path) -> list[LabelRow]:
    """Returns the file's rows. An InputError carries its line, and the caller adds the file."""
    text = _read_text(path)
    opening = _BETWEEN_VALUES.match(text)
    is_json = opening is not None and text[opening.end() : opening.end() + 1] in ("{", "")
    ignored: set[str] = set()
    rows = list(_json_rows(text, ignored) if is_json else _table_rows(text, ignored))
    for name in sorted(ignored):
        if close := get_close_matches(_plain_header(name), _COLUMNS, n=1, cutoff=0.8):
            log.warning("%s: '%s' is ignored. Did you mean '%s'?", path, name, close[0])
    return rows


def _read_text(path: Path) -> str:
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


def _plain_header(name: str) -> str:
    """Returns a column's name without its unit, decoration or letter case."""
    return re.sub(r"[(\[].*[)\]]", "", fold_case(name)).strip(" \t\n#*:'\"")


def _columns(names: list[str], line: int) -> dict[str, int]:
    """Returns the position of each known column. A column's own name outranks its aliases."""
    bare = [_plain_header(name) for name in names]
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
    """Yields each CSV record that is not blank, with the line on which it starts."""
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"this is not valid CSV: {error}", line=line) from None


def _is_header(cells: list[str]) -> bool:
    words = {_ALIASES.get(word, word) for word in map(_plain_header, cells)}
    return "goal" in words and ("t" in words or "at" in words)


def _header(text: str) -> tuple[str, int, list[str]]:
    """Returns the delimiter that gives a row which names the columns, and that row's line and cells."""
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
    """Refuses an unclosed quote, which would silently swallow every label below it."""
    if "\n" in cells[-1].strip() and text.replace('""', '"').endswith(cells[-1]):
        raise InputError("a quote is never closed", line=line)


def text_of(cell: object) -> str:
    """Returns a cell as plain lower-case text, which is empty for every spelling of "no value" too."""
    text = "" if cell is None else fold_case(str(cell)).strip().removeprefix("'")
    text = re.sub(r'^="(.*)"$', r"\1", text).replace("\u2212", "-")
    return "" if text in _BLANKS else text


class FileConventions(NamedTuple):
    """How a file writes numbers and dates. Its unambiguous values show this, and settle the others."""

    decimal_marks: frozenset[str]
    grouping_marks: frozenset[str]
    day_first: bool | None

    @classmethod
    def of(cls, cells: Iterable[object]) -> FileConventions:
        texts = [text_of(cell) for cell in cells if isinstance(cell, str)]
        marks, groupers = set(), set()
        for text in texts:
            if (number := re.fullmatch(r"[\d:]*([.,])\d+", text)) and not _COULD_BE_GROUPED.fullmatch(text):
                marks.add(number[1])
            elif (grouped := _GROUPED.fullmatch(text)) and grouped[3]:
                groupers.add(grouped[2])
                marks.add(grouped[3][0])
        return cls(frozenset(marks), frozenset(groupers - marks), day_comes_first(texts))


def parse_seconds(cell: object, conventions: FileConventions) -> float:
    """Reads `83.5`, `83,5`, `1:23.5`, `0:01:23.5` or `1m23.5s`."""
    text = text_of(cell)
    if (offset := parse_offset(text)) is not None:
        return offset
    plain = _with_decimal_point(text, conventions) if isinstance(cell, str) else text
    try:
        value = float(plain) if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", plain) else parse_duration(plain)
    except ValueError:
        value = math.nan
    if not abs(value) < LAST_TIME:
        raise ValueError(f"'{cell}' is not a time. Write seconds, or 1:23, or 0:01:23.5")
    return value


def _with_decimal_point(text: str, conventions: FileConventions) -> str:
    """Rewrites a number with a decimal point and no grouping, and refuses one that could be either."""
    if _COULD_BE_GROUPED.fullmatch(text) and text[-4] not in conventions.grouping_marks:
        mark, marks = text[-4], conventions.decimal_marks or {"."}
        if mark not in marks:
            whole, part = text.replace(mark, ""), text.replace(mark, ".")
            advice = f"Write {whole} or {part.replace('.', min(marks))}0"
            raise ValueError(f"'{text}' could be {whole} or {part} seconds. {advice}")
    elif grouped := _GROUPED.fullmatch(text):
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    return text.replace(",", ".")


def parse_date(cell: object, conventions: FileConventions, tz: tzinfo) -> tuple[float, float]:
    """Reads a date with a time, and how much later it may be: one without seconds covers its minute."""
    text = text_of(cell)
    try:
        typed = parse_timestamp(text, tz, conventions.day_first)
    except InputError as error:
        # The message quotes the cell as it stands in the file.
        raise ValueError(str(error).replace(f"'{text}'", f"'{cell}'", 1)) from None
    return typed.epoch, typed.length


def parse_flag(cell: object) -> bool:
    """Reads yes or no. An empty cell is no."""
    text = text_of(cell)
    if text and text not in _YES | _NO:
        raise ValueError(f"'{cell}' is neither yes nor no. Write yes, or leave it empty")
    return text in _YES


def parse_box(cell: object) -> Box:
    """Reads a box from a list, or from four numbers between commas, semicolons or spaces."""
    if isinstance(cell, list):
        parts = [text_of(part) for part in cell]
    else:
        text = text_of(cell).strip("[]() ")
        parts = re.split(r"\s*;\s*|,?\s+", text)
        parts = parts if len(parts) == 4 else text.split(",")
    try:
        x1, y1, x2, y2 = (float(part.replace(",", ".")) for part in parts)
    except ValueError:
        raise ValueError(f"'{cell}' is not four numbers. Write it like [0.2, 0.4, 0.3, 0.8]") from None
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in (x1, y1, x2, y2)):
        raise ValueError(f"'{cell}' is not in the picture. Give fractions from 0 to 1, not pixels")
    if not area(inside := clamp((x1, y1, x2, y2))):
        raise ValueError(f"'{cell}' has no area. Give left, top, right and bottom, not a width and height")
    return inside
