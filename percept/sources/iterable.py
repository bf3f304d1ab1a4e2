"""A caller's own frames or detections."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from percept.errors import InputError
from percept.inputs import Detection, Observation
from percept.sources.arrays import ArrayFrame
from percept.sources.base import Detected, Image, Item, Source, SourceInfo
from percept.sources.checks import LookChecker
from percept.sources.pacing import Pacer, check_fps

_PAIRS = "Give (t, image) or (t, [Detection, ...]) pairs, with t in seconds."


class IterableSource(Source):
    """`(t, image)` or `(t, detections)` pairs. Opening waits for the first, to learn which.

    In errors, the line is the pair's number, from 1.
    """

    def __init__(
        self,
        items: Iterable[tuple[float, Image | Iterable[Detection]]],
        *,
        name: str,
        live: bool = False,
        fps: float | None = None,
    ) -> None:
        check_fps(fps)
        if not isinstance(items, Iterable):
            raise InputError(f"{type(items).__name__} is not a source", file=name, hint=_PAIRS)
        self._name, self._fps = name, fps
        self._pairs = (self._pair(item, number) for number, item in enumerate(items, 1))
        first = next(self._pairs, None)
        self._first = [] if first is None else [first]
        size = self._frame(first[0], 0, first[1]).size if first and _is_image(first[1]) else None
        self.info = SourceInfo(name, pixels=size is not None, live=live, size=size)

    def __iter__(self) -> Iterator[Item]:
        check, pacer = LookChecker(self._name), Pacer(self._fps)
        first, self._first = self._first, []
        for index, (t, content) in enumerate(chain(first, self._pairs)):
            blind, taken = pacer.step(check.time(t, index + 1))
            if blind:
                yield blind
            if not self.info.pixels:
                if _is_image(content):
                    raise InputError("expected detections, as before", file=self._name, line=index + 1)
                look = Observation(t, check.detections(content, index + 1))
                if taken:
                    yield Detected(index, look)
            elif taken:
                yield self._frame(t, index, content)

    def _pair(self, item: Any, number: int) -> tuple[float, Any]:
        try:
            t, content = item
            return float(t), content
        except (TypeError, ValueError, OverflowError):
            message = "expected a pair that starts with a time"
            raise InputError(message, file=self._name, line=number, hint=_PAIRS) from None

    def _frame(self, t: float, index: int, image: Image) -> ArrayFrame:
        try:
            return ArrayFrame(t, index, image)
        except InputError as error:
            raise InputError(error.message, file=self._name, line=index + 1, hint=error.hint) from None


def _is_image(content: object) -> bool:
    return isinstance(content, np.ndarray) or hasattr(content, "__array_interface__")
