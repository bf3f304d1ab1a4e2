"""Trying zones and lines on the recent trace, and saving them."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response

from percept.config import load_config
from percept.config.editing import save_shapes, with_shapes
from percept.config.problem import ConfigError
from percept.config.redrawing import shapes_in
from percept.config.section import find
from percept.config.syntax import parse_text
from percept.config.text import read_text
from percept.errors import InputError
from percept.plan import CameraPlan
from percept.trace import RollingTrace
from visualizer.archive import Archive
from visualizer.replays import Turn
from visualizer.routes.cameras import picture_address, shapes_of, status_of
from visualizer.trial import Points, Shapes, try_shapes
from visualizer.web import Body, Shown, as_json, decoded

router = APIRouter()

_NO_CONFIG = "Shapes can be tried here. To save them, start “percept view” with --config FILE"


class _Drawn(msgspec.Struct, frozen=True):
    zones: Points
    lines: Points
    replaces: Shapes | None = None
    """The shapes that the page began from."""


def _plan_in(path: Path, camera: str) -> CameraPlan:
    try:
        config = load_config(path)
    except InputError as unloadable:
        # The viewer seldom has the cameras' passwords in its environment, and shapes need none.
        try:
            tree = parse_text(read_text(path))
        except ConfigError:
            raise unloadable from None
        typed = (shapes_in(tree, camera, kind) for kind in ("zones", "lines"))
        try:
            config = with_shapes(
                path, camera, *(msgspec.convert(each, Points, strict=False) for each in typed)
            )
        except msgspec.ValidationError:
            raise unloadable from None
    return config.plan(find(camera, config.cameras) or camera)


def _saved(archive: Archive, camera: str) -> tuple[CameraPlan, str | None]:
    """The config's plan. Failing that the one that was watched with, and why it can't be saved."""
    status_of(archive, camera)
    path, why = archive.config_path(), _NO_CONFIG
    if path is not None:
        try:
            return _plan_in(path, camera), None
        except InputError as error:
            why = f"Shapes can be tried here, but not saved: {error}"
    preview = archive.previews.latest(camera)
    return (preview.plan if preview else archive.plans.get(camera, CameraPlan(camera, ()))), why


@router.get("/drawing")
def drawing(archive: Shown, camera: str) -> Response:
    plan, unsavable = _saved(archive, camera)
    return as_json(
        {
            "shapes": shapes_of(plan),
            "users": [{"goal": goal.name, "zone": goal.zone, "line": goal.line} for goal in plan.goals],
            "picture": picture_address(archive.previews.latest(camera)),
            "config": str(archive.config_path() or ""),
            "unsavable": unsavable,
        }
    )


@router.post("/drawing/trial")
def trial(
    archive: Shown, camera: str, body: Body, turn: Turn, seconds: Annotated[float, Query(ge=1, le=3600)] = 900
) -> Response:
    drawn, status = decoded(body, _Drawn), status_of(archive, camera)
    until = status.origin + status.t
    stretches = RollingTrace(archive.state.trace).stretches(camera, until - seconds, until)
    recent = (stretch for stretch in turn.while_wanted(stretches) if stretch.run == status.run)
    shapes = Shapes.checked(drawn.zones, drawn.lines)
    return as_json(try_shapes(recent, until - seconds, _saved(archive, camera)[0], shapes))


@router.put("/drawing")
def save(archive: Shown, camera: str, body: Body) -> Response:
    drawn, path = decoded(body, _Drawn), archive.config_path()
    plan, unsavable = _saved(archive, camera)
    if path is None or unsavable:
        raise HTTPException(409, unsavable)
    if drawn.replaces not in (None, Shapes(plan.zones, plan.lines)):
        raise HTTPException(
            409, "The config's shapes were changed meanwhile. Reload the page, and draw again"
        )
    save_shapes(path, camera, drawn.zones, drawn.lines)
    return drawing(archive, camera)
