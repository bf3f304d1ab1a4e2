"""Builds the inputs of the converted DETR graph."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.sources.base import Image
from percept.vision.detectors.resizing import STRIDE, resized
from percept.vision.networks.onnx_session import Tensors

# ImageNet's statistics, as BGR bytes.
MEAN = np.array([0.406, 0.456, 0.485], np.float32) * 255
STD = np.array([0.225, 0.224, 0.229], np.float32) * 255
WIDTH = 256
TILE_BYTES = 2 * 2 * 3
"""Tiles of 2x2 pixels are fed as channels: integer kernels take three times as long over only three."""
_BORDER = 3


def graph_inputs(image: Image, size: tuple[int, int]) -> Tensors:
    # The mean colour is zero once normalised, so this border is the first layer's zero padding.
    padded = cv2.copyMakeBorder(
        resized(image, size), _BORDER, _BORDER, _BORDER, _BORDER, cv2.BORDER_CONSTANT, value=MEAN.tolist()
    )
    rows, columns = padded.shape[0] // 2, padded.shape[1] // 2
    tiles = padded.reshape(rows, 2, columns, -1).swapaxes(1, 2).reshape(1, rows, columns, TILE_BYTES)
    return {"picture": tiles, "positions": _positions(size[0] // STRIDE, size[1] // STRIDE)}


@lru_cache(maxsize=8)
def _positions(columns: int, rows: int) -> NDArray[np.float32]:
    """Returns a row for each cell: the sine embedding of its row, then that of its column."""
    down, across = _sine_embedding(rows), _sine_embedding(columns)
    return np.hstack([np.repeat(down, columns, axis=0), np.tile(across, (rows, 1))])


def _sine_embedding(cells: int) -> NDArray[np.float32]:
    turns = np.arange(1, cells + 1) / cells * 2 * np.pi
    angles = turns[:, None] / 10_000 ** np.linspace(0, 1, WIDTH // 4, endpoint=False)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(cells, -1).astype(np.float32)
