"""One consolidation pass: digests, conflicts, aliases, forgetting, and predicates worth promoting."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from percept.common.limits import MAX_FACTS
from percept.memory.consolidation.alias_discovery import FoundAlias, find_aliases
from percept.memory.consolidation.digests import DigestWriter
from percept.memory.consolidation.forgetting import ForgottenEntry, count_facts, forget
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
    """A trial predicate that is used enough to be worth promoting."""

    predicate: str
    uses: int
    subjects: int


class ConsolidationResult(Struct, frozen=True):
    """What one pass did."""

    digests: list[Fact]
    """The digests that are new or changed."""
    aliases: list[FoundAlias]
    classified: list[ClassifiedPair]
    promotable: list[PromotablePredicate]
    forgotten: list[ForgottenEntry]
    over: int
    """The number of facts beyond the bound that could not be forgotten."""
    calls: int
    fallback: str | None
    """Why the rules took over from the judge, if they did."""

    def to_json(self) -> dict[str, Any]:
        return {
            "digests": [fact.to_json() for fact in self.digests],
            "aliases": msgspec.to_builtins(self.aliases),
            "judged": [each.to_json() for each in self.classified],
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
    """Runs one pass. Its transactions are short, none spans a model call, and `stop` ends it between two."""
    classifier = make_classifier(memory, judge, calls, stop)
    digests = DigestWriter(memory).update_all(stop)
    classified = [] if classifier.stop.is_set() else list(classify_conflicts(memory, classifier))
    aliases = [] if classifier.stop.is_set() else find_aliases(memory, classifier)
    remember_fitness(memory, classifier)
    forgotten = forget(memory, max_facts, stop=stop)
    over = max(count_facts(memory) - max_facts, 0)
    return ConsolidationResult(
        digests,
        aliases,
        classified,
        promotable(memory),
        forgotten,
        over,
        classifier.calls_made,
        classifier.fallback_reason,
    )


def promotable(memory: Memory) -> list[PromotablePredicate]:
    """Returns the trial predicates that are worth promoting, most used first."""
    found = []
    for name, predicate in vocabulary(memory).items():
        if name.startswith(TRIAL) and predicate.uses >= PROMOTABLE_USES:
            ((subjects,),) = memory.rows(
                "SELECT count(DISTINCT subject_key) FROM facts WHERE predicate = ?", name
            )
            if subjects >= PROMOTE_FROM_SUBJECTS:
                found.append(PromotablePredicate(name, predicate.uses, subjects))
    return sorted(found, key=lambda each: -each.uses)
