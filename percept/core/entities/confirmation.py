"""Turns candidates with enough support into new entities, or joins them to the entities that they are."""

from __future__ import annotations

from percept.common.geometry import Box, iou
from percept.core.entities import association, initiation
from percept.core.entities.track import Track
from percept.core.entities.tracker import Tracker

SAME_BLOB = 0.35
"""The IoU from which a detected thing is one that motion had found."""


def confirm(tracker: Tracker) -> list[Track]:
    """Returns the candidates that are new entities, and have yet to be numbered."""
    tracks, needed = tracker.tracks, initiation.required_support(tracker.camera.clutter)
    ready = [row for row, k in enumerate(tracks) if not k.number and k.seen and k.support >= needed]
    if not ready:
        return []
    # Candidates that were started from one detection, and followed by flow since, are one thing.
    firsts = {_last_detection(tracks[row]): row for row in reversed(ready)}
    twins = [
        row for row, k in enumerate(tracks) if not k.number and firsts.get(_last_detection(k), row) != row
    ]
    ready = [row for row in ready if row not in twins]
    recovered = association.recover(tracks, tracker.state, ready)
    for row, old in recovered.items():
        _rejoin(tracker, row, old)
    new = [tracks[row] for row in ready if row not in recovered]
    tracker.remove([*recovered, *twins])
    return [track for track in new if not _takes_over_blob(tracker, track)]


def _last_detection(track: Track) -> tuple[float, Box]:
    return track.detected_at, track.detected_box or track.box


def _rejoin(tracker: Tracker, row: int, old: int) -> None:
    candidate, entity = tracker.tracks[row], tracker.tracks[old]
    if entity.parked and entity.place_hidden:
        # The candidate is the part of it that shows.
        entity.carry(candidate.last_seen)
        return
    entity.resume(candidate)
    entity.update_standing(tracker.camera.aspect)
    tracker.state[:, old] = tracker.state[:, row]


def _takes_over_blob(tracker: Tracker, candidate: Track) -> bool:
    """Lets a detected candidate continue the motion entity that is the same thing, if there is one."""
    if candidate.from_motion:
        return False
    fits = [
        (iou(k.box, candidate.box), row) for row, k in enumerate(tracker.tracks) if k.from_motion and k.number
    ]
    fit, row = max(fits, default=(0.0, 0))
    if fit < SAME_BLOB:
        return False
    blob = tracker.tracks[row]
    candidate.number, candidate.symbol, candidate.attributes = blob.number, blob.symbol, blob.attributes
    candidate.first_seen, candidate.first_box = blob.first_seen, blob.first_box
    candidate.distance, candidate.preexisting = blob.distance, False
    candidate.naming = blob.naming
    if blob.standing:
        candidate.anchored, candidate.standing = blob.anchored, True
    tracker.remove([row])
    return True
