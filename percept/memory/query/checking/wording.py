"""The small words that turn a statement round: denials, prepositions, and who does what to whom."""

from __future__ import annotations

from collections.abc import Sequence

from percept.memory.facts import Fact
from percept.memory.language.tokens import plain_text
from percept.memory.query.statements import PLACING, predicate_words, stems

DENIALS = frozenset(["not", "no", "never"])
_POINTING = "under above over behind outside front opposite from before after until without"
_ALIKE = {"below": "under", "beneath": "under", "underneath": "under", "inside": "in"}
_ALIKE |= dict.fromkeys(["by", "beside", "next"], "near")
_OWNING = frozenset(["own", "owns"])


def words_of(fact: Fact) -> list[str]:
    return [*predicate_words(fact), *plain_text(fact.object).replace("_", " ").split()]


def is_denial(fact: Fact) -> bool:
    return bool(DENIALS.intersection(words_of(fact)))


def denies_alike(fact: Fact, words: Sequence[str]) -> bool:
    """ "Open, not locked" denies only a part, and so says nothing for "locked, not open"."""
    value = plain_text(fact.object).split()
    if not stems(_until_denial(value)) or not DENIALS.intersection(value):
        return True
    return bool(DENIALS.intersection(words)) and stems(_until_denial(value)) <= stems(_until_denial(words))


def _until_denial(words: Sequence[str]) -> Sequence[str]:
    return next((words[:n] for n, word in enumerate(words) if word in DENIALS), words)


def prepositions_agree(fact: Fact, words: Sequence[str], *, of_place: bool) -> bool:
    """`at` is loose enough for on, in and near. It is not for under or behind."""
    held, said = ({_ALIKE.get(word, word) for word in each} for each in (words_of(fact), words))
    if (held ^ said).intersection(_POINTING.split()):
        return False
    held, said = held & {"on", "in", "near"}, said & {"on", "in", "near"}
    return not (of_place and held and said) or said <= held


def runs_the_same_way(fact: Fact, before: Sequence[str], after: Sequence[str], *, of_place: bool) -> bool:
    """`before` and `after` are the claim's words either side of the fact's subject."""
    relation = predicate_words(fact)
    if "owner" in stems(relation):
        owns = bool(_OWNING.intersection(after) or {"by", "to"}.intersection(before))
        owns = owns or ("owner" in after and "of" in after)
        return owns == bool(_OWNING.intersection(relation) or relation == ["owner", "of"])
    held = words_of(fact)
    ahead = stems(word for word in before if word not in DENIALS) - PLACING
    if not ahead & stems(fact.object):
        return of_place or "by" not in after or "by" in held
    if of_place:
        return False
    if turning := {"by", "of"}.intersection(before):
        return not turning.intersection(held)
    # Only a quality may stand before its subject, as in "there is a white van".
    return before[-1] in plain_text(fact.object).split() and not ahead - stems(fact.object)
