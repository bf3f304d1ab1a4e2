"""Answers from what people told the memory, and search hits for a question that was not understood."""

from __future__ import annotations

from percept.memory.facts import Fact
from percept.memory.language.words import word_set
from percept.memory.memory import FactFilter, Memory
from percept.memory.query.answers import (
    MAX_LISTED,
    AnswerKind,
    QueryAnswer,
    listed,
    quoted,
    sentences,
)
from percept.memory.query.parsing import QUESTION_FILLERS, NamedThing, ParsedSentence
from percept.memory.query.statements import NOT_DESCRIPTIVE, are_alternatives, content_stems, predicate_words
from percept.memory.query.visits import matching_facts, visits
from percept.memory.search.coaching import coach
from percept.memory.search.search import search

_ASKING_FOR_RULES = word_set("rule rules policy policies allowed permitted say says regarding")


def rules_on_topic(parsed: ParsedSentence, question: str) -> QueryAnswer:
    """Answers with the rules about the question's topic, or with all rules if it names none."""
    topic = [
        word for word in question.split() if word not in QUESTION_FILLERS and word not in _ASKING_FOR_RULES
    ]
    if topic:
        facts = [fact for fact in coach(parsed.memory, " ".join(topic)) if fact.predicate != "lesson"]
    else:
        facts = parsed.memory.facts(predicate="rule")
    if not facts:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences("no rule on record" + f" is about {' '.join(topic)}" * bool(topic))
        )
    lines = [
        f"{'rule' if fact.predicate == 'rule' else 'rejected under'} '{fact.subject}': {fact.object}"
        for fact in facts[:MAX_LISTED]
    ]
    more = f"there are {len(facts) - len(lines)} more" if len(facts) > len(lines) else None
    return QueryAnswer(AnswerKind.FOUND, sentences(*lines, more), tuple(facts))


def owner(parsed: ParsedSentence, thing: NamedThing) -> QueryAnswer:
    """Answers whose a thing is."""
    facts = [
        fact
        for fact in facts_about(parsed, thing)
        if "owner" in content_stems(predicate_words(fact))
        or (fact.predicate == "is" and fact.object == "ours")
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


def description(parsed: ParsedSentence, thing: NamedThing) -> QueryAnswer | None:
    """Answers `what colour is the van`, `is the gate open` or `what do you know about sam`, if a fact can."""
    facts, asked = facts_about(parsed, thing), content_stems(parsed.unexplained())
    if asked:
        facts = [
            fact
            for fact in facts
            if asked <= content_stems([*predicate_words(fact)]) | content_stems(fact.object)
            or are_alternatives(asked, content_stems(fact.object))
        ]
    if not facts:
        return None
    return QueryAnswer(
        AnswerKind.FOUND, sentences(f"on record: {listed([*map(quoted, facts)], '; ')}"), tuple(facts)
    )


def facts_about(parsed: ParsedSentence, thing: NamedThing) -> list[Fact]:
    """Returns what stands about a thing or its latest appearance, or with a period, what held then."""
    held = "status NOT IN ('contradicted', 'retracted')" if parsed.period else "status = 'standing'"
    test = f"predicate NOT IN {NOT_DESCRIPTIVE} AND {held}"
    within = FactFilter(parsed.within.since, parsed.within.until)
    facts = matching_facts(parsed.memory, thing, test, within)
    for visit in visits(parsed, thing, None)[-1:]:
        if appearance := visit.facts[0].details.get("appearance"):
            alike = matching_facts(parsed.memory, NamedThing(appearance, keys=(appearance,)), test, within)
            facts += [fact for fact in alike if fact.camera in (None, visit.camera) and fact not in facts]
    return facts


def search_hits(memory: Memory, question: str, within: FactFilter) -> QueryAnswer:
    """Returns the search hits for a question's words, marked as being no answer."""
    facts = tuple(hit.fact for hit in search(memory, question, within=within, limit=MAX_LISTED))
    outcome = (
        "these are search hits for its words, and no answer"
        if facts
        else "a search for its words found nothing"
    )
    return QueryAnswer(AnswerKind.SEARCHED, sentences("that question wasn't understood", outcome), facts)
