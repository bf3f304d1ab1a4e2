"""Answers where something is or was, from facts about places and else from its last visit."""

from __future__ import annotations

from msgspec.structs import replace

from percept.memory.facts import Fact, FactSource, FactStatus
from percept.memory.memory import FactFilter
from percept.memory.query.answers import MAX_LISTED, AnswerKind, QueryAnswer, SiteClock, listed, sentences
from percept.memory.query.names import SiteNames, matching_facts
from percept.memory.query.report import OccurrenceReport
from percept.memory.query.selecting.stays import StayFinder
from percept.memory.query.sightings import picked
from percept.memory.query.site import CURRENT_FOR
from percept.memory.query.statements import is_about_place
from percept.memory.query.typed import SiteQuery, SiteRelation


def where(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """With the period `now`, a place that it has since left is no answer."""
    at_present = query.period == "now"
    selection = query.but(relation=SiteRelation.PRESENT, period=None if at_present else query.period)
    report = OccurrenceReport(names, selection)
    clock, window = report.clock, report.found.window
    places = _places(names, report)
    if window.bounded:
        stays = [
            f"{fact.subject} was {_place_words(fact)}, {_duration_words(fact, clock)}" for fact in places
        ]
        if stays:
            return QueryAnswer(AnswerKind.FOUND, sentences(listed(stays, "; ")), tuple(places))
    elif standing := [fact for fact in places if fact.status is FactStatus.STANDING]:
        stays = [f"{fact.subject} {_standing_words(fact, clock)}" for fact in standing]
        return QueryAnswer(AnswerKind.FOUND, sentences(listed(stays, "; ")), tuple(standing))
    visit = report.sure[report.sure["until"].argsort()[-1:]]
    last = max(places, key=lambda fact: fact.until or fact.since, default=None)
    if len(visit) and (not last or visit["until"][0] >= (last.until or last.since)):
        (fact,), (since, until) = (
            names.site.sightings.facts(visit).values(),
            visit[["since", "until"]][0].tolist(),
        )
        rest = (
            "WHERE subject_key = lower(?) AND predicate = 'visited' AND camera = ? AND since BETWEEN ? AND ?"
        )
        within = names.memory.select(f"{rest} LIMIT 100", fact.subject, fact.camera, since, until)
        zones = dict.fromkeys(each.zone for each in within if each.zone)
        place = f"in {' and '.join(zones)}" if zones else f"on camera {fact.camera}"
        place = place if fact.camera else f"at {fact.object}"
        text = f"{report.name(visit[0])} was last seen {place}, {clock.span(since, until)}"
        found = QueryAnswer(AnswerKind.FOUND, sentences(text), (fact,), moments={fact.id: until})
        if report.kind(visit["kind"][0]).unfinished and clock.now - until <= CURRENT_FOR:
            return found
    elif last:
        text = f"{last.subject} was last {_place_words(last)}, {_duration_words(last, clock)}"
        found = QueryAnswer(AnswerKind.FOUND, sentences(text), (last,))
    else:
        return report.unknown("it was never seen") if at_present else report.nothing()
    if at_present:
        return replace(found, finding=AnswerKind.UNKNOWN, text=f"Where it is now isn't known. {found.text}")
    return found


def _places(names: SiteNames, report: OccurrenceReport) -> list[Fact]:
    """Returns where people said that it was, and the latest places in which a camera saw it stand."""
    selection, things, window = report.selection, report.found.things, report.found.window
    bounds = window.possible.bounds
    since, until = bounds if window.bounded else (None, None)
    within = FactFilter(since, until, selection.camera, selection.zone)
    test = (
        "predicate NOT IN ('visited', 'set_off', 'digest') AND status NOT IN ('contradicted', 'retracted')"
        " AND (predicate != 'at' OR source != 'camera' OR camera IS NULL OR until IS NULL)"
    )
    told = [fact for thing in things for fact in matching_facts(names.memory, thing, test, within)]
    rows = StayFinder(names.site, things, selection.camera, None).stays(*bounds, predicate="at")
    rows = picked(rows, rows["sure"] & window.possible.touches(rows["since"], rows["until"]))
    seen = names.site.sightings.facts(rows[rows["until"].argsort()[-MAX_LISTED:]]).values()
    facts = {fact.id: fact for fact in (*told, *seen) if selection.zone in (None, fact.zone)}
    return sorted(filter(is_about_place, facts.values()), key=lambda fact: fact.since)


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
