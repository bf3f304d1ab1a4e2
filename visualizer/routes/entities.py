"""Routes for an entity's page: its history, and what people assert about it."""

from __future__ import annotations

from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Response
from msgspec.structs import replace

from percept.common.errors import InputError
from percept.core.entities.appearance import DEFAULT_FLOOR, LINK
from percept.core.incidents import Incident
from percept.memory.assertion_lapse import lapse_of, lapse_of_fact
from percept.memory.claimed import (
    CONFIDENCE,
    can_recognise,
    check_claim,
    claim_example,
    claimed_things,
    example_of,
    own_look,
)
from percept.memory.entity_assertions import bind_to_entity, silenced_goals
from percept.memory.facts import Claim, FactSource, actor_or_user
from percept.memory.search.read_log import Caller, log_read, with_filters
from percept.memory.writes import write
from visualizer.artifacts import incident_card
from visualizer.memory_queries import (
    TRACE_IS_READ_ONLY,
    EntityReference,
    commitments_about,
    describe_facts,
    edit_memory,
    facts_about,
    facts_naming,
    object_is_name,
    read_memory,
    resolve_entity,
)
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, Viewed, decode_body, json_response

router = APIRouter(prefix="/memory")

MAX_FACTS, MAX_PICTURES, MAX_NEIGHBOURS = 100, 12, 24


class _AssertionBody(EntityReference, frozen=True, kw_only=True):
    attribute: str
    value: str = ""
    """Without a value, the attribute is a plain property of the entity, such as `ours`."""
    alike: bool = False
    """Whether the assertion covers everything with the entity's appearance."""
    called: str = ""
    """The name under which the appearance is gathered with other examples."""


async def _entity_query(name: str, camera: str = "", run: str = "", incident: str = "") -> EntityReference:
    return EntityReference(name, camera, run, incident)


EntityQuery = Annotated[EntityReference, Depends(_entity_query)]


@router.get("/entity")
def get_entity(viewed: Viewed, reference: EntityQuery) -> Response:
    with read_memory(viewed) as memory, viewed.history() as records:
        entity = resolve_entity(memory, reference)
        selection = memory.keys_of(entity.name), entity.camera, entity.run, MAX_FACTS + 1
        found = facts_about(memory, *selection), facts_naming(memory, *selection)
        facts, mentions = (each[:MAX_FACTS] for each in found)
        log_read(
            memory, Caller.VISUALIZER, with_filters(reference.name, camera=entity.camera), facts + mentions
        )
        cited = dict.fromkeys(ref for fact in facts + mentions for ref in fact.citations if ref[:4] == "inc_")
        incidents = filter(None, map(records.incident, list(cited)[:MAX_PICTURES]))
        near = [EntityReference(entity.look, entity.camera, entity.run)] if entity.look else []
        near += [EntityReference(fact.object) for fact in facts if object_is_name(fact)]
        near += [
            EntityReference(fact.subject, fact.camera, fact.details.get("run"))
            for fact in mentions
            if fact.predicate != "set_off"
        ]
        return json_response(
            {
                **msgspec.structs.asdict(entity),
                "facts": describe_facts(viewed, memory, facts),
                "mentions": describe_facts(viewed, memory, mentions),
                "more": any(len(each) > MAX_FACTS for each in found),
                "incidents": [incident_card(viewed, incident) for incident in incidents],
                "neighbours": list(dict.fromkeys(near))[:MAX_NEIGHBOURS],
            }
        )


def _recognised_incident(viewed: ViewedState, reference: EntityReference) -> Incident | None:
    """Returns the reference's incident, if its subject can be known again by its views."""
    with viewed.history() as history:
        incident = history.incident(reference.incident) if reference.incident else None
    return incident if incident and can_recognise(viewed.state, incident) else None


def _is_weak_match(viewed: ViewedState, reference: EntityReference) -> bool:
    """Says whether the subject matched its appearance too weakly to inherit from it, as in other light."""
    with viewed.history() as history:
        incident = history.incident(reference.incident) if reference.incident else None
    return incident is not None and (incident.appearance_confidence or 1.0) < DEFAULT_FLOOR


@router.get("/told")
def get_assertions(viewed: Viewed, reference: EntityQuery) -> Response:
    """Returns people's standing assertions about the entity or its appearance.

    `silences` is null where no goal could use an assertion. `lapse` says why it no longer reaches anything.
    """
    if viewed.trace:
        return json_response({"closed": TRACE_IS_READ_ONLY})
    incident = _recognised_incident(viewed, reference)
    with read_memory(viewed) as memory:
        entity = resolve_entity(memory, reference)
        own = incident and own_look(viewed.state, incident)
        # A claim on an earlier sighting that this one merely resembles does not cover it.
        facts = commitments_about(memory, replace(entity, look=own or entity.look), MAX_FACTS)
        names = [thing.name for thing in claimed_things(memory) if thing.name]
    weak = incident is None and _is_weak_match(viewed, reference)
    assertions = [
        fact.to_json()
        | {
            "misses": weak
            and fact.subject == entity.look
            and bool(fact.camera)
            and "floor" not in fact.details
        }
        | {
            "silences": silenced_goals(fact, viewed.state, entity.label),
            "lapse": lapse_of_fact(viewed.state, fact),
        }
        for fact in facts
    ]
    stored = bool(reference.incident or not reference.run)
    known = {
        "lapse": lapse_of(viewed.state, entity.name, entity.camera, entity.run, stored=stored),
        "label": entity.label,
        "look": own or entity.look,
        "by_views": incident is not None,
        "names": names,
    }
    return json_response(known | {"facts": assertions})


@router.post("/told")
def post_assertion(viewed: Viewed, body: Body) -> Response:
    posted = decode_body(body, _AssertionBody)
    if posted.alike and not viewed.trace and (incident := _recognised_incident(viewed, posted)):
        check_claim(posted.attribute, posted.value, posted.called)
        look = example_of(viewed.state, incident)
        with edit_memory(viewed) as memory:
            return json_response(
                claim_example(memory, look, incident, posted.attribute, posted.value, posted.called)
            )
    with edit_memory(viewed) as memory:
        entity = resolve_entity(memory, posted)
        subject = entity.look if posted.alike else entity.name
        if subject is None:
            raise InputError(f"the camera does not know what {entity.name} looks like")
        predicate, value = (
            (posted.attribute, posted.value) if posted.value.strip() else ("is", posted.attribute)
        )
        cited = (posted.incident,) if posted.incident else ()
        claim = Claim(
            *(subject, predicate, value, actor_or_user(None), FactSource.PERSON, CONFIDENCE, cited),
            camera=entity.camera,
            commitment=True,
            details={"floor": LINK} if posted.alike and _is_weak_match(viewed, posted) else {},
        )
        claim = bind_to_entity(memory, claim)
        if entity.run and claim.details.get("run", entity.run) != entity.run:
            raise InputError(f"this {subject} is of an earlier watch, and another has its name now")
        written = write(memory, claim)
    return json_response(written)
