"""Opens the memory for the pages, describes its facts, and works out which entity a link means.

Each camera and each run numbers its own entities, so a symbol alone may name several.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fastapi import HTTPException
from msgspec import Struct

from percept.common.limits import LONGEST_NAME, checked
from percept.core.incidents import surprise_field
from percept.memory.facts import Fact, FactSource, key_of
from percept.memory.memory import Memory, json_text
from percept.memory.trust.confidence import Trust
from percept.store.history import History
from visualizer.artifacts import incident_card
from visualizer.viewed_state import ViewedState

TRACE_IS_READ_ONLY = "This is a trace, which nothing can be told. Open the watch's state for that."
_NAME_PREDICATES = ("at", "visited", "left", "owner")
"""The predicates whose object is another entity or a place, rather than a value."""
MAX_NAMESAKES = 20
_AMONG = "IN (SELECT value FROM json_each(?1))"
_RUN = "json_extract(details, '$.run')"


def read_memory(viewed: ViewedState) -> Memory:
    """Opens the memory for reading. A state that has no memory stays without one."""
    return Memory(viewed.state, create=False)


@contextmanager
def edit_memory(viewed: ViewedState) -> Iterator[Memory]:
    """Opens the memory in one transaction. A trace is refused, since a change would be lost silently."""
    if viewed.trace:
        raise HTTPException(409, TRACE_IS_READ_ONLY)
    with Memory(viewed.state) as memory, memory.writing():
        yield memory


def object_is_name(fact: Fact) -> bool:
    """Says whether the fact's object is an entity or a place, and so gets a link."""
    return fact.predicate in _NAME_PREDICATES


def describe_facts(
    viewed: ViewedState, memory: Memory, facts: Sequence[Fact], *, pictures: bool = False
) -> list[dict[str, Any]]:
    """Returns the facts as JSON. With `pictures`, each has the first cited incident that is still kept."""
    trust = Trust(memory)
    documents = [
        trust.to_json(fact)
        | {"object_is_name": object_is_name(fact)}
        | surprise_field(fact.details.get("surprise"))
        for fact in facts
    ]
    if pictures:
        with viewed.history() as history:
            for fact, document in zip(facts, documents, strict=True):
                cited = (history.incident(each) for each in fact.citations if each.startswith("inc_"))
                incident = next(filter(None, cited), None)
                document["incident"] = incident and incident_card(viewed, incident)
    return documents


class EntityReference(Struct, frozen=True):
    """An entity as a link or a request names it."""

    name: str
    camera: str | None = None
    run: str | None = None
    incident: str | None = None
    """An incident that the entity set off, which identifies the run."""


class EntityRun(Struct, frozen=True):
    """One camera's run in which an entity had the name."""

    camera: str
    run: str
    since: float


class ResolvedEntity(Struct, frozen=True):
    """The one entity that a reference means. The field names are those of the page's JSON."""

    name: str
    """Its own name, even if an alias was asked for."""
    aliases: tuple[str, ...]
    camera: str | None
    run: str | None
    label: str | None
    look: str | None
    """The name of its appearance, such as `look-1`."""
    namesakes: tuple[EntityRun, ...]
    """The other runs that have an entity of this name."""
    claimable: bool
    """Whether it is a thing, and not a place or a part of the set-up, which nobody would call theirs."""


