"""Routes for the funnel: the rows as `doctor` gives them, and in words for the page."""

from __future__ import annotations

from fastapi import APIRouter, Response

from visualizer.funnel_view import counted_range, funnel_view, range_notes
from visualizer.web import QueryFilter, Viewed, json_response

router = APIRouter()


@router.get("/funnel")
def get_funnel(viewed: Viewed, filters: QueryFilter) -> Response:
    with viewed.history() as history:
        return json_response({"funnel": history.funnel(filters.since, filters.until).rows()})


@router.get("/funnel/stages")
def get_stages(viewed: Viewed, filters: QueryFilter) -> Response:
    with viewed.history() as history:
        rows, counted = funnel_view(history, filters), counted_range(filters)
        notes = range_notes(history, filters, rows, viewed.timezone())
    return json_response({"rows": rows, "since": counted.since, "until": counted.until, "notes": notes})
