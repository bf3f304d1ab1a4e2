"""Reads a query's period from words that are nothing but a period, and refuses any that it would misread."""

from __future__ import annotations

import re
from datetime import tzinfo

from percept.common.dates import DAY, MONTHS, WEEKDAYS, find_days
from percept.common.periods import TimePeriod, find_period
from percept.common.times import local_datetime
from percept.memory.facts import Fact
from percept.memory.language.tokens import plain_text, rewriter
from percept.memory.language.words import NUMBER, NUMBERS, word_set
from percept.memory.memory import Memory, json_text

TIME_WORDS = word_set("""
    a an the this last past on in at of during over within for from to till until since after before by
    between and or but around about approximately roughly exactly prior up earlier later than onwards onward
    ago half quarter today yesterday tomorrow tonight overnight day days night nights week weeks weekend
    fortnight month months year years hour hours hr hrs minute minutes min mins second seconds morning
    afternoon evening lunch lunchtime time noon midday midnight dark am pm o'clock oclock sept through
""") | {*WEEKDAYS, *MONTHS, *(month[:3] for month in MONTHS), *NUMBERS}
ABSENCE = re.compile(
    r"\b(?:while|when|whilst) (?:(?:we|i|they|you) (?:were|was|are|am|have been)|(\w+) was) "
    r"(?:out|away|gone|not (?:at )?home|on holiday|on vacation|at work|(asleep|sleeping))\b"
    r"|\bwhile (?:nobody was (?:at )?home|the house was empty|away|out)\b|\bin (?:our|my) absence\b"
    r"|\bsince (?:we|i) (?:left|went out)\b"
)
ANY_DAY = "on any day"
"""After a time of day, these words mean that time on each day of the record."""
_DATED = re.compile(r"\b(?:last|past|this|tonight|since|ago|while|when|whilst|absence|now)\b")
_OUT_STATES = ["out", "away", "not home", "not at home", "on holiday", "on vacation", "at work", "empty"]
_HOUSEHOLD = "we", "i", "us", "me", "family", "household", "house", "home", "everyone", "everybody", "owner"
_CLOCK = r"(?:noon|midday|midnight|\d\d?(?:[:.]\d\d){0,2}(?: ?[ap]m| o'?clock)?)"
_PART = "morning|afternoon|evening|night"
_respelt = rewriter(
    (r"\b(?:prior to|earlier than)\b", "before"),
    (r"\blater than\b", "after"),
    (r"\bup (?:to|until|till)\b", "until"),
    (r"(?<=\w )through\b", "to"),
    (r"\b(?:at )?(?:approximately|roughly)\b", "around"),
    (r"\bat exactly\b", "at"),
    (
        r"\bearlier (?=today|this)|\b(?:on|in|during|over|for) (?=last night|this |tonight|yesterday|today)",
        "",
    ),
    (r"\bhalf past (\d\d?)\b", r"\1:30"),
    (r"\b(?:a )?quarter past (\d\d?)\b", r"\1:15"),
    (r"\b(\d\d?) ([2-5]\d|1[0-5])\b(?! (?:min|hour|day))", r"\1:\2"),
    (rf"^past (?={_CLOCK}(?! ?(?:min|h|day|week|month|sec)))", "after "),
    (rf"\bafter ({_CLOCK}) (?:and |but )?before ({_CLOCK})", r"between \1 and \2"),
    (rf"\bfrom ({_CLOCK}) on(?:wards?)?\b(?! \w+day)", r"after \1"),
    (rf"\b(?:on |in |during )?the ({_PART}) of (.+)", r"\2 \1"),
    (r"\b(?:in|during) the (\d\d?) ?([ap]m|o'clock) hour\b", r"between \1:00\2 and \1:59\2"),
    (r"(?<=\d)o'clock", ""),
    (r"\b(?:over|around) (?=lunch)", "at "),
    (r"\b(before|after|since) the (?=morning|afternoon|evening)", r"\1 "),
    (r"\b(?:over|through|for) the (?=morning|afternoon|evening|night)", "in the "),
)
_TWO_ENDS = re.compile(r"(?:between (.+) and|from (.+) (?:to|until|till)) (.+)")
_HAS_CLOCK = re.compile(rf"\d(?::\d| ?[ap]m| o'?clock)|noon|midday|midnight|\b(?:at|around) \d|{_PART}")


