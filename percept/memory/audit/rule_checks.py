"""Notes that describe, as today's practice, an option that was rejected or a rule that has ended."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from percept.memory.audit.discrepancies import Discrepancy, DiscrepancyKind
from percept.memory.facts import Fact, FactStatus
from percept.memory.language.mood import is_denial
from percept.memory.language.stems import terms
from percept.memory.memory import Memory

MOST_RULES = 5000
LEAST_SHARE = 0.75
_REPORTED = re.compile(
    r"(?i)\b(?:reject\w*|ruled out|super[sc]eded|deprecated|replaced|dropped|stopped|avoid\w*"
    r"|against|considered"
    r"|forbidden|banned|old rule|instead of|rather than|was|were)\b"
)


class _WrongPractice(NamedTuple):
    words: set[str]
    telling: set[str]
    """Those that no rule in force says along with the rest."""
    denied: bool
    objection: Discrepancy
    since: float
    """From when it was wrong."""


class RuleChecker:
    def __init__(self, memory: Memory) -> None:
        facts = memory.select("WHERE predicate IN ('rule', 'rejects') ORDER BY seq DESC LIMIT ?", MOST_RULES)
        standing = [fact for fact in facts if fact.status is FactStatus.STANDING]
        self._rules = [
            (terms(part), is_denial(part), fact)
            for fact in standing
            if fact.predicate == "rule"
            for part in _parts(fact)
        ]
        self._wrongs = [
            wrong for fact in standing if fact.predicate == "rejects" for wrong in self._of_rejected(fact)
        ]
        self._wrongs += (
            wrong
            for fact in facts
            if fact.predicate == "rule" and fact.status in (FactStatus.SUPERSEDED, FactStatus.ENDED)
            for wrong in self._of_outdated(fact)
        )

    def objections(self, text: str, written: float | None) -> Iterator[Discrepancy]:
        if _REPORTED.search(text):
            return
        said, denied = terms(text), is_denial(text)
        for wrong in self._wrongs:
            if written is not None and written < wrong.since:
                continue
            shared = said & wrong.words
            if (
                denied == wrong.denied
                and wrong.telling <= shared
                and len(shared) >= LEAST_SHARE * len(wrong.words)
            ):
                yield wrong.objection
                return

    def _nearest_rule(self, words: set[str], denied: bool) -> set[str]:
        alike = (own for own, own_denied, _ in self._rules if own_denied == denied)
        nearest = max(alike, key=lambda own: len(own & words), default=set())
        return nearest if len(nearest & words) > 1 else set()

    def _of_rejected(self, fact: Fact) -> Iterator[_WrongPractice]:
        words, denied = terms(fact.object), is_denial(fact.object)
        if len(words) == 1:
            # One word is no practice by itself, so the note must be on the record's topic too.
            words |= terms(fact.subject.rpartition(" (")[0])
        message = f"{fact.subject} rejects '{fact.object}'{_source(fact)}"
        telling = words - self._nearest_rule(words, denied)
        if telling and len(words) > 1:
            yield _WrongPractice(
                words,
                _required(telling),
                denied,
                Discrepancy(DiscrepancyKind.REJECTED_OPTION, message, (fact.id,)),
                fact.since,
            )

    def _of_outdated(self, fact: Fact) -> Iterator[_WrongPractice]:
        for part in _parts(fact):
            words, denied = terms(part), is_denial(part)
            telling = words - self._nearest_rule(words, denied)
            if telling and len(words) > 2:
                message = f"this follows {fact.subject}, which no longer holds{_source(fact)}"
                yield _WrongPractice(
                    words,
                    _required(telling),
                    denied,
                    Discrepancy(DiscrepancyKind.OUTDATED_RULE, message, (fact.id,)),
                    fact.until or fact.since,
                )


def _required(telling: set[str]) -> set[str]:
    """Of many, a note may leave some out, but never a number."""
    return telling if len(telling) <= 3 else {word for word in telling if word[0].isdecimal()}


def _parts(rule: Fact) -> list[str]:
    return [re.split(r",? because\b", part)[0] for part in re.split(r"(?<=[.!?;])\s+", rule.object)]


def _source(fact: Fact) -> str:
    return f": see {fact.citations[0]}" if fact.citations else ""
