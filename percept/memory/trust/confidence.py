"""Works out a fact's effective confidence, as a product of factors that can each be explained."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from math import prod
from typing import Any

from msgspec import Struct

from percept.memory.facts import Fact, FactLink, FactStatus
from percept.memory.memory import Memory
from percept.memory.predicates import DAY, Predicate, vocabulary
from percept.memory.trust.calibration import ClaimTotals, calibration

PULL = 0.5
"""The share of the doubt that a sure supporter takes away, and of the belief that a challenger does."""
CONFLICT_PULL = 0.25
"""The share of the belief that the other side of an open conflict takes away."""
VOID = FactStatus.CONTRADICTED, FactStatus.RETRACTED
"""The statuses of facts that are worth nothing."""
_MANY_LOOKUPS = 200
_CONFLICT = "conflict"
_INFLUENCES = """
    SELECT 'supports', actor, confidence, 1 FROM endorsements WHERE fact = ?1
    UNION ALL SELECT kind, origin, 0, 0 FROM ties WHERE target = ?1 AND kind != 'supersedes'
    UNION ALL SELECT role, ref, weight, 0 FROM bundles JOIN bundle_evidence ON bundle = name WHERE fact = ?1
    UNION ALL SELECT 'conflict', second, 0, 0 FROM conflicts WHERE first = ?1 AND settled IS NULL
    UNION ALL SELECT 'conflict', first, 0, 0 FROM conflicts WHERE second = ?1 AND settled IS NULL
"""
INFLUENCED_FACTS = """
    SELECT fact FROM endorsements UNION SELECT target FROM ties WHERE kind != 'supersedes'
    UNION SELECT fact FROM bundles UNION SELECT first FROM conflicts WHERE settled IS NULL
    UNION SELECT second FROM conflicts WHERE settled IS NULL
"""
"""The query for the ids of the facts that anything supports or opposes."""


class FactorKind(StrEnum):
    """The factors of an effective confidence, in the order in which they are shown."""

    CLAIMED = "claimed"
    ACTOR = "actor"
    SUPPORT = "support"
    CHALLENGE = "challenge"
    CONFLICT = "conflict"
    FADING = "fading"
    STATUS = "status"


class TrustFactor(Struct, frozen=True):
    """One factor's value, and its reason in words."""

    name: FactorKind
    value: float
    reason: str


class TrustExplanation(Struct, frozen=True):
    """A fact with the factors of its effective confidence."""

    fact: Fact
    factors: tuple[TrustFactor, ...]

    @property
    def effective(self) -> float:
        return prod(factor.value for factor in self.factors)

    def to_json(self) -> dict[str, Any]:
        factors = [{"name": f.name, "value": round(f.value, 6), "reason": f.reason} for f in self.factors]
        return self.fact.to_json() | {"effective": round(self.effective, 4), "factors": factors}


class _Influence(Struct, frozen=True):
    """Something that supports or opposes a fact, and how strongly."""

    name: str
    weight: float


class _Influences(Struct, frozen=True):
    """The influences on a fact by actor, so that an actor who says a thing ten times counts once."""

    support: dict[str, _Influence] = {}
    challenge: dict[str, _Influence] = {}
    conflict: dict[str, _Influence] = {}


_NO_INFLUENCES = _Influences()


