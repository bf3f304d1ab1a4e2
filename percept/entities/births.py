"""How a detection that nothing explains becomes a candidate, and a candidate an entity."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import hypot, log1p

import numpy as np

from percept.entities.kalman import COVARIANCE, RATE, RATE_VARIANCE, VALUE, VARIANCE, Floats
from percept.entities.sightings import Sightings, areas, overlaps
from percept.entities.track import Track
from percept.inputs import Detection

CREATE_SCORE = 0.5
"""Detections below this score keep an entity alive, but don't make one."""
SURE_SCORE = 0.9
LEAST_WEIGHT = 0.3
PROOF = 1.35
"""The evidence that makes an entity, in sure sightings. Raising it gives fewer false ones, later."""
GOOD_FIT = 4.0
"""The log odds from which a sighting counts in full."""
INDEPENDENT = 0.2
"""Seconds after which a detector's errors are fresh. Closer sightings count for less."""
CLUTTER = 1.0
"""The extra proof needed where ghosts are common."""
CLUTTER_MEMORY = 20.0
DOUBLE = 0.7
"""The IoU from which two boxes of one frame are the same thing."""
PART, PART_WEIGHT = 0.7, 0.25
"""A box that lies this much within another of its label may be a part, and its sightings count less."""
TOP_SPEED = 15.0
"""The fastest thing that is tracked, in its own size a second."""
LONGEST_LEAP = 4.0


def weight(score: float) -> float:
    """What one sighting with this score is worth."""
    if score < CREATE_SCORE:
        return 0.0
    return min(LEAST_WEIGHT + (1 - LEAST_WEIGHT) * (score - CREATE_SCORE) / (SURE_SCORE - CREATE_SCORE), 1.0)


def support(score: float, fit: float, dt: float) -> float:
    """The evidence that one more sighting adds to a candidate."""
    return weight(score) * min(fit / GOOD_FIT, 1.0) * min(dt / INDEPENDENT, 1.0)


def proof(ghosts: float) -> float:
    """The evidence needed, given the recent count of candidates that were seen only once."""
    return PROOF + CLUTTER * log1p(ghosts / 5)


def novelty(found: Sightings, columns: list[int], taken: Collection[int]) -> list[float]:
    """For each of those detections: 1 if it stands alone, less if it may be a part, 0 for a double."""
    shared, area = overlaps(found.boxes.take(columns, 0), found.boxes), areas(found.boxes)
    rows, others = (shared > min(PART, DOUBLE) * area.take(columns)[:, None]).nonzero()
    result = [1.0] * len(columns)
    for row, other in zip(rows.tolist(), others.tolist(), strict=True):
        column = columns[row]
        own, rival = found.detections[column], found.detections[other]
        if other == column:
            continue
        both = shared[row, other]
        first = (other in taken, rival.score, column) > (column in taken, own.score, other)
        if first and both > DOUBLE * (area[column] + area[other] - both):
            result[row] = 0.0
        elif rival.label == own.label and other in taken:
            result[row] = min(result[row], PART_WEIGHT)
    return result


def candidate(t: float, detection: Detection, embedding: bytes, evidence: float) -> Track:
    box = detection.box
    return Track(
        detection.label, detection.score, box, t, box, t, box, t, evidence=evidence, embedding=embedding
    )


def leaps(
    t: float, tracks: Sequence[Track], state: Floats, born: Sequence[Track], started: Floats
) -> tuple[list[Track], list[Floats]]:
    """Rival candidates which suppose that a thing seen once has leapt to a new detection.

    This is how things that move further than their own size between frames are caught. A leap
    proves nothing: only a later sighting on the same line does.
    """
    lone = [(k, state[VALUE, row].tolist()) for row, k in enumerate(tracks) if k.hits == 1 and not k.seen]
    rivals, states = [], []
    for index, new in enumerate(born if lone else ()):
        x, y, width, height = started[VALUE, index].tolist()
        size = max(width, height)
        options = [
            (distance, row)
            for row, (old, (old_x, old_y, old_width, old_height)) in enumerate(lone)
            if old.label == new.label
            and (0.75 < old_height / height < 1.33 or 0.75 < old_width / width < 1.33)
            and (distance := hypot(x - old_x, y - old_y) / size)
            < min(TOP_SPEED * (t - old.last_seen), LONGEST_LEAP)
        ]
        for _, row in sorted(options)[:2]:
            old, (old_x, old_y, *_) = lone[row]
            rival = Track(new.label, new.score, new.box, old.first_seen, old.first_box, t, new.box, t, hits=2)
            rivals.append(rival)
            states.append(_launched(started[:, index : index + 1], x - old_x, y - old_y, t - old.last_seen))
    return rivals, states


def _launched(started: Floats, across: float, down: float, dt: float) -> Floats:
    state = started.copy()
    state[RATE, 0, :2] = across / dt, down / dt
    # The first box may have been cut by the picture's edge, so the leap's length is rough.
    doubt = 2 * state[VARIANCE, 0, :2] + np.square([0.2 * across, 0.2 * down])
    state[COVARIANCE, 0, :2] = state[VARIANCE, 0, :2] / dt
    state[RATE_VARIANCE, 0, :2] = doubt / dt**2
    return state
