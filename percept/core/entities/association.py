"""Matches detections to tracks, by the log odds of each pair against the detection being a new thing."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from math import log1p

import numpy as np

from percept.common.geometry import Box, area, iou, overlap
from percept.core.entities import kalman
from percept.core.entities.appearance import resemblance
from percept.core.entities.assignment import assign
from percept.core.entities.kalman import RATE, RATE_VARIANCE, VALUE, VARIANCE, Floats
from percept.core.entities.measurements import Measurements
from percept.core.entities.track import Track, at_edge
from percept.core.inputs import MOTION_LABEL
from percept.core.labels import group_of, may_be_vehicle
from percept.core.sparse import SPARSE

Matches = dict[int, tuple[int, float]]
"""For each matched track's row: the index of its detection, and the log odds of the pair."""

GATE = 4.0
"""Standard deviations, beyond half the thing's size, past which a pair is not even scored."""
TAILS = 5.0
"""Degrees of freedom of the Student's t that errors follow. Lowering it forgives more outliers."""
WEIGHTS = np.array([1.0, 1.0, 0.5, 0.7])
"""What each axis counts for. A box's errors go together, so they add up to less than four."""
CANDIDATE = 0.5
"""What a candidate's claim to a detection is worth beside an entity's."""
OWN_SCORE = 0.7
"""How far the score expected of a detection is its track's own rather than 1. Detectors' scales differ."""
STEP = 0.1
"""How far from its path, in its own size, a thing that comes back may be."""
IN_PLACE = 0.4
"""The IoU below which a detection is not that of a thing which has not moved."""
SAME_PLACE = 0.6
"""The IoU from which a thing has stayed where it was, between two frames that are far apart."""
LONGEST_TURN = 2.0
"""The most seconds for which it is supposed to have moved on a new heading unseen."""

# The rest are in log odds.
ODDS = -1.5
"""A pair that fits exactly, where the uncertainty is as large as the thing. Raising it widens every gate."""
MISSED = 0.8
"""Against a track that was missed in the open, by the logarithm of the seconds."""
OCCLUDED = 1.0
"""For a moving entity that was missed because it was behind something."""
WEAK = 9.0
"""Against a detection, for each unit that it scores below what is expected."""
OTHER_LABEL = 4.0
"""Against a detection whose label the track has never had."""
FOLLOWED = 12.0
"""For the entity that the detector followed into the box."""
RECOVERY = 2.5
"""For a missing entity being the new one, which would otherwise have come from nowhere."""
FROM_OUTSIDE = 5.0
"""Against that, where the new one came in over an edge."""
TURN = 3.0
"""Against that, where it must have started, stopped or turned while unseen."""
_LEAST_FIT = -2.0
_POSITION = np.array([1.0, 1.0, 0.0, 0.0])


def match(
    tracks: Sequence[Track],
    state: Floats,
    found: Measurements,
    still: Collection[int] = (),
    covered: Collection[int] = (),
) -> Matches:
    """Returns the assignment with the greatest total odds.

    The `still` rows are known not to have moved. The `covered` ones are parked, and may show only in part.
    """
    if not tracks:
        return {}
    values, size = state[VALUE], kalman.sizes(state[VALUE])
    reach = GATE * np.sqrt(state[VARIANCE, :, :2]) + size * 0.5
    low, high, (x, y) = values[:, :2] - reach, values[:, :2] + reach, found.measured.T[:2]
    close = (low[:, :1] < x) & (x < high[:, :1]) & (low[:, 1:] < y) & (y < high[:, 1:])
    if found.followed:
        for row, track in enumerate(tracks):
            if track.number in found.followed:
                close[row, found.followed[track.number]] = True
    for row in still:
        close[row] &= [iou(tracks[row].box, detection.box) > IN_PLACE for detection in found.detections]
    for row in covered:
        close[row] &= [_lies_in(detection.box, tracks[row].box) for detection in found.detections]
    rows, columns = close.nonzero()
    fits = ODDS + _likelihood(
        values.take(rows, 0) - found.measured.take(columns, 0),
        state[VARIANCE].take(rows, 0) + found.noise.take(columns, 0),
        size.take(rows, 0),
    )
    odds = _weigh(tracks, found, zip(rows.tolist(), columns.tolist(), fits.tolist(), strict=True))
    return {
        row: (column, odds[row, column] / (1.0 if tracks[row].number else CANDIDATE))
        for row, column in assign(odds).items()
    }


