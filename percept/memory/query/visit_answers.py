"""Answers about visits: whether, who, when, how many and how long."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import median, median_low

from msgspec.structs import replace

from percept.common.periods import ONWARD, TimePeriod
from percept.common.times import local_datetime
from percept.common.units import format_duration
from percept.memory.coverage import Coverage
from percept.memory.facts import Fact, FactSource
from percept.memory.language.stems import several
from percept.memory.language.words import ARRIVING, LEAVING, NEGATIONS
from percept.memory.memory import NO_FILTER
from percept.memory.query.answers import AnswerKind, QueryAnswer, SiteClock, listed, sentences, unique
from percept.memory.query.parsing import EVERYTHING, GOOD_COVERAGE, NamedThing, ParsedSentence
from percept.memory.query.visits import (
    UNIDENTIFIED,
    Visit,
    VisitCount,
    adjoining_blind_time,
    count_visits,
    matching_facts,
    visits,
)
from percept.store.history import History

MAX_VISITS = 2000
"""How many of the latest visits `who came` covers when it names no time."""
VERBS = {"came": "came", "left": "left", "there": "was seen"}
_MAX_PENDING_READ = 200
"""How many stays, and how many incidents, are read to tell whether the memory lags."""


def event_of(parsed: ParsedSentence) -> str:
    """Returns the event that the sentence is about: `came`, `left`, or being `there`."""
    if parsed.says("(?:go|goes|went|gone) (?:past|by|in|into|through|up|near)|drop(?:ped)? off"):
        return "came"
    if LEAVING.intersection(parsed.words) or (parsed.says("moved?") and parsed.thing is not EVERYTHING):
        return "left"
    return "came" if ARRIVING.intersection(parsed.words) or "visit" in parsed.text else "there"


def _count(parsed: ParsedSentence, thing: NamedThing, event: str) -> VisitCount:
    return count_visits(visits(parsed, thing, parsed.period), parsed.period, event)


def whether_visited(parsed: ParsedSentence) -> QueryAnswer:
    """Answers whether something came, left or was there, and also who and how many."""
    thing, event, clock = parsed.thing or EVERYTHING, event_of(parsed), parsed.clock
    found, coverage = _count(parsed, thing, event), parsed.coverage()
    if not found.sure:
        return _no_visit(parsed, thing, event, found)
    if event == "there" and all(_is_presumed(parsed, visit, coverage) for visit in found.sure):
        around = f"{name_for(thing, found.sure[-1])} was seen before and after"
        text = sentences(f"that isn't known: the camera was blind{parsed.scope}", around)
        return QueryAnswer(AnswerKind.UNKNOWN, text, facts_of(found.sure), coverage)
    labels = Counter[str]()
    for visit in found.sure:
        labels[visit.label] += visit.count
    verb = "were seen" if event == "there" and found.count > 1 else VERBS[event]
    what = f"{thing.the} {VERBS[event]} {several(found.count, 'time')}"
    if thing.anything or len(thing.labels) > 2 or thing.name == "person" or parsed.says("many(?! times)"):
        names = labels if len(labels) > 1 or thing.anything else {thing.name: found.count}
        if not thing.proper:
            what = f"{_with_and([several(n, name) for name, n in names.items()])} {verb}"
    times = listed([_with_times(visit, clock) for visit in found.sure])
    days = (coverage.until - coverage.since) / 86400
    cameras = {visit.camera for visit in found.sure}
    text = sentences(
        "yes" if _may_say_yes(parsed, thing) else None,
        f"{what}{parsed.scope}: {times}",
        f"that is {found.count / days:.2g} a day" if parsed.says("often|frequently") and days > 1.5 else None,
        f"up to {found.most - found.count} more can't be placed, as their detail was forgotten"
        if found.unsure
        else None,
        "each camera counts for itself" if len(cameras - {None}) > 1 else None,
        "an object is whatever moved, which may be a person" if "object" in labels else None,
        str(coverage),
    )
    count = None if found.unsure else found.count
    return QueryAnswer(AnswerKind.FOUND, text, facts_of(found.sure + found.unsure), coverage, count)


def who_came(parsed: ParsedSentence) -> QueryAnswer:
    """Answers who came. On a long record with no time named, it covers the latest visits and says so."""
    query = "SELECT since FROM facts WHERE predicate = 'visited' ORDER BY since DESC LIMIT 1 OFFSET ?"
    clock = parsed.clock
    for (since,) in [] if parsed.period else parsed.memory.rows(query, MAX_VISITS):
        minute = since - since % 60
        recent = TimePeriod(((minute, clock.now + ONWARD),), f"since {clock.at(minute)}")
        if (found := whether_visited(replace(parsed, period=recent))).finding is AnswerKind.FOUND:
            return replace(found, text=sentences(found.text, "name a time to ask about earlier visits"))
    return whether_visited(parsed)


def _is_presumed(parsed: ParsedSentence, visit: Visit, coverage: Coverage) -> bool:
    """Returns whether the visit's track only bridges the period, all of which its camera missed."""
    if not parsed.period or visit.facts[0].source is not FactSource.CAMERA:
        return False
    bridges = visit.since < coverage.since < coverage.until < visit.until
    return bridges and coverage.cameras.get(visit.camera or "") == 0


