"""Finds notes that describe a rejected option, or a rule that has ended, as today's practice."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from percept.memory.audit.discrepancies import Discrepancy, DiscrepancyKind
from percept.memory.facts import Fact, FactStatus
from percept.memory.language.mood import is_negated
from percept.memory.language.sentences import split_sentences
from percept.memory.language.stems import topic_terms
from percept.memory.memory import Memory

MAX_RULES = 5000
MIN_SHARE = 0.75
"""The share of a wrong practice's words that a note must have."""
_REPORTED = re.compile(
    r"(?i)\b(?:reject\w*|ruled out|super[sc]eded|deprecated|replaced|dropped|stopped|avoid\w*"
    r"|against|considered"
    r"|forbidden|banned|old rule|instead of|rather than|was|were)\b"
)
"""Words by which a note mentions a practice without following it."""


class _WrongPractice(NamedTuple):
    """A rejected option or an outdated rule, as the words to look for."""

    words: set[str]
    distinctive: set[str]
    """The words that set it apart from the nearest rule in force."""
    negated: bool
    discrepancy: Discrepancy
    since: float
    """When it became wrong."""


class RuleChecker:
    """Compares sentences with the rejected options and outdated rules in a memory."""

    def __init__(self, memory: Memory) -> None:
        facts = memory.select("WHERE predicate IN ('rule', 'rejects') ORDER BY seq DESC LIMIT ?", MAX_RULES)
        standing = [fact for fact in facts if fact.status is FactStatus.STANDING]
        self._rules = [
            (topic_terms(part), is_negated(part), fact)
            for fact in standing
            if fact.predicate == "rule"
            for part in _parts(fact)
        ]
        self._wrong_practices = [
            wrong for fact in standing if fact.predicate == "rejects" for wrong in self._of_rejected(fact)
        ]
        self._wrong_practices += (
            wrong
            for fact in facts
            if fact.predicate == "rule" and fact.status in (FactStatus.SUPERSEDED, FactStatus.ENDED)
            for wrong in self._of_outdated(fact)
        )

    def discrepancies(self, text: str, written: float | None) -> Iterator[Discrepancy]:
        """Yields the first wrong practice that a sentence follows, if it was wrong when that was written."""
        if _REPORTED.search(text):
            return
        said, negated = topic_terms(text), is_negated(text)
        for wrong in self._wrong_practices:
            if written is not None and written < wrong.since:
                continue
            shared = said & wrong.words
            if (
                negated == wrong.negated
                and wrong.distinctive <= shared
                and len(shared) >= MIN_SHARE * len(wrong.words)
            ):
                yield wrong.discrepancy
                return

    def _nearest_rule(self, words: set[str], negated: bool) -> set[str]:
        alike = (own for own, own_negated, _ in self._rules if own_negated == negated)
        nearest = max(alike, key=lambda own: len(own & words), default=set())
        return nearest if len(nearest & words) > 1 else set()

    def _of_rejected(self, fact: Fact) -> Iterator[_WrongPractice]:
        words, negated = topic_terms(fact.object), is_negated(fact.object)
        if len(words) == 1:
            # One word is no practice by itself, so the note must be on the record's topic too.
            words |= topic_terms(fact.subject.rpartition(" (")[0])
        message = f"{fact.subject} rejects '{fact.object}'{_source(fact)}"
        distinctive = words - self._nearest_rule(words, negated)
        if distinctive and len(words) > 1:
            yield _WrongPractice(
                words,
                _required(distinctive),
                negated,
                Discrepancy(DiscrepancyKind.REJECTED_OPTION, message, (fact.id,)),
                fact.since,
            )

    def _of_outdated(self, fact: Fact) -> Iterator[_WrongPractice]:
        for part in _parts(fact):
            words, negated = topic_terms(part), is_negated(part)
            distinctive = words - self._nearest_rule(words, negated)
            if distinctive and len(words) > 2:
                message = f"this follows {fact.subject}, which no longer holds{_source(fact)}"
                yield _WrongPractice(
                    words,
                    _required(distinctive),
                    negated,
                    Discrepancy(DiscrepancyKind.OUTDATED_RULE, message, (fact.id,)),
                    fact.until or fact.since,
                )


def _required(distinctive: set[str]) -> set[str]:
    """Returns the distinctive words that a note must have. Of many it may leave some out, but no number."""
    return distinctive if len(distinctive) <= 3 else {word for word in distinctive if word[0].isdecimal()}


def _parts(rule: Fact) -> list[str]:
    """Returns a rule's sentences and clauses, without their reasons."""
    parts = (part for _, sentence in split_sentences(rule.object) for part in re.split(r";\s+", sentence))
    return [re.split(r",? because\b", part)[0] for part in parts]


def _source(fact: Fact) -> str:
    return f": see {fact.citations[0]}" if fact.citations else ""
