"""MOTChallenge's seqinfo.ini, which gives a sequence's rate and size."""

from __future__ import annotations

import re
from fractions import Fraction
from itertools import islice
from pathlib import Path

from percept.errors import InputError
from percept.sources.files import file_lines

_MAX_LINES = 1000
_SETTING = re.compile(r"(\w+)\s*[=:]\s*(.*)")
_NUMBER = re.compile(r"\+?\d{1,12}(\.\d{0,20}|/0*[1-9]\d{0,11})?")


class SeqInfo:
    """Read by line rather than with configparser, so that a bad value is reported with its line."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._settings: dict[str, list[tuple[int, str]]] = {}
        for number, line in islice(file_lines(path), _MAX_LINES):
            if setting := _SETTING.fullmatch(line):
                value = re.split(r"\s[;#]", setting[2])[0].strip().strip("\"'")
                self._settings.setdefault(setting[1].lower(), []).append((number, value))

    def text(self, key: str) -> str | None:
        entries = self._settings.get(key.lower(), [])
        for line, value in entries:
            if value != entries[0][1]:
                raise InputError(f"{key} is given twice, with different values", file=self.path, line=line)
        return entries[0][1] if entries else None

    def number(self, key: str, most: int, *, whole: bool = True) -> float:
        value = self.text(key)
        if value is None:
            raise InputError(f"{key} is missing", file=self.path, hint=f"Add a line '{key}=...'.")
        # In a count, a comma would be a thousands separator.
        digits = value if whole else value.replace(",", ".")
        number = Fraction(digits) if _NUMBER.fullmatch(digits) else Fraction(0)
        if not 0 < number <= most or (whole and number.denominator != 1):
            kind = "a whole number" if whole else "a number"
            message = f"{key} must be {kind} above 0 and at most {most}, not {value!r:.40}"
            raise InputError(message, file=self.path, line=self._settings[key.lower()][0][0])
        return float(number)

    def rate(self) -> float:
        return self.number("frameRate", 10_000, whole=False)
