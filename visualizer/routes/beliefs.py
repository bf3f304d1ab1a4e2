"""Routes for the beliefs page: the worklist, and a person's decisions on it."""

from __future__ import annotations

import msgspec
from fastapi import APIRouter, HTTPException, Response

from percept.memory.claimed import CONFIDENCE
from percept.memory.conflicts import PairRelation, open_conflicts, settle
from percept.memory.facts import Claim, Fact, FactSource, FactStatus, actor_or_user
from percept.memory.memory import Memory, close_fact
from percept.memory.trust.beliefs import beliefs
from percept.memory.undo import latest_decisions, undo, undoable
from percept.memory.writes import write
from visualizer.memory_queries import edit_memory, read_memory
from visualizer.web import Body, Viewed, decode_body, json_response

router = APIRouter(prefix="/memory")


class _SettlementBody(msgspec.Struct, frozen=True):
    relation: PairRelation
    keep: str | None = None


@router.get("/beliefs")
def get_beliefs(viewed: Viewed) -> Response:
    with read_memory(viewed) as memory:
        decisions = [
            {"id": each.id, "kind": each.kind, "at": each.at, "facts": [fact.statement for fact in facts]}
            for each, facts in latest_decisions(memory)
        ]
        return json_response(beliefs(memory).to_json() | {"decisions": decisions})


@router.put("/conflicts/{conflict_id}")
def put_settlement(viewed: Viewed, conflict_id: str, body: Body) -> Response:
    settlement = decode_body(body, _SettlementBody)
    with edit_memory(viewed) as memory:
        found = [each for each in open_conflicts(memory, only=conflict_id) if each.id == conflict_id]
        if not found:
            raise HTTPException(409, "That conflict is no longer open")
        pair = sorted((found[0].first.id, found[0].second.id), key=lambda fact: fact != settlement.keep)
        with undoable(memory, settlement.relation, pair) as decision:
            settle(memory, found[0], settlement.relation, actor_or_user(None), settlement.keep)
    return json_response(msgspec.structs.asdict(settlement) | {"decision": decision})


def _standing_fact(memory: Memory, fact_id: str) -> Fact:
    fact = memory.get(fact_id)
    if fact.status is not FactStatus.STANDING:
        raise HTTPException(409, f"That no longer stands: it is {fact.status}")
    return fact


# These read no body, and ask for one since no other site's form can send it.
@router.post("/facts/{fact_id}/retract")
def retract(viewed: Viewed, fact_id: str, _: Body) -> Response:
    with edit_memory(viewed) as memory, undoable(memory, "retracted", [fact_id]) as decision:
        close_fact(memory, _standing_fact(memory, fact_id).id, FactStatus.RETRACTED)
    return json_response({"id": fact_id, "status": FactStatus.RETRACTED, "decision": decision})


@router.post("/facts/{fact_id}/affirm")
def affirm(viewed: Viewed, fact_id: str, _: Body) -> Response:
    """Adds a person's support, which is no commitment: a later sighting may still replace the fact."""
    with edit_memory(viewed) as memory:
        fact = _standing_fact(memory, fact_id)
        again = Claim(
            *(fact.subject, fact.predicate, fact.object, actor_or_user(None), FactSource.PERSON, CONFIDENCE),
            since=None if fact.until is None else fact.since,
            until=fact.until,
            camera=fact.camera,
            also=True,
        )
        with undoable(memory, "affirmed", [fact.id]) as decision:
            written = write(memory, again)
    return json_response(msgspec.structs.asdict(written) | {"decision": decision})


@router.post("/decisions/{decision}/undo")
def post_undo(viewed: Viewed, decision: str, _: Body) -> Response:
    with edit_memory(viewed) as memory:
        undo(memory, decision)
    return json_response({"undone": decision})
