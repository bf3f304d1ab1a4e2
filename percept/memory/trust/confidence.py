"""Effective confidence: what a fact is worth now, as a product of factors that can each be shown."""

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
"""The share of the doubt that a certain supporter takes away, and of the belief that a challenger does."""
CONFLICT_PULL = 0.25
VOID = FactStatus.CONTRADICTED, FactStatus.RETRACTED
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
"""The ids of the facts that anything supports or opposes."""


class FactorKind(StrEnum):
    CLAIMED = "claimed"
    ACTOR = "actor"
    SUPPORT = "support"
    CHALLENGE = "challenge"
    CONFLICT = "conflict"
    FADING = "fading"
    STATUS = "status"


class TrustFactor(Struct, frozen=True):
    name: FactorKind
    value: float
    reason: str


class TrustExplanation(Struct, frozen=True):
    fact: Fact
    factors: tuple[TrustFactor, ...]

    @property
    def effective(self) -> float:
        return prod(factor.value for factor in self.factors)

    def to_json(self) -> dict[str, Any]:
        factors = [{"name": f.name, "value": round(f.value, 6), "reason": f.reason} for f in self.factors]
        return self.fact.to_json() | {"effective": round(self.effective, 4), "factors": factors}


class _Influence(Struct, frozen=True):
    name: str
    weight: float


class _Influences(Struct, frozen=True):
    """By who speaks, so that an actor who says a thing ten times is heard once."""

    support: dict[str, _Influence] = {}
    challenge: dict[str, _Influence] = {}
    conflict: dict[str, _Influence] = {}


_NO_INFLUENCES = _Influences()


class Trust:
    """As of the moment when it is made. It reads nothing until it is asked."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self.now = memory, memory.clock()
        self._lookups = 0

    @cached_property
    def predicates(self) -> dict[str, Predicate]:
        return vocabulary(self._memory)

    def effective(self, fact: Fact) -> float:
        return prod(self._values(fact, self._voices(fact)))

    def to_json(self, fact: Fact) -> dict[str, Any]:
        return fact.to_json() | {"effective": round(self.effective(fact), 4)}

    def explain(self, fact: Fact) -> TrustExplanation:
        voices = self._voices(fact)
        reasons = (
            f"by {fact.actor}, {'with' if fact.citations else 'without'} a citation",
            self._record_in_words(fact.actor),
            *(_named(each) for each in (voices.support, voices.challenge, voices.conflict)),
            self._fading_in_words(fact),
            fact.status.value,
        )
        return TrustExplanation(
            fact, tuple(map(TrustFactor, FactorKind, self._values(fact, voices), reasons))
        )

    def fading(self, fact: Fact) -> float:
        half_life = self._half_life(fact)
        return 0.5 ** (self._age(fact) / half_life) if half_life else 1.0

    def _values(self, fact: Fact, voices: _Influences) -> tuple[float, ...]:
        """In the order of `FactorKind`."""
        discount = self._discount(fact.actor)
        alone = fact.confidence * discount
        supported = 1 - (1 - alone) * _left(voices.support, PULL)
        return (
            *(fact.confidence, discount, supported / alone if voices.support and alone > 1e-9 else 1.0),
            *(_left(voices.challenge, PULL), _left(voices.conflict, CONFLICT_PULL)),
            *(self.fading(fact), float(fact.status not in VOID)),
        )

    def _voices(self, fact: Fact) -> _Influences:
        self._lookups += 1
        if self._lookups > _MANY_LOOKUPS and fact.id not in self._borne_on:
            return _NO_INFLUENCES
        voices = _Influences()
        for kind, speaker, voice in self._bearings(fact):
            if kind == FactLink.SUPPORTS and speaker == fact.actor:
                continue
            heard = {FactLink.SUPPORTS: voices.support, _CONFLICT: voices.conflict}.get(
                kind, voices.challenge
            )
            if voice.weight > (heard[speaker].weight if speaker in heard else 0):
                heard[speaker] = voice
        for speaker in voices.challenge:
            voices.conflict.pop(speaker, None)
        return voices

    def _bearings(self, fact: Fact) -> Iterator[tuple[str, str, _Influence]]:
        """Another fact weighs by itself, without its own supporters, so that a circle lifts nothing."""
        for kind, name, weight, is_actor in self._memory.rows(_INFLUENCES, fact.id):
            if is_actor:
                yield kind, name, _Influence(name, weight * self._discount(name))
            elif (other := self._memory.find(name)) is None:
                yield kind, name, _Influence(name, weight)
            elif other.status not in VOID:
                weight = other.confidence * self._discount(other.actor) * self.fading(other)
                yield kind, other.actor, _Influence(f"{name} by {other.actor}", weight)

    @cached_property
    def _borne_on(self) -> set[str]:
        return {name for (name,) in self._memory.rows(INFLUENCED_FACTS)}

    @cached_property
    def _records(self) -> dict[str, ClaimTotals]:
        return {score.actor: score.checked for score in calibration(self._memory, checked_only=True)}

    def _discount(self, actor: str) -> float:
        return record.discount if (record := self._records.get(actor)) else 1.0

    def _half_life(self, fact: Fact) -> float | None:
        # Another process may have made the predicate since they were read.
        return (self.predicates.get(fact.predicate) or Predicate(fact.predicate)).half_life

    def _age(self, fact: Fact) -> float:
        """A past fact speaks of the past, so it stopped fading when it stopped standing."""
        end = self.now if fact.until is None else min(fact.until, self.now)
        return max(end - fact.affirmed, 0.0)

    def _record_in_words(self, actor: str) -> str:
        if (record := self._records.get(actor)) is None:
            return f"no claim of {actor} has been checked"
        return (
            f"{record.claims - record.wrong:,} of {record.claims:,} checked claims of {actor} held,"
            f" and their confidence promised {record.confidence:,.1f}"
        )

    def _fading_in_words(self, fact: Fact) -> str:
        if not (half_life := self._half_life(fact)):
            return f"'{fact.predicate}' does not fade"
        return f"unaffirmed for {days(self._age(fact))}, and '{fact.predicate}' halves in {days(half_life)}"


def days(seconds: float) -> str:
    count, unit = (seconds / DAY, "day") if seconds >= DAY else (seconds / 3600, "hour")
    number = f"{count:,.1f}".removesuffix(".0")
    return f"{number} {unit}{'' if number == '1' else 's'}"


def _left(voices: dict[str, _Influence], pull: float) -> float:
    return prod((1 - pull * voice.weight for voice in voices.values()), start=1.0)


def _named(voices: dict[str, _Influence]) -> str:
    return ", ".join(f"{voice.name} ({voice.weight:.2f})" for voice in voices.values()) or "none"
