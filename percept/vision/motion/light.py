"""Compensates for changes of light that reach the whole picture: exposure, white balance and dusk."""

from __future__ import annotations

import cv2
import numpy as np

from percept.vision.motion.canvas import WHITE, Pixels

_GRID = np.s_[..., 5::10, 5::10]
_FEWEST_SAMPLES = 40
_KNOTS = np.linspace(0, WHITE, 9)
_LEVELS = np.arange(256)
_SHARES = np.maximum(1 - abs(_LEVELS[:, None] - _KNOTS) / _KNOTS[1], 0)
_BENDS = np.diff(np.eye(len(_KNOTS)), axis=0)
_STIFFNESS = 2 * _BENDS.T @ _BENDS + 1e-3 * np.eye(len(_KNOTS))


def relight(background: Pixels, planes: Pixels, usable: Pixels) -> tuple[Pixels, float]:
    """Returns the background as it would look in this frame's light, and by how many levels that differs.

    Each plane gets a tone curve, fitted to a grid of the `usable` pixels so that outliers do not count.
    """
    chosen = usable[_GRID] > 0
    if np.count_nonzero(chosen) < _FEWEST_SAMPLES:
        return background, 0.0
    before = background[_GRID][:, chosen]
    change = planes[_GRID][:, chosen].astype(np.float32) - before
    middle = change.shape[1] // 2
    overall = np.partition(change, middle, axis=1)[:, middle, None]
    shift = float(abs(overall).max())
    if shift < 2:
        return background, shift
    rest = change - overall
    shares = _SHARES[before]
    error = rest
    for tolerance in (6 + shift / 2, 5 + shift / 8):
        weights = np.maximum(1 - (abs(error).max(axis=0) / tolerance) ** 2, 0)
        weighted = (shares * weights[:, None]).transpose(0, 2, 1)
        curves = np.linalg.solve(weighted @ shares + _STIFFNESS, weighted @ rest[..., None])
        error = rest - (shares @ curves)[..., 0]
    tables = np.clip(_LEVELS + overall + (_SHARES @ curves)[..., 0] + 0.5, 0, WHITE).astype(np.uint8)
    return np.stack([cv2.LUT(*pair) for pair in zip(background, tables, strict=True)]), shift
