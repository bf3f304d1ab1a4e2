"""Classifies a pair of facts by rules, which are confident only where the words leave little doubt.

Each helper returns the relation, a confidence and the reason.
"""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from percept.memory.conflicts import PairRelation, PairRuling
from percept.memory.facts import FactSource, key_of
from percept.memory.language import lexicon
from percept.memory.language.lexicon import meaning, predicate_family
from percept.memory.predicates import DAY

MECHANICAL = "mechanical"
AT_ONCE = 900.0
"""Seconds within which two sources speak of the same moment."""
LONG_AFTER = 14 * DAY
"""Seconds after which even a lasting value may have changed."""
_CHANGED = "the later one speaks of a change"


class ComparedFact(Struct, frozen=True):
    """The part of a fact that the rules or the judge compare."""

    subject: str
    predicate: str
    object: str
    source: FactSource
    since: float


def spelling_key(name: str) -> str:
    """Returns what `Van 1`, `van_1` and `van-1` share. `bay 1-2` and `bay 12` stay apart."""
    return re.sub(r"(?<!\d)[\s_.'\-]+|[\s_'\-]+(?!\d)", "", key_of(name)).replace(" ", "-").replace("_", "-")


def oriented(fact: ComparedFact) -> ComparedFact:
    """Swaps subject and object where the predicate is an inverse one, such as `owns`."""
    if fact.predicate.removeprefix("x/") not in lexicon.INVERSE:
        return fact
    predicate = "at" if fact.predicate.endswith("contains") else fact.predicate
    return replace(fact, subject=fact.object, predicate=predicate, object=fact.subject)


def classify_by_rules(one: ComparedFact, other: ComparedFact) -> PairRuling:
    """Returns how two facts relate. Their order does not matter."""
    earlier, later = sorted((one, other), key=lambda fact: (fact.since, fact.predicate, fact.object))
    if spelling_key(earlier.subject) != spelling_key(later.subject):
        earlier, later = oriented(earlier), oriented(later)
    return PairRuling(*_classify(earlier, later), MECHANICAL)


def _classify(earlier: ComparedFact, later: ComparedFact) -> tuple[PairRelation, float, str]:
    subjects = spelling_key(earlier.subject), spelling_key(later.subject)
    if subjects[0] == subjects[1]:
        return _about_one_thing(earlier, later)
    if subjects == (spelling_key(later.object), spelling_key(earlier.object)):
        return PairRelation.DUPLICATE, 0.6, "they link the same two things, from either end"
    names = [meaning("", fact.subject)[0] for fact in (earlier, later)]
    if names[0] <= names[1] or names[1] <= names[0]:
        relation, confidence, reason = _about_one_thing(earlier, later)
        return relation, min(confidence, 0.6), f"{reason}, if the subjects are one"
    return PairRelation.COMPATIBLE, 0.6, "they are about different things"


def _about_one_thing(earlier: ComparedFact, later: ComparedFact) -> tuple[PairRelation, float, str]:
    (old, old_negated), (new, new_negated) = (
        meaning(fact.predicate, fact.object) for fact in (earlier, later)
    )
    families = {predicate_family(earlier.predicate), predicate_family(later.predicate)}
    same_family, gap = len(families) == 1, later.since - earlier.since
    shared = lexicon.without_occasions(old & new)
    one_negates = old_negated != new_negated and bool(shared)
    opposed = lexicon.opposed(old, new) and old_negated == new_negated
    texts = [f"{fact.predicate.replace('_', ' ')} {fact.object}".casefold() for fact in (earlier, later)]
    changed = gap > 0 and bool(lexicon.CHANGE.search(texts[1]))
    if old_negated == new_negated and (
        old == new or spelling_key(earlier.object) == spelling_key(later.object)
    ):
        return _same_words(earlier, later, same_family)
    if changed and same_family and (shared or opposed or families <= lexicon.SINGLE_VALUED):
        sure = opposed or one_negates or families <= lexicon.SINGLE_VALUED - {"state"}
        return (
            PairRelation.SUPERSEDES,
            0.85 if sure and not lexicon.other_occasions(old, new) else 0.7,
            _CHANGED,
        )
    timed = all(map(lexicon.without_occasions, (old, new)))
    if lexicon.other_occasions(old, new) and timed and not (changed and same_family):
        # One delivery can't be due on two days, but a shop can have hours for each.
        confidence = 0.8 if all(map(lexicon.RECURRING.search, texts)) else 0.6
        return PairRelation.COMPATIBLE, confidence, "they hold on different days or at different times"
    if changed and (same_family or one_negates or opposed or families <= lexicon.CHANGEABLE | {"is"}):
        return PairRelation.SUPERSEDES, 0.6, _CHANGED
    changeable = bool(families & lexicon.CHANGEABLE) and not any(map(lexicon.STATED_TIME.search, texts))
    if one_negates or opposed:
        if changeable and gap > AT_ONCE:
            return _superseded_by_time(later, sure=same_family)
        return PairRelation.CONTRADICTS, 0.8 if same_family else 0.65, "one says the opposite of the other"
    if not same_family:
        if old_negated != new_negated and _predicate_is_among(earlier, new) | _predicate_is_among(later, old):
            return PairRelation.CONTRADICTS, 0.6, "one denies what the other reports"
        if old_negated == new_negated and (old | _predicate_stems(earlier) == new | _predicate_stems(later)):
            return PairRelation.DUPLICATE, 0.7, "they say the same in other words"
        return PairRelation.COMPATIBLE, 0.7, "they are about different properties"
    return _other_values(earlier, later, changeable)


