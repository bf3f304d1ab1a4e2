from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query, Response

from percept.core.inputs import CameraFault
from percept.explain.why import explain_stored_range
from percept.explain.why.from_trace import MOMENT_MARGIN
from percept.times import parse_time
from percept.trace import RollingTrace
from replay.lanes import CameraTimeline, GoalLane
from replay.timeline import timeline
from visualizer.replays import ReplaySlot
from visualizer.routes.cameras import picture_address, shapes_of, status_of
from visualizer.viewed_state import ViewedState
from visualizer.web import Viewed, as_json

router = APIRouter()

MAX_SPAN = 6 * 3600


def _start(end: float, span: float, since: float | None, at: float | None) -> float:
    """`end` is the last that the camera saw."""
    if since is not None:
        return since
    if at is None:
        return end - span
    return at - span / 2 if at > end else min(at - span / 2, end - span)


def _from_records(viewed: ViewedState, camera: str, since: float, until: float) -> CameraTimeline:
    """Where the trace does not reach, the lanes are empty, and a click on one still gets its why."""
    with viewed.history() as history:
        goals = [row.goal for row in history.funnel().rows() if row.camera == camera]
    return CameraTimeline(
        camera, since, until, goals=[GoalLane(goal) for goal in goals if goal not in list(CameraFault)]
    )


@router.get("/timeline")
def lanes(
    viewed: Viewed,
    turn: ReplaySlot,
    camera: str,
    span: Annotated[float, Query(ge=1, le=MAX_SPAN)] = 600,
    since: str = "",
    at: str = "",
) -> Response:
    status, kept = status_of(viewed, camera), RollingTrace(viewed.state.trace)
    first, moment = (parse_time(text) if text else None for text in (since, at))
    first = _start(status.origin + status.t + 1e-3, span, first, moment)
    laid = timeline(turn.while_wanted(kept.chunks(camera, first, first + span)), camera, first, first + span)
    notes = [f"{cut.left_out:,} {cut.part} are left out. Choose less time to see them." for cut in laid.cuts]
    covered = None if laid.since is None else (laid.since, laid.until)
    if laid.since is None or laid.until is None:
        laid = _from_records(viewed, camera, first, first + span)
        notes.append(f"The trace holds nothing of this time. {kept.coverage()}.")
    else:
        if moment is not None and first <= moment <= first + span:
            laid.since, laid.until = min(laid.since, moment), max(laid.until, moment)
        laid.until = max(laid.until, laid.since + 1)
    picture = picture_address(viewed.previews.latest(camera))
    return as_json(
        {
            "timeline": laid,
            "covered": covered,
            "shapes": shapes_of(laid.plan),
            "picture": picture,
            "notes": notes + kept.warnings,
        }
    )


@router.get("/why")
def why(viewed: Viewed, _: ReplaySlot, camera: str, goal: str, at: str) -> Response:
    moment = parse_time(at)
    return as_json(
        explain_stored_range(viewed.state, camera, goal, moment - MOMENT_MARGIN, moment + MOMENT_MARGIN)
    )
