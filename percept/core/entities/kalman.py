"""The motion model: one Kalman filter in seconds for each track, all stepped at once.

A box is measured as centre x, centre y, width and height, in picture heights. The four axes are
independent, and each has a value and a rate, so a track's 8x8 covariance is three numbers an axis.
Every noise is in units of the thing's own size, so near and far things behave alike.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from math import exp

import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import Box
from percept.core.entities.track import CUT_MARGIN

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

VALUE, RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)

MOMENTUM = 20.0
"""Seconds over which a velocity fades. Raising it carries a hidden thing further."""
ACCELERATION = np.array([0.11, 0.033, 0.005, 0.015])
"""How much a rate changes in a second. Raising it follows turns sooner and predicts less far."""
AGILITY = 2.0
"""Seconds of travel that are added to a thing's size in its process noise, since fast things swerve more."""
FIRST_RATE = np.array([0.6, 0.2, 0.02, 0.04])
"""The spread of a new thing's speed. Raising it joins more false detections into tracks."""
STANDING_SPREAD = 0.2
"""The most uncertainty about where a standing thing is, however long it goes unseen."""
SETTLING = 1.0
"""Seconds over which a standing thing's velocity fades."""
CUT = 0.3
"""How much, in its own size, the picture's edge reveals or cuts off of a thing in a second."""
FLOW_TRUST, FLOW_RATE_TRUST = 0.7, 0.2
"""How much of the difference between flow and the prediction goes into the position, and into the rate."""
FLOW_NOISE = 0.12
"""Flow's error in a thing's own size a second. It is trusted fully while the rate is less sure than that."""
REVEALED = 0.3
"""How much of a move may go into a box's size instead, as when a thing comes out from behind another."""
FLOW_DRIFT = 0.2
"""How far a box that flow carries drifts off its thing in a second, in its own size."""


@lru_cache(maxsize=8)
def _conversions(aspect: float) -> tuple[Floats, Floats]:
    a, b = aspect, aspect / 2
    forward = np.array([[b, 0, -a, 0], [0, 0.5, 0, -1], [b, 0, a, 0], [0, 0.5, 0, 1]])
    a, b = 1 / aspect, 0.5 / aspect
    return forward, np.array([[a, 0, a, 0], [0, 1, 0, 1], [-b, 0, b, 0], [0, -0.5, 0, 0.5]])


def measure(boxes: Floats, aspect: float) -> Floats:
    """Converts boxes to centres and sizes, in picture heights."""
    return boxes @ _conversions(aspect)[0]


def corners(values: Floats, aspect: float) -> Floats:
    """Converts centres and sizes back to boxes."""
    return values @ _conversions(aspect)[1]


def sizes(values: Floats) -> Floats:
    """Returns the longer side of each box, as a column."""
    longer: Floats = np.maximum(values[:, 2:3], values[:, 3:4])
    return longer


def start(measured: Floats, noise: Floats) -> Floats:
    """Returns the state of new tracks, shaped (5, tracks, 4)."""
    state = np.zeros((5, len(measured), 4))
    state[VALUE], state[VARIANCE] = measured, noise
    state[RATE_VARIANCE] = (sizes(measured) * FIRST_RATE) ** 2
    return state


def launch(started: Floats, move: Floats, seconds: float) -> Floats:
    """Returns the state of one new track, given that it came `move` across and down in `seconds`."""
    state, noise = started.copy(), started[VARIANCE, 0, :2]
    state[RATE, 0, :2], state[COVARIANCE, 0, :2] = move / seconds, noise / seconds
    # The first box may have been cut by the picture's edge, so the length of the move is rough.
    state[RATE_VARIANCE, 0, :2] = (2 * noise + (0.2 * move) ** 2) / seconds**2
    return state


def allow_for_edges(state: Floats, boxes: Sequence[Box], dt: float, followed: Collection[int] = ()) -> None:
    """Adds variance in place where the picture's edge cuts a box, which changes its centre and size.

    Flow has moved the `followed` rows as a whole, although the side that is cut stays at the edge.
    """
    far, share = 1 - CUT_MARGIN, CUT * CUT * min(dt, 1.0)
    for row, (x1, y1, x2, y2) in enumerate(boxes):
        across, down = x1 < CUT_MARGIN or x2 > far, y1 < CUT_MARGIN or y2 > far
        if across or down:
            usual = share * max(state.item(VALUE, row, 2), state.item(VALUE, row, 3)) ** 2
            for axis in (0,) * across + (1,) * down:
                move = state.item(RATE, row, axis) * min(dt, 1.0) if row in followed else 0.0
                uncertainty = usual + (2 * move) ** 2
                state[VARIANCE, row, axis] += uncertainty / 4
                state[VARIANCE, row, axis + 2] += uncertainty


