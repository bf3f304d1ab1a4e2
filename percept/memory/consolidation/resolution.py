"""A pass over the flagged pairs: each gets a ruling, and on request the sure ones are settled."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from enum import StrEnum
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
from percept.memory.consolidation.pair_rules import MECHANICAL
from percept.memory.consolidation.sweep import hidden_pairs, side_of
from percept.memory.facts import Fact, FactSource, FactStatus
from percept.memory.memory import Memory

FIT_MODEL = "fit_model"
"""The bookmark that names the model which last got the controls right."""


class PairOutcome(StrEnum):
    RESOLVED = "resolved"
    RESOLVABLE = "resolvable"
    """`--resolve` would settle it."""
    CLEARED = "cleared"
    """The sweep found it, and it is no conflict."""
    UNSURE = "unsure"
    CONTRADICTION = "contradiction"
    COMMITMENT = "commitment"
    """Settling it would close a person's commitment on the word of something else."""


class ClassifiedPair(Struct, frozen=True):
    conflict: Conflict
    ruling: PairRuling
    outcome: PairOutcome
    kept: str | None
    """The fact that stands afterwards, where the other does not."""
    swept: bool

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
    pairs = PairClassifier(judge, calls, stop=stop)
    pairs.fit = judge is not None and memory.bookmark(FIT_MODEL) == pairs.name
    return pairs


def remember_fitness(memory: Memory, judge: PairClassifier) -> None:
    if judge.fit:
        memory.set_bookmark(FIT_MODEL, judge.name)


def classify_conflicts(
    memory: Memory,
    judge: PairClassifier,
    *,
    only: str | None = None,
    resolve: bool = False,
    sweep: bool = False,
) -> Iterator[ClassifiedPair]:
    """A model's earlier ruling is used again, unless the pair is named in `only`."""
    flagged = open_conflicts(memory, only=only)
    if only is not None and not flagged:
        raise InputError(f"there is no open conflict '{only}'", hint="List them with: percept memory beliefs")
    found = [
        Conflict(conflict_id(one.id, other.id), one, other, memory.clock(), None)
        for one, other in (hidden_pairs(memory) if sweep else ())
    ]
    for conflict, swept in [(each, False) for each in flagged] + [(each, True) for each in found]:
        ruling = _ruling(memory, judge, conflict, again=only is not None)
        if judge.stop.is_set():
            break
        cleared = swept and ruling.relation is PairRelation.COMPATIBLE
        # Rules cost nothing to run again, and a model may yet see what they don't.
        if cleared and ruling.judge == MECHANICAL:
            continue
        with memory.writing():
            judged = _record(memory, conflict, ruling, resolve=resolve, swept=swept)
        if judged:
            yield judged


def would_act(ruling: PairRuling) -> bool:
    return ruling.confidence >= ACTS_FROM and ruling.relation is not PairRelation.CONTRADICTS


def _ruling(memory: Memory, judge: PairClassifier, conflict: Conflict, *, again: bool) -> PairRuling:
    query = "SELECT 1 FROM ties WHERE kind = 'contradicts' AND target IN (?1, ?2) AND origin IN (?1, ?2)"
    if memory.rows(query, conflict.first.id, conflict.second.id):
        return PairRuling(
            PairRelation.CONTRADICTS, 0.9, "one was written as a correction of the other", MECHANICAL
        )
    if conflict.ruling and conflict.ruling.judge != MECHANICAL and not again:
        return conflict.ruling
    return judge.rule_on(side_of(memory, conflict.first), side_of(memory, conflict.second))


def _record(
    memory: Memory, asked: Conflict, ruling: PairRuling, *, resolve: bool, swept: bool
) -> ClassifiedPair | None:
    """None where the pair was settled, or a fact closed, while the model thought."""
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
    if not would_act(ruling):
        return (
            PairOutcome.CONTRADICTION if ruling.relation is PairRelation.CONTRADICTS else PairOutcome.UNSURE,
            None,
        )
    if ruling.relation is PairRelation.COMPATIBLE:
        return PairOutcome.RESOLVABLE, None
    lost, kept = sorted((conflict.first, conflict.second), key=lambda fact: fact.since)
    if ruling.relation is PairRelation.DUPLICATE:
        kept, lost = sorted((lost, kept), key=_weight, reverse=True)
    if lost.committed_by and not kept.committed_by:
        return PairOutcome.COMMITMENT, None
    return PairOutcome.RESOLVABLE, kept.id


def _weight(fact: Fact) -> tuple[bool, bool, bool, float]:
    return (
        fact.committed_by is not None,
        fact.source is FactSource.PERSON,
        not fact.source.is_hearsay,
        fact.confidence,
    )
