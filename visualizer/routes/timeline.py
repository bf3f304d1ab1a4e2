"""Routes for the timeline page: a camera's lanes, and the explanation of one moment."""

from __future__ import annotations

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response

from percept.common.periods import parse_time
from percept.core.inputs import CameraFault
from percept.explain.why import explain_stored_range
from percept.explain.why.from_trace import MOMENT_MARGIN
from percept.trace import RollingTrace
from replay.timeline import CameraTimeline, GoalLane, timeline
from visualizer.routes.cameras import picture_address, shapes_of, status_of
from visualizer.viewed_state import ViewedState
from visualizer.web import ReplaySlot, Viewed, json_response

router = APIRouter()

MAX_SPAN = 6 * 3600


def _start(end: float, span: float, since: float | None, at: float | None) -> float:
    """Returns where the timeline starts. `end` is the last moment that the camera saw."""
    if since is not None:
        return since
    if at is None:
        return end - span
    return at - span / 2 if at > end else min(at - span / 2, end - span)


def _empty_timeline(viewed: ViewedState, camera: str, since: float, until: float) -> CameraTimeline:
    """Returns empty lanes for a time beyond the trace, so that a click on one still gets an explanation."""
    with viewed.history() as history:
        goals = [row.goal for row in history.funnel().rows() if row.camera == camera]
    return CameraTimeline(
        camera, since, until, goals=[GoalLane(goal) for goal in goals if goal not in list(CameraFault)]
    )


@router.get("/timeline")
def get_timeline(
    viewed: Viewed,
    slot: ReplaySlot,
    camera: str,
    span: Annotated[float, Query(ge=1, le=MAX_SPAN)] = 600,
    since: str = "",
    at: str = "",
) -> Response:
    status, kept = status_of(viewed, camera), RollingTrace(viewed.state.trace)
    now, tz = time.time(), viewed.timezone()
    first, moment = (parse_time(text, now, tz) if text else None for text in (since, at))
    first = _start(status.origin + status.t + 1e-3, span, first, moment)
    lanes = timeline(
        slot.while_connected(kept.chunks(camera, first, first + span)), camera, first, first + span
    )
    notes = [f"{cut.left_out:,} {cut.part} are left out. Choose less time to see them." for cut in lanes.cuts]
    covered = None if lanes.since is None else (lanes.since, lanes.until)
    if lanes.since is None or lanes.until is None:
        lanes = _empty_timeline(viewed, camera, first, first + span)
        notes.append(f"The trace holds nothing of this time. {kept.coverage(tz)}.")
    else:
        if moment is not None and first <= moment <= first + span:
            lanes.since, lanes.until = min(lanes.since, moment), max(lanes.until, moment)
        lanes.until = max(lanes.until, lanes.since + 1)
    picture = picture_address(viewed.previews.latest(camera))
    return json_response(
        {
            "timeline": lanes,
            "covered": covered,
            "at": moment,
            "shapes": shapes_of(lanes.plan),
            "picture": picture,
            "notes": notes + kept.warnings,
        }
    )


@router.get("/why")
def get_why(viewed: Viewed, _: ReplaySlot, camera: str, goal: str, at: str) -> Response:
    moment = parse_time(at, time.time(), viewed.timezone())
    return json_response(
        explain_stored_range(viewed.state, camera, goal, moment - MOMENT_MARGIN, moment + MOMENT_MARGIN)
    )