def _same_words(
    earlier: ComparedFact, later: ComparedFact, same_family: bool
) -> tuple[PairRelation, float, str]:
    if not same_family:
        vague = {"is", "state", "has", "note"} & {
            predicate_family(earlier.predicate),
            predicate_family(later.predicate),
        }
        if vague or _predicate_stems(earlier) & _predicate_stems(later):
            return PairRelation.DUPLICATE, 0.65, "they give the same value under different predicates"
        return PairRelation.COMPATIBLE, 0.5, "they give the same value for what may be different properties"
    # `from 9 to 5` and `from 5 to 9` have the same words.
    numbers = [re.findall(r"\d+", fact.object) for fact in (earlier, later)]
    if numbers[0] != numbers[1] and sorted(numbers[0]) == sorted(numbers[1]):
        return PairRelation.CONTRADICTS, 0.5, "they give the same numbers in another order"
    return PairRelation.DUPLICATE, 0.9, "they give the same value"


def _other_values(
    earlier: ComparedFact, later: ComparedFact, changeable: bool
) -> tuple[PairRelation, float, str]:
    """Classifies two values of one property that are neither the same nor opposed."""
    (old, old_negated), (new, new_negated) = (
        meaning(fact.predicate, fact.object) for fact in (earlier, later)
    )
    family, gap = predicate_family(earlier.predicate), later.since - earlier.since
    numbers = [{word for word in words if word[0].isdigit()} for words in (old - new, new - old)]
    if old_negated != new_negated:
        if len(old) == len(new) == 1 and lexicon.opposed(old, new):
            return PairRelation.DUPLICATE, 0.6, "one denies the opposite of the other"
        return PairRelation.COMPATIBLE, 0.6, "what one denies, the other does not claim"
    if old <= new or new <= old:
        if family == "rule":
            return PairRelation.DUPLICATE, 0.55, "one repeats the other, with more words"
        return PairRelation.COMPATIBLE, 0.7, "one is more exact than the other"
    if family == "state" and lexicon.on_a_scale(old) and lexicon.on_a_scale(new):
        return PairRelation.COMPATIBLE, 0.75, "both states can hold at once"
    numbers_differ = all(numbers) and (bool(old & new) or family not in ("rule", "has", "is", "note"))
    if family not in lexicon.SINGLE_VALUED and not numbers_differ:
        if 2 * len(old & new) > len(old | new):
            return PairRelation.DUPLICATE, 0.55, "most of their words are the same"
        return PairRelation.COMPATIBLE, 0.55, "a subject can have several of these"
    if changeable and gap > AT_ONCE:
        return _superseded_by_time(later, sure=family != "state")
    if gap > LONG_AFTER and family not in ("colour", "label", "plate"):
        return PairRelation.SUPERSEDES, 0.55, "the value may have changed in the long time between them"
    return PairRelation.CONTRADICTS, 0.65, "they give different values, and nothing speaks of a change"


def _superseded_by_time(later: ComparedFact, *, sure: bool) -> tuple[PairRelation, float, str]:
    """Lets the later fact supersede. Hearsay is less sure, as it may be older than its record."""
    confidence = 0.85 if sure and not later.source.is_hearsay else 0.7
    return PairRelation.SUPERSEDES, confidence, "this changes often, and one is later"


def _predicate_stems(fact: ComparedFact) -> frozenset[str]:
    return meaning("", fact.predicate.removeprefix("x/"))[0] - meaning("", "state status note")[0]


def _predicate_is_among(fact: ComparedFact, words: frozenset[str]) -> bool:
    return bool(_predicate_stems(fact) & words)
