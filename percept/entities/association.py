"""Which detection belongs to which track: the log odds of each plausible pair against a new thing."""

from __future__ import annotations

from collections.abc import Sequence
from math import log

import numpy as np

from percept.entities import kalman
from percept.entities.appearance import pack, similarity
from percept.entities.assignment import assign
from percept.entities.kalman import VALUE, VARIANCE, Floats
from percept.entities.track import Track
from percept.inputs import MOTION_LABEL, Detection

GATE = 5.0
"""Standard deviations beyond which a pair is not even scored."""
TAILS = 5.0
"""Degrees of freedom of the Student's t that errors follow. Lowering it forgives more outliers."""
ODDS = -3.0
"""The log odds of a pair that fits exactly, where the doubt is as large as the thing itself."""
CANDIDATE = 2.0
MISSED = 1.5
OTHER_LABEL = 3.0
WEAK = 6.0
FOLLOWED = 12.0
LOOKS = 8.0
ALIKE = 0.75


def match(
    tracks: Sequence[Track],
    state: Floats,
    detections: Sequence[Detection],
    measured: Floats,
    noise: Floats,
) -> dict[int, tuple[int, float]]:
    """For each matched track's row: its detection's index, and the log odds of the pair."""
    if not tracks or not detections:
        return {}
    values, size = state[VALUE], kalman.sizes(state[VALUE])
    reach = GATE * np.sqrt(state[VARIANCE, :, :2]) + size * 0.5
    close = np.abs(values[:, 0, None] - measured[:, 0]) < reach[:, :1]
    close &= np.abs(values[:, 1, None] - measured[:, 1]) < reach[:, 1:]
    rows, columns = close.nonzero()
    spread = state[VARIANCE].take(rows, 0) + noise.take(columns, 0)
    error = (values.take(rows, 0) - measured.take(columns, 0)) ** 2 / spread
    cost = (TAILS + 1) * np.log1p(error / TAILS) + np.log(spread / size.take(rows, 0) ** 2)
    fits = ODDS - cost.sum(1) / 2
    odds = {}
    for row, column, fit in zip(rows.tolist(), columns.tolist(), fits.tolist(), strict=True):
        detection = detections[column]
        if fit > -2 or detection.follows is not None:
            fit += _prior(tracks[row], detection)
            if fit > 0:
                odds[row, column] = fit
    chosen = assign((row, column, fit) for (row, column), fit in odds.items())
    return {row: (column, odds[row, column]) for row, column in chosen.items()}


def _prior(track: Track, detection: Detection) -> float:
    """What everything but the box says about a pair."""
    odds = 0.0 if track.number else -CANDIDATE
    if not track.seen:
        odds -= MISSED + log(1 + track.exposed)
    if detection.score < 0.5:
        odds -= WEAK * (1 - detection.score)
    if detection.label != track.label and MOTION_LABEL not in (detection.label, track.label):
        odds -= 0.0 if detection.label in track.votes else OTHER_LABEL
    if detection.follows == track.number:
        odds += FOLLOWED
    if detection.embedding and track.embedding:
        alike = similarity(track.embedding, pack(detection.embedding))
        odds += 0.0 if alike is None else LOOKS * (alike - ALIKE)
    return odds
