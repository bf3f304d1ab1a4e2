"""Answers about the watch itself: its alarms, its blind time, its record, and a day as a whole."""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from percept.common.units import format_duration
from percept.memory.consolidation.digests import digest_of, digests
from percept.memory.facts import Fact
from percept.memory.language.words import several
from percept.memory.memory import FactFilter
from percept.memory.query.absence import is_behind
from percept.memory.query.answers import AnswerKind, QueryAnswer, at, listed, sentences, span, unique
from percept.memory.query.parsing import GOOD_COVERAGE, ParsedSentence
from percept.memory.query.things import ALL
from percept.memory.query.visit_answers import whether
from percept.memory.query.visits import Visit, matching, tally
from percept.memory.trust.calibration import calibration

RAISING = {"set", "trigger", "triggered", "raise", "raised", "fire", "fired", "sent", "caused", "goal"}


def goals(reading: ParsedSentence) -> set[str]:
    return {
        goal
        for (goal,) in reading.memory.rows("SELECT DISTINCT object FROM facts WHERE predicate = 'set_off'")
    }


def alarms(reading: ParsedSentence) -> QueryAnswer:
    now, seen = reading.memory.clock(), reading.coverage()
    goal, _ = reading.site.place_in(
        reading.text, goals(reading), "(?= (?:alarm|alert|goal|incident|go|went))"
    )
    thing = ALL if goal or not reading.thing else reading.thing
    facts = matching(reading.memory, thing, "predicate = 'set_off' AND status = 'standing'", reading.within)
    raised = [Visit(fact.subject, fact.object, fact.since, fact.since, (fact,)) for fact in facts]
    tests = FactFilter(reading.within.since, reading.within.until, reading.camera).tests()
    for fact in digests(reading.memory, "".join(f" AND {test}" for test in tests), *tests.values()):
        maybe = bool(reading.zone) or not thing.anything
        raised += [
            Visit("", name, each.first, each.last, (fact,), count=each.count, maybe=maybe)
            for name, each in digest_of(fact).forgotten.incidents.items()
            if not reading.period or reading.period.touches(each.first, each.last)
        ]
    wanted = sorted((each for each in raised if goal in (None, each.label)), key=lambda each: each.since)
    found = tally(wanted, reading.period, "came")
    cited = unique(each.facts[0] for each in found.sure + found.unsure)
    forgotten = f"up to {found.most - found.count} can't be placed, as their detail was forgotten"
    if not found.sure:
        sure = seen.watched >= GOOD_COVERAGE and not found.unsure and not is_behind(reading)
        text = f"there were no alarms{reading.scope}" if sure else f"no alarm is on record{reading.scope}"
        text = sentences(text, forgotten if found.unsure else None, str(seen))
        return QueryAnswer(
            AnswerKind.NONE if sure else AnswerKind.UNKNOWN, text, cited, seen, 0 if sure else None
        )
    each = [
        f"{one.label} x{one.count} ({span(one.since, one.until, now)})"
        if one.forgotten
        else f"{one.label} by {one.who} at {at(one.since, now)}"
        for one in found.sure
    ]
    moment = found.sure[0].since if reading.says("first") else found.sure[-1].until
    text = f"{several(found.count, 'alarm')}{reading.scope}: {listed(each)}"
    if reading.says("when|first|last|latest"):
        text = sentences(f"the {'first' if reading.says('first') else 'last'} was at {at(moment, now)}", text)
    text = sentences(text, f"more: {forgotten}" if found.unsure else None, str(seen))
    return QueryAnswer(
        AnswerKind.FOUND, text, cited, seen, None if found.unsure else found.count, (moment, moment)
    )


def happened(reading: ParsedSentence) -> QueryAnswer:
    came = whether(replace(reading, thing=reading.thing or ALL, words=("came",), text=""))
    raised, tail = alarms(reading), sentences(str(came.coverage))
    if not (came.facts or raised.facts):
        return came
    text = sentences(came.text.replace(f" {tail}", ""), raised.text)
    finding = AnswerKind.FOUND if AnswerKind.FOUND in (came.finding, raised.finding) else came.finding
    return QueryAnswer(finding, text, unique(came.facts + raised.facts), came.coverage, came.count)


def blind(reading: ParsedSentence) -> QueryAnswer:
    """Its finding is about blind time, also where the question is whether the camera worked."""
    if reading.says("is|are") and not reading.period:
        reading = reading.lately()
    seen, now = reading.coverage(), reading.memory.clock()
    if not seen.cameras:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences("no camera has watched into this state"), coverage=seen
        )
    cited = _digests(reading)
    if not seen.blind:
        text = sentences(f"there was no blind time{reading.scope}", str(seen))
        return QueryAnswer(
            AnswerKind.NONE if seen.watched else AnswerKind.UNKNOWN, text, cited, seen, 0, seconds=0.0
        )
    seconds, last = sum(gap.until - gap.since for gap in seen.blind), seen.blind[-1]
    gaps = [f"{gap.camera} {span(gap.since, gap.until, now)} ({gap.cause})" for gap in seen.blind]
    text = f"blind for {format_duration(seconds)}{reading.scope}: {listed(gaps)}"
    text = sentences(text, str(replace(seen, blind=())))
    return QueryAnswer(
        AnswerKind.FOUND, text, cited, seen, len(seen.blind), (last.since, last.until), seconds
    )


def trust(reading: ParsedSentence) -> QueryAnswer:
    seen = reading.coverage()
    if not seen.cameras:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences("no camera has watched into this state"), coverage=seen
        )
    lines = []
    for camera in seen.cameras:
        own = replace(reading, camera=camera).coverage()
        causes = Counter(gap.cause for gap in own.blind)
        why = (
            f" ({', '.join(f'{cause} x{count}' for cause, count in causes.most_common())})" if causes else ""
        )
        since = reading.period.words if reading.period else f"since {at(own.since, reading.memory.clock())}"
        lines += [f"camera {camera}, {since}: {own}{why}", _record(reading, camera)]
        if any(each.camera == camera and each.detector == "motion" for each in reading.site.watches):
            lines.append("it goes by motion, so it can't tell people from things")
    return QueryAnswer(AnswerKind.FOUND, sentences(*lines), _digests(reading)[-7:], seen)


def _record(reading: ParsedSentence, camera: str) -> str:
    score = next((each for each in calibration(reading.memory) if each.actor == f"camera:{camera}"), None)
    if score is None or not score.checked.claims:
        return "none of its claims has been checked, so how often it is right isn't known"
    checked, false_alarms = score.checked, score.marked.wrong
    return sentences(
        f"{checked.wrong:,} of {several(checked.claims, 'checked claim')} failed, Brier {checked.brier}",
        f"{false_alarms:,} of {several(score.marked.claims, 'marked alarm')} proved false"
        if score.marked.claims
        else None,
        f"its word counts for {checked.discount:.0%} of what it claims" if checked.discount < 0.995 else None,
        f"{score.overall.claims - checked.claims:,} more were never checked",
    )


def _digests(reading: ParsedSentence) -> tuple[Fact, ...]:
    tests = FactFilter(reading.within.since, reading.within.until, reading.camera).tests()
    return tuple(digests(reading.memory, "".join(f" AND {test}" for test in tests), *tests.values()))
