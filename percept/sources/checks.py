"""Validates what comes from outside: detections, times and picture sizes."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from os import PathLike
from typing import Any

from percept.common.errors import InputError
from percept.common.geometry import Box
from percept.core.inputs import MAX_DETECTIONS, Detection

MAX_LABEL = 100
MAX_EMBEDDING = 4096
MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192
MAX_TIME = 1e11
"""In seconds. Unix time stays below this for three thousand years, and in milliseconds it is above."""
LOWEST, HIGHEST = -2.0, 3.0
"""A box may overhang the picture this far, since detectors guess the whole body of someone close by."""

FileName = str | PathLike[str] | None


def check_detections(
    detections: Iterable[object], *, file: FileName = None, line: int | None = None
) -> tuple[Detection, ...]:
    """Returns one frame's detections as plain numbers with case-folded labels, or raises `InputError`.

    It takes `Detection`s, or mappings with the same keys. Boxes without area are left out.
    """
    if not isinstance(detections, (list, tuple)):
        if isinstance(detections, (str, bytes, Mapping)) or not isinstance(detections, Iterable):
            message = f"detections must be a list, not {type(detections).__name__}"
            raise InputError(message, file=file, line=line, hint="An empty list means nothing was seen.")
        detections = list(islice(detections, MAX_DETECTIONS + 1))
    if len(detections) > MAX_DETECTIONS:
        message = f"more than {MAX_DETECTIONS} detections in one frame"
        raise InputError(message, file=file, line=line, hint="Leave out those with the lowest scores.")
    checked = []
    for number, given in enumerate(detections, 1):
        try:
            detection = _detection(given)
        except InputError as error:
            place = f"detection {number}: " if len(detections) > 1 else ""
            raise InputError(place + error.message, file=file, line=line, hint=error.hint) from None
        x1, y1, x2, y2 = detection.box
        if x1 < x2 and y1 < y2:
            checked.append(detection)
    return tuple(checked)


def _detection(given: Any) -> Detection:
    try:
        label, score, box, embedding = given.label, given.score, given.box, given.embedding
    except AttributeError:
        if not isinstance(given, Mapping):
            raise InputError(f"expected a Detection, not {type(given).__name__}") from None
        if missing := [key for key in ("label", "score", "box") if key not in given]:
            raise InputError(f"'{missing[0]}' is missing") from None
        label, score, box, embedding = given["label"], given["score"], given["box"], given.get("embedding")
    if not isinstance(label, str):
        raise InputError(f"the label must be text, not {label!r:.40}")
    return Detection(
        _label(label),
        _score(score),
        _box(box),
        None if embedding is None else _embedding(embedding),
        getattr(given, "follows", None),
    )


@lru_cache(1024)
def _label(given: str) -> str:
    label = unicodedata.normalize("NFC", " ".join(given.strip("\0").split()).casefold())
    if not 0 < len(label) <= MAX_LABEL:
        raise InputError(f"the label must be text of 1 to {MAX_LABEL} characters, not {given!r:.40}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
        raise InputError(f"the label {given!r:.40} holds a control character")
    return label


def _score(given: Any) -> float:
    try:
        score = float(given)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the score must be a number, not {given!r:.40}") from None
    if not 0.0 <= score <= 1.0:
        hint = "Divide a percentage by 100." if 1 < score <= 100 else None
        raise InputError(f"the score {score:g} is not between 0 and 1", hint=hint)
    return score


def _box(given: Any) -> Box:
    try:
        x1, y1, x2, y2 = map(float, given)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the box must be four numbers, [x1, y1, x2, y2], not {given!r:.60}") from None
    box = x1, y1, x2, y2
    if LOWEST <= x1 <= x2 <= HIGHEST and LOWEST <= y1 <= y2 <= HIGHEST:
        return box
    shown = f"the box [{x1:g}, {y1:g}, {x2:g}, {y2:g}]"
    if not all(map(math.isfinite, box)):
        raise InputError(f"{shown} holds something that is not a finite number")
    if min(box) < LOWEST or max(box) > HIGHEST:
        hint = "Coordinates are fractions from 0 to 1: divide pixels by the picture's width and height."
        raise InputError(f"{shown} reaches far outside the picture", hint=hint)
    raise InputError(f"{shown} is inverted", hint="A box is [left, top, right, bottom], not [x, y, w, h].")


def _embedding(given: Any) -> tuple[float, ...] | None:
    try:
        vector = tuple(map(float, islice(given, MAX_EMBEDDING + 1)))
    except (TypeError, ValueError, OverflowError):
        raise InputError("the embedding must be a flat list of numbers") from None
    if len(vector) > MAX_EMBEDDING:
        raise InputError(f"the embedding has more than {MAX_EMBEDDING} numbers")
    length = math.hypot(*vector)
    if not math.isfinite(length):
        raise InputError("the embedding holds something that is not a finite number")
    # A vector without direction says nothing about appearance.
    return vector if length else None


def is_too_large(width: int, height: int) -> bool:
    return max(width, height) > MAX_SIDE or width * height > MAX_PIXELS


def check_size(width: int, height: int, *, file: FileName = None) -> None:
    if is_too_large(width, height):
        hint = f"The limit is {MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} megapixels."
        raise InputError(f"a picture of {width}x{height} is too large", file=file, hint=hint)


class ObservationChecker:
    """Checks each observation of one source: times must not fall, and embeddings must keep their length."""

    def __init__(self, name: FileName) -> None:
        self._name = name
        self._last = -math.inf
        self._embedding_length = 0

    def time(self, t: float, line: int) -> float:
        if not -MAX_TIME < t < MAX_TIME:
            hint = "Times are in seconds: divide milliseconds by 1000." if math.isfinite(t) else None
            raise InputError(f"t = {t:.15g} is out of range", file=self._name, line=line, hint=hint)
        if t < self._last:
            message = f"time runs backwards, from t = {self._last:.15g} to t = {t:.15g}"
            raise InputError(
                message, file=self._name, line=line, hint="Put the observations in order of time."
            )
        self._last = t
        return t

    def detections(self, given: Iterable[object], line: int) -> tuple[Detection, ...]:
        detections = check_detections(given, file=self._name, line=line)
        for detection in detections:
            if detection.embedding is not None and len(detection.embedding) != self._embedding_length:
                if before := self._embedding_length:
                    message = f"an embedding has {len(detection.embedding)} numbers, earlier ones {before}"
                    raise InputError(message, file=self._name, line=line)
                self._embedding_length = len(detection.embedding)
        return detections
