"""Classifies the open conflicts, and on request settles those whose class is sure.

The sweep finds conflicts that a write can't see, since a write compares only one subject's one predicate.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from itertools import combinations, islice
from typing import Any

from msgspec import Struct

from percept.common.errors import InputError
from percept.judge.client import Judge
from percept.memory.conflicts import (
    Conflict,
    PairRelation,
    PairRuling,
    conflict_id,
    flag,
    open_conflicts,
    settle,
    store_ruling,
)
from percept.memory.consolidation.classifier import ACTS_FROM, PairClassifier
from percept.memory.consolidation.pair_rules import (
    MECHANICAL,
    ComparedFact,
    classify_by_rules,
    oriented,
    spelling_key,
)
from percept.memory.facts import Fact, FactSource, FactStatus, key_of
from percept.memory.language.lexicon import predicate_family
from percept.memory.memory import Memory, json_text
from percept.memory.predicates import PredicateKind, vocabulary

FIT_MODEL = "fit_model"
"""The bookmark that names the model which last got the controls right."""
FACTS_A_SUBJECT = 24
"""Only this many of a subject's newest facts are compared."""
PAIRS_A_SUBJECT = 5
MAX_PAIRS = 500
_NEVER_PAIRED = ("concern", "lesson", "rejects")


class PairOutcome(StrEnum):
    """What was done with a classified pair, or why it was left open."""

    RESOLVED = "resolved"
    RESOLVABLE = "resolvable"
    """`--resolve` would settle it."""
    CLEARED = "cleared"
    """The sweep found it, and it is no conflict."""
    UNSURE = "unsure"
    CONTRADICTION = "contradiction"
    COMMITMENT = "commitment"
    """Settling it would close a person's commitment in favour of a fact that is none."""


class ClassifiedPair(Struct, frozen=True):
    """A conflict with its new ruling, and what came of it."""

    conflict: Conflict
    ruling: PairRuling
    outcome: PairOutcome
    kept: str | None
    """The fact that stands afterwards, where the other does not."""
    swept: bool
    """The sweep found the pair: no write had flagged it."""

    def to_json(self) -> dict[str, Any]:
        ruling, pair = self.ruling, self.conflict
        return {
            "conflict": pair.id,
            "first": pair.first.to_json(),
            "second": pair.second.to_json(),
            **{name: getattr(ruling, name) for name in ruling.__struct_fields__},
            "outcome": self.outcome,
            "kept": self.kept,
            "swept": self.swept,
        }


def make_classifier(
    memory: Memory, judge: Judge | None, calls: int, stop: threading.Event | None = None
) -> PairClassifier:
    """Builds a classifier that skips the controls if its model has passed them before."""
    classifier = PairClassifier(judge, calls, stop=stop)
    classifier.fit = judge is not None and memory.bookmark(FIT_MODEL) == classifier.name
    return classifier


def remember_fitness(memory: Memory, classifier: PairClassifier) -> None:
    """Records that the model passed the controls, so that later passes skip them."""
    if classifier.fit:
        memory.set_bookmark(FIT_MODEL, classifier.name)


def classify_conflicts(
    memory: Memory,
    classifier: PairClassifier,
    *,
    only: str | None = None,
    resolve: bool = False,
    sweep: bool = False,
) -> Iterator[ClassifiedPair]:
    """Classifies each open conflict, and with `sweep` also pairs that were never flagged.

    A model's earlier ruling is used again, unless the pair is named in `only`.
    """
    flagged = open_conflicts(memory, only=only)
    if only is not None and not flagged:
        raise InputError(f"there is no open conflict '{only}'", hint="List them with: percept memory beliefs")
    found = [
        Conflict(conflict_id(one.id, other.id), one, other, memory.clock(), None)
        for one, other in (hidden_pairs(memory) if sweep else ())
    ]
    for conflict, swept in [(each, False) for each in flagged] + [(each, True) for each in found]:
        ruling = _ruling(memory, classifier, conflict, again=only is not None)
        if classifier.stop.is_set():
            break
        cleared = swept and ruling.relation is PairRelation.COMPATIBLE
        # Rules cost nothing to run again, and a model may yet see what they don't.
        if cleared and ruling.judge == MECHANICAL:
            continue
        with memory.writing():
            classified = _apply_ruling(memory, conflict, ruling, resolve=resolve, swept=swept)
        if classified:
            yield classified


def would_act(ruling: PairRuling) -> bool:
    """Returns whether `--resolve` acts on such a ruling. A contradiction is always left to a person."""
    return ruling.confidence >= ACTS_FROM and ruling.relation is not PairRelation.CONTRADICTS


