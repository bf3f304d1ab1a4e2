"""Starts a candidate track from an unmatched detection, and decides when it has the support of an entity."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import log, log1p

import numpy as np
from msgspec.structs import replace

from percept.common.geometry import area, iou, overlap
from percept.core.entities import kalman, labelling
from percept.core.entities.kalman import VALUE, Floats
from percept.core.entities.measurements import INDEPENDENT, Measurements
from percept.core.entities.track import Track
from percept.core.inputs import CREATE_SCORE, Detection
from percept.core.labels import group_of

FAINT = 0.4
"""What a detection, which is worth 1, loses for each unit of log odds that it scores below the usual."""
LEAST_WEIGHT = 0.25
REQUIRED_SUPPORT = 1.45
"""The support that makes an entity, in confident detections. Raising it gives fewer false ones, later."""
SUPPORT_DECAY = 10.0
"""Seconds over which support fades, so that a bush's rare high scores don't add up."""
LONGEST_DECAY = 2.0
"""The most of those seconds that one frame stands for, so that rare frames can still make an entity."""
GOOD_FIT = 6.0
"""The log odds from which a detection counts in full."""
STREAK = 1.5
"""Log odds added for each earlier detection past the first, since chance seldom lines up three."""
USUAL_CLUTTER, CLUTTER_DECAY = 5.0, 20.0
"""From about this many one-frame false detections in this many seconds, more support is needed."""
DUPLICATE = 0.7
"""The IoU from which two boxes of one frame are the same thing."""
PART_WEIGHT = 0.25
"""What a detection is worth where its box lies that much within an entity's of the same label."""
TOP_SPEED = 15.0
"""The fastest thing that is tracked, in its own size a second."""
LONGEST_JUMP = 4.0
"""The furthest that it may move between two observations, in its own size."""


def detection_support(score: float, usual: float, interval: float, fit: float = GOOD_FIT) -> float:
    """Returns the support that one detection adds to a candidate, where entities score `usual`."""
    if score < CREATE_SCORE:
        return 0.0
    weight = min(max(1 - FAINT * (_log_odds(usual) - _log_odds(score)), LEAST_WEIGHT), 1.0)
    return weight * min(fit / GOOD_FIT, 1.0) * min(interval / INDEPENDENT, 1.0)


def _log_odds(score: float) -> float:
    score = min(max(score, 0.01), 0.98)
    return log(score / (1 - score))


def required_support(clutter: float) -> float:
    """Returns the support needed, given the recent count of candidates that were seen only once."""
    return REQUIRED_SUPPORT + log1p(clutter / USUAL_CLUTTER)


def unmatched_weights(found: Measurements, taken: Collection[int]) -> dict[int, float]:
    """Weighs each strong, unmatched detection: 1, less if it may be a part, or 0 for a duplicate."""
    return {
        column: _weight(column, found.detections, taken)
        for column, detection in enumerate(found.detections)
        if column not in taken and detection.score >= CREATE_SCORE
    }


def _weight(column: int, detections: Sequence[Detection], taken: Collection[int]) -> float:
    own, weight = detections[column], 1.0
    x, y = (own.box[0] + own.box[2]) / 2, (own.box[1] + own.box[3]) / 2
    for other, rival in enumerate(detections):
        box = rival.box
        if box[0] < x < box[2] and box[1] < y < box[3] and other != column:
            outranked = other in taken or (rival.score, column) > (own.score, other)
            if outranked and iou(own.box, box) > DUPLICATE:
                return 0.0
            if (
                other in taken
                and group_of(rival.label) == group_of(own.label)
                and overlap(own.box, box) > DUPLICATE * area(own.box)
            ):
                weight = PART_WEIGHT
    return weight


def candidate(t: float, found: Measurements, column: int, weight: float, usual: float) -> Track:
    """Starts a candidate from the detection in that column."""
    detection = found.detections[column]
    track = Track.at(t, detection.label, detection.score, detection.box)
    track.support = weight * detection_support(detection.score, usual, found.interval)
    track.preexisting, track.detected_at, track.searched_at = detection.preexisting, t, t
    track.detected_box = detection.box
    labelling.start(track, detection, found.interval)
    track.embedding = found.embeddings[column]
    if detection.origin:
        track.first_seen, track.first_box = detection.origin
    return track


def jump_candidates(
    t: float, tracks: Sequence[Track], state: Floats, created: Sequence[Track], started: Floats
) -> tuple[list[Track], list[Floats]]:
    """Returns extra candidates, which suppose that a thing seen once has jumped to a new detection.

    This catches things that move further than their own size between frames. A jump proves
    little: it takes a later detection on the same line to make an entity.
    """
    lone = [row for row, k in enumerate(tracks) if k.hits == 1 and not k.number and k.last_seen < t]
    if not lone:
        return [], []
    before, after = state[VALUE].take(lone, 0), started[VALUE]
    moves = after[:, None, :2] - before[:, :2]
    lengths = np.hypot(moves[..., 0], moves[..., 1]) / kalman.sizes(after)
    # The picture's edge may have cut the first box one way, so one side that agrees is enough.
    lengths[np.abs(np.log(after[:, None, 2:] / before[:, 2:])).min(2) > 0.3] = np.inf
    alternatives, states = [], []
    for index, nearest in enumerate(lengths.argsort(1, kind="stable")[:, :2].tolist()):
        for option in nearest:
            new, old = created[index], tracks[lone[option]]
            seconds = t - old.last_seen
            if group_of(old.label) == group_of(new.label) and lengths[index, option] < min(
                TOP_SPEED * seconds, LONGEST_JUMP
            ):
                alternative = replace(new, embedding=b"", votes={}, attributes={})
                alternative.first_seen, alternative.first_box, alternative.hits = (
                    old.first_seen,
                    old.first_box,
                    2,
                )
                alternative.support = min(old.support, new.support) / 2
                alternatives.append(alternative)
                states.append(kalman.launch(started[:, index : index + 1], moves[index, option], seconds))
    return alternatives, states
