"""The memory, as the pages open it, and its facts as they show them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fastapi import HTTPException

from percept.core.surprise import remark_field
from percept.memory.facts import Fact
from percept.memory.memory import Memory
from percept.memory.trust.confidence import Trust
from visualizer.artifacts import pictured
from visualizer.viewed_state import ViewedState

CONFIDENCE = 0.9
"""Of what a person says on a page, as on the command line."""
FIXED = "This is a trace, which nothing can be told. Open the watch's state for that."
_NAMING = ("at", "visited", "left", "owner")
"""The predicates whose object is another entity or a place, rather than a value."""


def reading(viewed: ViewedState) -> Memory:
    """A state that has no memory stays without one."""
    return Memory(viewed.state, create=False)


@contextmanager
def changing(viewed: ViewedState) -> Iterator[Memory]:
    """In one transaction. A trace's memory is temporary, so a change to it would be lost without a word."""
    if viewed.trace:
        raise HTTPException(409, FIXED)
    with Memory(viewed.state) as memory, memory.writing():
        yield memory


def names_another(fact: Fact) -> bool:
    return fact.predicate in _NAMING


def described(
    viewed: ViewedState, memory: Memory, facts: Sequence[Fact], *, pictures: bool = False
) -> list[dict[str, Any]]:
    """With `pictures`, each has the first incident that it cites and that is still kept."""
    trust = Trust(memory)
    documents = [
        trust.to_json(fact)
        | {"object_is_name": names_another(fact)}
        | remark_field(fact.details.get("surprise"))
        for fact in facts
    ]
    if pictures:
        with viewed.history() as history:
            for fact, document in zip(facts, documents, strict=True):
                cited = (history.incident(each) for each in fact.citations if each.startswith("inc_"))
                incident = next(filter(None, cited), None)
                document["incident"] = incident and pictured(viewed, incident)
    return documents
