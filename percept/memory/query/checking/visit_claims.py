"""Claims about comings, goings, alarms and blind time, against what the cameras saw."""

from __future__ import annotations

import re
from datetime import datetime

from msgspec.structs import replace

from percept.common.units import parse_duration
from percept.memory.language.tokens import DENYING
from percept.memory.language.words import NUMBER, NUMBERS
from percept.memory.query import visit_answers, watch_answers, whereabouts
from percept.memory.query.answers import AnswerKind, QueryAnswer, at
from percept.memory.query.checking.verdicts import CheckedClaim, ClaimStatus, verdict
from percept.memory.query.parsing import GOOD_COVERAGE, ParsedSentence
from percept.memory.query.periods import NEAR, Period

_COUNT = re.compile(
    r"\b(?:(at least|more than|over|at most|fewer than|less than|only|exactly) )?"
    rf"(?<![\w-])(\d{{1,9}}|{NUMBER}|once|twice)(?![\w-])"
)
_LENGTH = re.compile(rf"\b(?:about )?(\d{{1,6}}|an?|{NUMBER}) (second|minute|hour|day)s?\b")
_COUNTING = {"least", "more", "than", "fewer", "less", "only", "longer", "anymore", "empty", "clear"}
MOST_GAPS = 5
_STATUS = {AnswerKind.FOUND: ClaimStatus.SUPPORTED, AnswerKind.NONE: ClaimStatus.CONTRADICTED}


def check_against_visits(reading: ParsedSentence) -> CheckedClaim | None:
    """None where the sentence says more than cameras can know."""
    denied = bool(DENYING.intersection(reading.text.split()))
    length = _LENGTH.search(reading.text)
    count = None if length else _COUNT.search(" ".join(reading.words))
    explained = _COUNTING | {word for found in (length, count) if found for word in found[0].split()}
    if reading.says("empty|clear") and reading.thing is None and (reading.zone or reading.camera):
        reading, denied = replace(reading, thing=reading.site.thing_in(["anything"])[0]), not denied
    if reading.says("blind|offline|down") and not reading.thing:
        found = _of(watch_answers.blind(reading))
    elif reading.says("alarms?|alerts?|incidents?"):
        if reading.strange(
            explained
            | {"alarm", "alarms", "alert", "alerts", "incident", "incidents"}
            | watch_answers.RAISING
        ):
            return None
        found = _counted(watch_answers.alarms(reading), count)
    elif reading.thing is None or reading.strange(explained):
        return None
    elif length:
        found = _lasted(visit_answers.how_long(reading), length)
    else:
        found = _visited(reading, count)
    narrower = found.status is ClaimStatus.SUPPORTED or (count and found.facts)
    if narrower and reading.thing and reading.thing.vague:
        return verdict(ClaimStatus.UNKNOWN, f"{found.reason} {reading.thing.caveat}", found.facts)
    if narrower and reading.qualities:
        return verdict(
            ClaimStatus.UNKNOWN, f"The cameras don't report '{' '.join(reading.qualities)}'.", found.facts
        )
    caveat = reading.thing.caveat if reading.thing and found.facts else ""
    found = replace(found, reason=f"{found.reason} {caveat}".strip())
    return found.denied() if denied else found


