"""The time that a sentence is about, from words such as `last night` or `between 2 and 4 pm`."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from percept.common.errors import InputError
from percept.common.units import parse_duration
from percept.memory.query.days import DAY, Stretch, find_days

_CLOCK = r"(?:noon|midday|midnight|\d{1,2}(?:[:.]\d\d){0,2}(?: ?[ap]m| o'?clock)?)(?![\w:-])"
_RANGE = re.compile(rf"\b(?:between|from) ({_CLOCK}|\d\d?) ?(?:and|to|till|until|-) ?({_CLOCK})")
_POINT = re.compile(
    rf"\b(since|after|from|before|by|until|till|at about|at around|around|about|at) ({_CLOCK})"
)
_BARE_CLOCK = re.compile(r"(?<![\w:.-])\d\d?(?:(?::\d\d)? ?[ap]m|:\d\d)\b")
_UNIT = r"(second|sec|minute|min|hour|hr|day|week|fortnight|month|year|[smhdw](?<=\d.))s?\b"
_ROLLING = re.compile(
    rf"\b(?:(?:in|over|during|within|for) )?"
    rf"(?:(?:the (?:last|past)|past|last(?= \d| hour)) (\d{{1,4}})? ?{_UNIT})"
)
_AGO = re.compile(r"\b(since )?(\d{1,4}|an?) (minute|min|hour|hr)s? ago\b")
_PART = re.compile(r"\b(?:(?:in|during|at) (?:the )?)?(morning|afternoon|evening|night|lunch ?time|lunch)\b")
_HOURS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 31)}
_LUNCH = 12, 14
_UP_TO = "to", "until", "till"
_LONG = {"fortnight": "14d", "month": "30d", "year": "365d"}
_TONIGHT = re.compile(r"\b(?:last night|overnight|(?:in|during) the night)\b")
NEAR = 120.0
"""Seconds either side of a stated minute that still count as that minute."""
ROUGHLY = 1800.0
ONWARD = 86400.0
"""How far a time that runs up to now reaches past it: a recording is watched faster than the clock."""


class Period(Struct, frozen=True):
    spans: tuple[tuple[float, float], ...]
    """In order. They may reach into the future."""
    words: str
    moment: float | None = None
    """Where one time of day was named."""
    dated: bool = True
    """Whether its day was named too."""
    precision: float | None = None
    """The seconds that its moment names: 1 for `at 8:03:30`, 60 for `at 8:03`. None for `around 8`."""

    def exactly(self) -> Period:
        """Without the slack that the time of an arrival gets, for how things stood at its moment."""
        if self.moment is None or self.precision is None:
            return self
        return replace(self, spans=((self.moment, self.moment + self.precision),))

    def holds(self, moment: float) -> bool:
        return any(since <= moment < until for since, until in self.spans)

    def touches(self, first: float, last: float) -> bool:
        return any(first < until and last >= since for since, until in self.spans)

    def cut(self, since: float | None, until: float | None) -> Period:
        first, last = since or 0.0, until or float("inf")
        spans = ((max(start, first), min(end, last)) for start, end in self.spans)
        return Period(tuple(span for span in spans if span[0] < span[1]), self.words, self.moment)


def find_period(text: str, now: float) -> tuple[Period | None, str]:
    """From plain text, as `words.plain` gives it. Returns the rest of the text too."""
    if found := _ROLLING.search(text):
        length = min(int(found[1] or 1) * parse_duration(_LONG.get(found[2], f"1{found[2]}")), now)
        words = "in the last " + re.split("last|past", found[0])[1].strip()
        return Period(((now - length, now + ONWARD),), words), _without(text, found)
    if found := _AGO.search(text):
        then = now - parse_duration(f"{found[2] if found[2].isdigit() else 1}{found[3]}")
        slack = max((now - then) / 4, NEAR)
        span = (then, now + ONWARD) if found[1] else (then - slack, then + slack)
        return Period((span,), found[0], None if found[1] else then), _without(text, found)
    present = datetime.fromtimestamp(now)
    named = _TONIGHT.search(text)
    if named:
        alone = not find_days(_without(text, named), present)[0]
        text = text.replace(named[0], "yesterday night" if alone else "night")
    text = re.sub(r"\bthis (?=morning|afternoon|evening|lunch)", "today ", text)
    text = re.sub(r"\btonight\b", "yesterday night" if present.hour < 7 else "today night", text)
    text = re.sub(r"\bafter dark\b", "night", text)
    days, text = find_days(text, present)
    if not (_RANGE.search(text) or _POINT.search(text)):
        text = _BARE_CLOCK.sub(r"at \g<0>", text, count=1)
    part, clocks = _PART.search(text), _RANGE.search(text) or _POINT.search(text)
    if not (days or part or clocks):
        return None, text
    for used in filter(None, (part, clocks)):
        text = text.replace(used[0], " ", 1)
    if len(days) > 1 and days[0].lead not in ("between", "from") and days[-1].lead not in _UP_TO:
        each = [_period([day], part and part[1], clocks, present) for day in days]
        spans = sorted({span for period in each for span in period.spans})
        return Period(tuple(spans), " or ".join(period.words for period in each)), text
    period = _period(days, part and part[1], clocks, present)
    if part and not days and (since := re.search(r"\b(since|after|before)\b", text)):
        start, end = period.spans[0]
        edges = {
            "since": (start, now + ONWARD),
            "after": (end, now + ONWARD),
            "before": (_midnight(present), start),
        }
        return Period((edges[since[1]],), f"{since[1]} {part[1]}"), _without(text, since)
    return period, text


def _period(days: list[Stretch], part: str | None, clocks: re.Match[str] | None, now: datetime) -> Period:
    today = datetime.fromtimestamp(_midnight(now))
    first = days[0] if days else Stretch(today, today + DAY, "today", "")
    start, end, moment = first.start, days[-1].end if days else first.end, None
    precision = None
    words = " to ".join(day.words for day in days or [first])
    if len(days) == 1 and end - start > DAY and (part or clocks):
        return _daily(first, part, clocks, now)
    if part:
        hours = _HOURS.get(part, _LUNCH)
        back = DAY if not days and today + timedelta(hours=hours[0]) > now else timedelta()
        start, end = (first.start - back + timedelta(hours=hour) for hour in hours)
        words = f"{'yesterday' if back else words} {part}".replace("yesterday night", "last night")
        words = words.replace("today night", "tonight").replace("today", "this")
    if clocks and clocks.re is _RANGE:
        close = _reading(clocks[2], start, end, now, bool(days or part), closing=True)
        options = [each for each in _readings(clocks[1], close - DAY, close) if each < close]
        start, end = max(options, default=close - DAY), close
        if days and not part and start < first.start:
            start, end = start + DAY, end + DAY
        words = f"between {start:%H:%M} and {end:%H:%M} on {start.day} {start:%b}"
    elif clocks:
        lead = clocks[1].split()[-1]
        point = _reading(clocks[2], start, end, now, bool(days or part), closing=lead in ("before", "until"))
        words = f"{lead} {point:{'%H:%M:%S' if point.second else '%H:%M'}} on {point.day} {point:%b}"
        if lead == "since" or first.lead == "since":
            start, end, words = point, now + DAY, f"since {words.partition(' ')[2]}"
        elif lead in ("after", "from"):
            start = point
            end = end if days or part else now + DAY
        elif lead in ("before", "by", "until", "till"):
            start, end = min(start, datetime.fromtimestamp(_midnight(point - timedelta(seconds=1)))), point
        else:
            exact = lead == "at" and re.search(r"[:.](?!00)", clocks[2])
            slack = timedelta(seconds=NEAR if exact else ROUGHLY)
            start, end, moment = point - slack, point + slack, point.timestamp()
            named = 1.0 if len(re.findall(r"\d+", clocks[2])) == 3 else 60.0
            precision = named if lead == "at" else None
    elif len(days) == 1 and first.lead in ("since", "after", "before", "until"):
        long_ago = datetime.fromtimestamp(DAY.total_seconds() * 2)
        edges = {"since": (start, now + DAY), "after": (end, now + DAY), "before": (long_ago, start)}
        start, end = edges.get(first.lead, (long_ago, end))
        words = f"{first.lead} {words.removeprefix('on ').removeprefix('in ')}"
    if len(days) > 1:
        if end <= start:
            raise InputError(f"the time '{words}' ends before it begins")
        words = "from " + re.sub(r"\bon ", "", words)
    return Period(((start.timestamp(), end.timestamp()),), words, moment, bool(days or part), precision)


def _daily(stretch: Stretch, part: str | None, clocks: re.Match[str] | None, now: datetime) -> Period:
    """`at night last week` is that part of each of its days."""
    starts = [stretch.start + DAY * number for number in range((stretch.end - stretch.start).days)]
    each = [_period([Stretch(start, start + DAY, "", "")], part, clocks, now) for start in starts]
    words = f"{stretch.words}, {clocks[0] if clocks else f'in the {part}'}"
    return Period(tuple(period.spans[0] for period in each), words)


def _readings(clock: str, start: datetime, end: datetime) -> list[datetime]:
    """The times in a stretch that a clock time may mean: `9` is in the morning or the evening."""
    clock = {"noon": "12 pm", "midday": "12 pm", "midnight": "12 am"}.get(clock, clock)
    hour, minute, second = [*map(int, re.findall(r"\d+", clock)), 0, 0][:3]
    if hour > 24 or minute > 59 or second > 59:
        raise InputError(f"'{clock}' is not a time of day")
    hours = [hour % 12, hour % 12 + 12]
    if hour > 12 or clock.startswith("0"):
        hours = [hour]
    elif clock.endswith(("am", "pm")):
        hours = [hours[clock.endswith("pm")]]
    day = datetime.fromtimestamp(_midnight(start))
    times = (day + timedelta(n, hours=h, minutes=minute, seconds=second) for n in (0, 1) for h in hours)
    return [each for each in times if start <= each <= end]


def _reading(
    clock: str, start: datetime, end: datetime, now: datetime, dated: bool, closing: bool
) -> datetime:
    """Without a day it is the latest such time. With one, a bare hour is a waking hour."""
    if not dated:
        # A range that has begun may end later today.
        ahead = timedelta(hours=3 if closing else 0)
        recent = _readings(clock, now + ahead - DAY, now + ahead)
        written_in_full = re.fullmatch(r"1[0-2]:\d\d(:\d\d)?", clock)
        return max(each for each in recent if not written_in_full or each.hour == int(clock[:2]))
    day = datetime.fromtimestamp(_midnight(start))
    options = _readings(clock, start, end) or _readings(clock, day, day + DAY)
    if len(options) > 1:
        options = [each for each in options if each != (start if closing else end)]
    return next((each for each in options if each.hour >= 7), options[0])


def _midnight(moment: datetime) -> float:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


def _without(text: str, found: re.Match[str]) -> str:
    return f"{text[: found.start()]} {text[found.end() :]}"
