"""Decides when the detector is called, and which boxes the call is for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from percept.common.geometry import WHOLE_PICTURE, Box, area, clamp, foot, grown, overlap
from percept.core.entities import TrackedBox
from percept.core.entities.labelling import CLEAR_SCORE, DOUBTFUL_SCORE
from percept.core.entities.track import is_cut
from percept.core.inputs import MOTION_LABEL
from percept.core.labels import is_living
from percept.core.plan import CameraPlan
from percept.core.zone import CrossingLine, Zone
from percept.vision.reach import goal_box, is_near
from percept.vision.scheduling.crop import Target

STEADY_EVERY = 1.0
"""Seconds between calls for one thing that moves by itself, and that flow can follow."""
TRAVEL = 1.0
"""A fast thing gets a call whenever it has moved this far, in its own size."""
WALKING = 0.25
"""The speed, in its own size a second, from which a thing at the picture's edge is coming in or leaving."""
CROWDED = 0.4
"""The share of a box that others overlap, at which it gets a call on every frame."""
DOUBLED = 0.2
"""The same, from which a weak new box is in no hurry."""
EDGE_EVERY = 0.4
"""Seconds between calls for a thing that is about to pass a zone's border, a line or the picture's edge."""
RETRY_EVERY = 0.4
"""Seconds between calls for a thing that has just been missed, or that flow has lost."""
PATIENCE, BACK_OFF = 2.0, 0.25
"""A new track gets every frame for so many seconds. An open question then waits for this share of its age."""
SHORTEST_WAIT, LONGEST_WAIT = 0.15, 30.0
"""Closer calls repeat each other's errors. The first allows every frame at 5 frames a second."""
MOTION_PATIENCE, MOTION_BACK_OFF = 0.6, 0.5
"""The same for motion in which nothing is found."""
MOTION_MEMORY = 6.0
"""Seconds over which such motion is forgotten. This bounds the wait at a swaying tree to under 3 s."""
FASTEST = 5.0
"""How far a patch of motion is looked for in the frame before, in its own size a second."""
MOTION_OVERDUE = 0.3
"""The most seconds by which motion counts as overdue."""
SURVEY_EVERY, SURVEY_CALLS = 300.0, 3
"""The whole picture is searched this often, and this many times in a row in a new scene."""
BURST = 2.0
"""The most calls of a budget that can be saved up. None is borrowed, so a burst leaves no blind spell."""
_CELLS = 12
"""Motion is remembered in a grid of this many cells each way."""
_EARLY = 0.01
"""Seconds by which a call may be early, since frame times are rounded."""


class Request(NamedTuple):
    due: float
    target: Target