def _visited(reading: ParsedSentence, count: re.Match[str] | None) -> CheckedClaim:
    thing, period, event = reading.thing, reading.period, visit_answers.event_of(reading)
    assert thing is not None
    present = reading.says("is|are") or (event == "left" and reading.says("has|have"))
    if present and (not period or (reading.says("is|are") and period.holds(reading.memory.clock()))):
        answer = whereabouts.still(reading)
        if answer.count is None and answer.finding is AnswerKind.FOUND:
            return verdict(ClaimStatus.UNKNOWN, answer.text, answer.facts)
        if event == "left" and not answer.facts:
            return verdict(ClaimStatus.UNKNOWN, f"No visit of {thing.the} is on record.")
        return _counted(answer, count).denied() if event == "left" else _counted(answer, count)
    answer = visit_answers.whether(replace(reading, text=""))
    if period and period.moment and not period.dated and answer.finding is not AnswerKind.FOUND:
        reading = _on_its_last_day(reading, period.moment)
        period, answer = reading.period, visit_answers.whether(replace(reading, text=""))
    unsettled = period and (period.moment or answer.finding is not AnswerKind.FOUND)
    if period and unsettled and event != "there" and (blind := _while_blind(reading, period, event)):
        return blind
    if period and period.moment and answer.finding is not AnswerKind.FOUND:
        day = Period(((period.moment - 43200 - NEAR, period.moment + 43200),), "around then")
        if (other := visit_answers.when(replace(reading, period=day))).finding is AnswerKind.FOUND:
            answer = replace(answer, text=f"{answer.text} {other.text}", facts=other.facts)
    if period and period.spans and event == "there" and reading.says("last"):
        latest = visit_answers.when(replace(reading, period=None))
        if latest.between and latest.between[0] >= period.spans[-1][1]:
            return verdict(ClaimStatus.CONTRADICTED, latest.text, latest.facts)
    return _counted(answer, count)


def _on_its_last_day(reading: ParsedSentence, moment: float) -> ParsedSentence:
    """A time of day without a day is about the last time that it happened, however long ago."""
    latest = visit_answers.when(replace(reading, period=None)).between
    if not (latest and reading.period) or latest[0] > moment - 43200:
        return reading
    then = datetime.combine(
        datetime.fromtimestamp(latest[0]), datetime.fromtimestamp(moment).time()
    ).timestamp()
    spans = tuple((since + then - moment, until + then - moment) for since, until in reading.period.spans)
    return replace(reading, period=Period(spans, f"at {at(then, reading.memory.clock())}", then))


def _while_blind(reading: ParsedSentence, period: Period, event: str) -> CheckedClaim | None:
    """Where it came or left unseen, at a time that may or may not be the one claimed."""
    leaving = event == "left"
    gaps = reading.coverage().blind[-MOST_GAPS:]
    whole = reading.covered(None, reading.memory.clock()).blind if gaps else ()
    for gap in gaps:
        since, until = next(((g.since, g.until) for g in whole if g.since <= gap.since < g.until), (0, 0))
        edge = since if leaving else until
        beside = replace(reading, period=Period(((edge - NEAR, edge + NEAR),), ""))
        told = visit_answers.when(beside)
        if told.between and told.between[0] < told.between[1] and period.touches(*told.between):
            return verdict(ClaimStatus.UNKNOWN, told.text, told.facts)
    return None


def _of(answer: QueryAnswer) -> CheckedClaim:
    return verdict(_STATUS.get(answer.finding, ClaimStatus.UNKNOWN), answer.text, answer.facts)


def _counted(answer: QueryAnswer, said: re.Match[str] | None) -> CheckedClaim:
    if said is None or answer.finding is AnswerKind.UNKNOWN:
        return _of(answer)
    if answer.count is None:
        return verdict(ClaimStatus.UNKNOWN, answer.text, answer.facts)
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
    return verdict(status, answer.text, answer.facts)


def _lasted(answer: QueryAnswer, said: re.Match[str]) -> CheckedClaim:
    """People round, so a fifth either way passes."""
    if answer.seconds is None:
        return _of(answer)
    seconds = _number(said[1]) * parse_duration(f"1 {said[2]}")
    fits = abs(answer.seconds - seconds) <= seconds / 5
    unsure = not fits and seconds > answer.seconds and "blind" in answer.text
    status = ClaimStatus.SUPPORTED if fits else ClaimStatus.UNKNOWN if unsure else ClaimStatus.CONTRADICTED
    return verdict(status, answer.text, answer.facts)


def _number(word: str) -> int:
    return int(word) if word.isdigit() else (NUMBERS | {"a": 1, "an": 1, "once": 1, "twice": 2})[word]
