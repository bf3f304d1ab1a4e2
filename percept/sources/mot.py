"""Reads a MOTChallenge folder: its detections, and the rate and size in its seqinfo.ini."""

from __future__ import annotations

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from fractions import Fraction
from itertools import islice
from pathlib import Path

import msgspec

from percept.common.errors import InputError
from percept.core.inputs import MAX_DETECTIONS, Detection, Observation
from percept.sources.base import Detected, Item, RecordingDate, Source, SourceInfo
from percept.sources.checks import HIGHEST, LOWEST, MAX_SIDE, check_detections
from percept.sources.dating import date_recording, modified_at
from percept.sources.file_names import read_name
from percept.sources.file_reading import file_lines
from percept.sources.pacing import stride

_MAX_LINES = 1000
_SETTING = re.compile(r"(\w+)\s*[=:]\s*(.*)")
_NUMBER = re.compile(r"\+?\d{1,12}(\.\d{0,20}|/0*[1-9]\d{0,11})?")


class SeqInfo:
    """The settings in a seqinfo.ini. It is read without configparser, so that errors can name a line."""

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

    def number(self, key: str, maximum: int, *, whole: bool = True) -> float:
        value = self.text(key)
        if value is None:
            raise InputError(f"{key} is missing", file=self.path, hint=f"Add a line '{key}=...'.")
        # In a count, a comma would be a thousands separator.
        digits = value if whole else value.replace(",", ".")
        number = Fraction(digits) if _NUMBER.fullmatch(digits) else Fraction(0)
        if not 0 < number <= maximum or (whole and number.denominator != 1):
            kind = "a whole number" if whole else "a number"
            message = f"{key} must be {kind} above 0 and at most {maximum}, not {value!r:.40}"
            raise InputError(message, file=self.path, line=self._settings[key.lower()][0][0])
        return float(number)

    def rate(self) -> float:
        return self.number("frameRate", 10_000, whole=False)


LABEL = "person"
MAX_FRAMES = 10_000_000
MAX_ROWS = 2_000_000
_COLUMNS = "A row is: frame, id, left, top, width, height, score."


class MotSource(Source):
    """Yields the rows of `det/det.txt` by frame. They may come in any order, so all are held in memory."""

    def __init__(self, folder: Path, *, fps: float | None = None) -> None:
        if not (folder / "seqinfo.ini").exists():
            hint = "It gives frameRate, imWidth and imHeight."
            raise InputError("this MOTChallenge folder has no seqinfo.ini", file=folder, hint=hint)
        settings = SeqInfo(folder / "seqinfo.ini")
        self._rate = settings.rate()
        self._stride = stride(self._rate, fps)
        self._size = int(settings.number("imWidth", MAX_SIDE)), int(settings.number("imHeight", MAX_SIDE))
        length = int(settings.number("seqLength", MAX_FRAMES)) if settings.text("seqLength") else None
        self._folder = folder
        path = folder / "det" / "det.txt"
        self._frames = _read(path, self._size, length)
        if not self._frames:
            raise InputError("the file is empty", file=path, hint=_COLUMNS)
        self._length = length or max(self._frames)
        digest = hashlib.sha256(repr((self._rate, self._size, self._length)).encode())
        for frame in sorted(self._frames):
            digest.update(msgspec.msgpack.encode((frame, [(d.score, d.box) for d in self._frames[frame]])))
        self.info = SourceInfo(
            str(folder),
            pixels=False,
            fingerprint=digest.hexdigest(),
            size=self._size,
            rate=self._rate,
            span=(0.0, (self._length - 1) / self._rate),
            labels=frozenset({LABEL}),
            labels_fixed=True,
        )

    def __iter__(self) -> Iterator[Item]:
        aspect = self._size[0] / self._size[1]
        for index in range(0, self._length, self._stride):
            detections = tuple(self._frames.get(index + 1, ()))
            yield Detected(index, Observation(index / self._rate, detections, aspect))

    def read_date(self, tz: tzinfo) -> RecordingDate:
        name, modified = read_name(self._folder, folder=True), modified_at(self._folder / "det" / "det.txt")
        return date_recording(name, modified, self._length / self._rate, tz)


def _read(path: Path, size: tuple[int, int], length: int | None) -> dict[int, list[Detection]]:
    frames: dict[int, list[Detection]] = defaultdict(list)
    for count, (line, row) in enumerate(_rows(path)):
        try:
            if count == MAX_ROWS:
                raise InputError(f"more than {MAX_ROWS:,} rows", hint="JSON Lines files have no such limit.")
            detections = frames[_frame_number(row[0], length)]
            detections += check_detections([_detection(row, size)])
            if len(detections) > MAX_DETECTIONS:
                raise InputError(f"more than {MAX_DETECTIONS} detections in frame {row[0]:.0f}")
        except InputError as error:
            raise InputError(error.message, file=path, line=line, hint=error.hint) from None
    # The order of rows must not change the result.
    return {frame: sorted(found, key=lambda d: (-d.score, d.box)) for frame, found in frames.items()}


def _frame_number(number: float, length: int | None) -> int:
    if not (number.is_integer() and 1 <= number <= (length or MAX_FRAMES)):
        hint = "Frames count from 1 to the seqLength in seqinfo.ini."
        raise InputError(f"frame {number:g} is not one of 1 to {length or MAX_FRAMES}", hint=hint)
    return int(number)


def _detection(row: list[float], size: tuple[int, int]) -> Detection:
    left, top, width, height, score = row[2:]
    if not all(map(math.isfinite, row[2:])):
        raise InputError("the row holds something that is not a finite number")
    if width < 0 or height < 0:
        raise InputError("the box has a negative width or height", hint=_COLUMNS)
    box = left / size[0], top / size[1], (left + width) / size[0], (top + height) / size[1]
    if min(box[2:]) < LOWEST or max(box[:2]) > HIGHEST:
        message = f"the box lies far outside the {size[0]}x{size[1]} picture"
        raise InputError(message, hint="Check imWidth and imHeight in seqinfo.ini.")
    # These are known to be pixels, so a wild overhang is a detector's guess and not a wrong unit.
    x1, y1, x2, y2 = (min(max(side, LOWEST), HIGHEST) for side in box)
    return Detection(LABEL, score, (x1, y1, x2, y2))


def _rows(path: Path) -> Iterator[tuple[int, list[float]]]:
    started = False
    for line, text in file_lines(path):
        if text.startswith(("#", "sep=")) or not text.strip(',;" \t'):
            continue
        fields = _fields(text.replace('"', ""))
        if not started and fields[0].strip().lower().startswith("frame"):
            continue
        started = True
        if len(fields) < 7:
            raise InputError(f"expected 7 columns, found {len(fields)}", file=path, line=line, hint=_COLUMNS)
        try:
            row = [float(field) for field in fields[:7]]
        except ValueError as error:
            message = f"{str(error).partition(': ')[2]:.40} is not a number"
            raise InputError(message, file=path, line=line, hint=_COLUMNS) from None
        yield line, row


def _fields(text: str) -> list[str]:
    if ";" in text or text.count("\t") >= 6:
        # Spreadsheets that separate this way may write a decimal comma.
        return re.split(r"[;\t]", re.sub(r",(?=\d)", ".", text).replace(",", ""))
    return text.split(",") if "," in text else text.split()
