"""Claims about how or where a thing is, against facts of any predicate."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto

from percept.memory.conflicts import open_conflicts
from percept.memory.facts import Fact, FactSource, FactStatus, key_of
from percept.memory.memory import NO_FILTER, Memory
from percept.memory.predicates import Predicate, PredicateKind, vocabulary
from percept.memory.query.answers import at
from percept.memory.query.checking.verdicts import CheckedClaim, ClaimStatus, verdict
from percept.memory.query.checking.wording import (
    DENIALS,
    denies_alike,
    is_denial,
    prepositions_agree,
    runs_the_same_way,
    words_of,
)
from percept.memory.query.periods import Period
from percept.memory.query.statements import (
    PLACING,
    PREPOSITIONS,
    RECORDS,
    are_alternatives,
    is_about_place,
    predicate_words,
    quoted,
    stems,
)
from percept.memory.query.things import NamedThing, SiteNames
from percept.memory.query.visits import matching
from percept.memory.trust.confidence import Trust

LEAST_TRUST = 0.2
"""A fact that has faded below this no longer speaks for the present."""
_PAST = frozenset(["was", "were", "had", "did", "stood", "sat", "earlier", "previously"])


class Agreement(Enum):
    SAME = auto()
    RIVAL = auto()
    OPPOSITE = auto()
    """The fact is the same, but for a denial."""


def check_against_facts(site: SiteNames, text: str, period: Period | None) -> CheckedClaim | None:
    """None where no fact bears on it. The subject may be named second, as in "Sam owns the van"."""
    words, offset = text.split(), 0
    while (named := site.thing_in(words[offset:]))[0]:
        thing, start, end = named[0], offset + named[1], offset + named[2]
        rest = words[:start] + words[end:]
        if not (thing.anything or thing.vague) and (
            found := _against(site.memory, thing, rest, start, period, leads=not offset)
        ):
            return _denied(found, rest)
        if words[end - 1].endswith("'s") or offset == 0:
            offset = end
        else:
            break
    return None


def _denied(found: CheckedClaim, words: Sequence[str]) -> CheckedClaim:
    """The verdict on the claim as worded, from that on the claim without its denial."""
    denials = [word for word in words if word in DENIALS]
    if len(denials) > 1:
        return verdict(ClaimStatus.UNKNOWN, "It has more than one denial.", found.facts)
    always = any("never" in words_of(fact) for fact in found.facts)
    if denials == ["never"] and found.status is ClaimStatus.CONTRADICTED and not always:
        return verdict(ClaimStatus.UNKNOWN, f"{found.reason} That doesn't speak for all time.", found.facts)
    return found.denied() if denials else found


def _against(
    memory: Memory, thing: NamedThing, words: Sequence[str], gap: int, period: Period | None, *, leads: bool
) -> CheckedClaim | None:
    """`gap` is where among the words the thing's name stood."""
    facts = matching(memory, thing, f"predicate NOT IN {RECORDS} AND status != 'retracted'", NO_FILTER)
    known, now = vocabulary(memory), memory.clock()
    bearings = [(fact, _bearing(memory, fact, known[fact.predicate], words, gap)) for fact in facts]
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

    same = [fact for fact, bearing in bearings if bearing is Agreement.SAME]
    rivals = [fact for fact, bearing in bearings if bearing is Agreement.RIVAL and holds(fact) and leads]
    agreeing = [fact for fact in same if holds(fact)]
    denying = [fact for fact, bearing in bearings if bearing is Agreement.OPPOSITE and holds(fact)]
    if agreeing:
        value = stems(agreeing[-1].object)
        against = denying + [fact for fact in rivals if are_alternatives(stems(fact.object), value)]
        then = period.exactly().spans[0][0] if period else 0.0
        against = [fact for fact in against if not past or fact.since <= then]
        return _overtaken(memory, agreeing, against) or _agreed(memory, agreeing, past)
    if denying and (period or not past or DENIALS.intersection(words)):
        return _agreed(memory, denying, past).denied()
    if len({key_of(fact.subject) for fact in rivals + same}) > 1 and thing.labels:
        return verdict(
            ClaimStatus.UNKNOWN, f"No {thing.name} on record fits, and several are known.", rivals + same
        )
    if rivals and (period or not past):
        if not past and Trust(memory).effective(rivals[-1]) < LEAST_TRUST:
            return _faded(rivals[-1], now)
        return verdict(ClaimStatus.CONTRADICTED, f"The memory holds {quoted(rivals[-1])}.", rivals)
    for fact in same[-1:]:
        if fact.status is FactStatus.CONTRADICTED:
            return verdict(ClaimStatus.CONTRADICTED, f"{quoted(fact)}, was found to be wrong.", [fact])
        if not past and fact.until and fact.details.get("ending") != "lost":
            return verdict(ClaimStatus.CONTRADICTED, f"That held only until {at(fact.until, now)}.", [fact])
        return verdict(ClaimStatus.UNKNOWN, "That is on record only for another time.", [fact])
    return None


