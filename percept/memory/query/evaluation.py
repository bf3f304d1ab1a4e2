"""Answers a typed query. Questions in English, agents' queries and claims all come through here."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from percept.memory.conflicts import open_conflicts
from percept.memory.query import count_answers, fact_answers, place_answers, time_answers, watch_answers
from percept.memory.query.answers import MAX_CITED, AnswerKind, QueryAnswer, quoted, sentences
from percept.memory.query.names import SiteNames
from percept.memory.query.times import TimesNeededError
from percept.memory.query.typed import SiteQuery, Wanted
from percept.memory.query.wording import reading_of

_ANSWERS: dict[Wanted, Callable[[SiteNames, SiteQuery], QueryAnswer]] = {
    Wanted.WHETHER: count_answers.whether,
    Wanted.COUNT: count_answers.how_many,
    Wanted.WHICH: count_answers.how_many,
    Wanted.PEAK: count_answers.peak,
    Wanted.BY_HOUR: count_answers.by_time,
    Wanted.BY_DAY: count_answers.by_time,
    Wanted.COMPARE_COUNT: count_answers.compare,
    Wanted.COMPARE_DURATION: count_answers.compare,
    Wanted.COMPARE_TIME: count_answers.compare_times,
    Wanted.WHEN: time_answers.when,
    Wanted.UNTIL: time_answers.when,
    Wanted.AGO: time_answers.when,
    Wanted.DELAY: time_answers.when,
    Wanted.USUAL_TIME: time_answers.usual_time,
    Wanted.DURATION: time_answers.duration,
    Wanted.LONGEST: time_answers.duration,
    Wanted.SHORTEST: time_answers.duration,
    Wanted.AVERAGE: time_answers.duration,
    Wanted.MEDIAN: time_answers.duration,
    Wanted.WHERE: place_answers.where,
    Wanted.SUMMARY: watch_answers.summary,
    Wanted.TRUST: watch_answers.trust,
    Wanted.OWNER: fact_answers.owner,
    Wanted.RULES: fact_answers.rules,
    Wanted.ABOUT: fact_answers.description,
}


def evaluate(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Returns the answer with its reading. A name or a time that the site doesn't have raises InputError."""
    try:
        found = _ANSWERS[query.want](names, query)
    except TimesNeededError as needed:
        found = QueryAnswer(AnswerKind.UNKNOWN, sentences(f"that isn't known: {needed}").removesuffix("."))
    if found.answer is not None:
        # To "did nobody come?" the answer is yes, and still nothing was found.
        found = replace(found, finding=AnswerKind.NONE if found.answer is query.negated else AnswerKind.FOUND)
    return with_conflicts(names, replace(found, reading=reading_of(names, query), query=query))


def with_conflicts(names: SiteNames, found: QueryAnswer) -> QueryAnswer:
    """Keeps the latest of the answer's facts, and mentions the open conflicts that they are in."""
    facts = found.facts[-MAX_CITED:]
    conflicts = {each.id: each for fact in facts for each in open_conflicts(names.memory, only=fact.id)}
    notes = [
        f"in dispute ({each.id}): {quoted(each.first)}, against {quoted(each.second)}"
        for each in list(conflicts.values())[:3]
    ]
    text = f"{found.text} {sentences(*notes)}".rstrip()
    uncited = found.uncited + len(found.facts) - len(facts)
    return replace(found, text=text, facts=facts, conflicts=tuple(conflicts), uncited=uncited)
