"""Decides a track's label from the votes of its detections, and when that label is sure."""

from __future__ import annotations

from percept.core.entities.measurements import INDEPENDENT
from percept.core.entities.track import Track
from percept.core.inputs import MOTION_LABEL, Detection
from percept.core.labels import group_of

DECAY = 0.98
"""What is left of a label's votes after each detection."""
MAX_LABELS = 8
DOUBTFUL_SCORE, CLEAR_SCORE = 0.72, 0.82
"""Detectors give their mistakes scores up to about the first, and a plain view the second or more."""
DOUBTFUL_SECONDS = 1.5
"""For how long doubtful detections must agree. Raising it lets fewer mistakes through, and later."""
CLEAR_WEIGHT = 0.5
"""What one detection counts at most, so that a label always takes two."""


def vote(track: Track, detection: Detection, interval: float) -> None:
    """Counts a detection for or against the track's label. `interval` is the time since its last one."""
    group = group_of(track.label)
    if detection.label != MOTION_LABEL:
        _count(track, detection)
    if group_of(track.label) != group and group != MOTION_LABEL:
        track.label_sure, track.label_support, track.label_hits = False, 0.0, 0
    agrees = group_of(detection.label) == group_of(track.label)
    # An unnamed detection shows that something is there, and offers no other label for it.
    sign = 1 if agrees or detection.label == MOTION_LABEL else -1
    track.label_support = min(max(track.label_support + sign * _weight(track.score, interval), 0.0), 1.0)
    track.label_hits += agrees and detection.label != MOTION_LABEL
    if group == MOTION_LABEL and track.label != MOTION_LABEL:
        track.label_sure = False
    track.label_sure |= track.label_support > 0.999 and track.label_hits >= 2


def start(track: Track, interval: float) -> None:
    """Counts a new track's first detection."""
    named = track.label != MOTION_LABEL
    track.label_sure, track.label_hits = not named, int(named)
    track.label_support = _weight(track.score, min(interval, INDEPENDENT))


def miss(track: Track, interval: float) -> None:
    """Counts against the label that the detector had a clear view of the track, and found nothing."""
    track.label_support = max(track.label_support - _weight(DOUBTFUL_SCORE, min(interval, INDEPENDENT)), 0.0)


def _weight(score: float, interval: float) -> float:
    clarity = min(max((score - DOUBTFUL_SCORE) / (CLEAR_SCORE - DOUBTFUL_SCORE), 0.0), 1.0)
    seconds = DOUBTFUL_SECONDS + clarity * (INDEPENDENT / CLEAR_WEIGHT - DOUBTFUL_SECONDS)
    return min(interval / seconds, CLEAR_WEIGHT)


def _count(track: Track, detection: Detection) -> None:
    """Adds the vote, and takes the best label of the best group. A track without rivals keeps no votes."""
    if track.label == MOTION_LABEL:
        track.label = detection.label
        return
    if not track.votes and detection.label == track.label:
        return
    votes = track.votes or {track.label: track.score * min(track.hits - 1, 1 / (1 - DECAY))}
    votes = {label: weight * DECAY for label, weight in votes.items() if weight > 0.05}
    votes[detection.label] = votes.get(detection.label, 0.0) + detection.score
    if len(votes) > MAX_LABELS:
        del votes[min(votes, key=votes.__getitem__)]
    groups: dict[str, float] = {}
    for label, weight in votes.items():
        groups[group_of(label)] = groups.get(group_of(label), 0.0) + weight
    track.label = max(votes, key=lambda label: (groups[group_of(label)], votes[label]))
    track.votes = votes if len(votes) > 1 else {}
