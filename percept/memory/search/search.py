"""The entry to search: it runs the search by words and by meaning, and merges their rankings."""

from __future__ import annotations

from msgspec import Struct

from percept.common.errors import InputError
from percept.common.limits import LONGEST_NAME, checked
from percept.memory.facts import Fact, FactStatus
from percept.memory.memory import NO_FILTER, FactFilter, Memory
from percept.memory.search.keywords import by_words


class SearchHit(Struct, frozen=True):
    """A fact that a search found."""

    fact: Fact
    score: float
    """From 0 to 1. It orders the hits of one search, and says nothing of their truth."""


def search(
    memory: Memory, text: str, *, within: FactFilter = NO_FILTER, meaning: bool = False, limit: int = 20
) -> list[SearchHit]:
    """Returns the best hits, past facts included. On a tie, standing facts come first, then the newest."""
    if limit < 1:
        raise InputError(f"the limit must be at least 1, and {limit} is not")
    for what, name in ("camera", within.camera), ("zone", within.zone):
        if name is not None:
            checked(what, name, LONGEST_NAME)
    scored = by_words(memory, text, within, limit)
    if meaning:
        from percept.memory.search.semantic import by_meaning

        scored = _fused(scored, by_meaning(memory, text, within, limit))
    hits = [SearchHit(fact, round(score, 4)) for fact, score in scored]
    hits.sort(key=lambda hit: (-hit.score, hit.fact.status is not FactStatus.STANDING, -hit.fact.since))
    return hits[:limit]


def _fused(*rankings: list[tuple[Fact, float]]) -> list[tuple[Fact, float]]:
    """Merges rankings. A fact that is in several scores `1 - (1 - a)(1 - b)...`."""
    facts, doubts = {}, dict[str, float]()
    for ranking in rankings:
        for fact, score in ranking:
            facts[fact.id], doubts[fact.id] = fact, doubts.get(fact.id, 1.0) * (1 - score)
    return [(fact, 1 - doubts[name]) for name, fact in facts.items()]