class Trust:
    """Gives effective confidences as of the moment when it was made. It reads nothing until it is asked."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self.now = memory, memory.clock()
        self._lookups = 0

    @cached_property
    def predicates(self) -> dict[str, Predicate]:
        return vocabulary(self._memory)

    def effective(self, fact: Fact) -> float:
        """Returns what the fact is worth now, from 0 to 1."""
        return prod(self._values(fact, self._influences(fact)))

    def to_json(self, fact: Fact) -> dict[str, Any]:
        return fact.to_json() | {"effective": round(self.effective(fact), 4)}

    def explain(self, fact: Fact) -> TrustExplanation:
        """Returns the factors of the fact's effective confidence, each with its reason."""
        influences = self._influences(fact)
        reasons = (
            f"by {fact.actor}, {'with' if fact.citations else 'without'} a citation",
            self._totals_in_words(fact.actor),
            *(_describe(each) for each in (influences.support, influences.challenge, influences.conflict)),
            self._fading_in_words(fact),
            fact.status.value,
        )
        return TrustExplanation(
            fact, tuple(map(TrustFactor, FactorKind, self._values(fact, influences), reasons))
        )

    def fading(self, fact: Fact) -> float:
        """Returns the share of the fact's confidence that its age leaves."""
        half_life = self._half_life(fact)
        return 0.5 ** (self._age(fact) / half_life) if half_life else 1.0

    def _values(self, fact: Fact, influences: _Influences) -> tuple[float, ...]:
        """Returns the factors' values, in the order of `FactorKind`."""
        discount = self._discount(fact.actor)
        alone = fact.confidence * discount
        supported = 1 - (1 - alone) * _remaining(influences.support, PULL)
        return (
            *(fact.confidence, discount, supported / alone if influences.support and alone > 1e-9 else 1.0),
            *(_remaining(influences.challenge, PULL), _remaining(influences.conflict, CONFLICT_PULL)),
            *(self.fading(fact), float(fact.status not in VOID)),
        )

    def _influences(self, fact: Fact) -> _Influences:
        """Returns each actor's strongest influence on a fact. Nobody supports their own claim."""
        self._lookups += 1
        if self._lookups > _MANY_LOOKUPS and fact.id not in self._influenced:
            return _NO_INFLUENCES
        influences = _Influences()
        for kind, actor, influence in self._each_influence(fact):
            if kind == FactLink.SUPPORTS and actor == fact.actor:
                continue
            strongest = {FactLink.SUPPORTS: influences.support, _CONFLICT: influences.conflict}.get(
                kind, influences.challenge
            )
            if influence.weight > (strongest[actor].weight if actor in strongest else 0):
                strongest[actor] = influence
        for actor in influences.challenge:
            influences.conflict.pop(actor, None)
        return influences

    def _each_influence(self, fact: Fact) -> Iterator[tuple[str, str, _Influence]]:
        """Yields the kind, actor and weight of each influence on a fact.

        Another fact weighs by itself, without its own supporters, so that facts in a circle can't lift each
        other.
        """
        for kind, name, weight, is_actor in self._memory.rows(_INFLUENCES, fact.id):
            if is_actor:
                yield kind, name, _Influence(name, weight * self._discount(name))
            elif (other := self._memory.find(name)) is None:
                yield kind, name, _Influence(name, weight)
            elif other.status not in VOID:
                weight = other.confidence * self._discount(other.actor) * self.fading(other)
                yield kind, other.actor, _Influence(f"{name} by {other.actor}", weight)

    @cached_property
    def _influenced(self) -> set[str]:
        return {name for (name,) in self._memory.rows(INFLUENCED_FACTS)}

    @cached_property
    def _checked_totals(self) -> dict[str, ClaimTotals]:
        return {score.actor: score.checked for score in calibration(self._memory, checked_only=True)}

    def _discount(self, actor: str) -> float:
        return totals.discount if (totals := self._checked_totals.get(actor)) else 1.0

    def _half_life(self, fact: Fact) -> float | None:
        # Another process may have made the predicate since they were read.
        return (self.predicates.get(fact.predicate) or Predicate(fact.predicate)).half_life

    def _age(self, fact: Fact) -> float:
        """Returns the seconds for which a fact has faded. A past fact stopped fading when it ended."""
        end = self.now if fact.until is None else min(fact.until, self.now)
        return max(end - fact.affirmed, 0.0)

    def _totals_in_words(self, actor: str) -> str:
        if (totals := self._checked_totals.get(actor)) is None:
            return f"no claim of {actor} has been checked"
        return (
            f"{totals.claims - totals.wrong:,} of {totals.claims:,} checked claims of {actor} held,"
            f" and their confidence promised {totals.confidence:,.1f}"
        )

    def _fading_in_words(self, fact: Fact) -> str:
        if not (half_life := self._half_life(fact)):
            return f"'{fact.predicate}' does not fade"
        words = f"unaffirmed for {days(self._age(fact))}, and '{fact.predicate}' halves in {days(half_life)}"
        if fact.from_rule and fact.status is FactStatus.STANDING:
            words += ". The rule still applies, but does not show that this is true now"
        return words


def days(seconds: float) -> str:
    """Writes a duration in days or hours, such as `2.5 days`."""
    count, unit = (seconds / DAY, "day") if seconds >= DAY else (seconds / 3600, "hour")
    number = f"{count:,.1f}".removesuffix(".0")
    return f"{number} {unit}{'' if number == '1' else 's'}"


def _remaining(influences: dict[str, _Influence], pull: float) -> float:
    """Returns the share that is left once each influence has taken its part."""
    return prod((1 - pull * influence.weight for influence in influences.values()), start=1.0)


def _describe(influences: dict[str, _Influence]) -> str:
    return (
        ", ".join(f"{influence.name} ({influence.weight:.2f})" for influence in influences.values()) or "none"
    )
