"""Searches the facts by their words, in SQLite's full-text index.

The index has its own tokeniser and stemmer, which stored data depends on. So words go to it as typed, and
never as FTS5 syntax. Only the newest matches are ranked, so a common word costs no more than a rare one.
"""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import dataclass, replace

from percept.common.errors import InputError
from percept.common.limits import LONGEST_TEXT
from percept.memory.facts import Fact, FactSource, key_of
from percept.memory.language.words import STOP_WORDS, word_set
from percept.memory.memory import FactFilter, Memory, json_text

MAX_TERMS = 16
MAX_ALIAS_WORDS = 6
MAX_ALIASES_SEARCHED = 32
_IGNORED = STOP_WORDS | word_set("""
    anything find happen happened know last list many much near s saw see seen show something tell
""")
"""These include the words that a search is phrased with, whatever it is for."""
_TYPED_FOR = {
    "person": "anybody anyone people somebody someone",
    "visited": "arrive arrived came come comes",
    "left": "leave leaves leaving",
}
_STORED_AS = {word: stored for stored, words in _TYPED_FOR.items() for word in words.split()}
_BREAKS = re.compile(r"""[\s\x00-\x1f\ud800-\udfff\ufe0f\ufeff,;!?"“”„()\[\]{}*^|<>。、]+""")
_EDGES = re.compile(r"^[!-/:-@\[-`{-~\u00a1\u00ab\u00bf\u2010-\u2027]+|['\u2019]s\W*$")
_TRAILING = "#$%&'+-./:=@\\_`~\u00bb\u2013\u2014\u2019\u2026"
# Thai to Burmese, Khmer, kana, Han and Hangul, in which blanks don't set words apart.
_UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True)
class SearchTerm:
    """A word, or a name of several words. A fact has it if it has any of the spellings."""

    spellings: tuple[str, ...]
    """The spelling that was typed, and then its aliases."""
    prefix: bool = False

    @property
    def indexed(self) -> bool:
        """Whether the index can find it. The index holds no symbols, and no part of a word."""
        return all(any(map(str.isalnum, each)) and not _UNSPACED.search(each) for each in self.spellings)

    @property
    def expression(self) -> str:
        return f"({' OR '.join(_fts_phrase(each) + '*' * self.prefix for each in self.spellings)})"


def _fts_phrase(text: str) -> str:
    """Quotes text as an FTS5 phrase. So `cup-3` is 'cup' and then '3', which `cup-30` is not."""
    return '"' + " ".join(_BREAKS.split(text)) + '"'


def _search_terms(memory: Memory, text: str) -> list[SearchTerm]:
    """Returns the first terms of a search, without stop words unless there are no others."""
    if len(text) > LONGEST_TEXT:
        raise InputError(f"the search is longer than the limit of {LONGEST_TEXT:,} characters")
    pieces = _BREAKS.split(unicodedata.normalize("NFC", text))
    words = [word for piece in pieces if (word := _EDGES.sub("", piece).rstrip(_TRAILING))]
    names, terms, start = _known_names(memory, words), [], 0
    while start < len(words):
        runs = (words[start : start + length] for length in range(MAX_ALIAS_WORDS, 0, -1))
        run = next((run for run in runs if key_of(" ".join(run)) in names), [words[start]])
        typed, start = " ".join(run), start + len(run)
        key = key_of(typed)
        if key in names:
            terms.append(_term(typed, *memory.keys_of(key)[:MAX_ALIASES_SEARCHED]))
        elif key not in _IGNORED:
            terms.append(_term(typed, _STORED_AS.get(key, key)))
    return list(dict.fromkeys(terms or map(_term, words)))[:MAX_TERMS]


def _term(*spellings: str) -> SearchTerm:
    return SearchTerm(tuple(dict.fromkeys(each.lower() for each in spellings)))


def _known_names(memory: Memory, words: list[str]) -> set[str]:
    """Returns the keys of the runs of words that are an alias, or have one."""
    runs = {
        key_of(" ".join(words[start : start + length]))
        for start in range(len(words))
        for length in range(1, MAX_ALIAS_WORDS + 1)
    }
    rows = memory.rows(
        "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM aliases WHERE aliases.key = value)"
        " OR EXISTS (SELECT 1 FROM aliases WHERE entity_key = value)",
        json_text(list(runs)),
    )
    return {key for (key,) in rows}


