"""Answers about visits: whether, who, when, how many and how long."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import median, median_low

from msgspec.structs import replace

from percept.common.units import format_duration
from percept.memory.coverage import Coverage
from percept.memory.facts import Fact, FactSource
from percept.memory.language.tokens import COMING, DENYING, LEAVING
from percept.memory.language.words import several
from percept.memory.query.absence import nothing
from percept.memory.query.answers import AnswerKind, QueryAnswer, at, listed, sentences, span, unique
from percept.memory.query.parsing import ParsedSentence
from percept.memory.query.periods import ONWARD, Period
from percept.memory.query.things import ALL, NamedThing
from percept.memory.query.visits import Visit, VisitCount, matching, tally, unseen, visits

MOST_VISITS = 2000
"""How far back `who came` looks when it names no time."""
VERBS = {"came": "came", "left": "left", "there": "was seen"}


def event_of(reading: ParsedSentence) -> str:
    """Whether it speaks of coming, of leaving, or of being there."""
    if reading.says("(?:go|goes|went|gone) (?:past|by|in|into|through|up|near)|drop(?:ped)? off"):
        return "came"
    if LEAVING.intersection(reading.words) or (reading.says("moved?") and reading.thing is not ALL):
        return "left"
    return "came" if COMING.intersection(reading.words) or "visit" in reading.text else "there"


def counted(reading: ParsedSentence, thing: NamedThing, event: str) -> VisitCount:
    return tally(visits(reading, thing, reading.period), reading.period, event)


def whether(reading: ParsedSentence) -> QueryAnswer:
    """Also who, and how many."""
    thing, event, now = reading.thing or ALL, event_of(reading), reading.memory.clock()
    found, seen = counted(reading, thing, event), reading.coverage()
    if not found.sure:
        return _none(reading, thing, event, found)
    if event == "there" and all(_is_presumed(reading, visit, seen) for visit in found.sure):
        around = f"{called(thing, found.sure[-1])} was seen before and after"
        text = sentences(f"that isn't known: the camera was blind{reading.scope}", around)
        return QueryAnswer(AnswerKind.UNKNOWN, text, facts_of(found.sure), seen)
    labels = Counter[str]()
    for visit in found.sure:
        labels[visit.label] += visit.count
    verb = "were seen" if event == "there" and found.count > 1 else VERBS[event]
    what = f"{thing.the} {VERBS[event]} {several(found.count, 'time')}"
    if thing.anything or len(thing.labels) > 2 or thing.name == "person" or reading.says("many(?! times)"):
        names = labels if len(labels) > 1 or thing.anything else {thing.name: found.count}
        what = what if thing.proper else f"{_joined([several(n, name) for name, n in names.items()])} {verb}"
    times = listed([_dated(visit, now) for visit in found.sure])
    days = (seen.until - seen.since) / 86400
    cameras = {visit.camera for visit in found.sure}
    text = sentences(
        "yes" if _may_say_yes(reading, thing) else None,
        f"{what}{reading.scope}: {times}",
        f"that is {found.count / days:.2g} a day"
        if reading.says("often|frequently") and days > 1.5
        else None,
        f"up to {found.most - found.count} more can't be placed, as their detail was forgotten"
        if found.unsure
        else None,
        "each camera counts for itself" if len(cameras - {None}) > 1 else None,
        "an object is whatever moved, which may be a person" if "object" in labels else None,
        str(seen),
    )
    count = None if found.unsure else found.count
    return QueryAnswer(AnswerKind.FOUND, text, facts_of(found.sure + found.unsure), seen, count)


def who_came(reading: ParsedSentence) -> QueryAnswer:
    """With no time named and a long record, it is about the latest visits, and says since when."""
    query = "SELECT since FROM facts WHERE predicate = 'visited' ORDER BY since DESC LIMIT 1 OFFSET ?"
    now = reading.memory.clock()
    for (since,) in [] if reading.period else reading.memory.rows(query, MOST_VISITS):
        minute = since - since % 60
        lately = Period(((minute, now + ONWARD),), f"since {at(minute, now)}")
        if (found := whether(replace(reading, period=lately))).finding is AnswerKind.FOUND:
            return replace(found, text=sentences(found.text, "name a time to ask about earlier visits"))
    return whether(reading)


def _is_presumed(reading: ParsedSentence, visit: Visit, seen: Coverage) -> bool:
    """Whether its track only bridges the period, all of which its camera missed."""
    if not reading.period or visit.facts[0].source is not FactSource.CAMERA:
        return False
    bridges = visit.since < seen.since < seen.until < visit.until
    return bridges and seen.cameras.get(visit.camera or "") == 0


def _may_say_yes(reading: ParsedSentence, thing: NamedThing) -> bool:
    asks = reading.text.startswith(("did", "has", "have", "was", "were", "any"))
    return asks and not (thing.vague or reading.qualities or DENYING.intersection(reading.text.split()))


def usually(reading: ParsedSentence) -> QueryAnswer:
    thing, event = reading.thing or ALL, event_of(reading)
    found = [visit for visit in counted(reading, thing, event).sure if visit.count == 1]
    if len(found) < 3:
        return when(reading)
    moments = [datetime.fromtimestamp(visit.until if event == "left" else visit.since) for visit in found]
    clocks = sorted(f"{moment:%H:%M}" for moment in moments)
    days = Counter(f"{moment:%a}" for moment in moments).most_common()
    text = sentences(
        f"{thing.the} {VERBS[event]} from {clocks[0]} to {clocks[-1]}, typically {median_low(clocks)}",
        f"that is over {len(found)} visits{reading.scope}: {', '.join(f'{day} x{n}' for day, n in days)}",
    )
    return QueryAnswer(AnswerKind.FOUND, text, facts_of(found), count=len(found))


def when(reading: ParsedSentence) -> QueryAnswer:
    thing, event, now = reading.thing or ALL, event_of(reading), reading.memory.clock()
    first = reading.says("first|earliest")
    found = counted(reading, thing, event)
    if event == "left" and (told := _told_left(reading, thing)):
        found = VisitCount([*found.sure, *told], found.unsure)
    by_arrival = event == "came" or (first and event == "there")
    ordered = sorted(found.sure, key=lambda visit: visit.since if by_arrival else visit.until)
    if not ordered:
        return _none(reading, thing, event, found)
    visit = ordered[0 if first else -1]
    who, place = called(thing, visit), reading.where or _seen_by(visit)
    between = (visit.since,) * 2 if by_arrival else (visit.until,) * 2
    if visit.count > 1 and by_arrival != first:
        between = visit.since, visit.until
        text = f"{who} {VERBS[event]} between {span(*between, now, ' and ')}; the detail was forgotten"
    elif event == "there":
        text = f"{who} was {'first' if first else 'last'} seen at {at(between[0], now)}{place}"
    elif event == "left":
        text, between = departure(reading, visit, who)
    elif blind := unseen(reading.memory, visit, after=False):
        between = blind, visit.since
        text = f"{who} came between {span(*between, now, ' and ')}, while the camera was blind"
    else:
        text = f"{who} came at {at(visit.since, now)}{place}"
    others = [each for each in ordered if each is not visit] if reading.period else []
    later = visits(reading, thing, None) if event == "left" and not reading.period else []
    back = [each for each in later if each.open and each.since > visit.until]
    text = sentences(
        text,
        f"that was {format_duration(now - between[1])} ago" if reading.says("ago|since") else None,
        f"also{reading.scope}: {listed([_dated(each, now) for each in others])}" if others else None,
        f"{called(thing, back[-1])} has been there since {at(back[-1].since, now)}" if back else None,
        "others may be among the visits whose detail was forgotten" if found.unsure else None,
    )
    return QueryAnswer(AnswerKind.FOUND, text, facts_of([*others, visit]), between=between)


def departure(reading: ParsedSentence, visit: Visit, who: str) -> tuple[str, tuple[float, float]]:
    now, place = reading.memory.clock(), f" {reading.zone}" if reading.zone else ""
    verb = "was lost from sight" if visit.lost else f"left{place}"
    if seeing := unseen(reading.memory, visit, after=True):
        between = visit.until, seeing
        return f"{who} {verb} between {span(*between, now, ' and ')}, while the camera was blind", between
    return f"{who} {verb} at {at(visit.until, now)}", (visit.until, visit.until)


def how_long(reading: ParsedSentence) -> QueryAnswer:
    thing, now = reading.thing or ALL, reading.memory.clock()
    found = counted(reading, thing, "there")
    if not found.sure:
        return _none(reading, thing, "there", found)
    overall = reading.says("total|altogether|all|usually|normally|typically|average")
    chosen = found.sure if reading.period or overall else [max(found.sure, key=lambda visit: visit.until)]
    if found.unsure or any(visit.count > 1 for visit in chosen):
        text = sentences("that isn't known: the detail of some of those visits was forgotten")
        return QueryAnswer(AnswerKind.UNKNOWN, text, facts_of(chosen + found.unsure))
    lengths = [visit.until - visit.since for visit in chosen]
    visit, seconds = chosen[-1], sum(lengths)
    who, blind = called(thing, visit), None
    if reading.says("usually|normally|typically|average"):
        seconds = sum(lengths) / len(lengths) if reading.says("average") else median(lengths)
        text = f"about {format_duration(seconds)}, over {several(len(chosen), 'visit')}{reading.scope}"
    elif len(chosen) > 1:
        each = listed([f"{format_duration(v.until - v.since)} from {at(v.since, now)}" for v in chosen])
        text = f"{format_duration(seconds)} in all, over {len(chosen)} visits{reading.scope}: {each}"
    else:
        verb = "had been there for" if visit.open else "stayed"
        text = (
            f"{who} {verb} {format_duration(seconds)}{reading.where}: {span(visit.since, visit.until, now)}"
        )
        text += ", and has not been seen to leave" if visit.open else ""
    if any(unseen(reading.memory, each, after=after) for each in chosen[-10:] for after in (True, False)):
        blind = "it may have been longer, as the camera was blind at one end"
    return QueryAnswer(AnswerKind.FOUND, sentences(text, blind), facts_of(chosen), seconds=seconds)


def called(thing: NamedThing, visit: Visit) -> str:
    if thing.anything or thing.name == "person":
        return f"a {visit.label}" if visit.forgotten else visit.who
    return thing.the + ("" if visit.forgotten or visit.who.casefold() == thing.name else f" ({visit.who})")


def facts_of(found: Sequence[Visit]) -> tuple[Fact, ...]:
    return unique(visit.facts[0] for visit in found)


def _none(reading: ParsedSentence, thing: NamedThing, event: str, found: VisitCount) -> QueryAnswer:
    """With what was there all the same."""
    answer, now = nothing(reading, thing, VERBS[event], found), reading.memory.clock()
    present = [] if found.unsure else counted(reading, thing, "there").sure
    if not present:
        return answer
    visit = present[-1]
    more = (
        f"{called(thing, visit)} was there from {at(visit.since, now)}, last seen at {at(visit.until, now)}"
    )
    return replace(answer, text=sentences(answer.text, more), facts=(*answer.facts, visit.facts[0]))


def _told_left(reading: ParsedSentence, thing: NamedThing) -> list[Visit]:
    test = "predicate = 'left' AND status = 'standing' AND source != 'camera'"
    facts = matching(reading.memory, thing, test, reading.within)
    return [Visit(fact.subject, thing.name, fact.since, fact.since, (fact,)) for fact in facts]


def _seen_by(visit: Visit) -> str:
    return f" on camera {visit.camera}" if visit.camera else ""


def _dated(visit: Visit, now: float) -> str:
    who = f"{several(visit.count, visit.label)} by a digest" if visit.forgotten else visit.who
    return f"{who} ({span(visit.since, visit.until, now)})"


def _joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"
