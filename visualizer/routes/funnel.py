from __future__ import annotations

from fastapi import APIRouter, Response

from visualizer.stages import told_funnel
from visualizer.web import Shown, Wanted, as_json

router = APIRouter()


@router.get("/funnel")
def funnel(archive: Shown, wanted: Wanted) -> Response:
    with archive.history() as history:
        return as_json({"funnel": history.funnel(wanted.since, wanted.until).rows()})


@router.get("/funnel/stages")
def stages(archive: Shown, wanted: Wanted) -> Response:
    with archive.history() as history:
        return as_json({"rows": told_funnel(history, wanted)})
