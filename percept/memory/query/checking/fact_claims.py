"""Checks claims about how or where a thing is against facts of any predicate.

It compares content words first, and then the small words that reverse a statement: negations, prepositions,
and who does what to whom.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto

from percept.common.periods import TimePeriod
from percept.memory.conflicts import open_conflicts
from percept.memory.facts import Fact, FactSource, FactStatus, key_of
from percept.memory.language.tokens import plain_text
from percept.memory.language.words import NEGATIVE_PARTICLES, word_set
from percept.memory.memory import NO_FILTER, Memory
from percept.memory.predicates import Predicate, PredicateKind, vocabulary
from percept.memory.query.answers import SiteClock, quoted
from percept.memory.query.checking.verdicts import CheckedClaim, ClaimStatus, checked_claim
from percept.memory.query.names import NamedThing, SiteNames, matching_facts
from percept.memory.query.statements import (
    NOT_DESCRIPTIVE,
    PLACING,
    PREPOSITIONS,
    are_alternatives,
    content_stems,
    is_about_place,
    predicate_words,
    stems_naming_predicate,
)
from percept.memory.trust.confidence import Trust

MIN_TRUST = 0.2
"""A fact that has faded below this no longer counts for the present."""
_PAST = word_set("was were had did stood sat earlier previously")
_DIRECTIONAL = word_set("under above over behind outside front opposite from before after until without")
"""Prepositions that a claim and a fact must share, if either has one."""
_SAME_PREPOSITION = {"below": "under", "beneath": "under", "underneath": "under", "inside": "in"}
_SAME_PREPOSITION |= dict.fromkeys(["by", "beside", "next"], "near")
_OWNING = word_set("own owns")
_NEARBY = content_stems("by near beside")


class Agreement(Enum):
    """How a fact relates to a claim."""

    SAME = auto()
    RIVAL = auto()
    """The fact gives another value, where only one can hold."""
    OPPOSITE = auto()
    """The fact says the same, but negated."""


def check_against_facts(site: SiteNames, text: str, period: TimePeriod | None) -> CheckedClaim | None:
    """Checks a claim, or returns None if no fact bears on it.

    The subject of the fact may be named second, as in "Sam owns the van".
    """
    words, offset = text.split(), 0
    while (named := site.thing_in(words[offset:]))[0]:
        thing, start, end = named[0], offset + named[1], offset + named[2]
        rest = words[:start] + words[end:]
        if not thing.anything and (
            found := _check_facts_of(site.memory, thing, rest, start, period, is_subject=not offset)
        ):
            return _with_negation(found, rest)
        if words[end - 1].endswith("'s") or offset == 0:
            offset = end
        else:
            break
    return None


def _with_negation(found: CheckedClaim, words: Sequence[str]) -> CheckedClaim:
    """Turns the result for a claim without its negation into that for the claim as worded."""
    negations = [word for word in words if word in NEGATIVE_PARTICLES]
    if len(negations) > 1:
        return checked_claim(ClaimStatus.UNKNOWN, "It has more than one denial.", found.facts)
    always = any("never" in _words_of(fact) for fact in found.facts)
    if negations == ["never"] and found.status is ClaimStatus.CONTRADICTED and not always:
        return checked_claim(
            ClaimStatus.UNKNOWN, f"{found.reason} That doesn't speak for all time.", found.facts
        )
    return found.negated() if negations else found


def _check_facts_of(
    memory: Memory,
    thing: NamedThing,
    words: Sequence[str],
    name_at: int,
    period: TimePeriod | None,
    *,
    is_subject: bool,
) -> CheckedClaim | None:
    """Checks a claim against one thing's facts.

    `words` lack the thing's name, which stood at `name_at`. Only the sentence's first thing, `is_subject`,
    can contradict it by having another value.
    """
    test = f"predicate NOT IN {NOT_DESCRIPTIVE} AND status != 'retracted'"
    facts = matching_facts(memory, thing, test, NO_FILTER)
    known, clock = vocabulary(memory), SiteClock(memory)
    now = clock.now
    agreements = [(fact, _agreement(memory, fact, known[fact.predicate], words, name_at)) for fact in facts]
    past = bool(_PAST.intersection(words)) or bool(period and not period.holds(now))

    def holds(fact: Fact) -> bool:
        if fact.status is FactStatus.CONTRADICTED:
            return False
        if period and (past or known[fact.predicate].kind is PredicateKind.EVENT):
            timed = period if known[fact.predicate].kind is PredicateKind.EVENT else period.exactly()
            return timed.touches(fact.since, fact.until or now)
        over = known[fact.predicate].kind is not PredicateKind.EVENT and (fact.until or now) < now
        begun = fact.since <= now or fact.source is FactSource.CAMERA
        return past or (fact.status is FactStatus.STANDING and begun and not over)

    same = [fact for fact, agreement in agreements if agreement is Agreement.SAME]
    rivals = [
        fact for fact, agreement in agreements if agreement is Agreement.RIVAL and holds(fact) and is_subject
    ]
    agreeing = [fact for fact in same if holds(fact)]
    negating = [fact for fact, agreement in agreements if agreement is Agreement.OPPOSITE and holds(fact)]
    if agreeing:
        value = content_stems(agreeing[-1].object)
        against = negating + [fact for fact in rivals if are_alternatives(content_stems(fact.object), value)]
        then = period.exactly().spans[0][0] if period else 0.0
        against = [fact for fact in against if not past or fact.since <= then]
        return _later_opposite(memory, agreeing, against) or _support_from(memory, agreeing, past)
    if negating and (period or not past or NEGATIVE_PARTICLES.intersection(words)):
        return _support_from(memory, negating, past).negated()
    if len({key_of(fact.subject) for fact in rivals + same}) > 1 and thing.labels:
        return checked_claim(
            ClaimStatus.UNKNOWN, f"No {thing.name} on record fits, and several are known.", rivals + same
        )
    if rivals and (period or not past):
        if not past and Trust(memory).effective(rivals[-1]) < MIN_TRUST:
            return _faded(rivals[-1], clock)
        return checked_claim(ClaimStatus.CONTRADICTED, f"The memory holds {quoted(rivals[-1])}.", rivals)
    for fact in same[-1:]:
        if fact.status is FactStatus.CONTRADICTED:
            return checked_claim(ClaimStatus.CONTRADICTED, f"{quoted(fact)}, was found to be wrong.", [fact])
        if not past and fact.until and fact.details.get("ending") != "lost":
            return checked_claim(
                ClaimStatus.CONTRADICTED, f"That held only until {clock.at(fact.until)}.", [fact]
            )
        return checked_claim(ClaimStatus.UNKNOWN, "That is on record only for another time.", [fact])
    return None


def _later_opposite(memory: Memory, agreeing: list[Fact], against: list[Fact]) -> CheckedClaim | None:
    """Lets the later fact decide where opposites both stand and no conflict was raised."""
    fact = max(agreeing, key=lambda each: each.affirmed)
    later = [
        each
        for each in against
        if key_of(each.subject) == key_of(fact.subject) and each.affirmed >= fact.affirmed
    ]
    if not later or open_conflicts(memory, only=fact.id):
        return None
    last = max(later, key=lambda each: each.affirmed)
    unsure = last.affirmed == fact.affirmed or (fact.committed_by and not last.committed_by)
    reason = f"The memory holds {quoted(fact)}, and then {quoted(last)}."
    return checked_claim(ClaimStatus.UNKNOWN if unsure else ClaimStatus.CONTRADICTED, reason, [fact, last])


def _support_from(memory: Memory, facts: list[Fact], past: bool) -> CheckedClaim:
    """Weighs facts that agree. A commitment wins its conflicts, and other conflicts leave the claim open."""
    fact = facts[-1]
    for conflict in open_conflicts(memory, only=fact.id):
        other = conflict.second if conflict.first.id == fact.id else conflict.first
        status = ClaimStatus.UNKNOWN
        if bool(fact.committed_by) != bool(other.committed_by):
            status = ClaimStatus.SUPPORTED if fact.committed_by else ClaimStatus.CONTRADICTED
        reason = f"In dispute ({conflict.id}): {quoted(fact)}, against {quoted(other)}."
        return checked_claim(status, reason, [other, fact])
    trust = Trust(memory)
    if not past and all(trust.effective(each) < MIN_TRUST for each in facts):
        return _faded(fact, SiteClock(memory))
    return checked_claim(ClaimStatus.SUPPORTED, f"The memory holds {quoted(fact)}.", facts)


def _faded(fact: Fact, clock: SiteClock) -> CheckedClaim:
    reason = f"{quoted(fact)}, is too old or too unsure to go by: it dates from {clock.at(fact.affirmed)}."
    return checked_claim(ClaimStatus.UNKNOWN, reason, [fact])


def _agreement(
    memory: Memory, fact: Fact, predicate: Predicate, words: Sequence[str], name_at: int
) -> Agreement | None:
    """Returns how a fact relates to the claim without its negation, or None if it does not."""
    agreement, of_place = _compare_values(memory, fact, predicate, words), is_about_place(fact)
    if agreement is None or not _has_same_roles(fact, words[:name_at], words[name_at:], of_place=of_place):
        return None
    if agreement is Agreement.SAME and not _prepositions_agree(fact, words, of_place=of_place):
        return None
    if _is_negated(fact):
        # "Not red" leaves every other colour open, and "not in the back garden" the rest of the garden.
        whole = content_stems(fact.object) - NEGATIVE_PARTICLES <= content_stems(words)
        return (
            Agreement.OPPOSITE
            if agreement is Agreement.SAME and whole and _negates_the_same(fact, words)
            else None
        )
    return agreement


def _compare_values(
    memory: Memory, fact: Fact, predicate: Predicate, words: Sequence[str]
) -> Agreement | None:
    """Compares the fact's value with what the claim says besides the predicate."""
    relation, said = (
        content_stems(predicate_words(fact)) - {"on"} - NEGATIVE_PARTICLES,
        content_stems(words) - _PAST - NEGATIVE_PARTICLES,
    )
    values = [
        content_stems(name) - NEGATIVE_PARTICLES for name in (fact.object, *memory.keys_of(fact.object))
    ]
    one = predicate.kind is PredicateKind.ONE
    if is_about_place(fact):
        lead = next((words[:n] for n, word in enumerate(words[:-1]) if word in PREPOSITIONS), None)
        # "It broke in half" and "it left at noon" name no place.
        if not relation & said if lead is None else content_stems(lead) - PLACING - _PAST - {"never"}:
            return None
        if "left" in words[:2] and "was" not in words:
            return None
        if fact.source is FactSource.CAMERA and fact.camera:
            values.append(content_stems(fact.camera))
        value, named = said - relation - (PLACING - values[0]), True
        value -= _NEARBY if fact.predicate == "at" else set()
    else:
        value = said - (relation - values[0]) - {"by"}
        possessive = relation == {"owner"} and any(word.endswith("'s") for word in words)
        verbs = stems_naming_predicate(fact, words) & said
        named = possessive or bool(verbs)
        value -= verbs - values[0]
    if not value:
        return None
    if value in values or (named and value < values[0] and len(value) * 2 >= len(values[0])):
        return Agreement.SAME
    if are_alternatives(value, values[0]):
        return Agreement.RIVAL
    if not (one and named) or any(value >= each for each in values) or len(value) > len(values[0]) + 2:
        return None
    return Agreement.RIVAL


