from __future__ import annotations

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response

from evidence import EvidenceError, PinError
from percept.core.incidents import Incident
from percept.core.surprise import remark_field
from percept.explain.why import explain_stored_incident
from percept.memory.marks import Mark
from percept.memory.search.read_log import Caller, log_lookup
from visualizer.artifacts import pictured, pieces
from visualizer.replays import ReplaySlot
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, QueryFilter, Viewed, as_json, decoded

router = APIRouter()


class _MarkBody(msgspec.Struct, frozen=True):
    mark: Mark | None


class _PinBody(msgspec.Struct, frozen=True):
    pinned: bool


def _find(viewed: ViewedState, incident_id: str) -> Incident:
    with viewed.history() as history:
        incident = history.incident(incident_id)
    if incident is None:
        raise HTTPException(404, "There is no such incident here. It may have been forgotten to make room")
    return incident


@router.get("/incidents")
def feed(
    viewed: Viewed,
    wanted: QueryFilter,
    mark: Literal["", "useful", "false_alarm", "none"] = "",
    before: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 24,
) -> Response:
    marked = [each.id for each in viewed.marks.all() if mark in (each.mark, "none")] if mark else None
    only, but = (None, marked) if mark == "none" else (marked, None)
    with viewed.history() as history:
        page = history.page(wanted, limit, before, only=only, but=but)
    marks = viewed.marks.of(incident.id for incident in page.incidents)
    incidents = [pictured(viewed, each) | {"mark": marks.get(each.id)} for each in page.incidents]
    return as_json({"incidents": incidents, "total": page.total, "next": page.next})


@router.get("/incidents/{incident_id}")
def one(viewed: Viewed, incident_id: str, recall: bool = True) -> Response:
    """The timeline shows an incident unasked, which is no `recall`."""
    incident = _find(viewed, incident_id)
    mark = viewed.marks.of([incident.id]).get(incident.id)
    # The page's why and pictures are parts of this one lookup, and log nothing themselves.
    if recall:
        log_lookup(viewed.state, Caller.VISUALIZER, incident.id)
    with viewed.state.read_evidence() as store:
        pinned = None if viewed.trace else store.is_pinned(incident.episode)
    more = {"mark": mark, "pinned": pinned, "pieces": list(pieces(viewed.evidence, incident))}
    return as_json(incident.to_json() | remark_field(incident.surprise) | more)


@router.get("/incidents/{incident_id}/why")
def why(viewed: Viewed, _: ReplaySlot, incident_id: str) -> Response:
    return as_json(explain_stored_incident(viewed.state, _find(viewed, incident_id)))


@router.put("/incidents/{incident_id}/mark")
def put_mark(viewed: Viewed, incident_id: str, body: Body) -> Response:
    marking = decoded(body, _MarkBody)
    viewed.marks.put(_find(viewed, incident_id), marking.mark)
    return as_json(marking)


@router.put("/incidents/{incident_id}/pin")
def put_pin(viewed: Viewed, incident_id: str, body: Body) -> Response:
    pinning, episode = decoded(body, _PinBody), _find(viewed, incident_id).episode
    if viewed.trace:
        raise HTTPException(409, "A trace loses no evidence, so it has no pins")
    with viewed.state.read_evidence() as store:
        try:
            (store.pin if pinning.pinned else store.unpin)(episode)
        except (PinError, EvidenceError) as error:
            raise HTTPException(409, f"Nothing was changed: {error}") from None
    return as_json(pinning)
