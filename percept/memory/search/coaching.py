"""Finds the rules and lessons that bear on what someone is about to do."""

from __future__ import annotations

import math
import re
from collections import Counter

from percept.common.limits import LONGEST_TEXT, checked
from percept.memory.aliases import aliases
from percept.memory.facts import Fact
from percept.memory.language.stems import topic_terms
from percept.memory.memory import Memory

MAX_ADVICE = 10
MAX_COMPARED = 5000
NOTE_WEIGHT = 0.4
"""The weight of a word that is only in the note or the place of a fact."""
MIN_SHARE = 0.3
"""The share of the best score that a match needs. Below it, only a common word is shared."""
_RULE_NUMBER = re.compile(r"\brule #?0*(\d+)\b", re.IGNORECASE)


def coach(memory: Memory, intent: str) -> list[Fact]:
    """Returns standing rules, rejected options and lessons, best first. The caller logs the read."""
    wanted = _with_aliases(memory, _terms(checked("intent", intent, LONGEST_TEXT)))
    advice = memory.select(
        "WHERE predicate IN ('rule', 'rejects', 'lesson') AND status = 'standing' ORDER BY seq DESC LIMIT ?",
        MAX_COMPARED,
    )
    shared = [_shared_terms(fact, wanted) for fact in advice]
    uses = Counter(term for weights in shared for term in weights)
    scored = [
        (sum(weight * math.log(2 + len(advice) / uses[term]) for term, weight in weights.items()), fact)
        for fact, weights in zip(advice, shared, strict=True)
        if weights
    ]
    scored.sort(key=lambda pair: (-round(pair[0], 6), pair[1].predicate != "rule"))
    best = [fact for score, fact in scored if score >= MIN_SHARE * scored[0][0]]
    # A rejected option is little use without what was decided instead.
    rules = {fact.subject: fact for fact in advice if fact.predicate == "rule"}
    paired = [
        each
        for fact in best
        for each in (fact, rules.get(fact.subject) if fact.predicate == "rejects" else None)
        if each
    ]
    return list({fact.id: fact for fact in paired}.values())[:MAX_ADVICE]


def _terms(text: str) -> set[str]:
    """Returns the topic terms. `rule 10` is one term, so that neither 10pm nor 10 kg matches it."""
    return topic_terms(_RULE_NUMBER.sub(" ", text)) | {f"rule {n}" for n in _RULE_NUMBER.findall(text)}


def _with_aliases(memory: Memory, typed: set[str]) -> set[str]:
    """Adds the terms of the other names of each entity that is named."""
    wanted = set(typed)
    for entity, others in aliases(memory).items():
        names = [topic_terms(name) for name in (entity, *others)]
        if any(name and name <= typed for name in names):
            wanted.update(term for name in names for term in name if not term.isdecimal())
    return wanted


def _shared_terms(fact: Fact, wanted: set[str]) -> dict[str, float]:
    """Returns the wanted terms that a fact has, each with its weight."""
    context = _terms(f"{fact.subject} {fact.note} {fact.camera or ''} {fact.zone or ''}")
    own = _terms(fact.object if fact.predicate == "rejects" else f"{fact.subject} {fact.object}")
    return dict.fromkeys(wanted & context, NOTE_WEIGHT) | dict.fromkeys(wanted & own, 1.0)
