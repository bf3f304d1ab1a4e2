from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query, Response

from percept.core.inputs import CameraFault
from percept.explain.why import explain_stored_range
from percept.explain.why.from_trace import MOMENT_MARGIN
from percept.times import parse_time
from percept.trace import RollingTrace
from replay.timeline import CameraTimeline, GoalLane, timeline
from visualizer.routes.cameras import picture_address, shapes_of, status_of
from visualizer.viewed_state import ViewedState
from visualizer.web import ReplaySlot, Viewed, json_response

router = APIRouter()

MAX_SPAN = 6 * 3600


def _start(end: float, span: float, since: float | None, at: float | None) -> float:
    """`end` is the last that the camera saw."""
    if since is not None:
        return since
    if at is None:
        return end - span
    return at - span / 2 if at > end else min(at - span / 2, end - span)


def _empty_timeline(viewed: ViewedState, camera: str, since: float, until: float) -> CameraTimeline:
    """Where the trace does not reach, the lanes are empty, and a click on one still gets its why."""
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
    first, moment = (parse_time(text) if text else None for text in (since, at))
    first = _start(status.origin + status.t + 1e-3, span, first, moment)
    lanes = timeline(
        slot.while_connected(kept.chunks(camera, first, first + span)), camera, first, first + span
    )
    notes = [f"{cut.left_out:,} {cut.part} are left out. Choose less time to see them." for cut in lanes.cuts]
    covered = None if lanes.since is None else (lanes.since, lanes.until)
    if lanes.since is None or lanes.until is None:
        lanes = _empty_timeline(viewed, camera, first, first + span)
        notes.append(f"The trace holds nothing of this time. {kept.coverage()}.")
    else:
        if moment is not None and first <= moment <= first + span:
            lanes.since, lanes.until = min(lanes.since, moment), max(lanes.until, moment)
        lanes.until = max(lanes.until, lanes.since + 1)
    picture = picture_address(viewed.previews.latest(camera))
    return json_response(
        {
            "timeline": lanes,
            "covered": covered,
            "shapes": shapes_of(lanes.plan),
            "picture": picture,
            "notes": notes + kept.warnings,
        }
    )


@router.get("/why")
def get_why(viewed: Viewed, _: ReplaySlot, camera: str, goal: str, at: str) -> Response:
    moment = parse_time(at)
    return json_response(
        explain_stored_range(viewed.state, camera, goal, moment - MOMENT_MARGIN, moment + MOMENT_MARGIN)
    )