@lru_cache(maxsize=64)
def _transition(dt: float) -> tuple[Floats, Floats]:
    """Returns the linear step of (value, rate, three covariances), and the noise for a thing of size 1."""
    kept = exp(-dt / MOMENTUM)
    reach = MOMENTUM * (1 - kept)
    step = [
        [1, reach, 0, 0, 0],
        [0, kept, 0, 0, 0],
        [0, 0, 1, 2 * reach, reach * reach],
        [0, 0, 0, kept, reach * kept],
        [0, 0, 0, 0, kept * kept],
    ]
    rate_noise = MOMENTUM * (1 - kept * kept) / 2
    noise = [MOMENTUM**2 * max(dt - 2 * reach + rate_noise, 0.0), reach * reach / 2, rate_noise]
    return np.array(step), np.array(noise)[:, None, None] * ACCELERATION**2


def predict(state: Floats, dt: float, wander: Floats, standing: list[int]) -> Floats:
    """Returns the state `dt` seconds on. Rates are an Ornstein-Uhlenbeck process, so any `dt` is exact.

    `wander` is how much each value changes in a second apart from its rate. The `standing` rows
    come to rest, and their variance stays bounded.
    """
    step, noise = _transition(round(dt, 9))
    size = sizes(state[VALUE])
    speed = np.hypot(state[RATE, :, :1], state[RATE, :, 1:2])
    ahead: Floats = (step @ state.reshape(5, -1)).reshape(state.shape)
    ahead[VARIANCE:] += noise * (size + AGILITY * speed) ** 2
    ahead[VARIANCE] += dt * (size * wander) ** 2
    if standing:
        rows, kept = np.array(standing), exp(-dt / SETTLING)
        before, after = state.take(rows, 1), ahead.take(rows, 1)
        after[VALUE] = before[VALUE] + before[RATE] * (SETTLING * (1 - kept))
        after[RATE] = before[RATE] * kept
        after[VARIANCE:] *= np.minimum((STANDING_SPREAD * size.take(rows, 0)) ** 2 / after[VARIANCE], 1.0)
        ahead[:, rows] = after
    # A shrinking box must not turn inside out while it is unseen.
    np.maximum(ahead[VALUE, :, 2:], state[VALUE, :, 2:] * 0.8, out=ahead[VALUE, :, 2:])
    return ahead


def shift(state: Floats, before: Floats, rows: Indices, moves: Floats, dt: float) -> None:
    """Updates predicted rows in place with how far flow says their centres have moved since `before`.

    Flow measures a move and not a place, so it takes away the variance that the step added, and no more.
    """
    part, earlier = state.take(rows, 1), before.take(rows, 1)
    error = earlier[VALUE, :, :2] + moves - part[VALUE, :, :2]
    unsure = part[RATE_VARIANCE, :, :2] / (
        part[RATE_VARIANCE, :, :2] + (FLOW_NOISE * sizes(part[VALUE])) ** 2
    )
    part[VALUE, :, :2] += np.maximum(unsure, FLOW_TRUST) * error
    part[RATE, :, :2] += np.maximum(unsure, FLOW_RATE_TRUST) * error / max(dt, 0.2)
    drift = dt * (FLOW_DRIFT * sizes(part[VALUE])) ** 2
    kept = np.minimum((earlier[VARIANCE, :, :2] + drift) / part[VARIANCE, :, :2], 1.0)
    rate_kept = np.minimum(1 - unsure, kept)
    part[VARIANCE:, :, :2] *= kept, np.sqrt(kept * rate_kept), rate_kept
    part[VARIANCE, :, 2:] += (REVEALED * moves) ** 2
    state[:, rows] = part


def correct(state: Floats, rows: Indices, measured: Floats, noise: Floats) -> None:
    """Updates those rows in place with a measurement each, of variance `noise`."""
    part = state.take(rows, 1)
    gains = part[VARIANCE:RATE_VARIANCE] / (part[VARIANCE] + noise)
    part[:VARIANCE] += gains * (measured - part[VALUE])
    part[RATE_VARIANCE] -= gains[1] * part[COVARIANCE]
    part[VARIANCE:RATE_VARIANCE] = gains * noise
    state[:, rows] = part
