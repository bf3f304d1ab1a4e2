"""Routes for the site's mode."""

from __future__ import annotations

import time

import msgspec
from fastapi import APIRouter, HTTPException, Response

from percept.core.modes import SiteModes
from percept.store.modes import ModeFile, describe
from visualizer.web import Body, Viewed, decode_body, json_response

router = APIRouter()


class _ModeBody(msgspec.Struct, frozen=True):
    mode: str
    delay: float | None = None


@router.get("/mode")
def get_mode(viewed: Viewed) -> Response:
    return json_response(describe(ModeFile(viewed.state).read() or SiteModes(), time.time()))


@router.put("/mode")
def put_mode(viewed: Viewed, body: Body) -> Response:
    posted = decode_body(body, _ModeBody)
    if viewed.trace:
        raise HTTPException(409, "A trace has no mode to set")
    modes = ModeFile(viewed.state).choose(posted.mode, "page", posted.delay)
    return json_response(describe(modes, time.time()))
