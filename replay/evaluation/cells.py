"""Times, boxes and yes-or-no as people type them. What cannot be read raises ValueError with advice."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from percept.common.geometry import Box, area, clamp
from percept.common.units import parse_duration
from percept.config.fields import fold_case
from percept.times import LAST_TIME

_BLANKS = {"", "-", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "null", "none", "\\n"}
_YES = {"yes", "y", "x", "true", "t", "1", "1.0", "on", "optional", "\u2713", "\u2714", "\u2611"}
_NO = {"no", "n", "false", "f", "0", "0.0", "off", "required", "\u2610"}
# Spreadsheets save TRUE and FALSE in their own language.
_YES |= {"ja", "oui", "si", "sí", "sì", "sim", "wahr", "waar", "vrai", "vero", "verdadero", "verdadeiro"}
_NO |= {"nein", "nee", "non", "não", "falsch", "onwaar", "faux", "falso"}
_DATE = re.compile(r"(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})(?:(?:t|,?\s+)(.*))?")
_TIME_OF_DAY = re.compile(r"(\d{1,2}):(\d\d)(:\d\d(?:[.,]\d+)?)?\s*([ap]m)?\s*(z|utc|[-+]\d\d(?::?\d\d)?)?")
_COULD_BE_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"([1-9]\d{0,2}([., '\u2019])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR = r",?[- ](?P<year>\d{4}|\d\d)(?P<time>,? .*)?"
_NAMED_MONTHS = (
    re.compile(rf"(?P<day>\d\d?)\.?[- ]{_MONTH}{_YEAR}"),
    re.compile(rf"{_MONTH} (?P<day>\d\d?){_YEAR}"),
)
_OVERHANG = 0.5
_DATE_ADVICE = "Write it like 2026-03-01 08:15:12"


def text_of(cell: object) -> str:
    """Empty for every way of saying that there is no value."""
    text = "" if cell is None else fold_case(str(cell)).strip().removeprefix("'")
    text = re.sub(r'^="(.*)"$', r"\1", text).replace("\u2212", "-")
    return "" if text in _BLANKS else text


def _date_in(cell: object) -> re.Match[str] | None:
    text = text_of(cell)
    for form in _NAMED_MONTHS:
        if named := form.fullmatch(text):
            year, month = f"20{named['year']}"[-4:], _MONTHS.index(named["month"]) + 1
            text = f"{year}-{month}-{named['day']}{named['time'] or ''}"
    return _DATE.fullmatch(text)


def is_date(cell: object) -> bool:
    found = _date_in(cell)
    return found is not None and len(found[4]) != 3


class FileConventions(NamedTuple):
    """What a file's clear values show about its unclear ones."""

    decimal_marks: frozenset[str]
    grouping_marks: frozenset[str]
    day_first: bool | None

    @classmethod
    def of(cls, cells: Iterable[object]) -> FileConventions:
        marks, groupers, orders = set(), set(), set()
        for text in (text_of(cell) for cell in cells if isinstance(cell, str)):
            if (date := _DATE.fullmatch(text)) and len(date[1]) < 3:
                if max(int(date[1]), int(date[3])) > 12:
                    orders.add(int(date[1]) > 12)
            elif (number := re.fullmatch(r"[\d:]*([.,])\d+", text)) and not _COULD_BE_GROUPED.fullmatch(text):
                marks.add(number[1])
            elif (grouped := _GROUPED.fullmatch(text)) and grouped[3]:
                groupers.add(grouped[2])
                marks.add(grouped[3][0])
        return cls(frozenset(marks), frozenset(groupers - marks), orders.pop() if len(orders) == 1 else None)


def seconds(cell: object, conventions: FileConventions) -> float:
    """From `83.5`, `83,5`, `1:23.5`, `0:01:23.5` or `1m23.5s`."""
    text = text_of(cell)
    if clock := re.fullmatch(r"(?:(\d{1,5}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)", text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    plain = _with_decimal_point(text, conventions) if isinstance(cell, str) else text
    try:
        value = float(plain) if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", plain) else parse_duration(plain)
    except ValueError:
        value = math.nan
    if not abs(value) < LAST_TIME:
        raise ValueError(f"'{cell}' is not a time. Write seconds, or 1:23, or 0:01:23.5")
    return value


def _with_decimal_point(text: str, conventions: FileConventions) -> str:
    if _COULD_BE_GROUPED.fullmatch(text) and text[-4] not in conventions.grouping_marks:
        mark, marks = text[-4], conventions.decimal_marks or {"."}
        if mark not in marks:
            whole, part = text.replace(mark, ""), text.replace(mark, ".")
            advice = f"Write {whole} or {part.replace('.', min(marks))}0"
            raise ValueError(f"'{text}' could be {whole} or {part} seconds. {advice}")
    elif grouped := _GROUPED.fullmatch(text):
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    return text.replace(",", ".")


def wall_clock(cell: object, conventions: FileConventions) -> tuple[float, float]:
    """Seconds past 1970, and how much later it may be: a time without seconds covers its minute."""
    date = _date_in(cell)
    time = date and _TIME_OF_DAY.fullmatch(date[5] or "")
    if not date or not time:
        raise ValueError(f"'{cell}' is not a date with a time. {_DATE_ADVICE}")
    year, month, day = _year_month_day(date, conventions)
    hour = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
    zone = {None: "", "z": "Z", "utc": "Z"}.get(time[5], time[5])
    try:
        moment = datetime.fromisoformat(
            f"{year:04}-{month:02}-{day:02}T{hour:02}:{time[2]}{time[3] or ''}{zone}"
        )
        epoch, other = moment.timestamp(), moment.replace(fold=1).timestamp()
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"'{cell}' is not a real date and time. {_DATE_ADVICE}") from None
    if epoch != other:
        raise ValueError(f"'{cell}' falls in a change of the clocks. Add its offset, such as +01:00")
    return epoch, 0.0 if time[3] else 60.0


def _year_month_day(date: re.Match[str], conventions: FileConventions) -> tuple[int, int, int]:
    first, second, last = int(date[1]), int(date[3]), int(date[4])
    if len(date[1]) == 4:
        return first, second, last
    day_first = True if date[2] == "." or first == second else conventions.day_first
    if day_first is None:
        raise ValueError(f"'{date[0]}' could have the day or the month first. {_DATE_ADVICE}")
    year = last + 2000 if last < 100 else last
    return (year, second, first) if day_first else (year, first, second)


def flag(cell: object) -> bool:
    text = text_of(cell)
    if text and text not in _YES | _NO:
        raise ValueError(f"'{cell}' is neither yes nor no. Write yes, or leave it empty")
    return text in _YES


def box(cell: object) -> Box:
    """From a list, or from four numbers between commas, semicolons or spaces."""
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
