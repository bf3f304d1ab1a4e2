"""Reads an image that is given as an example, and finds the parts of it that may be its subject."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from percept.capture.subjects import without_margin
from percept.common.errors import InputError
from percept.sources.base import Image
from percept.sources.images import MAX_IMAGE_BYTES, decode_image

_LONGEST_SIDE = 1280
_LEAST_SIDE = 8


def read_example(given: Path | bytes | Image) -> Image:
    """Returns the pixels, upright and in BGR, of a file, of its bytes, or of an array."""
    file = given if isinstance(given, Path) else None
    if isinstance(given, Path):
        given = _read(given)
    if isinstance(given, bytes):
        if (image := decode_image(given, _LONGEST_SIDE, file=file)) is None:
            hint = "Images are JPEG, PNG, BMP, WebP, TIFF or PNM"
            raise InputError("the example is damaged, or is no image", file=file, hint=hint)
    elif isinstance(given, np.ndarray) and given.dtype == np.uint8 and given.shape[2:] == (3,):
        image = given
    else:
        raise InputError("an example is an incident, a path, or a BGR image of bytes with shape (h, w, 3)")
    if min(image.shape[:2]) < _LEAST_SIDE:
        raise InputError(f"an example of {image.shape[1]}x{image.shape[0]} pixels is too small", file=file)
    return image


def likely_subjects(image: Image) -> list[Image]:
    """Returns the image, and its middle in case it is a crop with a margin."""
    return [image, without_margin(image)]


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            hint = "Give an image, or an id that 'percept incidents --json' lists"
            raise InputError("there is no such image or incident", file=path, hint=hint)
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise InputError("this is too large for an image", file=path)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"can't read the example: {error.strerror}", file=path) from None