def _words_of(fact: Fact) -> list[str]:
    return [*predicate_words(fact), *plain_text(fact.object).replace("_", " ").split()]


def _is_negated(fact: Fact) -> bool:
    return bool(NEGATIVE_PARTICLES.intersection(_words_of(fact)))


def _negates_the_same(fact: Fact, words: Sequence[str]) -> bool:
    """Returns False for a fact that negates only a part: "open, not locked" is not "locked, not open"."""
    value = plain_text(fact.object).split()
    if not content_stems(_before_negation(value)) or not NEGATIVE_PARTICLES.intersection(value):
        return True
    return bool(NEGATIVE_PARTICLES.intersection(words)) and content_stems(
        _before_negation(value)
    ) <= content_stems(_before_negation(words))


def _before_negation(words: Sequence[str]) -> Sequence[str]:
    return next((words[:n] for n, word in enumerate(words) if word in NEGATIVE_PARTICLES), words)


def _prepositions_agree(fact: Fact, words: Sequence[str], *, of_place: bool) -> bool:
    """Returns whether both name the same relation. `at` covers on, in and near, but not under or behind."""
    held, said = ({_SAME_PREPOSITION.get(word, word) for word in each} for each in (_words_of(fact), words))
    if (held ^ said) & _DIRECTIONAL:
        return False
    held, said = held & {"on", "in", "near"}, said & {"on", "in", "near"}
    return not (of_place and held and said) or said <= held


def _has_same_roles(fact: Fact, before: Sequence[str], after: Sequence[str], *, of_place: bool) -> bool:
    """Returns whether the claim has subject and object the same way round as the fact.

    `before` and `after` are the claim's words either side of the fact's subject.
    """
    relation = predicate_words(fact)
    if "owner" in content_stems(relation):
        owns = bool(_OWNING.intersection(after) or {"by", "to"}.intersection(before))
        owns = owns or ("owner" in after and "of" in after)
        return owns == bool(_OWNING.intersection(relation) or relation == ["owner", "of"])
    held = _words_of(fact)
    ahead = content_stems(word for word in before if word not in NEGATIVE_PARTICLES) - PLACING
    if not ahead & content_stems(fact.object):
        return of_place or "by" not in after or "by" in held
    if of_place:
        return False
    if reversing := {"by", "of"}.intersection(before):
        return not reversing.intersection(held)
    # Only a quality may stand before its subject, as in "there is a white van".
    return before[-1] in plain_text(fact.object).split() and not ahead - content_stems(fact.object)
