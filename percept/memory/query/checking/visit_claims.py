"""Checks claims about arrivals, departures, alarms and blind time against what the cameras saw."""

from __future__ import annotations

import re
from datetime import datetime

from msgspec.structs import replace

from percept.common.periods import NEAR, TimePeriod
from percept.common.times import local_date, local_datetime
from percept.common.units import parse_duration
from percept.memory.language.words import NEGATIONS, NUMBER, NUMBERS
from percept.memory.query import place_answers, visit_answers, watch_answers
from percept.memory.query.answers import AnswerKind, QueryAnswer
from percept.memory.query.checking.verdicts import CheckedClaim, ClaimStatus, checked_claim
from percept.memory.query.parsing import GOOD_COVERAGE, ParsedSentence

_COUNT = re.compile(
    r"\b(?:(at least|more than|over|at most|fewer than|less than|only|exactly) )?"
    rf"(?<![\w-])(\d{{1,9}}|{NUMBER}|once|twice)(?![\w-])"
)
_LENGTH = re.compile(rf"\b(?:about )?(\d{{1,6}}|an?|{NUMBER}) (second|minute|hour|day)s?\b")
_COUNTING = {"least", "more", "than", "fewer", "less", "only", "longer", "anymore", "empty", "clear"}
MAX_GAPS = 5
_HALF_DAY = 43200
_STATUS = {AnswerKind.FOUND: ClaimStatus.SUPPORTED, AnswerKind.NONE: ClaimStatus.CONTRADICTED}


def check_against_visits(parsed: ParsedSentence) -> CheckedClaim | None:
    """Checks a claim, or returns None if it says more than cameras can know."""
    if parsed.says("will|would|could not"):
        return None
    negated = bool(NEGATIONS.intersection(parsed.text.split()))
    length = _LENGTH.search(parsed.text)
    count = None if length else _COUNT.search(" ".join(parsed.words))
    explained = _COUNTING | {word for found in (length, count) if found for word in found[0].split()}
    if parsed.says("empty|clear") and parsed.thing is None and (parsed.zone or parsed.camera):
        parsed, negated = replace(parsed, thing=parsed.site.thing_in(["anything"])[0]), not negated
    if parsed.says("blind|offline|down") and not parsed.thing:
        found = _from_answer(watch_answers.blind_time(parsed))
    elif parsed.says("alarms?|alerts?|incidents?"):
        if parsed.unexplained(
            explained
            | {"alarm", "alarms", "alert", "alerts", "incident", "incidents"}
            | watch_answers.ALARM_WORDS
        ):
            return None
        found = _check_count(watch_answers.alarms(parsed), count)
    elif parsed.thing is None or parsed.unexplained(explained):
        return None
    elif length:
        found = _check_duration(visit_answers.how_long(parsed), length)
    else:
        found = _check_visit(parsed, count)
    narrower = found.status is ClaimStatus.SUPPORTED or (count and found.facts)
    if narrower and parsed.thing and parsed.thing.too_broad:
        return checked_claim(ClaimStatus.UNKNOWN, f"{found.reason} {parsed.thing.caveat}", found.facts)
    if narrower and parsed.adjectives:
        return checked_claim(
            ClaimStatus.UNKNOWN, f"The cameras don't report '{' '.join(parsed.adjectives)}'.", found.facts
        )
    caveat = parsed.thing.caveat if parsed.thing and found.facts else ""
    found = replace(found, reason=f"{found.reason} {caveat}".strip())
    return found.negated() if negated else found


def _check_visit(parsed: ParsedSentence, count: re.Match[str] | None) -> CheckedClaim:
    thing, period, event = parsed.thing, parsed.period, visit_answers.event_of(parsed)
    assert thing is not None
    present = parsed.says("is|are") or (event == "left" and parsed.says("has|have"))
    if present and (not period or (parsed.says("is|are") and period.holds(parsed.memory.clock()))):
        answer = place_answers.still_there(parsed)
        if answer.count is None and answer.finding is AnswerKind.FOUND:
            return checked_claim(ClaimStatus.UNKNOWN, answer.text, answer.facts)
        if event == "left" and not answer.facts:
            return checked_claim(ClaimStatus.UNKNOWN, f"No visit of {thing.the} is on record.")
        return _check_count(answer, count).negated() if event == "left" else _check_count(answer, count)
    answer = visit_answers.whether_visited(replace(parsed, text=""))
    if period and period.moment and not period.dated and answer.finding is not AnswerKind.FOUND:
        parsed = _on_its_last_day(parsed, period.moment)
        period, answer = parsed.period, visit_answers.whether_visited(replace(parsed, text=""))
    unsettled = period and (period.moment or answer.finding is not AnswerKind.FOUND)
    if period and unsettled and event != "there" and (blind := _while_blind(parsed, period, event)):
        return blind
    if period and period.moment and answer.finding is not AnswerKind.FOUND:
        day = TimePeriod(((period.moment - _HALF_DAY - NEAR, period.moment + _HALF_DAY),), "around then")
        if (other := visit_answers.when(replace(parsed, period=day))).finding is AnswerKind.FOUND:
            answer = replace(answer, text=f"{answer.text} {other.text}", facts=other.facts)
    if period and period.spans and event == "there" and parsed.says("last"):
        latest = visit_answers.when(replace(parsed, period=None))
        if latest.between and latest.between[0] >= period.spans[-1][1]:
            return checked_claim(ClaimStatus.CONTRADICTED, latest.text, latest.facts)
    return _check_count(answer, count)


