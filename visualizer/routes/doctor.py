"""Routes for the doctor's findings."""

from __future__ import annotations

from fastapi import APIRouter, HTTPException, Response

from percept.config import load_config
from percept.doctor.examination import examine
from visualizer.web import Body, Viewed, json_response

router = APIRouter()


@router.get("/doctor")
def get_doctor(viewed: Viewed) -> Response:
    if viewed.trace:
        raise HTTPException(409, "The doctor examines a state, and this is a trace")
    return json_response({"findings": examine(viewed.state).findings})


@router.post("/setup/doctor")
def post_doctor(viewed: Viewed, _: Body) -> Response:
    """Also opens each camera and checks each channel, which only the set-up's role may ask for."""
    if viewed.trace or (path := viewed.config_path()) is None:
        raise HTTPException(409, "There is no config to check here")
    return json_response({"findings": examine(viewed.state, load_config(path)).findings})
