"""Classing a pair by rules. They are sure only where the words leave little doubt."""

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
"""Seconds within which two witnesses speak of the same moment."""
LONG_AFTER = 14 * DAY


class ComparedFact(Struct, frozen=True):
    """As much of a fact as a judge is shown."""

    subject: str
    predicate: str
    object: str
    source: FactSource
    since: float


def spelling_key(name: str) -> str:
    """What `Van 1`, `van_1` and `van-1` share, but not `bay 1-2` and `bay 12`."""
    return re.sub(r"(?<!\d)[\s_.'\-]+|[\s_'\-]+(?!\d)", "", key_of(name)).replace(" ", "-").replace("_", "-")


def oriented(side: ComparedFact) -> ComparedFact:
    if side.predicate.removeprefix("x/") not in lexicon.INVERSE:
        return side
    predicate = "at" if side.predicate.endswith("contains") else side.predicate
    return replace(side, subject=side.object, predicate=predicate, object=side.subject)


def classify_by_rules(one: ComparedFact, other: ComparedFact) -> PairRuling:
    earlier, later = sorted((one, other), key=lambda side: (side.since, side.predicate, side.object))
    if spelling_key(earlier.subject) != spelling_key(later.subject):
        earlier, later = oriented(earlier), oriented(later)
    return PairRuling(*_classed(earlier, later), MECHANICAL)


def _classed(earlier: ComparedFact, later: ComparedFact) -> tuple[PairRelation, float, str]:
    subjects = spelling_key(earlier.subject), spelling_key(later.subject)
    if subjects[0] == subjects[1]:
        return _about_one_thing(earlier, later)
    if subjects == (spelling_key(later.object), spelling_key(earlier.object)):
        return PairRelation.DUPLICATE, 0.6, "they link the same two things, from either end"
    names = [meaning("", side.subject)[0] for side in (earlier, later)]
    if names[0] <= names[1] or names[1] <= names[0]:
        relation, confidence, reason = _about_one_thing(earlier, later)
        return relation, min(confidence, 0.6), f"{reason}, if the subjects are one"
    return PairRelation.COMPATIBLE, 0.6, "they are about different things"


def _about_one_thing(earlier: ComparedFact, later: ComparedFact) -> tuple[PairRelation, float, str]:
    (old, old_denied), (new, new_denied) = (meaning(side.predicate, side.object) for side in (earlier, later))
    kinds = {predicate_family(earlier.predicate), predicate_family(later.predicate)}
    alike, gap = len(kinds) == 1, later.since - earlier.since
    shared = lexicon.without_occasions(old & new)
    denial = old_denied != new_denied and bool(shared)
    opposed = lexicon.opposed(old, new) and old_denied == new_denied
    texts = [f"{side.predicate.replace('_', ' ')} {side.object}".casefold() for side in (earlier, later)]
    changed = gap > 0 and bool(lexicon.CHANGE.search(texts[1]))
    if old_denied == new_denied and (
        old == new or spelling_key(earlier.object) == spelling_key(later.object)
    ):
        return _same_words(earlier, later, alike)
    if changed and alike and (shared or opposed or kinds <= lexicon.SINGLE):
        sure = opposed or denial or kinds <= lexicon.SINGLE - {"state"}
        return (
            PairRelation.SUPERSEDES,
            0.85 if sure and not lexicon.other_occasions(old, new) else 0.7,
            _CHANGED,
        )
    timed = all(map(lexicon.without_occasions, (old, new)))
    if lexicon.other_occasions(old, new) and timed and not (changed and alike):
        # One delivery can't be due on two days, but a shop can have hours for each.
        confidence = 0.8 if all(map(lexicon.RECURRING.search, texts)) else 0.6
        return PairRelation.COMPATIBLE, confidence, "they hold on different days or at different times"
    if changed and (alike or denial or opposed or kinds <= lexicon.CHANGEABLE | {"is"}):
        return PairRelation.SUPERSEDES, 0.6, _CHANGED
    passing = bool(kinds & lexicon.CHANGEABLE) and not any(map(lexicon.PERIOD.search, texts))
    if denial or opposed:
        if passing and gap > AT_ONCE:
            return _moved_on(later, sure=alike)
        return PairRelation.CONTRADICTS, 0.8 if alike else 0.65, "one says the opposite of the other"
    if not alike:
        if old_denied != new_denied and _echoes(earlier, new) | _echoes(later, old):
            return PairRelation.CONTRADICTS, 0.6, "one denies what the other reports"
        if old_denied == new_denied and (old | _words(earlier) == new | _words(later)):
            return PairRelation.DUPLICATE, 0.7, "they say the same in other words"
        return PairRelation.COMPATIBLE, 0.7, "they are about different properties"
    return _other_values(earlier, later, passing)


