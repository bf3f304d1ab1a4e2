"""The ways in: a question in words, or a typed query.

A question that neither the grammar nor a language model can read gets search hits, and never a guess.
"""

from __future__ import annotations

from msgspec.structs import replace

from percept.common.errors import InputError
from percept.common.limits import checked
from percept.common.times import rfc3339
from percept.memory.memory import NO_FILTER, FactFilter, Memory
from percept.memory.query import english, fact_answers
from percept.memory.query.answers import AnswerKind, QueryAnswer, sentences
from percept.memory.query.evaluation import evaluate, with_conflicts
from percept.memory.query.names import SiteNames
from percept.memory.query.translation import translate
from percept.memory.query.typed import SiteQuery, Wanted

LONGEST_QUESTION = 1000
MAX_READINGS = 6


def answer(memory: Memory, question: str, within: FactFilter = NO_FILTER) -> QueryAnswer:
    """Answers a question. A time or place in `within` overrides its own. The caller logs the read."""
    question, names = checked("question", question, LONGEST_QUESTION), SiteNames(memory)
    found = answer_in_english(names, question, within)
    if found is None or found.query is None:
        found = _from_what_was_told(names, question, within) or found
    if found is not None:
        return found
    translated = translate(names, question)
    if isinstance(translated, SiteQuery):
        try:
            found = evaluate(names, _overridden(translated, within))
            said = f"{found.text} A language model read the question as: {found.reading}."
            return replace(found, text=said, reading=f"{found.reading} (by a language model)")
        except InputError as error:
            translated = f"the language model's query was refused: {error}"
    found, words = fact_answers.search_hits(memory, question, within), english.unknown_words(names, question)
    unplaced = words and "it has no place for " + ", ".join(f"'{word}'" for word in words[:5])
    text = f"{found.text} {sentences(unplaced or None, translated)}".rstrip()
    nearest = english.nearest_questions(names, question)
    return with_conflicts(names, replace(found, text=text, reading="not understood", suggestions=nearest))


def answer_query(memory: Memory, query: SiteQuery) -> QueryAnswer:
    """Answers a typed query. A name that the site doesn't have raises InputError."""
    return evaluate(SiteNames(memory), query)


def answer_in_english(names: SiteNames, sentence: str, within: FactFilter = NO_FILTER) -> QueryAnswer | None:
    """Answers by the grammar, or returns None. Where readings differ in their answers, it gives neither."""
    meanings = english.meanings_of(names, sentence, has_period=(within.since, within.until) != (None, None))
    queries = [_overridden(each, within) for each in meanings if isinstance(each, SiteQuery)]
    if not queries:
        for why in meanings[:1]:
            return QueryAnswer(AnswerKind.UNKNOWN, sentences(f"that isn't known: {why}"), reading=str(why))
        return None
    if len(queries := list(dict.fromkeys(queries))) > MAX_READINGS:
        return None
    answers = [evaluate(names, query) for query in queries]
    different: dict[object, QueryAnswer] = {}
    for found in answers:
        different.setdefault(_gist(found), found)
    if len(different) == 1:
        return answers[0]
    each = [f"Read as '{found.reading}': {found.text}" for found in different.values()]
    text = " ".join(["That can be read in more than one way, with different answers.", *each])
    reading = "; or ".join(found.reading for found in different.values())
    return QueryAnswer(AnswerKind.UNKNOWN, text, answers[0].facts, answers[0].coverage, reading=reading)


def _gist(found: QueryAnswer) -> object:
    """Returns what an answer comes to, whatever its words. Times and lengths count to the minute or so."""
    if found.answer is not None:
        return "yes" if found.answer else "no"
    if found.finding is not AnswerKind.FOUND:
        return found.finding
    if found.seconds is not None:
        return round(found.seconds / 30)
    return found.count if found.count is not None else found.between and round(found.between[0] / 60)


def _overridden(query: SiteQuery, within: FactFilter) -> SiteQuery:
    if within.zone and query.relation in ("passed", "crossed", "inside"):
        raise InputError("--zone can't be used here, as the question is about a line or the whole view")
    query = query.but(camera=within.camera or query.camera, zone=within.zone or query.zone)
    if within.since is None and within.until is None:
        return query
    since, until = (None if edge is None else rfc3339(edge) for edge in (within.since, within.until))
    return query.but(period=None, since=since, until=until)


def _from_what_was_told(names: SiteNames, question: str, within: FactFilter) -> QueryAnswer | None:
    """Answers `is the gate open`, if a fact about the thing has every other word of the question."""
    if query := english.about_a_thing(names, question):
        found = evaluate(names, _overridden(query.but(want=Wanted.ABOUT), within))
        return found if found.finding is AnswerKind.FOUND else None
    return None
