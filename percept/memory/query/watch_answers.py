"""Answers about the watch itself: its alarms, its blind time, its accuracy, and a period as a whole."""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from percept.common.units import format_duration
from percept.memory.consolidation.digests import digest_of, digests
from percept.memory.facts import Fact
from percept.memory.language.stems import several
from percept.memory.memory import FactFilter
from percept.memory.query.answers import AnswerKind, QueryAnswer, listed, sentences, unique
from percept.memory.query.parsing import EVERYTHING, GOOD_COVERAGE, ParsedSentence
from percept.memory.query.visit_answers import memory_lags, whether_visited
from percept.memory.query.visits import Visit, count_visits, matching_facts
from percept.memory.trust.calibration import calibration

ALARM_WORDS = {"set", "trigger", "triggered", "raise", "raised", "fire", "fired", "sent", "caused", "goal"}


def goals(parsed: ParsedSentence) -> set[str]:
    """Returns the names of the goals that have ever fired."""
    return {
        goal
        for (goal,) in parsed.memory.rows("SELECT DISTINCT object FROM facts WHERE predicate = 'set_off'")
    }


def alarms(parsed: ParsedSentence) -> QueryAnswer:
    """Answers which alarms there were, how many and when."""
    clock, coverage = parsed.clock, parsed.coverage()
    goal, _ = parsed.site.place_in(parsed.text, goals(parsed), "(?= (?:alarm|alert|goal|incident|go|went))")
    thing = EVERYTHING if goal or not parsed.thing else parsed.thing
    facts = matching_facts(
        parsed.memory, thing, "predicate = 'set_off' AND status = 'standing'", parsed.within
    )
    raised = [Visit(fact.subject, fact.object, fact.since, fact.since, (fact,)) for fact in facts]
    for fact in _digests(parsed):
        uncertain = bool(parsed.zone) or not thing.anything
        raised += [
            Visit("", name, each.first, each.last, (fact,), count=each.count, uncertain=uncertain)
            for name, each in digest_of(fact).forgotten.incidents.items()
            if not parsed.period or parsed.period.touches(each.first, each.last)
        ]
    wanted = sorted((each for each in raised if goal in (None, each.label)), key=lambda each: each.since)
    found = count_visits(wanted, parsed.period, "came")
    cited = unique(each.facts[0] for each in found.sure + found.unsure)
    forgotten = f"up to {found.most - found.count} can't be placed, as their detail was forgotten"
    if not found.sure:
        sure = coverage.watched >= GOOD_COVERAGE and not found.unsure and not memory_lags(parsed)
        text = f"there were no alarms{parsed.scope}" if sure else f"no alarm is on record{parsed.scope}"
        text = sentences(text, forgotten if found.unsure else None, str(coverage))
        return QueryAnswer(
            AnswerKind.NONE if sure else AnswerKind.UNKNOWN, text, cited, coverage, 0 if sure else None
        )
    each = [
        f"{one.label} x{one.count} ({clock.span(one.since, one.until)})"
        if one.forgotten
        else f"{one.label} by {one.who} at {clock.at(one.since)}"
        for one in found.sure
    ]
    moment = found.sure[0].since if parsed.says("first") else found.sure[-1].until
    text = f"{several(found.count, 'alarm')}{parsed.scope}: {listed(each)}"
    if parsed.says("when|first|last|latest"):
        text = sentences(f"the {'first' if parsed.says('first') else 'last'} was at {clock.at(moment)}", text)
    text = sentences(text, f"more: {forgotten}" if found.unsure else None, str(coverage))
    return QueryAnswer(
        AnswerKind.FOUND, text, cited, coverage, None if found.unsure else found.count, (moment, moment)
    )


def summary(parsed: ParsedSentence) -> QueryAnswer:
    """Answers what happened, with the visits and the alarms."""
    came = whether_visited(replace(parsed, thing=parsed.thing or EVERYTHING, words=("came",), text=""))
    raised, tail = alarms(parsed), sentences(str(came.coverage))
    if not (came.facts or raised.facts):
        return came
    text = sentences(came.text.replace(f" {tail}", ""), raised.text)
    finding = AnswerKind.FOUND if AnswerKind.FOUND in (came.finding, raised.finding) else came.finding
    return QueryAnswer(finding, text, unique(came.facts + raised.facts), came.coverage, came.count)


def blind_time(parsed: ParsedSentence) -> QueryAnswer:
    """Answers when the cameras were blind. `FOUND` means blind, even if asked whether they worked."""
    if parsed.says("is|are") and not parsed.period:
        parsed = parsed.at_present()
    coverage, clock = parsed.coverage(), parsed.clock
    if not coverage.cameras:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences("no camera has watched into this state"), coverage=coverage
        )
    cited = _digests(parsed)
    if not coverage.blind:
        text = sentences(f"there was no blind time{parsed.scope}", str(coverage))
        return QueryAnswer(
            AnswerKind.NONE if coverage.watched else AnswerKind.UNKNOWN, text, cited, coverage, 0, seconds=0.0
        )
    seconds, last = sum(gap.until - gap.since for gap in coverage.blind), coverage.blind[-1]
    gaps = [f"{gap.camera} {clock.span(gap.since, gap.until)} ({gap.cause})" for gap in coverage.blind]
    text = f"blind for {format_duration(seconds)}{parsed.scope}: {listed(gaps)}"
    text = sentences(text, str(replace(coverage, blind=())))
    return QueryAnswer(
        AnswerKind.FOUND, text, cited, coverage, len(coverage.blind), (last.since, last.until), seconds
    )


def trust(parsed: ParsedSentence) -> QueryAnswer:
    """Answers how far each camera can be trusted, from its coverage and its checked claims."""
    coverage = parsed.coverage()
    if not coverage.cameras:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences("no camera has watched into this state"), coverage=coverage
        )
    lines = []
    for camera in coverage.cameras:
        own = replace(parsed, camera=camera).coverage()
        causes = Counter(gap.cause for gap in own.blind)
        why = (
            f" ({', '.join(f'{cause} x{count}' for cause, count in causes.most_common())})" if causes else ""
        )
        since = parsed.period.words if parsed.period else f"since {parsed.clock.at(own.since)}"
        lines += [f"camera {camera}, {since}: {own}{why}", _accuracy_words(parsed, camera)]
        if any(each.camera == camera and each.detector == "motion" for each in parsed.site.statuses):
            lines.append("it goes by motion, so it can't tell people from things")
    return QueryAnswer(AnswerKind.FOUND, sentences(*lines), _digests(parsed)[-7:], coverage)


def _accuracy_words(parsed: ParsedSentence, camera: str) -> str:
    score = next((each for each in calibration(parsed.memory) if each.actor == f"camera:{camera}"), None)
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


def _digests(parsed: ParsedSentence) -> tuple[Fact, ...]:
    tests = FactFilter(parsed.within.since, parsed.within.until, parsed.camera).tests()
    return tuple(digests(parsed.memory, "".join(f" AND {test}" for test in tests), *tests.values()))