class DetectorScheduler:
    """Gives each track and each patch of motion near a goal an interval between calls."""

    def __init__(self, budget: float | None) -> None:
        """`budget` is the most calls for each second of footage, or None for no limit."""
        self._budget, self._saved, self._saved_at = budget, BURST, math.inf
        self._surveys, self._surveyed_at = SURVEY_CALLS, -math.inf
        self._t = math.inf
        # For each cell of the picture: its seconds of unexplained motion, and its last call.
        self._unexplained = np.zeros((_CELLS, _CELLS))
        self._searched_at = np.full((_CELLS, _CELLS), -math.inf)
        self._moved: Sequence[Box] = ()

    def replan(self, plan: CameraPlan) -> None:
        self._goal_boxes = {goal_box(goal) for goal in plan.goals}
        self._zones = [Zone(polygon) for polygon in {goal.polygon for goal in plan.goals} if polygon]
        self._lines = [CrossingLine(segment) for segment in {goal.segment for goal in plan.goals} if segment]
        self._labels = plan.goal_labels()
        self.survey()

    def survey(self, calls: int = SURVEY_CALLS) -> None:
        """Asks for calls on the whole picture, as in a new scene."""
        self._surveys = max(self._surveys, calls)

    def survey_request(self) -> Request:
        due = -math.inf if self._surveys else self._surveyed_at + SURVEY_EVERY
        return Request(due, Target(WHOLE_PICTURE))

    def motion_requests(self, t: float, unexplained: Sequence[Box]) -> list[Request]:
        """Returns a request for each patch of motion that no track explains."""
        requests, lasting = [], np.zeros((_CELLS, _CELLS), bool)
        seconds, self._t = max(t - self._t, 0.0), t
        self._unexplained *= math.exp(-seconds / MOTION_MEMORY)
        earlier, self._moved = self._moved, unexplained
        for box in filter(self.near_goal, unexplained):
            # Rain and insects are somewhere else in every frame, so motion gets its call in its second.
            reach = max(box[2] - box[0], box[3] - box[1]) * max(FASTEST * seconds, 1.0)
            if any(overlap(grown(box, reach, reach), each) for each in earlier):
                cells = _cells(box)
                lasting[cells] = True
                waits = MOTION_BACK_OFF * (self._unexplained[cells] - MOTION_PATIENCE)
                due = float(np.median(self._searched_at[cells] + np.maximum(waits, SHORTEST_WAIT)))
                # A place that was never searched must not always go before the tracks.
                requests.append(Request(max(due, t - MOTION_OVERDUE), Target(box, doubtful=True)))
        self._unexplained[lasting] += min(seconds, STEADY_EVERY)
        return requests

    def track_request(
        self, t: float, track: TrackedBox, others: Sequence[TrackedBox], *, measured: bool, may_be_gone: bool
    ) -> Request | None:
        """Returns when a track needs the detector. `measured` says that flow or its place vouches for it."""
        doubtful = not (track.number and track.label_sure) or track.label == MOTION_LABEL
        if not self.near_goal(track.box):
            return None
        if track.standing and measured and not _needs_check(track):
            return None
        if doubtful:
            wait = min(_backed_off(t - track.first_seen), LONGEST_WAIT if track.standing else STEADY_EVERY)
            # A weak box on top of another is mostly the same thing drawn twice.
            doubled = track.score < DOUBTFUL_SCORE and _overlapped(track, others) > DOUBLED
            wait = wait if track.seen and not doubled else max(wait, RETRY_EVERY)
        elif track.standing and measured:
            wait = max(track.stood - (track.last_seen - track.searched_at), STEADY_EVERY)
        elif track.standing and may_be_gone:
            wait = RETRY_EVERY
        elif track.standing:
            wait = max(
                BACK_OFF * (t - track.last_seen), RETRY_EVERY if is_living(track.label) else STEADY_EVERY
            )
            wait = min(wait, LONGEST_WAIT)
        elif self._labels and track.label not in self._labels:
            wait = STEADY_EVERY
        elif not (measured and track.seen):
            wait = max(BACK_OFF * (t - track.last_seen), RETRY_EVERY)
        else:
            wait = self._wait_while_moving(track, others, t - track.last_seen)
        return Request(
            track.searched_at + max(wait, SHORTEST_WAIT), Target(track.expected, doubtful, required=True)
        )

    def due(self, t: float, requests: Sequence[Request]) -> list[Target]:
        """Returns the targets that are due, the longest overdue first, and of those the doubtful ones."""
        ordered = sorted(requests, key=lambda each: (each.due, not each.target.doubtful))
        return [request.target for request in ordered if request.due <= t + _EARLY]

    def spend(self, t: float) -> bool:
        """Takes one call from the budget, and returns whether there was one."""
        if self._budget is None:
            return True
        self._saved = min(self._saved + self._budget * max(t - self._saved_at, 0.0), BURST)
        self._saved_at = t
        if self._saved < 1 - 1e-6:
            return False
        self._saved -= 1
        return True

    def searched(self, t: float, region: Box) -> None:
        self._searched_at[_cells(region)] = t
        if region == WHOLE_PICTURE:
            self._surveys, self._surveyed_at = max(self._surveys - 1, 0), t

    def near_goal(self, box: Box) -> bool:
        return any(is_near(box, place) for place in self._goal_boxes)

    def _wait_while_moving(self, track: TrackedBox, others: Sequence[TrackedBox], seconds: float) -> float:
        """Returns the shortest of the waits that crowding, speed and a near edge allow."""
        box, (across, down) = track.expected, np.divide(track.move, max(seconds, _EARLY))
        speed = math.hypot(across, down) / max(box[2] - box[0], box[3] - box[1])
        cut = is_cut(box) or is_cut(track.detected_box or box)
        here = x, y = foot(box)
        soon = x + across * EDGE_EVERY, y + down * EDGE_EVERY
        near_edge = any(line.passes_through(here, soon) for line in self._lines) or any(
            zone.covers(here) != zone.covers(soon) for zone in self._zones
        )
        return min(
            STEADY_EVERY * max(1 - _overlapped(track, others) / CROWDED, 0.0),
            TRAVEL / speed if speed else STEADY_EVERY,
            EDGE_EVERY if near_edge or (cut and speed > WALKING) else STEADY_EVERY,
        )


def _overlapped(track: TrackedBox, others: Sequence[TrackedBox]) -> float:
    """Returns the share of its box that entities overlap."""
    shared = sum(
        overlap(track.expected, other.expected) for other in others if other is not track and other.number
    )
    return shared / max(area(track.expected), 1e-9)


def _needs_check(track: TrackedBox) -> bool:
    """Whether a thing in an unchanged place is still worth a call, since its label may be wrong."""
    settled = track.label == MOTION_LABEL or (track.label_sure and track.score >= CLEAR_SCORE)
    return not settled and track.stood <= LONGEST_WAIT


def _backed_off(seconds: float) -> float:
    return BACK_OFF * max(seconds - PATIENCE, 0.0)


def _cells(box: Box) -> tuple[slice, slice]:
    left, top, right, bottom = (min(int(side * _CELLS), _CELLS - 1) for side in clamp(box))
    return slice(top, bottom + 1), slice(left, right + 1)
