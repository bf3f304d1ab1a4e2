from __future__ import annotations

from fastapi import APIRouter, Response

from visualizer.funnel_view import funnel_view
from visualizer.web import QueryFilter, Viewed, as_json

router = APIRouter()


@router.get("/funnel")
def funnel(viewed: Viewed, wanted: QueryFilter) -> Response:
    with viewed.history() as history:
        return as_json({"funnel": history.funnel(wanted.since, wanted.until).rows()})


@router.get("/funnel/stages")
def stages(viewed: Viewed, wanted: QueryFilter) -> Response:
    with viewed.history() as history:
        return as_json({"rows": funnel_view(history, wanted)})
