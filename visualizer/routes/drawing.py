"""Routes for the drawing page, which tries zones and lines on the recent trace and saves them."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response

from percept.common.errors import InputError
from percept.config import load_config
from percept.config.editing import save_shapes, with_shapes
from percept.config.errors import ConfigError
from percept.config.fields import find_name
from percept.config.shape_editor import shapes_in
from percept.config.syntax import parse_text, read_config_text
from percept.core.plan import CameraPlan
from percept.trace import RollingTrace
from visualizer.routes.cameras import picture_address, shapes_of, status_of
from visualizer.shape_trial import CameraShapes, Points, try_shapes
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, ReplaySlot, Viewed, decode_body, json_response

router = APIRouter()

_NO_CONFIG = "Shapes can be tried here. To save them, start “percept view” with --config FILE"


class _ShapesBody(msgspec.Struct, frozen=True):
    zones: Points
    lines: Points
    replaces: CameraShapes | None = None
    """The shapes that the page began from."""


def _plan_in(path: Path, camera: str) -> CameraPlan:
    try:
        config = load_config(path)
    except InputError as unloadable:
        # The viewer seldom has the cameras' passwords in its environment, and shapes need none.
        try:
            tree = parse_text(read_config_text(path))
        except ConfigError:
            raise unloadable from None
        typed = (shapes_in(tree, camera, kind) for kind in ("zones", "lines"))
        try:
            config = with_shapes(
                path, camera, *(msgspec.convert(each, Points, strict=False) for each in typed)
            )
        except msgspec.ValidationError:
            raise unloadable from None
    return config.plan(find_name(camera, config.cameras) or camera)


def _saved_plan(viewed: ViewedState, camera: str) -> tuple[CameraPlan, str | None]:
    """Returns the config's plan and None. Failing that, the watched plan and why shapes can't be saved."""
    status_of(viewed, camera)
    path, why = viewed.config_path(), _NO_CONFIG
    if path is not None:
        try:
            return _plan_in(path, camera), None
        except InputError as error:
            why = f"Shapes can be tried here, but not saved: {error}"
    preview = viewed.previews.latest(camera)
    return (preview.plan if preview else viewed.plans.get(camera, CameraPlan(camera, ()))), why


@router.get("/drawing")
def get_shapes(viewed: Viewed, camera: str) -> Response:
    plan, unsavable = _saved_plan(viewed, camera)
    return json_response(
        {
            "shapes": shapes_of(plan),
            "users": [{"goal": goal.name, "zone": goal.zone, "line": goal.line} for goal in plan.goals],
            "picture": picture_address(viewed.previews.latest(camera)),
            "config": str(viewed.config_path() or ""),
            "unsavable": unsavable,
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
    drawn, status = decode_body(body, _ShapesBody), status_of(viewed, camera)
    until = status.origin + status.t
    chunks = RollingTrace(viewed.state.trace).chunks(camera, until - seconds, until)
    recent = (chunk for chunk in slot.while_connected(chunks) if chunk.run == status.run)
    shapes = CameraShapes.checked(drawn.zones, drawn.lines)
    return json_response(try_shapes(recent, until - seconds, _saved_plan(viewed, camera)[0], shapes))


@router.put("/drawing")
def put_shapes(viewed: Viewed, camera: str, body: Body) -> Response:
    drawn, path = decode_body(body, _ShapesBody), viewed.config_path()
    plan, unsavable = _saved_plan(viewed, camera)
    if path is None or unsavable:
        raise HTTPException(409, unsavable)
    if drawn.replaces not in (None, CameraShapes(plan.zones, plan.lines)):
        raise HTTPException(
            409, "The config's shapes were changed meanwhile. Reload the page, and draw again"
        )
    save_shapes(path, camera, drawn.zones, drawn.lines)
    return get_shapes(viewed, camera)
