"""The route for one visit, as a story across cameras."""

from __future__ import annotations

from fastapi import APIRouter, HTTPException, Response

from percept.common.errors import InputError
from percept.explain.visit import story_of
from visualizer.artifacts import incident_card
from visualizer.web import Viewed, json_response

router = APIRouter()


@router.get("/visits/{visit_id}")
def get_visit(viewed: Viewed, visit_id: str) -> Response:
    try:
        story = story_of(viewed.state, visit_id)
    except InputError:
        raise HTTPException(
            404, "There is no such visit here. It may have been forgotten to make room"
        ) from None
    cards = {each.id: incident_card(viewed, each) for stop in story.stops for each in stop.incidents}
    return json_response(story.to_json() | {"incidents": cards})
