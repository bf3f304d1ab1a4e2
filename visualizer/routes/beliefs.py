"""The worklist, and a person's decisions on it."""

from __future__ import annotations

import msgspec
from fastapi import APIRouter, HTTPException, Response

from percept.memory.actors import actor_or_user
from percept.memory.changes import close_fact
from percept.memory.conflicts import PairRelation, open_conflicts, settle
from percept.memory.facts import Claim, Fact, FactSource, FactStatus
from percept.memory.memory import Memory
from percept.memory.trust.beliefs import beliefs
from percept.memory.writes import write
from visualizer.remembering import CONFIDENCE, changing, reading
from visualizer.web import Body, Viewed, as_json, decoded

router = APIRouter(prefix="/memory")


class _SettlementBody(msgspec.Struct, frozen=True):
    relation: PairRelation
    keep: str | None = None


@router.get("/beliefs")
def worklist(viewed: Viewed) -> Response:
    with reading(viewed) as memory:
        return as_json(beliefs(memory).to_json())


@router.put("/conflicts/{conflict_id}")
def put_settlement(viewed: Viewed, conflict_id: str, body: Body) -> Response:
    settling = decoded(body, _SettlementBody)
    with changing(viewed) as memory:
        found = [each for each in open_conflicts(memory, only=conflict_id) if each.id == conflict_id]
        if not found:
            raise HTTPException(409, "That conflict is no longer open")
        settle(memory, found[0], settling.relation, actor_or_user(None), settling.keep)
    return as_json(settling)


def _standing(memory: Memory, fact_id: str) -> Fact:
    fact = memory.get(fact_id)
    if fact.status is not FactStatus.STANDING:
        raise HTTPException(409, f"That no longer stands: it is {fact.status}")
    return fact


# These two read no body, and ask for one since no other site's form can send it.
@router.post("/facts/{fact_id}/retract")
def retract(viewed: Viewed, fact_id: str, _: Body) -> Response:
    with changing(viewed) as memory:
        close_fact(memory, _standing(memory, fact_id).id, FactStatus.RETRACTED)
    return as_json({"id": fact_id, "status": FactStatus.RETRACTED})


@router.post("/facts/{fact_id}/affirm")
def affirm(viewed: Viewed, fact_id: str, _: Body) -> Response:
    """A person's support, and no commitment: a later sighting may still replace the fact."""
    with changing(viewed) as memory:
        fact = _standing(memory, fact_id)
        again = Claim(
            *(fact.subject, fact.predicate, fact.object, actor_or_user(None), FactSource.PERSON, CONFIDENCE),
            since=None if fact.until is None else fact.since,
            until=fact.until,
            camera=fact.camera,
            also=True,
        )
        written = write(memory, again)
    return as_json(written)