def compared_fact(memory: Memory, fact: Fact) -> ComparedFact:
    """Returns a fact under its entities' own names, so that the classifier need not know their aliases."""
    subject, value = (
        key if (key := memory.keys_of(name)[0]) != key_of(name) else name
        for name in (fact.subject, fact.object)
    )
    return ComparedFact(subject, fact.predicate, value, fact.source, fact.since)


def hidden_pairs(memory: Memory) -> Iterator[tuple[Fact, Fact]]:
    """Yields suspect pairs, earlier fact first.

    A pair that was ever flagged is skipped, so the next sweep goes further.
    """
    events = [name for name, each in vocabulary(memory).items() if each.kind is PredicateKind.EVENT]
    subjects = defaultdict[str, list[tuple[Fact, ComparedFact]]](list)
    for fact in memory.select(
        "WHERE status = 'standing' AND predicate NOT IN (SELECT value FROM json_each(?))"
        " ORDER BY since DESC, seq DESC",
        json_text([*events, *_NEVER_PAIRED]),
    ):
        side = compared_fact(memory, fact)
        if len(group := subjects[spelling_key(oriented(side).subject)]) < FACTS_A_SUBJECT:
            group.append((fact, side))
    pairs = (
        pair for group in subjects.values() for pair in islice(_suspects(memory, group), PAIRS_A_SUBJECT)
    )
    return islice(pairs, MAX_PAIRS)


def _ruling(memory: Memory, classifier: PairClassifier, conflict: Conflict, *, again: bool) -> PairRuling:
    query = "SELECT 1 FROM ties WHERE kind = 'contradicts' AND target IN (?1, ?2) AND origin IN (?1, ?2)"
    if memory.rows(query, conflict.first.id, conflict.second.id):
        return PairRuling(
            PairRelation.CONTRADICTS, 0.9, "one was written as a correction of the other", MECHANICAL
        )
    if conflict.ruling and conflict.ruling.judge != MECHANICAL and not again:
        return conflict.ruling
    return classifier.classify(compared_fact(memory, conflict.first), compared_fact(memory, conflict.second))


def _apply_ruling(
    memory: Memory, asked: Conflict, ruling: PairRuling, *, resolve: bool, swept: bool
) -> ClassifiedPair | None:
    """Stores a ruling and acts on it. Returns None if the pair was settled, or a fact closed, meanwhile."""
    first, second = memory.find(asked.first.id), memory.find(asked.second.id)
    if not first or not second or (swept and {first.status, second.status} != {FactStatus.STANDING}):
        return None
    if not flag(memory, first.id, second.id):
        return None
    conflict = Conflict(asked.id, first, second, asked.raised, ruling)
    store_ruling(memory, conflict, ruling)
    outcome, kept = _plan(conflict, ruling)
    if swept and ruling.relation is PairRelation.COMPATIBLE:
        outcome = PairOutcome.CLEARED
    elif resolve and outcome is PairOutcome.RESOLVABLE:
        outcome = PairOutcome.RESOLVED
    if outcome in (PairOutcome.CLEARED, PairOutcome.RESOLVED):
        settle(memory, conflict, ruling.relation, ruling.judge, kept)
    return ClassifiedPair(conflict, ruling, outcome, kept, swept)


def _plan(conflict: Conflict, ruling: PairRuling) -> tuple[PairOutcome, str | None]:
    """Returns what can be done with the pair, and the fact that would be kept."""
    if not would_act(ruling):
        return (
            PairOutcome.CONTRADICTION if ruling.relation is PairRelation.CONTRADICTS else PairOutcome.UNSURE,
            None,
        )
    if ruling.relation is PairRelation.COMPATIBLE:
        return PairOutcome.RESOLVABLE, None
    lost, kept = sorted((conflict.first, conflict.second), key=lambda fact: fact.since)
    if ruling.relation is PairRelation.DUPLICATE:
        kept, lost = sorted((lost, kept), key=_keep_rank, reverse=True)
    if lost.committed_by and not kept.committed_by:
        return PairOutcome.COMMITMENT, None
    return PairOutcome.RESOLVABLE, kept.id


def _keep_rank(fact: Fact) -> tuple[bool, bool, bool, float]:
    """Ranks a duplicate: a commitment first, then a person's claim, then a first-hand one, then the surer."""
    return (
        fact.committed_by is not None,
        fact.source is FactSource.PERSON,
        not fact.source.is_hearsay,
        fact.confidence,
    )


def _suspects(memory: Memory, group: list[tuple[Fact, ComparedFact]]) -> Iterator[tuple[Fact, Fact]]:
    """Yields the pairs that the rules suspect, and then those in which only a model might see a conflict."""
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
    """Returns whether two facts may be about the same entity at the same time.

    Symbols start again on each camera and in each run, and the watch reconciles what it sees itself.
    """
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