_CHANGED = "the later one speaks of a change"


def _same_words(earlier: ComparedFact, later: ComparedFact, alike: bool) -> tuple[PairRelation, float, str]:
    if not alike:
        vague = {"is", "state", "has", "note"} & {
            predicate_family(earlier.predicate),
            predicate_family(later.predicate),
        }
        if vague or _words(earlier) & _words(later):
            return PairRelation.DUPLICATE, 0.65, "they give the same value under different predicates"
        return PairRelation.COMPATIBLE, 0.5, "they give the same value for what may be different properties"
    # `from 9 to 5` and `from 5 to 9` have the same words.
    numbers = [re.findall(r"\d+", side.object) for side in (earlier, later)]
    if numbers[0] != numbers[1] and sorted(numbers[0]) == sorted(numbers[1]):
        return PairRelation.CONTRADICTS, 0.5, "they give the same numbers in another order"
    return PairRelation.DUPLICATE, 0.9, "they give the same value"


def _other_values(
    earlier: ComparedFact, later: ComparedFact, passing: bool
) -> tuple[PairRelation, float, str]:
    """One property, with values that are neither the same nor opposed."""
    (old, old_denied), (new, new_denied) = (meaning(side.predicate, side.object) for side in (earlier, later))
    kind, gap = predicate_family(earlier.predicate), later.since - earlier.since
    figures = [{word for word in words if word[0].isdigit()} for words in (old - new, new - old)]
    if old_denied != new_denied:
        if len(old) == len(new) == 1 and lexicon.opposed(old, new):
            return PairRelation.DUPLICATE, 0.6, "one denies the opposite of the other"
        return PairRelation.COMPATIBLE, 0.6, "what one denies, the other does not claim"
    if old <= new or new <= old:
        if kind == "rule":
            return PairRelation.DUPLICATE, 0.55, "one repeats the other, with more words"
        return PairRelation.COMPATIBLE, 0.7, "one is more exact than the other"
    if kind == "state" and lexicon.on_a_scale(old) and lexicon.on_a_scale(new):
        return PairRelation.COMPATIBLE, 0.75, "both states can hold at once"
    counted = all(figures) and (bool(old & new) or kind not in ("rule", "has", "is", "note"))
    if kind not in lexicon.SINGLE and not counted:
        if 2 * len(old & new) > len(old | new):
            return PairRelation.DUPLICATE, 0.55, "most of their words are the same"
        return PairRelation.COMPATIBLE, 0.55, "a subject can have several of these"
    if passing and gap > AT_ONCE:
        return _moved_on(later, sure=kind != "state")
    if gap > LONG_AFTER and kind not in ("colour", "label", "plate"):
        return PairRelation.SUPERSEDES, 0.55, "the value may have changed in the long time between them"
    return PairRelation.CONTRADICTS, 0.65, "they give different values, and nothing speaks of a change"


def _moved_on(later: ComparedFact, *, sure: bool) -> tuple[PairRelation, float, str]:
    """Hearsay may be older than the time at which it was written down."""
    confidence = 0.85 if sure and not later.source.is_hearsay else 0.7
    return PairRelation.SUPERSEDES, confidence, "this changes often, and one is later"


def _words(side: ComparedFact) -> frozenset[str]:
    return meaning("", side.predicate.removeprefix("x/"))[0] - meaning("", "state status note")[0]


def _echoes(side: ComparedFact, words: frozenset[str]) -> bool:
    return bool(_words(side) & words)
