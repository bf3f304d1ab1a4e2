"""Routes for the incident feed, and for one incident with its explanation, mark and pin."""

from __future__ import annotations

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response

from evidence import EvidenceError, PinError
from percept.core.headlines import headline_of
from percept.core.incidents import Incident, surprise_field
from percept.delivery.outcomes import delivery_outcomes
from percept.explain.why import explain_stored_incident
from percept.memory.false_alarms import effect_of
from percept.memory.marks import Mark
from percept.memory.search.read_log import Caller, log_lookup
from visualizer.artifacts import describe_artifacts, incident_card
from visualizer.selection import QuerySelection
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, ReplaySlot, Viewed, decode_body, json_response

router = APIRouter()

_Number = Annotated[int | None, Query(ge=0, lt=2**63)]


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
def get_incidents(
    viewed: Viewed,
    selection: QuerySelection,
    before: str | None = None,
    after: _Number = None,
    through: _Number = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 24,
) -> Response:
    with viewed.history() as history:
        only, but = selection.ids(viewed, history)
        page = history.page(
            selection.filters, limit, before, only=only, but=but, after=after, through=through
        )
    marks = viewed.marks.of(incident.id for incident in page.incidents)
    with viewed.state.read_evidence() as store:
        incidents = [
            incident_card(viewed, each)
            | {"mark": marks.get(each.id), "pinned": store.is_pinned(each.episode)}
            for each in page.incidents
        ]
    return json_response(
        {"incidents": incidents, "total": page.total, "next": page.next, "latest": page.latest}
    )


@router.get("/incidents/{incident_id}")
def get_incident(viewed: Viewed, incident_id: str, recall: bool = True) -> Response:
    """Returns one incident. The timeline shows incidents unasked, and turns `recall` off for that."""
    incident = _find(viewed, incident_id)
    mark = viewed.marks.of([incident.id]).get(incident.id)
    # The page's explanation and pictures are parts of this one lookup, and log nothing themselves.
    if recall:
        log_lookup(viewed.state, Caller.VISUALIZER, incident.id)
    with viewed.state.read_evidence() as store:
        pinned = None if viewed.trace else store.is_pinned(incident.episode)
    with viewed.history() as history:
        episode = history.episode(incident.episode)
    more: dict[str, object] = {
        "mark": mark,
        "pinned": pinned,
        "pieces": list(describe_artifacts(viewed.evidence, incident)),
        "ongoing": episode is not None and episode.ending is None,
        "deliveries": delivery_outcomes(viewed.state, incident, viewed.timezone()),
    }
    more["headline"] = headline_of(incident)
    return json_response(incident.to_json() | surprise_field(incident.surprise) | more)


@router.get("/incidents/{incident_id}/why")
def get_incident_why(viewed: Viewed, _: ReplaySlot, incident_id: str) -> Response:
    return json_response(explain_stored_incident(viewed.state, _find(viewed, incident_id)))


@router.put("/incidents/{incident_id}/mark")
def put_mark(viewed: Viewed, incident_id: str, body: Body) -> Response:
    posted = decode_body(body, _MarkBody)
    viewed.marks.put(incident := _find(viewed, incident_id), posted.mark)
    if posted.mark is Mark.FALSE_ALARM and not viewed.trace:
        effect = effect_of(viewed.state, incident)
        return json_response({"mark": posted.mark, "effect": effect, "words": effect.words})
    return json_response(posted)


@router.put("/incidents/{incident_id}/pin")
def put_pin(viewed: Viewed, incident_id: str, body: Body) -> Response:
    posted, episode = decode_body(body, _PinBody), _find(viewed, incident_id).episode
    if viewed.trace:
        raise HTTPException(409, "A trace loses no evidence, so it has no pins")
    with viewed.state.read_evidence() as store:
        try:
            (store.pin if posted.pinned else store.unpin)(episode)
        except (PinError, EvidenceError) as error:
            raise HTTPException(409, f"Nothing was changed: {error}") from None
    return json_response(posted)
