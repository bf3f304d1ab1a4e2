"""The motion model: one Kalman filter in seconds for each track, all stepped at once.

A box is measured as centre x, centre y, width and height, in picture heights. The four axes are
independent, and each has a value and a rate, so a track's 8x8 covariance is three numbers an axis.
Every noise is in units of the thing's own size, so near and far things behave alike.
"""

from __future__ import annotations

from math import exp

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

VALUE, RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)

MOMENTUM = 20.0
"""Seconds over which a velocity fades. Raising it carries a hidden thing further."""
ACCELERATION = np.array([0.16, 0.06, 0.005, 0.015])
"""How much a rate changes in a second. Raising it follows turns sooner and predicts less far."""
WANDER = np.array([0.02, 0.02, 0.04, 0.03])
"""How much a value changes in a second, apart from its rate."""
JITTER = np.array([0.035, 0.03, 0.06, 0.06])
"""A detector's error. Raising it smooths boxes more."""
FIRST_RATE = np.array([0.9, 0.4, 0.02, 0.04])
"""The spread of a new thing's speed. Raising it catches faster things, and joins more ghosts."""
STANDING_SPREAD = 0.15
"""The most doubt about where a standing thing is, however long it goes unseen."""
SETTLING = 1.0
"""Seconds over which a standing thing's velocity fades."""


def measure(boxes: Floats, aspect: float) -> Floats:
    a, b = aspect, aspect / 2
    return boxes @ np.array([[b, 0, -a, 0], [0, 0.5, 0, -1], [b, 0, a, 0], [0, 0.5, 0, 1]])


def corners(values: Floats, aspect: float) -> Floats:
    a, b = 1 / aspect, 0.5 / aspect
    return values @ np.array([[a, 0, a, 0], [0, 1, 0, 1], [-b, 0, b, 0], [0, -0.5, 0, 0.5]])


def sizes(values: Floats) -> Floats:
    """The longer side of each box, as a column."""
    longer: Floats = np.maximum(values[:, 2:3], values[:, 3:4])
    return longer


def start(measured: Floats, noise: Floats) -> Floats:
    """The state of new tracks, shaped (5, tracks, 4)."""
    state = np.zeros((5, len(measured), 4))
    state[VALUE], state[VARIANCE] = measured, noise
    state[RATE_VARIANCE] = (sizes(measured) * FIRST_RATE) ** 2
    return state


def predict(state: Floats, dt: float) -> Floats:
    """The state `dt` seconds on, with rates as an Ornstein-Uhlenbeck process. Exact for any `dt`."""
    kept = exp(-dt / MOMENTUM)
    reach = MOMENTUM * (1 - kept)
    step = np.array(
        [
            [1, reach, 0, 0, 0],
            [0, kept, 0, 0, 0],
            [0, 0, 1, 2 * reach, reach * reach],
            [0, 0, 0, kept, reach * kept],
            [0, 0, 0, 0, kept * kept],
        ]
    )
    rate_spread = MOMENTUM * (1 - kept * kept) / 2
    spread = np.array(
        [[MOMENTUM**2 * max(dt - 2 * reach + rate_spread, 0.0)], [reach * reach / 2], [rate_spread]]
    )
    noise = spread * ACCELERATION**2
    noise[0] += dt * WANDER**2
    ahead: Floats = (step @ state.reshape(5, -1)).reshape(state.shape)
    ahead[VARIANCE:] += noise[:, None] * sizes(state[VALUE]) ** 2
    # A shrinking box must not turn inside out while it is unseen.
    np.maximum(ahead[VALUE, :, 2:], state[VALUE, :, 2:] / 2, out=ahead[VALUE, :, 2:])
    return ahead


def advance(state: Floats, dt: float, standing: list[int]) -> Floats:
    """`predict`, except that the standing rows stay where they are, with bounded doubt."""
    ahead = predict(state, dt)
    if standing:
        rows = np.array(standing)
        before, after = state.take(rows, 1), ahead.take(rows, 1)
        kept = exp(-dt / SETTLING)
        after[VALUE] = before[VALUE] + before[RATE] * (SETTLING * (1 - kept))
        after[RATE] = before[RATE] * kept
        after[VARIANCE:] *= np.minimum((STANDING_SPREAD * sizes(before[VALUE])) ** 2 / after[VARIANCE], 1.0)
        after[VALUE, :, 2:] = before[VALUE, :, 2:]
        ahead[:, rows] = after
    return ahead


def correct(state: Floats, rows: Indices, measured: Floats, noise: Floats) -> None:
    """Update those rows in place with a measurement each, of variance `noise`."""
    part = state.take(rows, 1)
    gains = part[VARIANCE:RATE_VARIANCE] / (part[VARIANCE] + noise)
    part[:VARIANCE] += gains * (measured - part[VALUE])
    part[RATE_VARIANCE] -= gains[1] * part[COVARIANCE]
    part[VARIANCE:RATE_VARIANCE] = gains * noise
    state[:, rows] = part
