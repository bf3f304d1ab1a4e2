"""Answers about places: where something is or was, and whether it is still there."""

from __future__ import annotations

from msgspec.structs import replace

from percept.memory.facts import Fact, FactSource, FactStatus
from percept.memory.query.answers import AnswerKind, QueryAnswer, SiteClock, listed, sentences
from percept.memory.query.parsing import CURRENT_FOR, EVERYTHING, NamedThing, ParsedSentence
from percept.memory.query.statements import is_about_place
from percept.memory.query.visit_answers import (
    departure,
    facts_of,
    memory_lags,
    name_for,
    negative_sentence,
    nothing_seen,
)
from percept.memory.query.visits import Visit, matching_facts, visits


def where(parsed: ParsedSentence) -> QueryAnswer:
    """Answers where something is or was, from facts about places and else from its last visit."""
    thing, period, clock = parsed.thing or EVERYTHING, parsed.period, parsed.clock
    now = clock.now
    places = _places(parsed, thing)
    if period:
        places = [fact for fact in places if period.touches(fact.since, fact.until or now)]
        if period.moment:
            exact = [fact for fact in places if fact.since <= period.moment <= (fact.until or now)]
            places = exact or places
        stays = [
            f"{fact.subject} was {_place_words(fact)}, {_duration_words(fact, clock)}" for fact in places
        ]
        if stays:
            return QueryAnswer(AnswerKind.FOUND, sentences(listed(stays, "; ")), tuple(places))
    elif standing := [fact for fact in places if fact.status is FactStatus.STANDING]:
        stays = [f"{fact.subject} {_standing_words(fact, clock)}" for fact in standing]
        return QueryAnswer(AnswerKind.FOUND, sentences(listed(stays, "; ")), tuple(standing))
    found = [visit for visit in visits(parsed, thing, period) if not visit.uncertain]
    visit = max(found, key=lambda each: each.until, default=None)
    last = max(places, key=lambda fact: fact.until or fact.since, default=None)
    if visit and (not last or visit.until >= (last.until or last.since)):
        zones = dict.fromkeys(fact.zone for fact in visit.facts if fact.zone)
        place = f"in {' and '.join(zones)}" if zones else f"on camera {visit.camera}"
        place = place if visit.camera else f"at {visit.facts[0].object}"
        text = f"{name_for(thing, visit)} was last seen {place}, {clock.span(visit.since, visit.until)}"
        cited = visit.facts
        if period or (visit.open and now - visit.until <= CURRENT_FOR):
            return QueryAnswer(AnswerKind.FOUND, sentences(text), cited)
    elif last:
        text, cited = f"{last.subject} was last {_place_words(last)}, {_duration_words(last, clock)}", (last,)
    else:
        return nothing_seen(parsed, thing, "was seen")
    if parsed.says("was|were|did"):
        return QueryAnswer(AnswerKind.FOUND, sentences(text), cited)
    return QueryAnswer(AnswerKind.UNKNOWN, sentences("where it is now isn't known", text), cited)


def still_there(parsed: ParsedSentence) -> QueryAnswer:
    """Answers whether something is there now. `FOUND` means that it is, even if asked whether it has gone."""
    thing, clock = parsed.thing or EVERYTHING, parsed.clock
    now = clock.now
    found = [visit for visit in visits(parsed, thing, None) if not visit.uncertain]
    if present := [visit for visit in found if visit.open and now - visit.until <= CURRENT_FOR]:
        each = [
            f"{name_for(thing, v)} is{parsed.where or ' there'}, since {clock.at(v.since)}" for v in present
        ]
        return QueryAnswer(
            AnswerKind.FOUND, sentences(listed(each, "; ")), facts_of(present), count=len(present)
        )
    reported = [fact for fact in _places(parsed, thing) if fact.source is not FactSource.CAMERA]
    if not found and reported:
        return where(parsed)
    visit = max(found, key=lambda each: each.until, default=None)
    if (
        visit
        and visit.open
        and parsed.coverage_between(visit.until, now).watched * (now - visit.until) < CURRENT_FOR
    ):
        text = f"{name_for(thing, visit)} was there when last seen, at {clock.at(visit.until)}"
        coverage = parsed.coverage_between(visit.until, now)
        text = sentences(f"that isn't known: {text}", "no camera has watched it since")
        return QueryAnswer(AnswerKind.UNKNOWN, text, visit.facts[:1], coverage)
    current = parsed.at_present()
    answer = nothing_seen(current, thing, "was seen")
    if (
        visit
        and answer.coverage
        and answer.coverage.watched
        and not answer.facts
        and not memory_lags(current)
    ):
        # One detector call shows what is there, but motion shows only what moves.
        by_motion = {each.camera for each in parsed.site.statuses if each.detector == "motion"}
        if visit.camera in answer.coverage.cameras.keys() - by_motion:
            text = sentences(negative_sentence(thing, f"is{parsed.where or ' there'}"), str(answer.coverage))
            answer = replace(answer, finding=AnswerKind.NONE, text=text, count=0)
    return _with_departure(parsed, answer, thing, visit) if visit else answer


def _with_departure(
    parsed: ParsedSentence, answer: QueryAnswer, thing: NamedThing, visit: Visit
) -> QueryAnswer:
    text, between = departure(parsed, visit, name_for(thing, visit))
    facts = (*answer.facts, visit.facts[0])
    return replace(answer, text=sentences(answer.text, text), facts=facts, between=between)


def _places(parsed: ParsedSentence, thing: NamedThing) -> list[Fact]:
    test = "predicate NOT IN ('visited', 'set_off', 'digest') AND status NOT IN ('contradicted', 'retracted')"
    return [
        fact for fact in matching_facts(parsed.memory, thing, test, parsed.within) if is_about_place(fact)
    ]


def _place_words(fact: Fact) -> str:
    return f"on camera {fact.object}" if fact.object == fact.camera else f"at {fact.object}"


def _duration_words(fact: Fact, clock: SiteClock) -> str:
    return clock.span(fact.since, fact.until) if fact.until else f"from {clock.at(fact.since)}"


def _standing_words(fact: Fact, clock: SiteClock) -> str:
    if fact.source is not FactSource.CAMERA:
        return f"is {_place_words(fact)}, as {fact.actor} said at {clock.at(fact.affirmed)}"
    if clock.now - fact.affirmed <= CURRENT_FOR:
        return f"is {_place_words(fact)}, since {clock.at(fact.since)}"
    return f"was {_place_words(fact)} when last seen, at {clock.at(fact.affirmed)}, and was not seen to leave"
