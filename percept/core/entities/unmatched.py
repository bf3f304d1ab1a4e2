"""Decides of a track without a detection whether it was missed, or is known to be there anyway."""

from __future__ import annotations

from enum import Enum, auto

from percept.common.geometry import WHOLE_PICTURE, Box, area, clamp, overlap
from percept.core.entities import initiation, labelling, termination
from percept.core.entities.track import Track
from percept.core.inputs import Observation

WITHIN = 0.9
"""The share of a box that must lie in a crop for the detector to have missed it."""
COAST, FOLLOW = 1.5, 12.0
"""Seconds after a detection for which the prediction alone says where a thing is, and for which flow does."""


class Outcome(Enum):
    IN_PLACE = auto()
    COASTING = auto()
    """The detector did not look for it, and it is taken to be where the filter has it."""
    MISSED = auto()
    UNSEEN = auto()
    """Nothing shows it, and nothing shows that it has gone."""


def update(track: Track, observation: Observation, t: float, usual: float, *, followed: bool) -> Outcome:
    """Takes in what the frame says of the track. `followed` is by flow, and entities score `usual`."""
    searched = _was_searched(track.expected, observation)
    outcome = _outcome(track, observation, t, searched=searched, followed=followed)
    if outcome is Outcome.UNSEEN:
        if track.number in observation.hidden:
            track.place_hidden, track.occlusion = True, 1.0
        track.seen = False
    elif outcome is Outcome.IN_PLACE and searched:
        labelling.miss(track, t - track.searched_at)
    elif observation.denied and (outcome is Outcome.IN_PLACE or (outcome is Outcome.COASTING and followed)):
        _credit_denied_call(track, t - track.last_seen, usual)
    if searched:
        track.searched_at = t
    return outcome


def _outcome(track: Track, observation: Observation, t: float, *, searched: bool, followed: bool) -> Outcome:
    if track.number in observation.unchanged and not labelling.is_refuted(track):
        return Outcome.IN_PLACE
    if track.number in observation.hidden:
        return Outcome.UNSEEN
    if searched:
        return Outcome.MISSED
    recent = t - track.detected_at <= (FOLLOW if followed else COAST)
    in_view = termination.share_outside(track.expected) <= termination.OUTSIDE
    return Outcome.COASTING if track.seen and recent and in_view else Outcome.UNSEEN


def _credit_denied_call(track: Track, seconds: float, usual: float) -> None:
    """Lets flow, or an unchanged place, stand in for the call that would have confirmed it."""
    if not track.number:
        track.support += initiation.detection_support(track.score, usual, seconds)
    if not track.label_sure:
        labelling.unchecked(track, seconds)


def _was_searched(box: Box, observation: Observation) -> bool:
    """Whether the detector could have found a thing in that box."""
    region, side = observation.searched, max((box[2] - box[0]) * observation.aspect, box[3] - box[1])
    if region is None or side < observation.smallest:
        return False
    return region == WHOLE_PICTURE or overlap(box, region) >= WITHIN * area(clamp(box))
