"""Describes how a person or a thing looks, with the middle layers of DINOv2."""

from __future__ import annotations

from enum import StrEnum
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from percept.common.extras import require
from percept.vision.networks.errors import DetectorError
from percept.vision.networks.hub import HubRepository
from percept.vision.networks.model_cache import cached
from percept.vision.networks.onnx_session import OnnxSession
from percept.vision.networks.overflow import weight_bits

if TYPE_CHECKING:
    from percept.sources.base import Image

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS = "model.safetensors"
WEIGHTS_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
BLOCKS = 7
"""Later blocks say what a thing is, and lose what tells two of a kind apart."""
SHAPE_LENGTH = 1152
"""The first so many numbers of a vector are the network's, and have unit length. The rest are its colours."""
_COLOUR_BANDS = 3
LENGTH = SHAPE_LENGTH + 3 * _COLOUR_BANDS
_COLOUR_WEIGHTS = np.array([0.3, 0.25, 0.13])
"""Of red against green, blue against yellow, and lightness. A change of light moves the last ones most."""
PATCH = 14
_GRAPH_VERSION = 1
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255

Vector = NDArray[np.float32]


class Kind(StrEnum):
    """What shape a crop is given. Only vectors of the same kind can be compared."""

    PERSON = "person"
    THING = "thing"

    @classmethod
    def of(cls, label: str | None) -> Kind:
        return cls.PERSON if label == "person" else cls.THING


class _Layout(NamedTuple):
    """How a crop is cut into patches, and how those are pooled into cells."""

    rows: int
    column_weights: tuple[float, ...]
    """The sides of a box mostly show the background."""
    cells: tuple[int, int]

    @property
    def grid(self) -> tuple[int, int]:
        return self.rows, len(self.column_weights)


# A person turns about, so only the height of a patch says something. Both have the same number of patches.
_LAYOUTS = {
    Kind.PERSON: _Layout(12, (0.0, 0.4, 1.0, 1.0, 0.4, 0.0), (12, 1)),
    Kind.THING: _Layout(9, (0.2, 0.7, 1.0, 1.0, 1.0, 1.0, 0.7, 0.2), (3, 2)),
}


def is_installed() -> bool:
    """Returns whether the extra `neural` is there."""
    return all(map(find_spec, ("huggingface_hub", "onnx", "onnxruntime", "safetensors")))


def is_downloaded() -> bool:
    return WEIGHTS in HubRepository(REPOSITORY, REVISION).cached_files()


class AppearanceModel:
    """The loaded network, on one thread of the CPU. Several threads may call it at once."""

    def __init__(self, *, exact: bool = False) -> None:
        """Its weights are integers unless it is `exact`."""
        bits = None if exact else weight_bits()
        name = f"dinov2-{WEIGHTS_SHA256[:12]}-{f'int{bits}' if bits else 'fp32'}-v{_GRAPH_VERSION}.onnx"
        self._session = OnnxSession(cached(name, lambda: _converted(bits)))

    def embed(self, crop: Image, kind: Kind) -> Vector:
        """Returns a vector for a BGR crop of the subject's box, without a margin."""
        layout, tokens = _LAYOUTS[kind], self.tokens(crop, kind)
        tokens = tokens - tokens.mean(axis=-1, keepdims=True)
        tokens *= np.array(layout.column_weights)[:, None] / np.linalg.norm(tokens, axis=-1, keepdims=True)
        (rows, columns), (down, across) = layout.grid, layout.cells
        # Adding channels up shortens the vector at next to no cost, as a random projection would.
        shape = down, rows // down, across, columns // across, -1, SHAPE_LENGTH // (down * across)
        vector = tokens.reshape(shape).sum(axis=(1, 3, 4)).ravel()
        return np.concatenate((vector / np.linalg.norm(vector), _colours(crop)), dtype=np.float32)

    def tokens(self, crop: Image, kind: Kind) -> Vector:
        """Returns the network's output for each patch, by row and column."""
        import cv2

        rows, columns = _LAYOUTS[kind].grid
        method = cv2.INTER_AREA if crop.shape[0] > rows * PATCH else cv2.INTER_CUBIC
        rgb = cv2.resize(crop, (columns * PATCH, rows * PATCH), interpolation=method)[..., ::-1]
        patches = (
            ((rgb - _MEAN) / _DEVIATION).reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        )
        feed = {"patches": patches.reshape(rows * columns, -1), "grid": np.array(list(_LAYOUTS).index(kind))}
        return self._session.run(feed)["tokens"][1:].reshape(rows, columns, -1)


def _colours(crop: Image) -> Vector:
    """Returns the colour of each band of the crop's middle. The network all but ignores a car's paint."""
    import cv2

    small = cv2.resize(crop, (16, 8 * _COLOUR_BANDS), interpolation=cv2.INTER_AREA)[:, 2:-2]
    blue, green, red = np.log(small.reshape(_COLOUR_BANDS, -1, 3) + 16.0).transpose(2, 0, 1)
    lightness = (red + green + blue) / 3 - np.log(110)
    pixels = np.stack((red - green, blue - (red + green) / 2, lightness), axis=-1)
    # Paint counts for more than windows and tyres.
    weights = np.linalg.norm(pixels[..., :2], axis=-1, keepdims=True) + 0.1
    opponents = (pixels * weights).sum(axis=1) / weights.sum(axis=1)
    colours: Vector = (opponents * _COLOUR_WEIGHTS).ravel()
    return colours


@cache
def shared_model() -> AppearanceModel:
    """Returns the one model of this process, which is downloaded at its first use."""
    return AppearanceModel()


def _converted(bits: int | None) -> bytes:
    require("neural", "converting DINOv2", "onnx", "safetensors")
    from percept.vision.embedding.dino_graph import convert

    try:
        weights = HubRepository(REPOSITORY, REVISION).fetch(WEIGHTS, WEIGHTS_SHA256)
    except DetectorError as error:
        hint = "Check the network, and that HF_HOME has room. Then try again"
        raise DetectorError(error.message, hint=hint) from None
    return convert(weights, BLOCKS, [layout.grid for layout in _LAYOUTS.values()], bits)