def _on_its_last_day(parsed: ParsedSentence, moment: float) -> ParsedSentence:
    """Moves a time of day without a day to the last day on which the event happened, however long ago."""
    latest = visit_answers.when(replace(parsed, period=None)).between
    if not (latest and parsed.period) or latest[0] > moment - _HALF_DAY:
        return parsed
    tz = parsed.memory.tz
    then = datetime.combine(local_date(latest[0], tz), local_datetime(moment, tz).timetz()).timestamp()
    spans = tuple((since + then - moment, until + then - moment) for since, until in parsed.period.spans)
    return replace(parsed, period=TimePeriod(spans, f"at {parsed.clock.at(then)}", then))


def _while_blind(parsed: ParsedSentence, period: TimePeriod, event: str) -> CheckedClaim | None:
    """Returns `UNKNOWN` if the event fell in blind time, and so may or may not have been when claimed."""
    leaving = event == "left"
    gaps = parsed.coverage().blind[-MAX_GAPS:]
    whole = parsed.coverage_between(None, parsed.memory.clock()).blind if gaps else ()
    for gap in gaps:
        since, until = next(((g.since, g.until) for g in whole if g.since <= gap.since < g.until), (0, 0))
        edge = since if leaving else until
        beside = replace(parsed, period=TimePeriod(((edge - NEAR, edge + NEAR),), ""))
        answer = visit_answers.when(beside)
        if answer.between and answer.between[0] < answer.between[1] and period.touches(*answer.between):
            return checked_claim(ClaimStatus.UNKNOWN, answer.text, answer.facts)
    return None


def _from_answer(answer: QueryAnswer) -> CheckedClaim:
    return checked_claim(_STATUS.get(answer.finding, ClaimStatus.UNKNOWN), answer.text, answer.facts)


def _check_count(answer: QueryAnswer, said: re.Match[str] | None) -> CheckedClaim:
    """Compares the answer with the number claimed, if any. A count over unwatched time may be too low."""
    if said is None or answer.finding is AnswerKind.UNKNOWN:
        return _from_answer(answer)
    if answer.count is None:
        return checked_claim(ClaimStatus.UNKNOWN, answer.text, answer.facts)
    number = _number(said[2])
    bounds = {
        **dict.fromkeys(("more than", "over"), (number + 1, None)),
        **dict.fromkeys(("fewer than", "less than"), (0, number - 1)),
        "at least": (number, None),
        "at most": (0, number),
    }
    least, most = bounds.get(said[1], (number, number))
    complete = answer.coverage is None or answer.coverage.watched >= GOOD_COVERAGE
    if most is not None and answer.count > most:
        status = ClaimStatus.CONTRADICTED
    elif answer.count >= least:
        status = ClaimStatus.SUPPORTED if complete or most is None else ClaimStatus.UNKNOWN
    else:
        status = ClaimStatus.CONTRADICTED if complete else ClaimStatus.UNKNOWN
    return checked_claim(status, answer.text, answer.facts)


def _check_duration(answer: QueryAnswer, said: re.Match[str]) -> CheckedClaim:
    """Compares the answer with the duration claimed. People round, so a fifth either way passes."""
    if answer.seconds is None:
        return _from_answer(answer)
    seconds = _number(said[1]) * parse_duration(f"1 {said[2]}")
    fits = abs(answer.seconds - seconds) <= seconds / 5
    unsure = not fits and seconds > answer.seconds and "blind" in answer.text
    status = ClaimStatus.SUPPORTED if fits else ClaimStatus.UNKNOWN if unsure else ClaimStatus.CONTRADICTED
    return checked_claim(status, answer.text, answer.facts)


def _number(word: str) -> int:
    return int(word) if word.isdigit() else (NUMBERS | {"a": 1, "an": 1, "once": 1, "twice": 2})[word]