def resolve_entity(memory: Memory, reference: EntityReference) -> ResolvedEntity:
    """Finds the entity that is meant. If the reference leaves that open, it is the one seen last."""
    name = checked("name", reference.name, LONGEST_NAME)
    keys = memory.keys_of(name)
    others = memory.rows("SELECT entity, alias FROM aliases WHERE entity_key = ? ORDER BY key", keys[0])
    name = others[0][0] if others else name
    with History(memory.state) as history:
        incident = history.incident(reference.incident) if reference.incident else None
        latest = history.stays.runs_with(keys[0])
        claimable = bool(latest) or not _is_place_or_goal(memory, history, keys)
    runs = _runs_of(memory, keys)
    camera, run = reference.camera or None, reference.run or None
    if incident and incident.subject and not run:
        during = _runs_of(memory, memory.keys_of(incident.subject))
        near = [each for each in during if each.camera == camera and each.since - 1 <= incident.epoch]
        run = near[0].run if near else None
    if not run:
        known = [*((each.camera, each.run) for each in runs), *latest.items()]
        camera, run = next((each for each in known if camera in (None, each[0])), (None, None))
    seen = [fact.details for fact in facts_about(memory, keys, camera, run, 20) if "label" in fact.details]
    seen += [{"label": incident.label, "appearance": incident.appearance}] if incident else []
    label, appearance = (
        next(filter(None, (each.get(key) for each in seen)), None) for key in ("label", "appearance")
    )
    namesakes = tuple(each for each in runs if (each.camera, each.run) != (camera, run))
    aliases = tuple(alias for _, alias in others)
    appearance = None if appearance == name else appearance
    return ResolvedEntity(name, aliases, camera, run, label, appearance, namesakes, claimable or bool(label))


def _is_place_or_goal(memory: Memory, history: History, keys: list[str]) -> bool:
    """Says whether the name is that of a camera, a zone, a line or a goal, or of where something was."""
    for status in history.cameras():
        lines, goals = (status.plan.lines, status.plan.goals) if status.plan else ((), ())
        names = status.camera, *status.zones, *lines, *(goal.name for goal in goals)
        if any(key_of(name) in keys for name in names):
            return True
    # A key may be at the van, and the van is still a thing if it is somewhere itself.
    located = "SELECT 1 FROM facts WHERE {} AND +predicate IN ('at', 'visited', 'left') LIMIT 1"
    holds, lies = (
        memory.rows(located.format(f"{column} {_AMONG}"), json_text(keys))
        for column in ("object_key", "subject_key")
    )
    return bool(holds and not lies)


def facts_about(
    memory: Memory, keys: list[str], camera: str | None, run: str | None, limit: int
) -> list[Fact]:
    """Returns the facts with one of the keys as their subject, newest first, past ones too."""
    return _select_facts(memory, f"subject_key {_AMONG}", keys, camera, run, limit)


def commitments_about(memory: Memory, entity: ResolvedEntity, limit: int) -> list[Fact]:
    """Returns people's standing commitments about the entity or about its appearance."""
    keys = [key for name in (entity.name, entity.look) if name for key in memory.keys_of(name)]
    condition = f"subject_key {_AMONG} AND committed_by NOTNULL AND status = 'standing'"
    return _select_facts(memory, condition, keys, entity.camera, entity.run, limit)


def facts_naming(
    memory: Memory, keys: list[str], camera: str | None, run: str | None, limit: int
) -> list[Fact]:
    """Returns the facts that have it as their object. For an appearance, those of its entities."""
    if keys[0].startswith("look-"):
        condition = f"source = '{FactSource.CAMERA}' AND json_extract(details, '$.appearance') {_AMONG}"
        return _select_facts(memory, condition, keys, camera, run, limit)
    return _select_facts(memory, f"object_key {_AMONG} AND NOT subject_key {_AMONG}", keys, None, None, limit)


def _select_facts(
    memory: Memory, condition: str, keys: list[str], camera: str | None, run: str | None, limit: int
) -> list[Fact]:
    return memory.select(
        f"WHERE {condition} AND coalesce(camera = ?2, 1) AND coalesce({_RUN} = ?3, 1)"
        " ORDER BY since DESC, seq DESC LIMIT ?4",
        *(json_text(keys), camera, run, limit),
    )


def _runs_of(memory: Memory, keys: list[str]) -> list[EntityRun]:
    """Returns the runs in which an entity had one of the keys, latest first."""
    rows = memory.rows(
        "SELECT camera, json_extract(details, '$.run') AS run, min(since)"
        f" FROM facts WHERE subject_key {_AMONG} AND +predicate = 'visited'"
        " AND camera NOTNULL AND run NOTNULL GROUP BY camera, run ORDER BY 3 DESC LIMIT ?2",
        *(json_text(keys), MAX_NAMESAKES + 1),
    )
    return [EntityRun(*row) for row in rows]
