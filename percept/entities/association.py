"""Which detection belongs to which track, by the log odds of each pair against a new thing."""

from __future__ import annotations

from collections.abc import Sequence
from math import log1p

import numpy as np

from percept.entities import kalman
from percept.entities.appearance import similarity
from percept.entities.assignment import assign
from percept.entities.kalman import RATE, RATE_VARIANCE, VALUE, VARIANCE, Floats
from percept.entities.sightings import Sightings
from percept.entities.track import Track, at_edge
from percept.inputs import MOTION_LABEL

GATE = 4.0
"""Standard deviations, beyond half the thing's size, past which a pair is not even scored."""
TAILS = 4.0
"""Degrees of freedom of the Student's t that errors follow. Lowering it forgives more outliers."""
WEIGHTS = np.array([1.0, 1.0, 0.5, 0.7])
"""What each axis counts for. A box's errors go together, so they add up to less than four."""

# The rest are in log odds.
ODDS = -1.0
"""A pair that fits exactly, where the doubt is as large as the thing. Raising it widens every gate."""
CANDIDATE = 2.0
"""Against a track that is not yet an entity."""
MISSED = 0.0
"""Against a track that the last look missed."""
FADING = 0.8
WEAK = 7.0
"""Against a detection that scores 0."""
OTHER_LABEL = 4.0
FOLLOWED = 12.0
"""For the entity that the detector followed into the box."""
LOOKS, ALIKE = 8.0, 0.75
"""For each unit of cosine similarity above `ALIKE`, and against for each below."""
RECOVERY = 3.0
"""For a missing entity being the new one, which would otherwise have come from nowhere."""
FROM_OUTSIDE = 5.0
"""Against that, where the new one came in over an edge."""
HEADING = 1.0
STEP = 0.1


def match(tracks: Sequence[Track], state: Floats, found: Sightings) -> dict[int, tuple[int, float]]:
    """For each matched track's row: the index of its detection, and the log odds of the pair."""
    if not tracks or not found.detections:
        return {}
    values, size = state[VALUE], kalman.sizes(state[VALUE])
    reach = GATE * np.sqrt(state[VARIANCE, :, :2]) + size * 0.5
    close = np.abs(values[:, :1] - found.measured[:, 0]) < reach[:, :1]
    close &= np.abs(values[:, 1:2] - found.measured[:, 1]) < reach[:, 1:]
    rows, columns = close.nonzero()
    fits = ODDS + _likelihood(
        values.take(rows, 0) - found.measured.take(columns, 0),
        state[VARIANCE].take(rows, 0) + found.noise.take(columns, 0),
        size.take(rows, 0),
    )
    odds = {}
    for row, column, fit in zip(rows.tolist(), columns.tolist(), fits.tolist(), strict=True):
        track, detection = tracks[row], found.detections[column]
        if detection.follows == track.number:
            fit = max(fit, 0.0) + FOLLOWED
        elif fit < -2:
            continue
        fit -= WEAK * (1 - detection.score)
        if not track.number:
            fit -= CANDIDATE
        if not track.seen:
            fit -= MISSED + FADING * log1p(track.exposed)
        if detection.label != track.label or track.embedding:
            fit += _likeness(track, detection.label, found.embeddings[column])
        if fit > 0:
            odds[row, column] = fit
    chosen = assign((row, column, fit) for (row, column), fit in odds.items())
    return {row: (column, odds[row, column]) for row, column in chosen.items()}


def recover(tracks: Sequence[Track], state: Floats, ripe: Sequence[int]) -> dict[int, int]:
    """For each ripe candidate that is really a missing entity come back: that entity's row.

    A few sightings give a size and a heading, which justify a wider search than one box does.
    """
    pairs = [
        (new, old)
        for old, track in enumerate(tracks)
        if track.number and not track.seen
        for new in ripe
        if track.last_seen < tracks[new].first_seen
    ]
    if not pairs:
        return {}
    news, olds = (state.take(rows, 1) for rows in zip(*pairs, strict=True))
    size = kalman.sizes(olds[VALUE])
    spread = news[VARIANCE] + olds[VARIANCE] + (STEP * size) ** 2
    fits = RECOVERY + _likelihood(news[VALUE] - olds[VALUE], spread, size)
    turn = (news[RATE] - olds[RATE]) ** 2 / (news[RATE_VARIANCE] + olds[RATE_VARIANCE])
    fits -= HEADING * (TAILS + 1) / 2 * np.log1p(turn[:, :2] / TAILS).sum(1)
    odds = []
    for (new, old), fit in zip(pairs, fits.tolist(), strict=True):
        candidate, entity = tracks[new], tracks[old]
        fit += _likeness(entity, candidate.label, candidate.embedding) - FADING * log1p(entity.exposed)
        fit -= FROM_OUTSIDE * at_edge(candidate.first_box)
        if fit > 0:
            odds.append((new, old, fit))
    return assign(odds)


def _likelihood(error: Floats, spread: Floats, size: Floats) -> Floats:
    cost = (TAILS + 1) * np.log1p(error * error / (spread * TAILS)) + np.log(spread / (size * size))
    fits: Floats = cost @ (WEIGHTS / -2)
    return fits


def _likeness(track: Track, label: str, embedding: bytes) -> float:
    known = label == track.label or label in track.votes or MOTION_LABEL in (label, track.label)
    alike = similarity(track.embedding, embedding)
    return (0.0 if known else -OTHER_LABEL) + (0.0 if alike is None else LOOKS * (alike - ALIKE))