def _may_say_yes(parsed: ParsedSentence, thing: NamedThing) -> bool:
    """Returns whether the question is a plain yes-or-no one, which a sighting settles."""
    asks = parsed.text.startswith(("did", "has", "have", "was", "were", "any"))
    return asks and not (thing.too_broad or parsed.adjectives or NEGATIONS.intersection(parsed.text.split()))


def usually(parsed: ParsedSentence) -> QueryAnswer:
    """Answers at what times and on which days something comes or leaves."""
    thing, event = parsed.thing or EVERYTHING, event_of(parsed)
    found = [visit for visit in _count(parsed, thing, event).sure if visit.count == 1]
    if len(found) < 3:
        return when(parsed)
    tz = parsed.memory.tz
    moments = [local_datetime(visit.until if event == "left" else visit.since, tz) for visit in found]
    times = sorted(f"{moment:%H:%M}" for moment in moments)
    days = Counter(f"{moment:%a}" for moment in moments).most_common()
    text = sentences(
        f"{thing.the} {VERBS[event]} from {times[0]} to {times[-1]}, typically {median_low(times)}",
        f"that is over {len(found)} visits{parsed.scope}: {', '.join(f'{day} x{n}' for day, n in days)}",
    )
    return QueryAnswer(AnswerKind.FOUND, text, facts_of(found), count=len(found))


def when(parsed: ParsedSentence) -> QueryAnswer:
    """Answers when something last came, left or was seen, or first did if the question asks so."""
    thing, event, clock = parsed.thing or EVERYTHING, event_of(parsed), parsed.clock
    first = parsed.says("first|earliest")
    found = _count(parsed, thing, event)
    if event == "left" and (reported := _reported_departures(parsed, thing)):
        found = VisitCount([*found.sure, *reported], found.unsure)
    by_arrival = event == "came" or (first and event == "there")
    ordered = sorted(found.sure, key=lambda visit: visit.since if by_arrival else visit.until)
    if not ordered:
        return _no_visit(parsed, thing, event, found)
    visit = ordered[0 if first else -1]
    who, place = name_for(thing, visit), parsed.where or _seen_by(visit)
    between = (visit.since,) * 2 if by_arrival else (visit.until,) * 2
    if visit.count > 1 and by_arrival != first:
        between = visit.since, visit.until
        text = f"{who} {VERBS[event]} between {clock.span(*between, ' and ')}; the detail was forgotten"
    elif event == "there":
        text = f"{who} was {'first' if first else 'last'} seen at {clock.at(between[0])}{place}"
    elif event == "left":
        text, between = departure(parsed, visit, who)
    elif blind := adjoining_blind_time(parsed.memory, visit, after=False):
        between = blind, visit.since
        text = f"{who} came between {clock.span(*between, ' and ')}, while the camera was blind"
    else:
        text = f"{who} came at {clock.at(visit.since)}{place}"
    others = [each for each in ordered if each is not visit] if parsed.period else []
    later = visits(parsed, thing, None) if event == "left" and not parsed.period else []
    back = [each for each in later if each.open and each.since > visit.until]
    text = sentences(
        text,
        f"that was {format_duration(clock.now - between[1])} ago" if parsed.says("ago|since") else None,
        f"also{parsed.scope}: {listed([_with_times(each, clock) for each in others])}" if others else None,
        f"{name_for(thing, back[-1])} has been there since {clock.at(back[-1].since)}" if back else None,
        "others may be among the visits whose detail was forgotten" if found.unsure else None,
    )
    return QueryAnswer(AnswerKind.FOUND, text, facts_of([*others, visit]), between=between)


