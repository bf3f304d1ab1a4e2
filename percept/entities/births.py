"""How a detection that nothing explains becomes a candidate, and a candidate an entity."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import log1p

import numpy as np

from percept.entities import kalman
from percept.entities.kalman import VALUE, Floats
from percept.entities.sightings import INDEPENDENT, Sightings, areas, overlaps
from percept.entities.track import Track

CREATE_SCORE = 0.5
"""Detections below this score keep an entity alive, but don't make one."""
SURE_SCORE = 0.9
LEAST_WEIGHT = 0.3
"""What a sighting at `CREATE_SCORE` is worth, where one from `SURE_SCORE` up is worth 1."""
PROOF = 1.45
"""The evidence that makes an entity, in sure sightings. Raising it gives fewer false ones, later."""
GOOD_FIT = 6.0
"""The log odds from which a sighting counts in full."""
STREAK = 1.5
"""Log odds added for each earlier sighting past the first, since chance seldom lines up three."""
USUAL_GHOSTS, CLUTTER_MEMORY = 5.0, 20.0
"""From about this many one-frame ghosts in this many seconds, more proof is needed."""
DOUBLE = 0.7
"""The IoU from which two boxes of one frame are the same thing."""
PART_WEIGHT = 0.25
"""What a sighting is worth where its box lies that much within an entity's of the same label."""
TOP_SPEED = 15.0
"""The fastest thing that is tracked, in its own size a second."""
LONGEST_LEAP = 4.0
"""The furthest that it may move between two looks, in its own size."""


def support(score: float, interval: float, fit: float = GOOD_FIT) -> float:
    """The evidence that one sighting adds to a candidate."""
    sureness = min((score - CREATE_SCORE) / (SURE_SCORE - CREATE_SCORE), 1.0)
    weight = LEAST_WEIGHT + (1 - LEAST_WEIGHT) * sureness if sureness >= 0 else 0.0
    return weight * min(fit / GOOD_FIT, 1.0) * min(interval / INDEPENDENT, 1.0)


def proof(ghosts: float) -> float:
    """The evidence needed, given the recent count of candidates that were seen only once."""
    return PROOF + log1p(ghosts / USUAL_GHOSTS)


def novelties(found: Sightings, taken: Collection[int]) -> dict[int, float]:
    """For each strong detection that no entity took: 1, less if it may be a part, or 0 for a double."""
    columns = [c for c, d in enumerate(found.detections) if d.score >= CREATE_SCORE and c not in taken]
    novelty = dict.fromkeys(columns, 1.0)
    if not columns or len(found.detections) == 1:
        return novelty
    shared, area = overlaps(found.boxes.take(columns, 0), found.boxes), areas(found.boxes)
    rows, others = (shared > DOUBLE * area.take(columns)[:, None]).nonzero()
    for row, other in zip(rows.tolist(), others.tolist(), strict=True):
        column = columns[row]
        own, rival = found.detections[column], found.detections[other]
        outranked = other in taken or (rival.score, column) > (own.score, other)
        if outranked and shared[row, other] > DOUBLE * (area[column] + area[other] - shared[row, other]):
            novelty[column] = 0.0
        elif rival.label == own.label and other in taken:
            novelty[column] = min(novelty[column], PART_WEIGHT)
    return novelty


def candidate(t: float, found: Sightings, column: int, novelty: float) -> Track:
    detection = found.detections[column]
    track = Track.at(t, detection.label, detection.score, detection.box)
    track.evidence = novelty * support(detection.score, found.interval)
    track.embedding = found.embeddings[column]
    return track


def leaps(
    t: float, tracks: Sequence[Track], state: Floats, born: Sequence[Track], started: Floats
) -> tuple[list[Track], list[Floats]]:
    """Rival candidates, which suppose that a thing seen once has leapt to a new detection.

    This catches things that move further than their own size between frames. A leap proves
    little: it takes a later sighting on the same line to make an entity.
    """
    lone = [row for row, k in enumerate(tracks) if k.hits == 1 and not k.number and k.last_seen < t]
    if not lone:
        return [], []
    before, after = state[VALUE].take(lone, 0), started[VALUE]
    moves = after[:, None, :2] - before[:, :2]
    lengths = np.hypot(moves[..., 0], moves[..., 1]) / kalman.sizes(after)
    # The picture's edge may have cut the first box one way, so one side that agrees is enough.
    lengths[np.abs(np.log(after[:, None, 2:] / before[:, 2:])).min(2) > 0.3] = np.inf
    rivals, states = [], []
    for index, nearest in enumerate(lengths.argsort(1, kind="stable")[:, :2].tolist()):
        for option in nearest:
            new, old = born[index], tracks[lone[option]]
            seconds = t - old.last_seen
            if old.label == new.label and lengths[index, option] < min(TOP_SPEED * seconds, LONGEST_LEAP):
                rival = Track.at(t, new.label, new.score, new.box)
                rival.first_seen, rival.first_box, rival.hits = old.first_seen, old.first_box, 2
                rival.evidence = min(old.evidence, new.evidence) / 2
                rivals.append(rival)
                states.append(kalman.launch(started[:, index : index + 1], moves[index, option], seconds))
    return rivals, states
