"""Makes the colours and surface textures of a scene."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from replay.scenes.script import Texture

Pixels = NDArray[np.float32]
Rgb = tuple[float, float, float]

OVERSAMPLE = 2
"""Props are painted at this multiple of the picture's size, then shrunk, which smooths their edges."""

# The width and height of one piece, how bright its joints are, and how much pieces differ.
_COURSES = {
    "boards": (4000, 6, 0.84, 0.012),
    "bricks": (13, 5, 1.3, 0.08),
    "tiles": (9, 6, 0.74, 0.06),
    "slabs": (44, 15, 0.85, 0.022),
    "planks": (7, 4000, 0.72, 0.04),
}


def rgb(colour: str, light: float = 1.0) -> Rgb:
    """Turns `#rrggbb` into red, green and blue, multiplied by `light`."""
    red, green, blue = (min(channel * light, 255.0) for channel in bytes.fromhex(colour[1:]))
    return red, green, blue


def noise(shape: tuple[int, ...], across: float, down: float, random: np.random.Generator) -> Pixels:
    """Returns smooth noise around 0, with blotches of about the given size."""
    height, width = shape[:2]
    cells = (int(height / down / OVERSAMPLE) + 2, int(width / across / OVERSAMPLE) + 2)
    coarse = random.standard_normal(cells, dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)


def shading(texture: Texture, shape: tuple[int, ...], random: np.random.Generator) -> Pixels:
    """Returns the factors that give a flat colour the texture."""
    layers: list[tuple[float, float, float]]
    if texture == "grass":
        layers = [(70, 12, 0.04), (9, 3, 0.025), (0.8, 2, 0.05)]
    elif texture == "leaves":
        layers = [(12, 9, 0.09), (3.5, 3, 0.11), (1.4, 1.4, 0.08)]
    elif texture == "gravel":
        layers = [(50, 10, 0.018), (0.9, 0.9, 0.04)]
    else:
        layers = [(30, 20, 0.01), (1, 1, 0.012)]
    light = _courses(texture, shape, random) if texture in _COURSES else np.ones(shape[:2], np.float32)
    for across, down, strength in layers:
        light += strength * noise(shape, across, down, random)
    return light


def _courses(texture: Texture, shape: tuple[int, ...], random: np.random.Generator) -> Pixels:
    width, height, joint, spread = _COURSES[texture]
    row, down = np.divmod(np.arange(shape[0])[:, None] + 2, height * OVERSAMPLE)
    staggered = np.arange(shape[1])[None, :] + 2 + row % 2 * width * OVERSAMPLE // 2
    column, across = np.divmod(staggered, width * OVERSAMPLE)
    pieces = 1 + spread * random.standard_normal((row.max() + 1, column.max() + 1))
    return np.where((down < 2) | (across < 2), joint, pieces[row, column]).astype(np.float32)
