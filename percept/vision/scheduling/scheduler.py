"""Decides when the detector is called, and which boxes the call is for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from percept.common.geometry import WHOLE_PICTURE, Box, area, bounds, clamp, grown, overlap
from percept.core.entities import TrackedBox
from percept.core.inputs import MOTION_LABEL
from percept.core.plan import CameraPlan, GoalPlan
from percept.vision.scheduling.crop import Target

STEADY_EVERY = 1.0
"""Seconds between calls for one thing that moves by itself, and that flow can follow."""
CROWD_EVERY = 0.0
BACK_OFF = 0.25
"""A question that calls have left open for some time is asked again after this share of that time."""
LONGEST_WAIT = 30.0
LONGEST_MOTION_WAIT = 3.0
"""For motion in which nothing is found, such as a tree's. Someone may walk up in front of it."""
QUIET_SECONDS = 10.0
"""After this long without unexplained motion in a cell, new motion there gets a call at once."""
SURVEY_EVERY, SURVEY_CALLS = 300.0, 3
"""The whole picture is searched this often, and this many times in a row in a new scene."""
BURST = 2.0
"""The most calls of a budget that can be saved up. None is borrowed, so a burst leaves no blind spell."""
_CELLS = 12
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
        self._places: list[Box] = []
        self._labels: frozenset[str] | None = None
        self._surveys, self._surveyed_at = SURVEY_CALLS, -math.inf
        # For each cell of the picture: since when and until when it had unexplained motion, and its last call.
        self._moving_since, self._moved_at, self._searched_at = np.full((3, _CELLS, _CELLS), -math.inf)

    def replan(self, plan: CameraPlan) -> None:
        self._places = list({_place(goal) for goal in plan.goals})
        self._labels = plan.goal_labels() or None
        self.survey()

    def survey(self) -> None:
        """Asks for calls on the whole picture, as in a new scene."""
        self._surveys = SURVEY_CALLS

    def near_goal(self, box: Box) -> bool:
        """Whether a thing could reach a goal's zone or line before a call had time to label it."""
        reach = grown(box, 2 * (box[2] - box[0]) + 0.05, box[3] - box[1] + 0.05)
        return any(overlap(reach, place) for place in self._places)

    def survey_request(self) -> Request:
        return Request(-math.inf if self._surveys else self._surveyed_at + SURVEY_EVERY, Target(WHOLE_PICTURE))

    def motion_requests(self, t: float, unexplained: Sequence[Box]) -> list[Request]:
        """Returns a request for each patch of motion that no track explains."""
        requests = []
        for box in filter(self.near_goal, unexplained):
            cells = _cells(box)
            since, moved_at = self._moving_since[cells], self._moved_at[cells]
            fresh = t - moved_at.max() > QUIET_SECONDS
            since[t - moved_at > QUIET_SECONDS] = t
            moved_at[:] = t
            # Rain and insects show in one frame only, so motion gets its call in its second.
            if not fresh:
                wait = np.minimum(BACK_OFF * (t - since), LONGEST_MOTION_WAIT)
                due = np.maximum(self._searched_at[cells] + wait, since)
                requests.append(Request(float(np.median(due)), Target(box, doubtful=True)))
        return requests

    def track_request(
        self, t: float, track: TrackedBox, others: Sequence[TrackedBox], *, measured: bool, may_be_gone: bool
    ) -> Request | None:
        """Returns when a track needs the detector. `measured` says that flow or its place vouches for it."""
        if not self.near_goal(track.box):
            return None
        doubtful = not (track.number and track.label_sure) or track.label == MOTION_LABEL
        if doubtful:
            wait = BACK_OFF * max(t - track.first_seen - STEADY_EVERY, 0.0)
            wait = wait if track.standing else min(wait, STEADY_EVERY)
        elif self._labels is not None and track.label not in self._labels:
            wait = LONGEST_WAIT if track.standing and measured else STEADY_EVERY
        elif track.standing:
            if measured:
                wait = max(track.stood, STEADY_EVERY)
            else:
                wait = BACK_OFF * max(t - track.last_seen - STEADY_EVERY, 0.0)
                wait = min(wait, STEADY_EVERY) if may_be_gone else wait
        elif not (measured and track.seen):
            wait = BACK_OFF * (t - track.last_seen)
        else:
            wait = CROWD_EVERY if _is_crowded(track, others) else STEADY_EVERY
        if track.standing and measured and track.label_sure and track.stood > LONGEST_WAIT:
            return None
        return Request(track.searched_at + min(wait, LONGEST_WAIT), Target(track.expected, doubtful))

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


def _is_crowded(track: TrackedBox, others: Sequence[TrackedBox]) -> bool:
    """Whether it touches another track, so that flow may follow the wrong one."""
    return any(
        other is not track and other.number and overlap(track.box, other.box) > 0.05 * area(track.box)
        for other in others
    )


def _place(goal: GoalPlan) -> Box:
    shape = goal.polygon or goal.segment
    return grown(bounds(shape), 0.01, 0.01) if shape else WHOLE_PICTURE


def _cells(box: Box) -> tuple[slice, slice]:
    left, top, right, bottom = (min(int(side * _CELLS), _CELLS - 1) for side in clamp(box))
    return slice(top, bottom + 1), slice(left, right + 1)
