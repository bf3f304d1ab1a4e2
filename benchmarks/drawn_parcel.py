"""Draws a cardboard box into a picture, since no real footage at hand shows a parcel."""

from __future__ import annotations

import cv2
import numpy as np

from percept.sources.base import Image

_SCALE = 4
"""It is drawn this much larger and then shrunk, so that its edges are as soft as a camera's."""


def draw_parcel(picture: Image, x: float, y: float, width: float, seed: int) -> Image:
    """Returns the picture with a box that stands at `x`, `y`. All three are fractions of the picture."""
    random = np.random.default_rng(seed)
    side = round(width * picture.shape[1] * 1.5)
    layer = np.zeros((side * _SCALE, side * _SCALE, 4), np.uint8)
    turn = random.uniform(0.35, 1.2)
    left = np.array([-np.cos(turn), -0.55 * np.sin(turn)]) * random.uniform(0.4, 0.5)
    right = np.array([np.sin(turn), -0.55 * np.cos(turn)]) * random.uniform(0.35, 0.5)
    up, corner = np.array([0.0, -random.uniform(0.2, 0.35)]), np.array([0.5, 0.9])
    corner[0] -= (left[0] + right[0]) / 2
    brown = np.array([95, 140, 180]) * random.uniform(0.75, 1.1)

    def face(start: np.ndarray, a: np.ndarray, b: np.ndarray, colour: np.ndarray, alpha: int = 255) -> None:
        points = np.array([start, start + a, start + a + b, start + b]) * side * _SCALE
        cv2.fillConvexPoly(layer, points.astype(np.int32), (*map(float, colour), alpha))

    face(corner + np.array([0.02, 0.04]), left, right, np.zeros(3), 110)
    face(corner, left, up, brown * 0.8)
    face(corner, right, up, brown * 0.62)
    face(corner + up, left, right, brown)
    face(corner + up + 0.43 * right, left, 0.14 * right, brown * 0.85)
    face(corner + up + 0.43 * right, -0.4 * up, 0.14 * right, brown * 0.52)
    face(corner + 0.3 * left + 0.3 * up, 0.4 * left, 0.45 * up, np.full(3, 205))

    small = cv2.GaussianBlur(cv2.resize(layer, (side, side), interpolation=cv2.INTER_AREA), (3, 3), 0.7)
    colours, alpha = small[..., :3] + random.normal(0, 3, (side, side, 1)), small[..., 3:] / 255
    top, start = round(y * picture.shape[0] - 0.9 * side), round(x * picture.shape[1] - side / 2)
    drawn = picture.copy()
    place = drawn[top : top + side, start : start + side]
    place[:] = np.clip(place * (1 - alpha) + colours * (alpha > 0), 0, 255)
    return drawn
