"""Answers from what people told the memory, and the search that stands in for an answer."""

from __future__ import annotations

from percept.memory.facts import Fact
from percept.memory.language.tokens import FILLING
from percept.memory.memory import FactFilter, Memory
from percept.memory.query.answers import MOST_LISTED, AnswerKind, QueryAnswer, listed, sentences
from percept.memory.query.parsing import ParsedSentence
from percept.memory.query.statements import RECORDS, are_alternatives, predicate_words, quoted, stems
from percept.memory.query.things import NamedThing
from percept.memory.query.visits import matching, visits
from percept.memory.search.coaching import coach
from percept.memory.search.search import search

_ASKING_FOR_RULES = {
    "rule",
    "rules",
    "policy",
    "policies",
    "allowed",
    "permitted",
    "say",
    "says",
    "regarding",
}


def rule(reading: ParsedSentence, question: str) -> QueryAnswer:
    topic = [word for word in question.split() if word not in FILLING and word not in _ASKING_FOR_RULES]
    if topic:
        facts = [fact for fact in coach(reading.memory, " ".join(topic)) if fact.predicate != "lesson"]
    else:
        facts = reading.memory.facts(predicate="rule")
    if not facts:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences("no rule on record" + f" is about {' '.join(topic)}" * bool(topic))
        )
    lines = [
        f"{'rule' if fact.predicate == 'rule' else 'rejected under'} '{fact.subject}': {fact.object}"
        for fact in facts[:MOST_LISTED]
    ]
    more = f"there are {len(facts) - len(lines)} more" if len(facts) > len(lines) else None
    return QueryAnswer(AnswerKind.FOUND, sentences(*lines, more), tuple(facts))


def owner(reading: ParsedSentence, thing: NamedThing) -> QueryAnswer:
    facts = [
        fact
        for fact in told(reading, thing)
        if "owner" in stems(predicate_words(fact)) or (fact.predicate == "is" and fact.object == "ours")
    ]
    if not facts:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences(f"that isn't known: nobody has said whose {thing.the} is")
        )
    lines = [
        f"{fact.subject} {'is' if fact.predicate == 'is' else 'belongs to'} {fact.object}, says {fact.actor}"
        for fact in facts
    ]
    return QueryAnswer(AnswerKind.FOUND, sentences(listed(lines, "; ")), tuple(facts))


def about(reading: ParsedSentence, thing: NamedThing) -> QueryAnswer | None:
    """`what colour is the van`, `is the gate open`, `what do you know about sam`."""
    facts, asked = told(reading, thing), stems(reading.strange())
    if asked:
        facts = [
            fact
            for fact in facts
            if asked <= stems([*predicate_words(fact)]) | stems(fact.object)
            or are_alternatives(asked, stems(fact.object))
        ]
    if not facts:
        return None
    return QueryAnswer(
        AnswerKind.FOUND, sentences(f"on record: {listed([*map(quoted, facts)], '; ')}"), tuple(facts)
    )


def told(reading: ParsedSentence, thing: NamedThing) -> list[Fact]:
    """What stands about it, or about how it looked when last seen; with a period, what held then."""
    held = "status NOT IN ('contradicted', 'retracted')" if reading.period else "status = 'standing'"
    test = f"predicate NOT IN {RECORDS} AND {held}"
    within = FactFilter(reading.within.since, reading.within.until)
    facts = matching(reading.memory, thing, test, within)
    for visit in visits(reading, thing, None)[-1:]:
        if look := visit.facts[0].details.get("appearance"):
            alike = matching(reading.memory, NamedThing(look, keys=(look,)), test, within)
            facts += [fact for fact in alike if fact.camera in (None, visit.camera) and fact not in facts]
    return facts


def searched(memory: Memory, question: str, within: FactFilter) -> QueryAnswer:
    facts = tuple(hit.fact for hit in search(memory, question, within=within, limit=MOST_LISTED))
    outcome = (
        "these are search hits for its words, and no answer"
        if facts
        else "a search for its words found nothing"
    )
    return QueryAnswer(AnswerKind.SEARCHED, sentences("that question wasn't understood", outcome), facts)