COMMON = 256
"""A word that is in this many facts weighs as little as one that is in all."""
NOTABLE_RANKED = 300
"""How many of the newest matches in the `notable` index are ranked."""
SHORTEST_PREFIX = 4
MAX_GROUP_SEEDS = 4
_BLOCKS = """WITH RECURSIVE blocks (block) AS (
    SELECT min(seq) >> 10 FROM facts UNION ALL
    SELECT (SELECT min(seq) >> 10 FROM facts WHERE seq >= (block + 1) << 10) FROM blocks WHERE block NOT NULL
) SELECT min(block) << 10, (max(block) + 1) << 10 FROM blocks
WHERE EXISTS (SELECT 1 FROM facts WHERE source = 'camera' AND seq >> 10 = block AND until >= ?)
AND EXISTS (SELECT 1 FROM facts WHERE source = 'camera' AND seq >> 10 = block AND since < ?)"""
"""Finds the range of `seq` that can hold camera facts of a period, in blocks of 1,024."""
_WORDING = "lower(facts.subject || ' ' || facts.object || ' ' || facts.note)"

TermGroup = frozenset[SearchTerm]


def by_words(memory: Memory, text: str, within: FactFilter, limit: int) -> list[tuple[Fact, float]]:
    """Returns the facts that have all the words, or else the most, each with a score from 0 to 1."""
    finder, weights, total_weight = _CandidateFinder(memory, within, limit), {}, 0.0
    for typed in _search_terms(memory, text):
        term, count = _with_count(memory, typed)
        weight = math.log(2 + COMMON / max(count, 1))
        total_weight += weight
        if count:
            weights[term] = weight
    found: dict[str, tuple[Fact, float]] = {}
    shares = {
        group: sum(map(weights.__getitem__, group)) / total_weight for group in _groups(finder, weights)
    }
    for group in sorted(shares, key=shares.__getitem__, reverse=True):
        if sum(score >= shares[group] for _, score in found.values()) >= limit:
            break
        names = {key_of(each) for term in group for each in term.spellings} | {key_of(text)}
        for fact in finder.having(group):
            found.setdefault(fact.id, (fact, shares[group] * _rank(fact, names)))
    return list(found.values())


def _with_count(memory: Memory, term: SearchTerm) -> tuple[SearchTerm, int]:
    """Counts the facts that have a term, up to `COMMON`. A word that none has is tried as a prefix."""
    if not term.indexed:
        return term, 1
    query = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    count = memory.rows(query, term.expression, COMMON)[0][0]
    typed = term.spellings[0]
    if count or term.prefix or not typed.isalpha() or len(typed) < SHORTEST_PREFIX:
        return term, count
    return _with_count(memory, replace(term, spellings=(typed,), prefix=True))


def _groups(finder: _CandidateFinder, weights: dict[SearchTerm, float]) -> list[TermGroup]:
    """Returns the groups to search for: all the terms if one fact has them, else subsets led by rare ones."""
    if not weights or finder.has(frozenset(weights)):
        return [frozenset(weights)] if weights else []
    rarest = sorted(weights, key=weights.__getitem__, reverse=True)
    rarest = [term for term in rarest if finder.has(frozenset([term]))]
    groups = []
    for start in rarest[:MAX_GROUP_SEEDS]:
        group = frozenset([start])
        groups.append(group)
        for term in rarest:
            if finder.has(group | {term}):
                group |= {term}
        groups.append(group)
    return groups


def _rank(fact: Fact, names: set[str]) -> float:
    """Scores a fact higher if the words are its subject, if it was told and not seen, and if it is short."""
    named = 0.2 if key_of(fact.subject) in names else 0.1 if key_of(fact.object) in names else 0.0
    reported = 0.0 if fact.source in (FactSource.CAMERA, FactSource.DERIVED) else 0.15
    length = len(fact.subject) + len(fact.object)
    return 0.55 + named + reported + 0.1 / (1 + length // 60)


class _CandidateFinder:
    """Finds the best facts that have every term of a group and pass the filters."""

    def __init__(self, memory: Memory, within: FactFilter, limit: int) -> None:
        self._memory, self._limit, self._tests = memory, limit, within.tests()
        self._known: dict[TermGroup, bool] = {}
        places = {"camera": within.camera, "zone": within.zone}
        self._places = [
            f"{column} : {_fts_phrase(name)}"
            for column, name in places.items()
            if name and name.isascii() and SearchTerm((name,)).indexed
        ]
        self._span = 0, 2**62
        if within.since is not None or within.until is not None:
            since = -math.inf if within.since is None else within.since
            first, last = memory.rows(_BLOCKS, since, math.inf if within.until is None else within.until)[0]
            self._span = first or 0, last or 0

    def has(self, group: TermGroup) -> bool:
        if group not in self._known:
            self._known[group] = bool(self._find(group, 1, 1))
        return self._known[group]

    def having(self, group: TermGroup) -> list[Fact]:
        return self._find(group, 2 * self._limit, max(NOTABLE_RANKED, 2 * self._limit))

    def _find(self, group: TermGroup, most: int, ranked: int) -> list[Fact]:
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
