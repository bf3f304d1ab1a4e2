"""Finding pairs that a write can't see, since it looks only at one subject's one predicate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

from percept.memory.conflicts import PairRelation, conflict_id
from percept.memory.consolidation.pair_rules import ComparedFact, classify_by_rules, oriented, spelling_key
from percept.memory.facts import Fact, FactSource, key_of
from percept.memory.language.lexicon import predicate_family
from percept.memory.memory import Memory, json_text
from percept.memory.predicates import PredicateKind, vocabulary

FACTS_A_SUBJECT = 24
"""The newest so many are compared."""
PAIRS_A_SUBJECT = 5
MAX_PAIRS = 500
_NEVER_PAIRED = ("concern", "lesson", "rejects")


def side_of(memory: Memory, fact: Fact) -> ComparedFact:
    """Under the entities' own names, so that a judge need not know their aliases."""
    subject, value = (
        key if (key := memory.keys_of(name)[0]) != key_of(name) else name
        for name in (fact.subject, fact.object)
    )
    return ComparedFact(subject, fact.predicate, value, fact.source, fact.since)


def hidden_pairs(memory: Memory) -> Iterator[tuple[Fact, Fact]]:
    """Earlier fact first. A pair that was ever flagged is passed over, so the next sweep goes further."""
    events = [name for name, each in vocabulary(memory).items() if each.kind is PredicateKind.EVENT]
    subjects = defaultdict[str, list[tuple[Fact, ComparedFact]]](list)
    for fact in memory.select(
        "WHERE status = 'standing' AND predicate NOT IN (SELECT value FROM json_each(?))"
        " ORDER BY since DESC, seq DESC",
        json_text([*events, *_NEVER_PAIRED]),
    ):
        side = side_of(memory, fact)
        if len(group := subjects[spelling_key(oriented(side).subject)]) < FACTS_A_SUBJECT:
            group.append((fact, side))
    pairs = (
        pair for group in subjects.values() for pair in islice(_suspects(memory, group), PAIRS_A_SUBJECT)
    )
    return islice(pairs, MAX_PAIRS)


def _suspects(memory: Memory, group: list[tuple[Fact, ComparedFact]]) -> Iterator[tuple[Fact, Fact]]:
    """Those that the rules suspect, and then those in which only a model might see something."""
    doubtful = []
    for (later, one), (earlier, other) in combinations(group, 2):
        if not _comparable(earlier, later):
            continue
        ruling = classify_by_rules(one, other)
        kin = earlier.predicate != later.predicate and predicate_family(
            earlier.predicate
        ) == predicate_family(later.predicate)
        if ruling.relation is PairRelation.COMPATIBLE and not kin:
            continue
        if memory.rows("SELECT 1 FROM conflicts WHERE id = ?", conflict_id(earlier.id, later.id)):
            continue
        if ruling.relation is PairRelation.COMPATIBLE:
            doubtful.append((earlier, later))
        else:
            yield earlier, later
    yield from doubtful


def _comparable(earlier: Fact, later: Fact) -> bool:
    """Symbols start again on each camera and in each run, and the watch reconciles what it sees itself."""
    places = (earlier.camera, later.camera), (earlier.details.get("run"), later.details.get("run"))
    if any(one and other and one != other for one, other in places):
        return False
    if (
        earlier.source is later.source is FactSource.CAMERA
        and "run" in earlier.details
        and "run" in later.details
    ):
        return False
    return earlier.until is None or earlier.until > later.since