def _overtaken(memory: Memory, agreeing: list[Fact], against: list[Fact]) -> CheckedClaim | None:
    """Where opposites both stand and no conflict was raised, the later one speaks."""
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
    return verdict(ClaimStatus.UNKNOWN if unsure else ClaimStatus.CONTRADICTED, reason, [fact, last])


def _agreed(memory: Memory, facts: list[Fact], past: bool) -> CheckedClaim:
    """A person's commitment outranks what disputes it. Other disputes leave the claim open."""
    fact = facts[-1]
    for conflict in open_conflicts(memory, only=fact.id):
        other = conflict.second if conflict.first.id == fact.id else conflict.first
        status = ClaimStatus.UNKNOWN
        if bool(fact.committed_by) != bool(other.committed_by):
            status = ClaimStatus.SUPPORTED if fact.committed_by else ClaimStatus.CONTRADICTED
        reason = f"In dispute ({conflict.id}): {quoted(fact)}, against {quoted(other)}."
        return verdict(status, reason, [other, fact])
    trust = Trust(memory)
    if not past and all(trust.effective(each) < LEAST_TRUST for each in facts):
        return _faded(fact, memory.clock())
    return verdict(ClaimStatus.SUPPORTED, f"The memory holds {quoted(fact)}.", facts)


def _faded(fact: Fact, now: float) -> CheckedClaim:
    reason = f"{quoted(fact)}, is too old or too unsure to go by: it dates from {at(fact.affirmed, now)}."
    return verdict(ClaimStatus.UNKNOWN, reason, [fact])


def _bearing(
    memory: Memory, fact: Fact, predicate: Predicate, words: Sequence[str], gap: int
) -> Agreement | None:
    """On the claim without its denial."""
    bearing, of_place = _compared(memory, fact, predicate, words), is_about_place(fact)
    if bearing is None or not runs_the_same_way(fact, words[:gap], words[gap:], of_place=of_place):
        return None
    if bearing is Agreement.SAME and not prepositions_agree(fact, words, of_place=of_place):
        return None
    if is_denial(fact):
        # "Not red" leaves every other colour open, and "not in the back garden" the rest of the garden.
        whole = stems(fact.object) - DENIALS <= stems(words)
        return (
            Agreement.OPPOSITE if bearing is Agreement.SAME and whole and denies_alike(fact, words) else None
        )
    return bearing


def _compared(memory: Memory, fact: Fact, predicate: Predicate, words: Sequence[str]) -> Agreement | None:
    relation, said = stems(predicate_words(fact)) - {"on"} - DENIALS, stems(words) - _PAST - DENIALS
    values = [stems(name) - DENIALS for name in (fact.object, *memory.keys_of(fact.object))]
    one = predicate.kind is PredicateKind.ONE
    if is_about_place(fact):
        lead = next((words[:n] for n, word in enumerate(words[:-1]) if word in PREPOSITIONS), None)
        # "It broke in half" and "it left at noon" name no place.
        if not relation & said if lead is None else stems(lead) - PLACING - _PAST - {"never"}:
            return None
        if "left" in words[:2] and "was" not in words:
            return None
        if fact.source is FactSource.CAMERA and fact.camera:
            values.append(stems(fact.camera))
        value, named = said - relation - (PLACING - values[0]), True
        value -= {"by", "near", "beside"} if fact.predicate == "at" else set()
    else:
        value = said - (relation - values[0]) - {"by"}
        possessive = relation == {"owner"} and any(word.endswith("'s") for word in words)
        named = possessive or (bool(relation) and _named(relation, said))
        value = frozenset(word for word in value if word in values[0] or not _named(relation, {word}))
    if not value:
        return None
    if value in values or (named and value < values[0] and len(value) * 2 >= len(values[0])):
        return Agreement.SAME
    if are_alternatives(value, values[0]):
        return Agreement.RIVAL
    if not (one and named) or any(value >= each for each in values) or len(value) > len(values[0]) + 2:
        return None
    return Agreement.RIVAL


def _named(relation: frozenset[str], said: frozenset[str] | set[str]) -> bool:
    """By the start of a word, so that `arrives` is named by "arrived"."""
    return any(len(word) > 2 and word[:5] == other[:5] for word in relation for other in said)
