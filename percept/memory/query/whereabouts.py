"""Answers about places: where something is or was, and whether it is still there."""

from __future__ import annotations

from msgspec.structs import replace

from percept.memory.facts import Fact, FactSource, FactStatus
from percept.memory.query.absence import denial, is_behind, nothing
from percept.memory.query.answers import AnswerKind, QueryAnswer, at, listed, sentences, span
from percept.memory.query.parsing import FRESH, ParsedSentence
from percept.memory.query.statements import is_about_place
from percept.memory.query.things import ALL, NamedThing
from percept.memory.query.visit_answers import called, departure, facts_of
from percept.memory.query.visits import Visit, matching, visits


def where(reading: ParsedSentence) -> QueryAnswer:
    thing, period, now = reading.thing or ALL, reading.period, reading.memory.clock()
    places = _places(reading, thing)
    if period:
        places = [fact for fact in places if period.touches(fact.since, fact.until or now)]
        if period.moment:
            exact = [fact for fact in places if fact.since <= period.moment <= (fact.until or now)]
            places = exact or places
        stays = [f"{fact.subject} was {_place(fact)}, {_held(fact, now)}" for fact in places]
        if stays:
            return QueryAnswer(AnswerKind.FOUND, sentences(listed(stays, "; ")), tuple(places))
    elif standing := [fact for fact in places if fact.status is FactStatus.STANDING]:
        stays = [f"{fact.subject} {_standing(fact, now)}" for fact in standing]
        return QueryAnswer(AnswerKind.FOUND, sentences(listed(stays, "; ")), tuple(standing))
    found = [visit for visit in visits(reading, thing, period) if not visit.maybe]
    visit = max(found, key=lambda each: each.until, default=None)
    last = max(places, key=lambda fact: fact.until or fact.since, default=None)
    if visit and (not last or visit.until >= (last.until or last.since)):
        zones = dict.fromkeys(fact.zone for fact in visit.facts if fact.zone)
        place = f"in {' and '.join(zones)}" if zones else f"on camera {visit.camera}"
        place = place if visit.camera else f"at {visit.facts[0].object}"
        text = f"{called(thing, visit)} was last seen {place}, {span(visit.since, visit.until, now)}"
        cited = visit.facts
        if period or (visit.open and now - visit.until <= FRESH):
            return QueryAnswer(AnswerKind.FOUND, sentences(text), cited)
    elif last:
        text, cited = f"{last.subject} was last {_place(last)}, {_held(last, now)}", (last,)
    else:
        return nothing(reading, thing, "was seen")
    if reading.says("was|were|did"):
        return QueryAnswer(AnswerKind.FOUND, sentences(text), cited)
    return QueryAnswer(AnswerKind.UNKNOWN, sentences("where it is now isn't known", text), cited)


def still(reading: ParsedSentence) -> QueryAnswer:
    """Its finding is about being there, also where the question is whether it has gone."""
    thing, now = reading.thing or ALL, reading.memory.clock()
    found = [visit for visit in visits(reading, thing, None) if not visit.maybe]
    if present := [visit for visit in found if visit.open and now - visit.until <= FRESH]:
        each = [
            f"{called(thing, v)} is{reading.where or ' there'}, since {at(v.since, now)}" for v in present
        ]
        return QueryAnswer(
            AnswerKind.FOUND, sentences(listed(each, "; ")), facts_of(present), count=len(present)
        )
    told = [fact for fact in _places(reading, thing) if fact.source is not FactSource.CAMERA]
    if not found and told:
        return where(reading)
    visit = max(found, key=lambda each: each.until, default=None)
    if visit and visit.open and reading.covered(visit.until, now).watched * (now - visit.until) < FRESH:
        text = f"{called(thing, visit)} was there when last seen, at {at(visit.until, now)}"
        seen = reading.covered(visit.until, now)
        text = sentences(f"that isn't known: {text}", "no camera has watched it since")
        return QueryAnswer(AnswerKind.UNKNOWN, text, visit.facts[:1], seen)
    lately = reading.lately()
    answer = nothing(lately, thing, "was seen")
    if visit and answer.coverage and answer.coverage.watched and not answer.facts and not is_behind(lately):
        # One look shows what is there, but motion shows only what moves.
        by_motion = {each.camera for each in reading.site.watches if each.detector == "motion"}
        if visit.camera in answer.coverage.cameras.keys() - by_motion:
            text = sentences(denial(thing, f"is{reading.where or ' there'}"), str(answer.coverage))
            answer = replace(answer, finding=AnswerKind.NONE, text=text, count=0)
    return _with_departure(reading, answer, thing, visit) if visit else answer


def _with_departure(
    reading: ParsedSentence, answer: QueryAnswer, thing: NamedThing, visit: Visit
) -> QueryAnswer:
    text, between = departure(reading, visit, called(thing, visit))
    facts = (*answer.facts, visit.facts[0])
    return replace(answer, text=sentences(answer.text, text), facts=facts, between=between)


def _places(reading: ParsedSentence, thing: NamedThing) -> list[Fact]:
    test = "predicate NOT IN ('visited', 'set_off', 'digest') AND status NOT IN ('contradicted', 'retracted')"
    return [fact for fact in matching(reading.memory, thing, test, reading.within) if is_about_place(fact)]


def _place(fact: Fact) -> str:
    return f"on camera {fact.object}" if fact.object == fact.camera else f"at {fact.object}"


def _held(fact: Fact, now: float) -> str:
    return span(fact.since, fact.until, now) if fact.until else f"from {at(fact.since, now)}"


def _standing(fact: Fact, now: float) -> str:
    if fact.source is not FactSource.CAMERA:
        return f"is {_place(fact)}, as {fact.actor} said at {at(fact.affirmed, now)}"
    if now - fact.affirmed <= FRESH:
        return f"is {_place(fact)}, since {at(fact.since, now)}"
    return f"was {_place(fact)} when last seen, at {at(fact.affirmed, now)}, and was not seen to leave"
