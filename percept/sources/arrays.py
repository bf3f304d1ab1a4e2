"""Frames over pixels that are already in memory."""

from __future__ import annotations

import numpy as np

from percept.errors import InputError
from percept.sources.base import Frame, Image
from percept.sources.checks import check_size


def fit(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    """The size, shrunk if need be so that neither side exceeds `longest`."""
    if longest is None or max(size) <= longest:
        return size
    scale = longest / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


class ArrayFrame(Frame):
    """A caller's BGR, BGRA or grey image. It is copied, so the caller may reuse its buffer."""

    def __init__(self, t: float, index: int, image: Image) -> None:
        _check(image)
        self.t, self.index = t, index
        self.size = image.shape[1], image.shape[0]
        self._image = _own_bgr(image)
        self._image.flags.writeable = False
        self._shrunk = self._image

    def bgr(self, longest: int | None = None) -> Image:
        size = fit(self.size, longest)
        if size == self.size:
            return self._image
        shrunk = self._shrunk
        if shrunk.shape[1::-1] != size:
            import cv2

            shrunk = np.asarray(cv2.resize(self._image, size, interpolation=cv2.INTER_AREA), np.uint8)
            shrunk.flags.writeable = False
            self._shrunk = shrunk
        return shrunk


def _own_bgr(image: Image) -> Image:
    if image.shape[2:] == (3,):
        return np.array(image, order="C")
    import cv2

    conversion = cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
    return np.asarray(cv2.cvtColor(np.ascontiguousarray(image), conversion), np.uint8)


def _check(image: object) -> None:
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
