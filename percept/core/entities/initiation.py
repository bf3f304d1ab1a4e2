"""How a detection that nothing explains becomes a candidate, and a candidate an entity."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import log, log1p

import numpy as np

from percept.common.geometry import area, iou, overlap
from percept.core.entities import kalman
from percept.core.entities.kalman import VALUE, Floats
from percept.core.entities.measurements import INDEPENDENT, Measurements
from percept.core.entities.track import Track
from percept.core.inputs import Detection

CREATE_SCORE = 0.5
"""Detections below this score keep an entity alive, but don't make one."""
FAINT = 0.4
"""What a sighting, which is worth 1, loses for each unit of log odds that it scores below the usual."""
LEAST_WEIGHT = 0.25
PROOF = 1.45
"""The evidence that makes an entity, in sure sightings. Raising it gives fewer false ones, later."""
EVIDENCE_MEMORY = 10.0
"""Seconds over which evidence fades, so that a bush's rare high scores don't add up."""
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


def support(score: float, usual: float, interval: float, fit: float = GOOD_FIT) -> float:
    """The evidence that one sighting adds to a candidate, where entities score `usual`."""
    if score < CREATE_SCORE:
        return 0.0
    weight = min(max(1 - FAINT * (_log_odds(usual) - _log_odds(score)), LEAST_WEIGHT), 1.0)
    return weight * min(fit / GOOD_FIT, 1.0) * min(interval / INDEPENDENT, 1.0)


def _log_odds(score: float) -> float:
    score = min(max(score, 0.01), 0.98)
    return log(score / (1 - score))


def proof(ghosts: float) -> float:
    """The evidence needed, given the recent count of candidates that were seen only once."""
    return PROOF + log1p(ghosts / USUAL_GHOSTS)


def novelties(found: Measurements, taken: Collection[int]) -> dict[int, float]:
    """For each strong detection that no entity took: 1, less if it may be a part, or 0 for a double."""
    return {
        column: _novelty(column, found.detections, taken)
        for column, detection in enumerate(found.detections)
        if column not in taken and detection.score >= CREATE_SCORE
    }


def _novelty(column: int, detections: Sequence[Detection], taken: Collection[int]) -> float:
    own, novelty = detections[column], 1.0
    x, y = (own.box[0] + own.box[2]) / 2, (own.box[1] + own.box[3]) / 2
    for other, rival in enumerate(detections):
        box = rival.box
        if box[0] < x < box[2] and box[1] < y < box[3] and other != column:
            outranked = other in taken or (rival.score, column) > (own.score, other)
            if outranked and iou(own.box, box) > DOUBLE:
                return 0.0
            if other in taken and rival.label == own.label and overlap(own.box, box) > DOUBLE * area(own.box):
                novelty = PART_WEIGHT
    return novelty


def candidate(t: float, found: Measurements, column: int, novelty: float, usual: float) -> Track:
    detection = found.detections[column]
    track = Track.at(t, detection.label, detection.score, detection.box)
    track.evidence = novelty * support(detection.score, usual, found.interval)
    track.embedding = found.embeddings[column]
    if detection.origin:
        # Motion has followed it since then, which is most of the proof.
        track.first_seen, track.first_box = detection.origin
        track.evidence += novelty * PROOF * 0.8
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
