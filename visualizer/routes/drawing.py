"""Routes for the drawing page, which tries shapes on the recent trace and saves them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response

from percept.common.errors import InputError
from percept.common.geometry import Polygon
from percept.config.editing import ConfigDraft, save_shapes
from percept.config.fields import find_name
from percept.core.plan import CameraPlan
from percept.trace import RollingTrace, TraceChunk
from visualizer.routes.cameras import picture_address, shapes_of, status_of
from visualizer.shape_trial import CameraShapes, Points, try_shapes
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, MaySetUp, ReplayRequest, ReplaySlot, Viewed, decode_body, json_response

router = APIRouter()

_NO_CONFIG = "Shapes can be tried here. To save them, start “percept view” with --config FILE"


class _ShownShapes(CameraShapes, frozen=True):
    ignore: tuple[Polygon, ...] | None = None


class _ShapesBody(msgspec.Struct, frozen=True):
    zones: Points
    lines: Points
    ignore: list[list[list[float]]] | None = None
    """None leaves the ignored areas as they are."""
    replaces: _ShownShapes | None = None
    """The shapes that the page began from."""


def _saved_plan(viewed: ViewedState, camera: str) -> tuple[CameraPlan, str | None]:
    """Returns the config's plan and None. Failing that, the watched plan and why shapes can't be saved."""
    why = _NO_CONFIG
    if (path := viewed.config_path()) is not None:
        try:
            if (config := ConfigDraft(path).config()) is None:
                raise InputError("it has no camera", file=path)
            return config.plan(find_name(camera, config.cameras) or camera), None
        except InputError as error:
            why = f"Shapes can be tried here, but not saved: {error}"
    status_of(viewed, camera)
    preview = viewed.previews.latest(camera)
    return (preview.plan if preview else viewed.plans.get(camera, CameraPlan(camera, ()))), why


def recent_trace(
    viewed: ViewedState, camera: str, seconds: float, slot: ReplayRequest
) -> tuple[float, Iterator[TraceChunk]]:
    """Returns when the last seconds of the camera's latest run began, and their chunks, if it has had one."""
    with viewed.history() as history:
        status = next((each for each in history.cameras() if each.camera == camera), None)
    if status is None:
        return 0.0, iter(())
    until = status.origin + status.t
    chunks = RollingTrace(viewed.state.trace).chunks(camera, until - seconds, until)
    return until - seconds, (chunk for chunk in slot.while_connected(chunks) if chunk.run == status.run)


@router.get("/drawing")
def get_shapes(viewed: Viewed, may_set_up: MaySetUp, camera: str) -> Response:
    plan, unsavable = _saved_plan(viewed, camera)
    preview, may_set_up = viewed.previews.latest(camera), may_set_up and not unsavable
    taken_now = may_set_up and not preview and f"api/setup/cameras/picture?{urlencode({'camera': plan.name})}"
    return json_response(
        {
            "shapes": shapes_of(plan),
            "users": [{"goal": goal.name, "zone": goal.zone, "line": goal.line} for goal in plan.goals],
            "picture": taken_now or picture_address(preview),
            "config": str(viewed.config_path() or ""),
            "unsavable": unsavable,
            "may_set_up": may_set_up,
        }
    )


@router.post("/drawing/trial")
def post_trial(
    viewed: Viewed,
    camera: str,
    body: Body,
    slot: ReplaySlot,
    seconds: Annotated[float, Query(ge=1, le=3600)] = 900,
) -> Response:
    drawn, (plan, _) = decode_body(body, _ShapesBody), _saved_plan(viewed, camera)
    since, chunks = recent_trace(viewed, camera, seconds, slot)
    shapes = CameraShapes.checked(drawn.zones, drawn.lines)
    return json_response(try_shapes(chunks, since, plan, shapes, drawn.ignore))


@router.put("/drawing")
def put_shapes(viewed: Viewed, may_set_up: MaySetUp, camera: str, body: Body) -> Response:
    drawn, path = decode_body(body, _ShapesBody), viewed.config_path()
    if drawn.ignore is not None and not may_set_up:
        raise HTTPException(403, "Changing what is ignored needs the set-up token")
    plan, unsavable = _saved_plan(viewed, camera)
    if path is None or unsavable:
        raise HTTPException(409, unsavable)
    if drawn.replaces not in (
        None,
        *(_ShownShapes(plan.zones, plan.lines, each) for each in (None, plan.ignore)),
    ):
        raise HTTPException(
            409, "The config's shapes were changed meanwhile. Reload the page, and draw again"
        )
    save_shapes(path, camera, drawn.zones, drawn.lines, drawn.ignore)
    return get_shapes(viewed, may_set_up, camera)
