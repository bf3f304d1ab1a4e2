"""An entity's history, and what people say of it."""

from __future__ import annotations

from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Response

from percept.common.errors import InputError
from percept.core.entities.appearance import DEFAULT_FLOOR, LINK
from percept.core.plan import CameraPlan
from percept.memory.actors import actor_or_user
from percept.memory.entity_assertions import assertion_of, bind_to_entity
from percept.memory.facts import Claim, Fact, FactSource
from percept.memory.search.read_log import Caller, log_read, with_filters
from percept.memory.writes import write
from visualizer.artifacts import pictured
from visualizer.memory_queries import EntityReference, entity_of, facts_about, facts_naming, words_about
from visualizer.remembering import CONFIDENCE, FIXED, changing, described, names_another, reading
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, Viewed, as_json, decoded

router = APIRouter(prefix="/memory")

MOST_FACTS, MOST_PICTURES, MOST_NEIGHBOURS = 100, 12, 24


class _AssertionBody(EntityReference, frozen=True, kw_only=True):
    attribute: str
    value: str = ""
    """Without one, the entity simply is that: `ours`."""
    alike: bool = False


async def _named(name: str, camera: str = "", run: str = "", incident: str = "") -> EntityReference:
    return EntityReference(name, camera, run, incident)


Asked = Annotated[EntityReference, Depends(_named)]


@router.get("/entity")
def history(viewed: Viewed, named: Asked) -> Response:
    with reading(viewed) as memory, viewed.history() as records:
        entity = entity_of(memory, named)
        whose = memory.keys_of(entity.name), entity.camera, entity.run, MOST_FACTS + 1
        found = facts_about(memory, *whose), facts_naming(memory, *whose)
        facts, mentions = (each[:MOST_FACTS] for each in found)
        log_read(memory, Caller.VISUALIZER, with_filters(named.name, camera=entity.camera), facts + mentions)
        cited = dict.fromkeys(ref for fact in facts + mentions for ref in fact.citations if ref[:4] == "inc_")
        incidents = filter(None, map(records.incident, list(cited)[:MOST_PICTURES]))
        near = [EntityReference(entity.look, entity.camera, entity.run)] if entity.look else []
        near += [EntityReference(fact.object) for fact in facts if names_another(fact)]
        near += [
            EntityReference(fact.subject, fact.camera, fact.details.get("run"))
            for fact in mentions
            if fact.predicate != "set_off"
        ]
        return as_json(
            {
                **msgspec.structs.asdict(entity),
                "facts": described(viewed, memory, facts),
                "mentions": described(viewed, memory, mentions),
                "more": any(len(each) > MOST_FACTS for each in found),
                "incidents": [pictured(viewed, incident) for incident in incidents],
                "neighbours": list(dict.fromkeys(near))[:MOST_NEIGHBOURS],
            }
        )


def _silenced(fact: Fact, plan: CameraPlan, label: str | None) -> list[str]:
    """The goals whose `unless` the fact meets."""
    said = assertion_of(fact)
    return [
        goal.name
        for goal in plan.goals
        if said
        and goal.is_silenced_by(said.attribute, said.value)
        and (label is None or not goal.labels or label in goal.labels)
    ]


def _is_faint(viewed: ViewedState, named: EntityReference) -> bool:
    """Whether the incident's subject had its look too faintly to inherit from it, as in other light."""
    with viewed.history() as history:
        incident = history.incident(named.incident) if named.incident else None
    return incident is not None and (incident.appearance_confidence or 1.0) < DEFAULT_FLOOR


@router.get("/told")
def told(viewed: Viewed, named: Asked) -> Response:
    """People's words that stand, about it or its look. `silences` is null where no goal could use one."""
    if viewed.trace:
        return as_json({"closed": FIXED})
    with reading(viewed) as memory:
        entity = entity_of(memory, named)
        facts = words_about(memory, entity, MOST_FACTS)
    preview = viewed.previews.latest(entity.camera) if entity.camera else None
    faint = _is_faint(viewed, named)
    words = [
        fact.to_json()
        | {"misses": faint and fact.subject == entity.look and "floor" not in fact.details}
        | {"silences": preview and assertion_of(fact) and _silenced(fact, preview.plan, entity.label)}
        for fact in facts
    ]
    return as_json({"label": entity.label, "look": entity.look, "facts": words})


@router.post("/told")
def tell(viewed: Viewed, body: Body) -> Response:
    said = decoded(body, _AssertionBody)
    with changing(viewed) as memory:
        entity = entity_of(memory, said)
        subject = entity.look if said.alike else entity.name
        if subject is None:
            raise InputError(f"the camera does not know what {entity.name} looks like")
        predicate, value = (said.attribute, said.value) if said.value.strip() else ("is", said.attribute)
        cited = (said.incident,) if said.incident else ()
        claim = Claim(
            *(subject, predicate, value, actor_or_user(None), FactSource.PERSON, CONFIDENCE, cited),
            camera=entity.camera,
            commitment=True,
            details={"floor": LINK} if said.alike and _is_faint(viewed, said) else {},
        )
        claim = bind_to_entity(memory, claim)
        if entity.run and claim.details.get("run", entity.run) != entity.run:
            raise InputError(f"this {subject} is of an earlier watch, and another has its name now")
        written = write(memory, claim)
    return as_json(written)