def still_in_place(track: Track, found: Measurements, t: float) -> int | None:
    """Returns the detection that lies where the track was in the frame before, if that was long ago.

    By then the motion model would allow it to be anywhere, and so finds no place likely.
    """
    if not track.seen or t - track.last_seen <= SPARSE:
        return None
    fit, column = max((iou(track.box, each.box), column) for column, each in enumerate(found.detections))
    return column if fit > SAME_PLACE else None


def _weigh(
    tracks: Sequence[Track], found: Measurements, fits: Iterable[tuple[int, int, float]]
) -> dict[tuple[int, int], float]:
    """Adds score, label and appearance to the fit of the boxes. Keeps the pairs that beat a new thing."""
    odds = {}
    for row, column, fit in fits:
        if found.followed and found.detections[column].follows == (tracks[row].number or -1):
            fit = max(fit, 0.0) + FOLLOWED
        elif fit < _LEAST_FIT:
            continue
        track, detection = tracks[row], found.detections[column]
        shortfall = 1 - OWN_SCORE * (1 - track.score) - detection.score
        if shortfall > 0:
            fit -= WEAK * shortfall
        if not track.seen:
            fit += (0.0 if track.standing else OCCLUDED * track.occlusion) - MISSED * log1p(
                track.missed_in_open
            )
        if detection.label != track.label or track.embedding:
            label = MOTION_LABEL if detection.guessed else detection.label
            fit += _appearance_odds(track, label, found.embeddings[column])
        if fit > 0:
            odds[row, column] = fit if track.number else fit * CANDIDATE
    return odds


def recover(tracks: Sequence[Track], state: Floats, confirmed: Sequence[int]) -> dict[int, int]:
    """Maps each confirmed candidate that is really a missing entity to that entity's row.

    A few detections give a size and a heading, which justify a wider search than one box does.
    """
    pairs = [
        (new, old)
        for old, track in enumerate(tracks)
        if track.number and not track.seen
        for new in confirmed
        if track.last_seen < tracks[new].first_seen and _may_be(tracks[new], track)
    ]
    if not pairs:
        return {}
    news, olds = (state.take(rows, 1) for rows in zip(*pairs, strict=True))
    unseen = np.array([tracks[new].last_seen - tracks[old].last_seen for new, old in pairs])
    odds = {}
    for (new, old), fit in zip(pairs, _continuation(olds, news, unseen).tolist(), strict=True):
        candidate, entity = tracks[new], tracks[old]
        fit += RECOVERY - MISSED * log1p(entity.missed_in_open) - FROM_OUTSIDE * at_edge(candidate.first_box)
        fit += _appearance_odds(entity, candidate.label, candidate.embedding)
        if fit > 0:
            odds[new, old] = fit
    return assign(odds)


def _may_be(candidate: Track, missing: Track) -> bool:
    """What is parked behind something can only show again in its place. All else is passing traffic."""
    if missing.parked and missing.place_hidden:
        return _lies_in(candidate.box, missing.box) and not candidate.has_moved
    return True


def _lies_in(box: Box, place: Box) -> bool:
    return overlap(box, place) > IN_PLACE * area(box)


def _continuation(olds: Floats, news: Floats, unseen: Floats) -> Floats:
    """Scores how well each new path continues an old one, straight on or after one change of velocity."""
    size = kalman.sizes(olds[VALUE])
    spread = news[VARIANCE] + olds[VARIANCE] + (STEP * size) ** 2
    error, turn = news[VALUE] - olds[VALUE], (news[RATE] - olds[RATE]) * _POSITION
    surprise = np.log1p(turn**2 / (news[RATE_VARIANCE] + olds[RATE_VARIANCE]) / TAILS).sum(1)
    straight = _likelihood(error, spread, size) - (TAILS + 1) / 2 * surprise
    seconds = (error * turn).sum(1) / ((turn * turn).sum(1) + 1e-12)
    detour = turn * np.clip(seconds, 0.0, np.minimum(unseen, LONGEST_TURN))[:, None]
    turned = _likelihood(error - detour, spread + (0.3 * detour) ** 2, size) - TURN
    better: Floats = np.maximum(straight, turned)
    return better


def _likelihood(error: Floats, spread: Floats, size: Floats) -> Floats:
    cost = (TAILS + 1) * np.log1p(error * error / (spread * TAILS)) + np.log(spread / (size * size))
    fits: Floats = cost @ (WEIGHTS / -2)
    return fits


def _appearance_odds(track: Track, label: str, embedding: bytes) -> float:
    known = (
        group_of(label) == group_of(track.label)
        or (may_be_vehicle(label) and may_be_vehicle(track.label))
        or label in track.votes
        or MOTION_LABEL in (label, track.label)
    )
    return resemblance(track, embedding) - (0.0 if known else OTHER_LABEL)
