"""A small transparent picture to draw one actor on."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from replay.scenes.paint import Pixels, Rgb
from replay.scenes.script import Spot

_OVERSAMPLE = 4
_SHADOW_DEPTH = 0.3


class Sprite:
    """Points are in actor heights from its feet: x the way that it faces, y up."""

    def __init__(self, feet: Spot, height: float, reach: float, mirrored: bool) -> None:
        self.left, self.top = math.floor(feet[0] - reach * height), math.floor(feet[1] - 1.1 * height)
        self._size = math.ceil(2 * reach * height) + 2, math.ceil(1.35 * height) + 2
        self._origin = (feet[0] - self.left) * _OVERSAMPLE, (feet[1] - self.top) * _OVERSAMPLE
        self._scale = height * _OVERSAMPLE
        self._forward = -1 if mirrored else 1
        self._canvas = np.zeros((self._size[1] * _OVERSAMPLE, self._size[0] * _OVERSAMPLE, 4), np.uint8)
        self._shadow = np.zeros(self._canvas.shape[:2], np.uint8)

    def _pixel(self, point: Spot) -> tuple[int, int]:
        x, y = self._origin
        return round(x + point[0] * self._forward * self._scale), round(y - point[1] * self._scale)

    def _radii(self, across: float, up: float) -> tuple[int, int]:
        return round(across * self._scale), round(up * self._scale)

    def stroke(self, points: Sequence[Spot], width: float, colour: Rgb) -> None:
        pixels = np.array([self._pixel(point) for point in points], np.int32)
        cv2.polylines(self._canvas, [pixels], False, (*colour, 255), max(round(width * self._scale), 1))

    def shape(self, points: Sequence[Spot], colour: Rgb, rounding: float = 0.0) -> None:
        cv2.fillPoly(
            self._canvas, [np.array([self._pixel(point) for point in points], np.int32)], (*colour, 255)
        )
        if rounding:
            self.stroke([*points, points[0]], rounding, colour)

    def oval(self, centre: Spot, across: float, up: float, colour: Rgb) -> None:
        cv2.ellipse(self._canvas, self._pixel(centre), self._radii(across, up), 0, 0, 360, (*colour, 255), -1)

    def shadow(self, across: float, deep: float) -> None:
        """On the ground, a little to the right, where the props cast theirs."""
        centre = self._pixel((0.08 * self._forward, 0.0))
        cv2.ellipse(self._shadow, centre, self._radii(across, deep), 0, 0, 360, 255, -1)

    def finish(self) -> tuple[Pixels, Pixels]:
        """Colours multiplied by their opacity, and the opacity, which includes the shadow's."""
        drawn = cv2.resize(self._canvas, self._size, interpolation=cv2.INTER_AREA).astype(np.float32)
        shadow = cv2.resize(self._shadow, self._size, interpolation=cv2.INTER_AREA).astype(np.float32)
        dark = cv2.GaussianBlur(shadow, (0, 0), 1.5) * (_SHADOW_DEPTH / 255)
        alpha = drawn[..., 3] / 255
        return drawn[..., :3], (alpha + (1 - alpha) * dark).astype(np.float32)
