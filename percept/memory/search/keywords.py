"""Search by words. Only the newest matches are ranked, so a common word costs no more than a rare one."""

from __future__ import annotations

import math
from dataclasses import replace

from percept.memory.facts import Fact, FactSource, key_of
from percept.memory.memory import FactFilter, Memory
from percept.memory.search.search_terms import SearchTerm, quoted, terms_of

COMMON = 256
"""A word in so many facts tells as little as one in all."""
NOTABLE_RANKED = 300
SHORTEST_PREFIX = 4
MOST_STARTS = 4
_BLOCKS = """WITH RECURSIVE blocks (block) AS (
    SELECT min(seq) >> 10 FROM facts UNION ALL
    SELECT (SELECT min(seq) >> 10 FROM facts WHERE seq >= (block + 1) << 10) FROM blocks WHERE block NOT NULL
) SELECT min(block) << 10, (max(block) + 1) << 10 FROM blocks
WHERE EXISTS (SELECT 1 FROM facts WHERE source = 'camera' AND seq >> 10 = block AND until >= ?)
AND EXISTS (SELECT 1 FROM facts WHERE source = 'camera' AND seq >> 10 = block AND since < ?)"""
_WORDING = "lower(facts.subject || ' ' || facts.object || ' ' || facts.note)"

Group = frozenset[SearchTerm]


def by_words(memory: Memory, text: str, within: FactFilter, limit: int) -> list[tuple[Fact, float]]:
    """Facts that have all the words, else those that have the most. A score lies from 0 to 1."""
    finder, weights, whole = _CandidateFinder(memory, within, limit), {}, 0.0
    for typed in terms_of(memory, text):
        term, count = _counted(memory, typed)
        weight = math.log(2 + COMMON / max(count, 1))
        whole += weight
        if count:
            weights[term] = weight
    found: dict[str, tuple[Fact, float]] = {}
    shares = {group: sum(map(weights.__getitem__, group)) / whole for group in _groups(finder, weights)}
    for group in sorted(shares, key=shares.__getitem__, reverse=True):
        if sum(score >= shares[group] for _, score in found.values()) >= limit:
            break
        names = {key_of(each) for term in group for each in term.spellings} | {key_of(text)}
        for fact in finder.having(group):
            found.setdefault(fact.id, (fact, shares[group] * _fit(fact, names)))
    return list(found.values())


def _counted(memory: Memory, term: SearchTerm) -> tuple[SearchTerm, int]:
    """How many facts have it, up to `COMMON`. A word that none has is tried as the start of one."""
    if not term.indexed:
        return term, 1
    query = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    count = memory.rows(query, term.expression, COMMON)[0][0]
    typed = term.spellings[0]
    if count or term.prefix or not typed.isalpha() or len(typed) < SHORTEST_PREFIX:
        return term, count
    return _counted(memory, replace(term, spellings=(typed,), prefix=True))


def _groups(finder: _CandidateFinder, weights: dict[SearchTerm, float]) -> list[Group]:
    """All the terms, if a fact has them. Else each of the rarest, with as many others as go with it."""
    if not weights or finder.has(frozenset(weights)):
        return [frozenset(weights)] if weights else []
    rarest = sorted(weights, key=weights.__getitem__, reverse=True)
    rarest = [term for term in rarest if finder.has(frozenset([term]))]
    groups = []
    for start in rarest[:MOST_STARTS]:
        group = frozenset([start])
        groups.append(group)
        for term in rarest:
            if finder.has(group | {term}):
                group |= {term}
        groups.append(group)
    return groups


def _fit(fact: Fact, names: set[str]) -> float:
    """Highest where the words are its subject, where it was told rather than seen, and where it is short."""
    named = 0.2 if key_of(fact.subject) in names else 0.1 if key_of(fact.object) in names else 0.0
    told = 0.0 if fact.source in (FactSource.CAMERA, FactSource.DERIVED) else 0.15
    length = len(fact.subject) + len(fact.object)
    return 0.55 + named + told + 0.1 / (1 + length // 60)


class _CandidateFinder:
    """The best candidates that have every term of a group, and pass the filters."""

    def __init__(self, memory: Memory, within: FactFilter, limit: int) -> None:
        self._memory, self._limit, self._tests = memory, limit, within.tests()
        self._known: dict[Group, bool] = {}
        places = {"camera": within.camera, "zone": within.zone}
        self._places = [
            f"{column} : {quoted(name)}"
            for column, name in places.items()
            if name and name.isascii() and SearchTerm((name,)).indexed
        ]
        self._span = 0, 2**62
        if within.since is not None or within.until is not None:
            since = -math.inf if within.since is None else within.since
            first, last = memory.rows(_BLOCKS, since, math.inf if within.until is None else within.until)[0]
            self._span = first or 0, last or 0

    def has(self, group: Group) -> bool:
        if group not in self._known:
            self._known[group] = bool(self._find(group, 1, 1))
        return self._known[group]

    def having(self, group: Group) -> list[Fact]:
        return self._find(group, 2 * self._limit, max(NOTABLE_RANKED, 2 * self._limit))

    def _find(self, group: Group, most: int, ranked: int) -> list[Fact]:
        tests, values = ["1", *self._tests], list(self._tests.values())
        for term in group:
            if not term.indexed:
                tests.append(f"({' OR '.join([f'instr({_WORDING}, ?)'] * len(term.spellings))})")
                values += term.spellings
        passes, select = " AND ".join(tests), self._memory.select
        expressions = sorted(term.expression for term in group if term.indexed)
        if not expressions:
            return select(f"WHERE {passes} ORDER BY seq DESC LIMIT ?", *values, most)
        match = " AND ".join(expressions + self._places)
        notable = select(
            "WHERE seq IN (SELECT seq FROM (SELECT seq, status, bm25(notable, 4, 1, 2) AS fit FROM notable"
            f" CROSS JOIN facts ON seq = notable.rowid WHERE notable MATCH ? AND {passes}"
            " ORDER BY notable.rowid DESC LIMIT ?) ORDER BY status != 'standing', fit, seq DESC LIMIT ?)",
            *(match, *values, ranked, most),
        )
        return notable + select(
            "WHERE seq IN (SELECT seq FROM words CROSS JOIN facts ON seq = words.rowid"
            f" WHERE words MATCH ? AND words.rowid >= ? AND words.rowid < ? AND {passes}"
            " ORDER BY words.rowid DESC LIMIT ?)",
            *(match, *self._span, *values, most),
        )