class TimesNeededError(Exception):
    """The words name a time that the memory was never told."""


def read_period(words: str, now: float, tz: tzinfo) -> TimePeriod | None:
    """Returns the period, or None unless every word is a part of it. An impossible date raises InputError."""
    text = re.sub(rf"\b(?:{NUMBER})\b", lambda found: str(NUMBERS[found[0]]), plain_text(words))
    text = re.sub(r"\b(?:a )?quarter to (\d\d?)\b", lambda found: f"{int(found[1]) - 1 or 12}:45", text)
    text = " ".join(_respelt(text).split())
    days, _ = find_days(text, local_datetime(now, tz))
    named = len(days) + len(re.findall(rf"last night|tonight|this (?:{_PART})", text))
    if named > 1 and _HAS_CLOCK.search(text) and (ends := _TWO_ENDS.fullmatch(text)):
        first, last = (read_period(end, now, tz) for end in (ends[1] or ends[2], ends[3]))
        if not (first and last):
            return None
        span = first.moment or first.spans[0][0], last.moment or last.spans[-1][1]
        said = " to ".join(each.words.removeprefix("at ").removeprefix("on ") for each in (first, last))
        return TimePeriod((span,), f"from {said}") if span[0] < span[1] else None
    leads = [day.lead for day in days]
    is_range = (
        len(days) == 2 and leads[0] in ("between", "from") and leads[1] in ("and", "to", "until", "till")
    )
    if len(days) > 1 and not is_range and not set(leads[1:]) <= {"and", "or", "on"}:
        return None
    if (len(days) == 1 and leads[0] in ("and", "or", "to", "between", "till")) or named > max(len(days), 1):
        return None
    period, rest = find_period(text, now, tz)
    if period is None or rest.strip() or not all(since < until for since, until in period.spans):
        return None
    return period


def is_time_of_day(words: str, now: float, tz: tzinfo) -> bool:
    """Whether a period's words name a time that every day has, and no day."""
    return bool(words) and not _DATED.search(words) and not find_days(words, local_datetime(now, tz))[0]


def day_of(words: str, now: float, tz: tzinfo) -> str | None:
    """Returns the words for the one day that a period's words name, such as `yesterday`."""
    today = re.sub(rf"\bthis (?={_PART})", "today ", words)
    days, _ = find_days(today, local_datetime(now, tz))
    if len(days) != 1 or days[0].end != days[0].start + DAY:
        return None
    return days[0].words if not days[0].words.startswith("on ") else f"on {days[0].start:%Y-%m-%d}"


def absence_period(
    memory: Memory, said: re.Match[str], period: TimePeriod | None
) -> tuple[TimePeriod, list[Fact]]:
    """Reads "while we were out": the absences within the period, or else the latest, and their facts."""
    facts = memory.select(
        "WHERE object_key IN (SELECT value FROM json_each(?1)) AND source != 'camera' AND since <= ?2"
        " AND status NOT IN ('contradicted', 'retracted')"
        " AND subject_key IN (SELECT value FROM json_each(?3)) ORDER BY since",
        json_text(["asleep", "sleeping"] if said[2] else _OUT_STATES),
        memory.clock(),
        json_text([key for name in ([said[1]] if said[1] else _HOUSEHOLD) for key in memory.keys_of(name)]),
    )
    spans: list[tuple[float, float]] = []
    used = []
    for fact in facts if period else facts[-1:]:
        since = max(fact.since, spans[-1][1]) if spans else fact.since
        until = fact.until or memory.clock() + 1
        inside = period.cut(since, until).spans if period else ((since, until),)
        spans += inside
        used += [fact] if inside else []
    if not spans:
        state = "asleep" if said[2] else "out"
        raise TimesNeededError(
            f"the memory wasn't told which times '{said[0]}' means. Give --since and --until, or tell it:"
            f" percept memory assert {said[1] or 'we'} state {state} --since TIME --until TIME"
        )
    words = said[0].replace(" i ", " I ") + (f" {period.words}" if period else "")
    return TimePeriod(tuple(spans), words), used
