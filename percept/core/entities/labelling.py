"""Decides a track's label from the votes of its detections, and when that label is sure."""

from __future__ import annotations

from msgspec.structs import replace

from percept.common.geometry import iou
from percept.core.entities.measurements import INDEPENDENT
from percept.core.entities.track import Track
from percept.core.inputs import MOTION_LABEL, Detection
from percept.core.labels import group_of, is_living, may_be_vehicle

DECAY = 0.98
"""What is left of a label's votes after each detection."""
MAX_LABELS = 8
DOUBTFUL_SCORE, CLEAR_SCORE = 0.72, 0.82
"""Detectors give their mistakes scores up to about the first, and a plain view the second or more."""
DOUBTFUL_SECONDS, CLEAR_SECONDS = 1.5, 0.3
"""For how long such detections must agree. Raising it lets fewer mistakes through, and later."""
DOUBTFUL_WEIGHT, CLEAR_WEIGHT = 0.34, 0.5
"""What one detection counts at most, so that a label takes three doubtful ones, or two clear ones."""
NAMING_SCORE = 0.35
"""A detection below this score shows where a thing is, and says nothing of what it is."""
MAJORITY = 0.66
"""The share of the votes that a label's group needs to be sure."""
NEW_FOR = 3.0
"""Seconds in which any track may turn out to have been there all along."""
LEFT_PLACE = 0.15
"""The IoU with its first box below which a thing has surely moved, even if only a part of it is detected."""
GUESS_VOTE = 0.2
"""What a guessed label counts beside one that the detector gave."""


def update(track: Track, detection: Detection, interval: float) -> None:
    """Takes in a matched detection. `interval` is the time since the detector last looked at the track."""
    living = is_living(track.label)
    in_doubt = track.last_seen - track.first_seen < NEW_FOR or (living and track.score < CLEAR_SCORE)
    track.preexisting |= detection.preexisting and in_doubt and not track.has_moved
    if not track.label_sure or track.preexisting or track.votes or detection.label != track.label:
        _vote(track, detection, interval)
    # A person who has been in the picture all along, unmoving and unclear, is a hydrant or a coat.
    if track.preexisting and is_living(track.label):
        track.preexisting = iou(track.box, track.first_box) > LEFT_PLACE
        track.label_sure &= not track.preexisting


def _vote(track: Track, detection: Detection, interval: float) -> None:
    """Counts a detection for or against the track's label."""
    if _is_vehicle_from_above(track, detection):
        detection = replace(detection, label=track.label, guessed=True)
    if not _names(track, detection):
        return
    group = group_of(track.label)
    share = _count(track, detection)
    if group_of(track.label) != group:
        track.label_sure, track.label_support, track.label_hits = False, 0.0, 0
    agrees = group_of(detection.label) == group_of(track.label)
    weight = _weight((track.score + detection.score) / 2, interval)
    if agrees or not detection.guessed:
        track.label_support = min(max(track.label_support + (weight if agrees else -weight), 0.0), 1.0)
    track.label_hits += agrees
    track.label_sure |= track.label_support > 0.999 and share >= MAJORITY


def start(track: Track, detection: Detection, interval: float) -> None:
    """Counts a new track's first detection."""
    if detection.guessed:
        track.label = MOTION_LABEL
    track.label_sure = track.label == MOTION_LABEL
    if not track.label_sure:
        track.label_hits, track.label_support = 1, _weight(track.score, min(interval, INDEPENDENT))


def unchecked(track: Track, seconds: float) -> None:
    """Lets time stand in for calls that were denied, if the detections so far were good and all agreed."""
    enough = CLEAR_SCORE if track.label_hits < 2 else DOUBTFUL_SCORE
    if track.score >= enough and not (track.votes or track.preexisting):
        _vote(track, Detection(track.label, track.score, track.box), seconds)


def miss(track: Track, interval: float) -> None:
    """Counts against the label that the detector had a clear view of the track, and found nothing."""
    track.label_support = max(track.label_support - _weight(DOUBTFUL_SCORE, min(interval, INDEPENDENT)), 0.0)


def is_refuted(track: Track) -> bool:
    """Whether the detector has missed it, or called it something else, as often as it gave its label."""
    return not track.label_sure and track.label_support == 0


def _is_vehicle_from_above(track: Track, detection: Detection) -> bool:
    """Whether a moving vehicle is only given no label, or a suitcase's, in this frame."""
    mistaken = detection.label == MOTION_LABEL or may_be_vehicle(detection.label)
    return mistaken and track.has_moved and group_of(track.label) == "vehicle" != group_of(detection.label)


def _names(track: Track, detection: Detection) -> bool:
    if detection.guessed and not track.has_moved:
        return False
    return detection.label != MOTION_LABEL and detection.score >= NAMING_SCORE


def _weight(score: float, interval: float) -> float:
    clarity = min(max((score - DOUBTFUL_SCORE) / (CLEAR_SCORE - DOUBTFUL_SCORE), 0.0), 1.0)
    seconds = DOUBTFUL_SECONDS + clarity * (CLEAR_SECONDS - DOUBTFUL_SECONDS)
    return min(interval / seconds, DOUBTFUL_WEIGHT + clarity * (CLEAR_WEIGHT - DOUBTFUL_WEIGHT))


def _count(track: Track, detection: Detection) -> float:
    """Adds the vote, takes the best label of the best group, and returns that group's share of the votes.

    A track without rivals keeps no votes.
    """
    if track.label == MOTION_LABEL or (not track.votes and detection.label == track.label):
        track.label = detection.label
        return 1.0
    earlier = track.label_hits if not track.label_sure else max(track.label_hits, track.hits - 1)
    votes = track.votes or {track.label: track.score * min(earlier, 1 / (1 - DECAY))}
    votes = {label: weight * DECAY for label, weight in votes.items() if weight > 0.05}
    added = detection.score * (GUESS_VOTE if detection.guessed else 1.0)
    votes[detection.label] = votes.get(detection.label, 0.0) + added
    if len(votes) > MAX_LABELS:
        del votes[min(votes, key=votes.__getitem__)]
    groups: dict[str, float] = {}
    for label, weight in votes.items():
        groups[group_of(label)] = groups.get(group_of(label), 0.0) + weight
    track.label = max(votes, key=lambda label: (groups[group_of(label)], votes[label]))
    track.votes = votes if len(votes) > 1 else {}
    return groups[group_of(track.label)] / sum(groups.values())
