"""Turns a Python caller's own images or detections into a source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from percept.common.errors import InputError
from percept.core.inputs import Detection, Observation
from percept.sources.base import Detected, Frame, Image, Item, Source, SourceInfo, fit_size
from percept.sources.checks import ObservationChecker, check_size
from percept.sources.pacing import Pacer, check_fps


class ArrayFrame(Frame):
    """A caller's BGR, BGRA or grey image. It is copied, so the caller may reuse its buffer."""

    def __init__(self, t: float, index: int, image: Image) -> None:
        _check_image(image)
        self.t, self.index = t, index
        self.size = image.shape[1], image.shape[0]
        self._image = _copy_as_bgr(image)
        self._image.flags.writeable = False
        self._shrunk = self._image

    def bgr(self, longest: int | None = None) -> Image:
        size = fit_size(self.size, longest)
        if size == self.size:
            return self._image
        shrunk = self._shrunk
        if shrunk.shape[1::-1] != size:
            import cv2

            shrunk = np.asarray(cv2.resize(self._image, size, interpolation=cv2.INTER_AREA), np.uint8)
            shrunk.flags.writeable = False
            self._shrunk = shrunk
        return shrunk


def _copy_as_bgr(image: Image) -> Image:
    if image.shape[2:] == (3,):
        return np.array(image, order="C")
    import cv2

    conversion = cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
    return np.asarray(cv2.cvtColor(np.ascontiguousarray(image), conversion), np.uint8)


def _check_image(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"an image must be a numpy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        hint = "Scale it to 0-255 and use astype(numpy.uint8)."
        raise InputError(f"an image must be of type uint8, not {image.dtype}", hint=hint)
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        channels_first = image.ndim == 3 and image.shape[0] in (1, 3, 4)
        raise InputError(
            f"an image must be shaped (height, width) or (height, width, 1, 3 or 4), not {image.shape}",
            hint="Put the channels last with transpose(1, 2, 0)." if channels_first else None,
        )
    check_size(image.shape[1], image.shape[0])


_PAIRS_HINT = "Give (t, image) or (t, [Detection, ...]) pairs, with t in seconds."


class IterableSource(Source):
    """Reads `(t, image)` or `(t, detections)` pairs. Opening waits for the first pair, to learn which.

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
            raise InputError(f"{type(items).__name__} is not a source", file=name, hint=_PAIRS_HINT)
        self._name, self._fps = name, fps
        self._pairs = (self._pair(item, number) for number, item in enumerate(items, 1))
        first = next(self._pairs, None)
        self._first = [] if first is None else [first]
        size = self._frame(first[0], 0, first[1]).size if first and _is_image(first[1]) else None
        self.info = SourceInfo(name, pixels=size is not None, live=live, size=size)

    def __iter__(self) -> Iterator[Item]:
        check, pacer = ObservationChecker(self._name), Pacer(self._fps)
        first, self._first = self._first, []
        for index, (t, content) in enumerate(chain(first, self._pairs)):
            blind, taken = pacer.step(check.time(t, index + 1))
            if blind:
                yield blind
            if not self.info.pixels:
                if _is_image(content):
                    raise InputError("expected detections, as before", file=self._name, line=index + 1)
                observation = Observation(t, check.detections(content, index + 1))
                if taken:
                    yield Detected(index, observation)
            elif taken:
                yield self._frame(t, index, content)

    def _pair(self, item: Any, number: int) -> tuple[float, Any]:
        try:
            t, content = item
            return float(t), content
        except (TypeError, ValueError, OverflowError):
            message = "expected a pair that starts with a time"
            raise InputError(message, file=self._name, line=number, hint=_PAIRS_HINT) from None

    def _frame(self, t: float, index: int, image: Image) -> ArrayFrame:
        try:
            return ArrayFrame(t, index, image)
        except InputError as error:
            raise InputError(error.message, file=self._name, line=index + 1, hint=error.hint) from None


def _is_image(content: object) -> bool:
    return isinstance(content, np.ndarray) or hasattr(content, "__array_interface__")
