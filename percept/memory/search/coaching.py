"""The rules and lessons that bear on what someone is about to do."""

from __future__ import annotations

import math
from collections import Counter

from percept.common.limits import LONGEST_TEXT, checked
from percept.memory.aliases import aliases
from percept.memory.facts import Fact
from percept.memory.language.stems import terms
from percept.memory.memory import Memory

MOST_ADVICE = 10
MOST_WEIGHED = 5000
NOTE_WEIGHT = 0.4
LEAST_SHARE = 0.3
"""Of the best match's score. What falls below it shares only a common word with the intent."""


def coach(memory: Memory, intent: str) -> list[Fact]:
    """Standing rules, rejected options and lessons, best first. The caller logs the read."""
    wanted = _with_aliases(memory, terms(checked("intent", intent, LONGEST_TEXT)))
    advice = memory.select(
        "WHERE predicate IN ('rule', 'rejects', 'lesson') AND status = 'standing' ORDER BY seq DESC LIMIT ?",
        MOST_WEIGHED,
    )
    shared = [_shared(fact, wanted) for fact in advice]
    uses = Counter(term for weights in shared for term in weights)
    scored = [
        (sum(weight * math.log(2 + len(advice) / uses[term]) for term, weight in weights.items()), fact)
        for fact, weights in zip(advice, shared, strict=True)
        if weights
    ]
    scored.sort(key=lambda pair: (-round(pair[0], 6), pair[1].predicate != "rule"))
    best = [fact for score, fact in scored if score >= LEAST_SHARE * scored[0][0]]
    # A rejected option is little use without what was decided instead.
    rules = {fact.subject: fact for fact in advice if fact.predicate == "rule"}
    paired = [
        each
        for fact in best
        for each in (fact, rules.get(fact.subject) if fact.predicate == "rejects" else None)
        if each
    ]
    return list({fact.id: fact for fact in paired}.values())[:MOST_ADVICE]


def _with_aliases(memory: Memory, typed: set[str]) -> set[str]:
    wanted = set(typed)
    for entity, others in aliases(memory).items():
        names = [terms(name) for name in (entity, *others)]
        if any(name and name <= typed for name in names):
            wanted.update(term for name in names for term in name if not term.isdecimal())
    return wanted


def _shared(fact: Fact, wanted: set[str]) -> dict[str, float]:
    around = terms(f"{fact.subject} {fact.note} {fact.camera or ''} {fact.zone or ''}")
    own = terms(fact.object if fact.predicate == "rejects" else f"{fact.subject} {fact.object}")
    return dict.fromkeys(wanted & around, NOTE_WEIGHT) | dict.fromkeys(wanted & own, 1.0)
