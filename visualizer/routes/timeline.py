"""Routes for the timeline page: a camera's lanes, the boxes that go with them, and the why of one time."""

from __future__ import annotations

import time
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Response

from percept.common.periods import MINUTE, parse_typed_time
from percept.core.inputs import CameraFault
from percept.explain.why import explain_stored_range
from percept.explain.why.from_state import blind_intervals
from percept.explain.why.from_trace import FOLLOW_UP, MOMENT_MARGIN
from percept.trace import RollingTrace
from replay.box_samples import box_samples
from replay.timeline import CameraTimeline, GoalLane, TimelineSpan, timeline
from visualizer.routes.cameras import picture_address, shapes_of, status_of
from visualizer.viewed_state import ViewedState
from visualizer.web import QueryFilter, ReplaySlot, Viewed, json_response

router = APIRouter()

MAX_SPAN = 6 * 3600
_Span = Annotated[float, Query(ge=1, le=MAX_SPAN)]
_EDGE = 1e-3
"""Times in an address are to the millisecond."""


class _Period(NamedTuple):
    since: float
    until: float


def _named_by(viewed: ViewedState, at: str) -> _Period:
    """Reads a time without seconds as its whole minute, as `percept why` does, and any other as a moment."""
    typed = parse_typed_time(at, time.time(), viewed.timezone())
    return _Period(typed.epoch, typed.epoch + (MINUTE if typed.length == MINUTE else 0.0))


def _window(end: float, span: float, since: float | None, until: float | None, at: _Period | None) -> _Period:
    """Returns the time to show. `end` is the last moment that the camera saw."""
    if since is not None and until is not None:
        if until - since > MAX_SPAN and since < end < until:
            until = end
        return _Period(max(since, until - MAX_SPAN), until)
    if since is not None:
        return _Period(since, since + span)
    if at is None:
        last = end if until is None else min(until, end)
        return _Period(last - span, last)
    span = max(span, at.until - at.since)
    last = (at.since + at.until + span) / 2
    last = last if at.since > end else min(last, max(end, at.until))
    return _Period(last - span, last)


def _goal_lanes(viewed: ViewedState, camera: str) -> list[GoalLane]:
    """Returns empty lanes for a time beyond the trace, so that a click on one still gets an explanation."""
    with viewed.history() as history:
        goals = [row.goal for row in history.funnel().rows() if row.camera == camera]
    return [GoalLane(goal) for goal in goals if goal not in list(CameraFault)]


def _is_all_blind(lanes: CameraTimeline, window: _Period) -> bool:
    blind = sum(span.until - span.since for span in lanes.blind)
    return blind > 0 and blind >= min(window.until, time.time()) - window.since - 1


@router.get("/timeline")
def get_timeline(
    viewed: Viewed, filters: QueryFilter, camera: str, span: _Span = 600, at: str = ""
) -> Response:
    """Returns the lanes. `since` with `until` is a range, and either alone is one end of `span`."""
    status, kept = status_of(viewed, camera), RollingTrace(viewed.state.trace)
    asked, end = _named_by(viewed, at) if at else None, status.origin + status.t + _EDGE
    window = _window(end, span, filters.since, filters.until, asked)
    with viewed.history() as history:
        stored = blind_intervals(history, camera, *window)
    blind = [TimelineSpan(each.since, each.until, each.cause) for each in stored]
    lanes = timeline(kept.chunks(camera, window.since, window.until + FOLLOW_UP), camera, *window, blind)
    notes = [f"{cut.left_out:,} {cut.part} are left out. Choose less time to see them." for cut in lanes.cuts]
    if filters.since is not None and filters.since < window.since:
        notes.append(
            f"These are the last {MAX_SPAN // 3600} hours of that range, which is the most that fits."
        )
    covered = None
    if lanes.plan is None or lanes.since is None or lanes.until is None:
        lanes.since, lanes.until = window
        lanes.goals = lanes.goals or _goal_lanes(viewed, camera)
        if not _is_all_blind(lanes, window):
            notes.append(f"The trace holds nothing of this time. {kept.coverage(viewed.timezone())}.")
    else:
        covered = lanes.since, lanes.until
        if asked and window.since <= asked.since + _EDGE and asked.since <= window.until:
            lanes.since, lanes.until = min(lanes.since, asked.since), max(lanes.until, asked.since)
        lanes.until = max(lanes.until, lanes.since + 1)
    return json_response(
        {
            "timeline": lanes,
            "span": window.until - window.since,
            "covered": covered,
            "asked": asked,
            "shapes": shapes_of(lanes.plan),
            "picture": picture_address(viewed.previews.latest(camera)),
            "notes": notes + kept.warnings,
        }
    )


@router.get("/timeline/boxes")
def get_boxes(viewed: Viewed, slot: ReplaySlot, camera: str, first: float, span: _Span) -> Response:
    """Replays `span` seconds from `first`, which is in seconds past 1970."""
    chunks = RollingTrace(viewed.state.trace).chunks(camera, first, first + span + _EDGE)
    return json_response(box_samples(slot.while_connected(chunks), camera, first, first + span + _EDGE))


@router.get("/why")
def get_why(viewed: Viewed, _: ReplaySlot, camera: str, goal: str, at: str) -> Response:
    since, until = _named_by(viewed, at)
    margin = MOMENT_MARGIN if since == until else 0.0
    return json_response(explain_stored_range(viewed.state, camera, goal, since - margin, until + margin))
