"""Turns a picture into the tensor that an exported model takes, and reads the files that describe it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from percept.common.errors import InputError, suggest
from percept.common.text import decode
from percept.sources.base import Image
from percept.vision.detectors.class_names import parse_table
from percept.vision.detectors.resizing import resized

Size = tuple[int, int]
Colour = tuple[float, float, float]

_GREY = 114
"""The padding that the YOLO families are trained with."""


class ResizeMode(StrEnum):
    STRETCH = "stretch"
    CENTRE = "centre"
    """Keep the shape, and pad both sides with grey."""
    CORNER = "corner"
    """Keep the shape, and pad the right and the bottom with grey."""


class ChannelOrder(StrEnum):
    RGB = "rgb"
    BGR = "bgr"


@dataclass(frozen=True, slots=True)
class Normalisation:
    """A pixel's byte is multiplied by `scale`, less `mean`, and divided by `std`."""

    scale: float
    mean: Colour = (0.0, 0.0, 0.0)
    std: Colour = (1.0, 1.0, 1.0)
    """Like `mean`, for red, green and blue."""


BYTES = Normalisation(1.0)
UNIT = Normalisation(1 / 255)
IMAGENET = Normalisation(1 / 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_VALUES = {"0-1": UNIT, "0-255": BYTES, "imagenet": IMAGENET}
_CHOICES: dict[str, dict[str, Any]] = {
    "values": _VALUES,
    "channels": {order.value: order for order in ChannelOrder},
    "resize": {mode.value: mode for mode in ResizeMode},
}


@dataclass(frozen=True, slots=True)
class InputFormat:
    """How a model is fed. The fields are the keys of an input file."""

    values: Normalisation
    resize: ResizeMode
    channels: ChannelOrder = ChannelOrder.RGB

    def __str__(self) -> str:
        values = next((name for name, each in _VALUES.items() if each == self.values), "its own")
        return f"values: {values}, channels: {self.channels}, resize: {self.resize}"

    def tensor(self, image: Image, size: Size, extent: Size) -> tuple[NDArray[np.float32], Size]:
        """Returns the input's three planes, and the origin of the picture within them."""
        canvas, origin = self._canvas(image, size, extent)
        rgb = self.channels is ChannelOrder.RGB
        planes = (canvas[..., ::-1] if rgb else canvas).transpose(2, 0, 1).astype(np.float32, order="C")
        if self.values != BYTES:
            mean, std = np.array([self.values.mean, self.values.std], np.float32)[:, :: 1 if rgb else -1]
            planes *= (self.values.scale / std)[:, None, None]
            planes -= (mean / std)[:, None, None]
        return planes, origin

    def _canvas(self, image: Image, size: Size, extent: Size) -> tuple[Image, Size]:
        if self.resize is ResizeMode.STRETCH:
            return resized(image, size), (0, 0)
        width, height = extent
        centred = self.resize is ResizeMode.CENTRE
        left, top = ((size[0] - width) // 2, (size[1] - height) // 2) if centred else (0, 0)
        canvas = np.full((size[1], size[0], 3), _GREY, np.uint8)
        canvas[top : top + height, left : left + width] = resized(image, extent)
        return canvas, (left, top)


def with_preprocessor(values: Normalisation, preprocessor: dict[str, Any]) -> Normalisation:
    """Applies a Hugging Face export's preprocessor config, which overrides its family's defaults."""
    rescales = preprocessor.get("do_rescale", True)
    scale = float(preprocessor.get("rescale_factor", values.scale)) if rescales else 1.0
    if "do_normalize" not in preprocessor:
        return replace(values, scale=scale)
    if not preprocessor["do_normalize"]:
        return Normalisation(scale)
    mean, std = preprocessor.get("image_mean", IMAGENET.mean), preprocessor.get("image_std", IMAGENET.std)
    return Normalisation(scale, _colour(mean), _colour(std))


def _colour(numbers: Any) -> Colour:
    red, green, blue = map(float, numbers)
    return red, green, blue


def read_input_file(path: Path) -> dict[str, Any]:
    """Returns the fields of `InputFormat` that the file states, or none if there is no such file."""
    try:
        table = parse_table(decode(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"can't read it: {error.strerror}", file=path) from None
    if not isinstance(table, dict):
        raise InputError("expected keys and values", file=path, hint="Write lines like 'values: imagenet'")
    stated = {}
    for key, value in table.items():
        name = _chosen(key, _CHOICES, "a key", path)
        stated[name] = _CHOICES[name][_chosen(value, _CHOICES[name], f"a choice for '{name}'", path)]
    return stated


def _chosen(typed: object, choices: dict[str, Any], what: str, path: Path) -> str:
    word = str(typed).casefold()
    if word not in choices:
        raise InputError(f"'{typed}' is not {what}", file=path, hint=suggest(word, list(choices)))
    return word
