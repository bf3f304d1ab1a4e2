"""Reads detections that were made elsewhere from JSON Lines, with one observation on each line."""

from __future__ import annotations

import hashlib
import io
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import cast

import msgspec

from percept.common.errors import InputError
from percept.core.inputs import Observation
from percept.sources.base import Detected, Item, Source, SourceInfo
from percept.sources.checks import ObservationChecker
from percept.sources.file_reading import file_lines, reading, text_lines
from percept.sources.pacing import USUAL_OF, Pacer

MAX_LABELS = 10_000
_EXAMPLE = '{"t": 12.4, "detections": [{"label": "car", "score": 0.82, "box": [0.1, 0.5, 0.3, 0.7]}]}'


class _JsonDetection(msgspec.Struct, gc=False):
    label: str
    score: float
    box: list[float]
    embedding: list[float] | None = None
    follows = None  # not a field: no file may claim to follow an entity


class _Line(msgspec.Struct, gc=False):
    t: float
    detections: list[_JsonDetection]


class JsonLinesFile(Source):
    """Reads a file. All of it is checked on opening, so a bad line stops a watch before it starts."""

    def __init__(self, path: Path, *, fps: float | None = None) -> None:
        self._path, self._fps = path, fps
        self._count = 0
        self._intervals: list[float] = []
        digest, encode = hashlib.sha256(), msgspec.msgpack.Encoder().encode
        labels: set[str] = set()
        first = last = 0.0
        for observation in _observations(file_lines(path), path):
            if not self._count:
                first = observation.t
            elif len(self._intervals) < USUAL_OF and observation.t > last:
                self._intervals.append(observation.t - last)
            self._count, last = self._count + 1, observation.t
            digest.update(
                encode(
                    (observation.t, [(d.label, d.score, d.box, d.embedding) for d in observation.detections])
                )
            )
            if len(labels) <= MAX_LABELS:
                labels.update([detection.label for detection in observation.detections])
        if not self._count:
            raise InputError("the file is empty", file=path, hint=f"Write one observation a line: {_EXAMPLE}")
        self.info = SourceInfo(
            str(path),
            pixels=False,
            fingerprint=digest.hexdigest(),
            span=(first, last),
            labels=frozenset(labels) if 0 < len(labels) <= MAX_LABELS else None,
        )

    def __iter__(self) -> Iterator[Item]:
        # Lines added since opening were neither checked nor fingerprinted.
        observations = islice(_observations(file_lines(self._path), self._path), self._count)
        return _paced(observations, Pacer(self._fps, intervals=self._intervals))


class JsonLinesPipe(Source):
    """Reads lines as they arrive, from a named pipe, or from standard input if `path` is None."""

    def __init__(self, path: Path | None, *, fps: float | None = None) -> None:
        self._path, self._fps = path, fps
        self.info = SourceInfo(str(path or "stdin"), pixels=False)

    def __iter__(self) -> Iterator[Item]:
        name = self.info.name
        with reading(name):
            lines = file_lines(self._path) if self._path else text_lines(_standard_input(), name)
            yield from _paced(_observations(lines, name), Pacer(self._fps))


def _standard_input() -> io.BufferedReader:
    if sys.stdin is None:
        raise InputError("standard input is closed")
    try:
        # This opens a second reader, as Python aborts at exit if a thread still waits on that of sys.stdin.
        return open(sys.stdin.fileno(), "rb", closefd=False)
    except io.UnsupportedOperation:
        buffer = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
        return io.BufferedReader(cast(io.RawIOBase, io.BytesIO(buffer.read())))


def _paced(observations: Iterable[Observation], pacer: Pacer) -> Iterator[Item]:
    for index, observation in enumerate(observations):
        blind, taken = pacer.step(observation.t)
        if blind:
            yield blind
        if taken:
            yield Detected(index, observation)


def _observations(lines: Iterable[tuple[int, str]], name: str | Path) -> Iterator[Observation]:
    decode, check = msgspec.json.Decoder(_Line).decode, ObservationChecker(name)
    for number, text in lines:
        try:
            line = decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            hint = f"Write one observation a line: {_EXAMPLE}"
            raise InputError(_explain(error, text), file=name, line=number, hint=hint) from None
        if "\ufffd" in text and any("\ufffd" in entry.label for entry in line.detections):
            raise InputError("a label is not UTF-8 text", file=name, line=number, hint="Save it as UTF-8.")
        yield Observation(check.time(line.t, number), check.detections(line.detections, number))


def _explain(error: Exception, text: str) -> str:
    if isinstance(error, RecursionError):
        return "the line is nested too deeply"
    detail = str(error).replace("`$.", "`").replace("`", "'").replace(" - at ", " at ")
    if isinstance(error, msgspec.ValidationError):
        return f"the line is not an observation: {detail[0].lower()}{detail[1:]}"
    if word := re.search(r"[:,\[]\s*(NaN|-?Infinity)\b", text):
        return f"{word[1]} is not a finite number"
    if "truncated" in detail:
        return "the line is not valid JSON: it ends too early"
    return f"the line is not valid JSON: {detail.removeprefix('JSON is malformed: ')}"
