"""The daily pass: digests, aliases, rulings, predicates worth promoting, and last of all forgetting."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from percept.common.limits import MAX_FACTS
from percept.memory.consolidation.alias_discovery import FoundAlias, find_aliases
from percept.memory.consolidation.digests import digest_days
from percept.memory.consolidation.forgetting import count_facts, forget
from percept.memory.consolidation.forgotten import ForgottenEntry
from percept.memory.consolidation.resolution import (
    ClassifiedPair,
    classify_conflicts,
    make_classifier,
    remember_fitness,
)
from percept.memory.facts import Fact
from percept.memory.memory import Memory
from percept.memory.predicates import TRIAL, vocabulary
from percept.memory.trust.beliefs import PROMOTABLE_USES

if TYPE_CHECKING:
    from percept.judge.client import Judge

PROMOTE_FROM_SUBJECTS = 2


class PromotablePredicate(Struct, frozen=True):
    predicate: str
    uses: int
    subjects: int


class ConsolidationResult(Struct, frozen=True):
    digests: list[Fact]
    """New or changed."""
    aliases: list[FoundAlias]
    judged: list[ClassifiedPair]
    promotable: list[PromotablePredicate]
    forgotten: list[ForgottenEntry]
    over: int
    """Facts beyond the bound that could not be forgotten."""
    calls: int
    fallback: str | None
    """Why the model was set aside, if it was."""

    def to_json(self) -> dict[str, Any]:
        return {
            "digests": [fact.to_json() for fact in self.digests],
            "aliases": msgspec.to_builtins(self.aliases),
            "judged": [each.to_json() for each in self.judged],
            "promotable": msgspec.to_builtins(self.promotable),
            "forgotten": [each.to_json() for each in self.forgotten],
        } | {"over": self.over, "calls": self.calls, "fallback": self.fallback}


def consolidate(
    memory: Memory,
    judge: Judge | None,
    *,
    calls: int = 20,
    max_facts: int = MAX_FACTS,
    stop: threading.Event | None = None,
) -> ConsolidationResult:
    """Its transactions are short, and none spans a model call. `stop` ends it between two of them."""
    pairs = make_classifier(memory, judge, calls, stop)
    digests = digest_days(memory, stop)
    judged = [] if pairs.stop.is_set() else list(classify_conflicts(memory, pairs))
    aliases = [] if pairs.stop.is_set() else find_aliases(memory, pairs)
    remember_fitness(memory, pairs)
    forgotten = forget(memory, max_facts, stop=stop)
    over = max(count_facts(memory) - max_facts, 0)
    return ConsolidationResult(
        digests, aliases, judged, promotable(memory), forgotten, over, pairs.calls_made, pairs.set_aside
    )


def promotable(memory: Memory) -> list[PromotablePredicate]:
    """Most used first."""
    found = []
    for name, predicate in vocabulary(memory).items():
        if name.startswith(TRIAL) and predicate.uses >= PROMOTABLE_USES:
            ((subjects,),) = memory.rows(
                "SELECT count(DISTINCT subject_key) FROM facts WHERE predicate = ?", name
            )
            if subjects >= PROMOTE_FROM_SUBJECTS:
                found.append(PromotablePredicate(name, predicate.uses, subjects))
    return sorted(found, key=lambda each: -each.uses)
