"""Compensates for light that reaches the whole picture, such as dusk, and finds light that reaches a part."""

from __future__ import annotations

import cv2
import numpy as np

from percept.vision.motion.canvas import WHITE, Pixels, square

POOL_SIDE = 28
"""The least width of a pool of light. Leaves and ripples, which are noise, change sign within less."""
POOL_LEVELS = 8
"""Fainter change is left to the tolerance: it is what exposure leaves over, and the shadows of a room."""
ONE_WAY = 0.8
"""How much of the change in a pool goes the same way, after what goes the other way is taken off."""
_POOL_STEP = 4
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
    chosen = np.flatnonzero(usable[_GRID])
    if len(chosen) < _FEWEST_SAMPLES:
        return background, 0.0
    before, now = (each[_GRID].reshape(3, -1).take(chosen, axis=1) for each in (background, planes))
    change = now.astype(np.float32) - before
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


def pools(planes: Pixels, expected: Pixels) -> Pixels | None:
    """Returns a mask of the broad areas that are brighter throughout, or darker, or None if there is none."""
    grid = np.s_[1, _POOL_STEP // 2 :: _POOL_STEP, _POOL_STEP // 2 :: _POOL_STEP]
    change = planes[grid].astype(np.float32) - expected[grid]
    side = POOL_SIDE // _POOL_STEP
    net = abs(cv2.blur(change, (side, side)))
    if net.max() <= POOL_LEVELS:
        return None
    total = cv2.blur(abs(change), (side, side))
    lit: Pixels = ((net > POOL_LEVELS) & (net > ONE_WAY * total)).view(np.uint8)
    # One small, strong change also tips the windows that hold it, but no wider area.
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, square(side + 2))
    return cv2.resize(lit, planes.shape[:0:-1], interpolation=cv2.INTER_NEAREST) if lit.any() else None