def departure(parsed: ParsedSentence, visit: Visit, who: str) -> tuple[str, tuple[float, float]]:
    """Returns a sentence on how a visit ended, and the earliest and latest time of that."""
    clock, place = parsed.clock, f" {parsed.zone}" if parsed.zone else ""
    verb = "was lost from sight" if visit.lost else f"left{place}"
    if sight_regained := adjoining_blind_time(parsed.memory, visit, after=True):
        between = visit.until, sight_regained
        return f"{who} {verb} between {clock.span(*between, ' and ')}, while the camera was blind", between
    return f"{who} {verb} at {clock.at(visit.until)}", (visit.until, visit.until)


def how_long(parsed: ParsedSentence) -> QueryAnswer:
    """Answers how long something stayed: on its last visit, in all, or typically."""
    thing, clock = parsed.thing or EVERYTHING, parsed.clock
    found = _count(parsed, thing, "there")
    if not found.sure:
        return _no_visit(parsed, thing, "there", found)
    overall = parsed.says("total|altogether|all|usually|normally|typically|average")
    chosen = found.sure if parsed.period or overall else [max(found.sure, key=lambda visit: visit.until)]
    if found.unsure or any(visit.count > 1 for visit in chosen):
        text = sentences("that isn't known: the detail of some of those visits was forgotten")
        return QueryAnswer(AnswerKind.UNKNOWN, text, facts_of(chosen + found.unsure))
    lengths = [visit.until - visit.since for visit in chosen]
    visit, seconds = chosen[-1], sum(lengths)
    who, blind = name_for(thing, visit), None
    if parsed.says("usually|normally|typically|average"):
        seconds = sum(lengths) / len(lengths) if parsed.says("average") else median(lengths)
        text = f"about {format_duration(seconds)}, over {several(len(chosen), 'visit')}{parsed.scope}"
    elif len(chosen) > 1:
        each = listed([f"{format_duration(v.until - v.since)} from {clock.at(v.since)}" for v in chosen])
        text = f"{format_duration(seconds)} in all, over {len(chosen)} visits{parsed.scope}: {each}"
    else:
        verb = "had been there for" if visit.open else "stayed"
        text = (
            f"{who} {verb} {format_duration(seconds)}{parsed.where}: {clock.span(visit.since, visit.until)}"
        )
        text += ", and has not been seen to leave" if visit.open else ""
    if any(
        adjoining_blind_time(parsed.memory, each, after=after)
        for each in chosen[-10:]
        for after in (True, False)
    ):
        blind = "it may have been longer, as the camera was blind at one end"
    return QueryAnswer(AnswerKind.FOUND, sentences(text, blind), facts_of(chosen), seconds=seconds)


def name_for(thing: NamedThing, visit: Visit) -> str:
    """Returns what an answer calls a visitor, such as `the van (truck-3)`."""
    if thing.anything or thing.name == "person":
        return f"a {visit.label}" if visit.forgotten else visit.who
    return thing.the + ("" if visit.forgotten or visit.who.casefold() == thing.name else f" ({visit.who})")


def facts_of(found: Sequence[Visit]) -> tuple[Fact, ...]:
    return unique(visit.facts[0] for visit in found)


def _no_visit(parsed: ParsedSentence, thing: NamedThing, event: str, found: VisitCount) -> QueryAnswer:
    """Answers that the event was not seen, and mentions a visit that overlaps the period anyway."""
    answer, clock = nothing_seen(parsed, thing, VERBS[event], found), parsed.clock
    present = [] if found.unsure else _count(parsed, thing, "there").sure
    if not present:
        return answer
    visit = present[-1]
    who = name_for(thing, visit)
    more = f"{who} was there from {clock.at(visit.since)}, last seen at {clock.at(visit.until)}"
    return replace(answer, text=sentences(answer.text, more), facts=(*answer.facts, visit.facts[0]))


