"""Answers from what people told the memory, and search hits for a question that was not understood."""

from __future__ import annotations

from percept.memory.facts import Fact
from percept.memory.memory import FactFilter, Memory
from percept.memory.query.answers import (
    MAX_LISTED,
    AnswerKind,
    QueryAnswer,
    listed,
    quoted,
    sentences,
)
from percept.memory.query.names import NamedThing, SiteNames, matching_facts
from percept.memory.query.selecting.stays import StayFinder
from percept.memory.query.sightings import picked
from percept.memory.query.spans import ALL_TIME
from percept.memory.query.statements import NOT_DESCRIPTIVE, are_alternatives, content_stems, predicate_words
from percept.memory.query.typed import SiteQuery
from percept.memory.query.windows import window_of
from percept.memory.search.coaching import coach
from percept.memory.search.search import search


def rules(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers with the rules about a topic, or with all rules."""
    topic = (query.words or "").split()
    if topic:
        facts = [fact for fact in coach(names.memory, " ".join(topic)) if fact.predicate != "lesson"]
    else:
        facts = names.memory.facts(predicate="rule")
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


def owner(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers whose a thing is."""
    thing = names.thing(query.things[0])
    facts = [
        fact
        for fact in _facts_about(names, query)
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


def description(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers `what colour is the van`, `is the gate open` or `what do you know about sam`, if a fact can."""
    facts, asked = _facts_about(names, query), content_stems(query.words or "")
    if asked:
        facts = [
            fact
            for fact in facts
            if asked <= content_stems([*predicate_words(fact)]) | content_stems(fact.object)
            or are_alternatives(asked, content_stems(fact.object))
        ]
    if not facts:
        return QueryAnswer(AnswerKind.UNKNOWN, sentences("that isn't known: nothing on record says"))
    return QueryAnswer(
        AnswerKind.FOUND, sentences(f"on record: {listed([*map(quoted, facts)], '; ')}"), tuple(facts)
    )


def _facts_about(names: SiteNames, query: SiteQuery) -> list[Fact]:
    """Returns what stands about a thing or its latest appearance, or with a period, what held then."""
    thing, window = names.thing(query.things[0]), window_of(names.site, query)
    held = "status NOT IN ('contradicted', 'retracted')" if window.bounded else "status = 'standing'"
    test = f"predicate NOT IN {NOT_DESCRIPTIVE} AND {held}"
    within = FactFilter(*window.possible.bounds) if window.bounded else FactFilter()
    facts = matching_facts(names.memory, thing, test, within)
    stays = StayFinder(names.site, [thing], None, None).stays(*ALL_TIME.bounds)
    stays = picked(stays, stays["sure"])
    for last in names.site.sightings.facts(stays[stays["until"].argsort()[-1:]]).values():
        if appearance := last.details.get("appearance"):
            alike = matching_facts(names.memory, NamedThing(appearance, keys=(appearance,)), test, within)
            facts += [fact for fact in alike if fact.camera in (None, last.camera) and fact not in facts]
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
