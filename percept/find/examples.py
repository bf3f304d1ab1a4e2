"""Reads an image that is given as an example, and finds the parts of it that may be its subject."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from percept.capture.subjects import without_margin
from percept.common.errors import InputError
from percept.common.geometry import area, clamp
from percept.core.inputs import Detection
from percept.sources.base import Image
from percept.sources.images import MAX_IMAGE_BYTES, decode_image
from percept.vision.detectors import loader

_LONGEST_SIDE = 1280
_LEAST_SIDE = 8
_SURE = 0.5
_FILLS = 0.25
"""An image is of what covers this share of it."""
_MOST_SUBJECTS, _LEAST_SHARE = 4, 0.3
"""What is much smaller than the largest thing in an image is background."""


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


class ExampleSubject(NamedTuple):
    """A part of an example, and what the detector calls it."""

    pixels: Image
    label: str | None


def likely_subjects(image: Image) -> list[ExampleSubject]:
    """Returns the image, its middle in case it has a margin, and the largest things that are seen in it."""
    height, width = image.shape[:2]
    found = sorted(_detections(image), key=lambda each: area(each.box), reverse=True)[:_MOST_SUBJECTS]
    largest = area(found[0].box) if found else 0.0
    label = found[0].label if largest >= _FILLS else None
    subjects = [ExampleSubject(image, label), ExampleSubject(without_margin(image), label)]
    for each in found:
        x1, y1, x2, y2 = (round(side) for side in np.multiply(clamp(each.box), (width, height) * 2))
        if area(each.box) >= _LEAST_SHARE * largest and min(x2 - x1, y2 - y1) >= _LEAST_SIDE:
            subjects.append(ExampleSubject(image[y1:y2, x1:x2], each.label))
    return subjects


def _detections(image: Image) -> list[Detection]:
    """The default detector is used where it has been downloaded, and is not worth a download."""
    if not loader.is_downloaded("detr"):
        return []
    return [each for each in loader.open_model("detr").detect(image).detections if each.score >= _SURE]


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