def _reported_departures(parsed: ParsedSentence, thing: NamedThing) -> list[Visit]:
    """Returns the departures that people or notes have reported."""
    test = "predicate = 'left' AND status = 'standing' AND source != 'camera'"
    facts = matching_facts(parsed.memory, thing, test, parsed.within)
    return [Visit(fact.subject, thing.name, fact.since, fact.since, (fact,)) for fact in facts]


def _seen_by(visit: Visit) -> str:
    return f" on camera {visit.camera}" if visit.camera else ""


def _with_times(visit: Visit, clock: SiteClock) -> str:
    who = f"{several(visit.count, visit.label)} by a digest" if visit.forgotten else visit.who
    return f"{who} ({clock.span(visit.since, visit.until)})"


def _with_and(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def nothing_seen(
    parsed: ParsedSentence, thing: NamedThing, verb: str, counted: VisitCount | None = None
) -> QueryAnswer:
    """Answers a question for which no visit was found. `verb` is such as `came`.

    The answer is a no only where the cameras would have seen a visit, and is otherwise unknown.
    """
    coverage, scope = parsed.coverage(), parsed.scope

    def unknown(why: str, cited: Sequence[Visit] = ()) -> QueryAnswer:
        text = sentences(f"that isn't known: {why}", str(coverage))
        return QueryAnswer(AnswerKind.UNKNOWN, text, tuple(visit.facts[0] for visit in cited), coverage)

    if counted and counted.unsure:
        why = f"the detail was forgotten, and the digests leave up to {several(counted.most, 'visit')} open"
        return unknown(why + scope, counted.unsure)
    if not coverage.watched:
        text = sentences(f"that isn't known: no camera watched{scope or ' yet'}")
        return QueryAnswer(AnswerKind.UNKNOWN, text, coverage=coverage)
    if not thing.anything and (moved := visits(parsed, UNIDENTIFIED, parsed.period)):
        count = several(sum(visit.count for visit in moved), "time")
        why = f"something moved {count}{scope}, and a camera that goes by motion can't tell what"
        return unknown(why, moved)
    if not (thing.anything or thing.labels or _was_ever_seen(parsed, thing)):
        return unknown(f"no camera is known to have seen {thing.the} at any time")
    if memory_lags(parsed):
        return unknown("the memory has yet to take in some of what the watch saw (percept memory observe)")
    if coverage.watched < GOOD_COVERAGE:
        return unknown(f"{negative_sentence(thing, 'was seen')}{scope}, but much went unwatched")
    text = sentences(negative_sentence(thing, verb) + scope, str(coverage))
    return QueryAnswer(AnswerKind.NONE, text, coverage=coverage, count=0)


def negative_sentence(thing: NamedThing, verb: str) -> str:
    """Returns a clause such as `nobody came`, `no van came` or `cup-3 did not come`."""
    if thing.anything or thing.name == "person":
        return f"{'nothing' if thing.anything else 'nobody'} {verb}"
    if thing.labels:
        return f"no {thing.name} {verb}"
    negated = {"came": "did not come", "left": "did not leave"}.get(verb) or verb.replace(" ", " not ", 1)
    return f"{thing.the} {negated}"


def _was_ever_seen(parsed: ParsedSentence, thing: NamedThing) -> bool:
    test = "predicate = 'visited' AND source = 'camera'"
    return bool(matching_facts(parsed.memory, thing, test, NO_FILTER))


def memory_lags(parsed: ParsedSentence) -> bool:
    """Returns whether some stays or incidents from before the period's end aren't facts yet."""
    with History(parsed.memory.state) as history:
        identity, _ = history.newest()
        bookmarked, stay, incident = parsed.memory.bookmark("observed") or (identity, 0, 0)
        stay, incident = (stay, incident) if bookmarked == identity else (0, 0)
        times = [each.since for each in history.stays.after(stay, _MAX_PENDING_READ).values()]
        times += [each.epoch for each, _ in history.incidents_after(incident, _MAX_PENDING_READ).values()]
    return any(moment < (parsed.within.until or float("inf")) for moment in times)
