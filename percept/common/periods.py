"""Reads times and periods as people type them, for every command, page and tool.

`parse_time` and `parse_range` read the value of a flag or an argument, `parse_timestamp` a cell of a file,
and `find_period` a part of a sentence. All take their days and times of day from `dates.py`. A time of day
without a day is the latest such time.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from percept.common.dates import (
    DAY,
    MONTHS,
    AmbiguousDateError,
    NamedDays,
    TimeOfDay,
    find_days,
    parse_time_of_day,
    split_date,
)
from percept.common.errors import InputError
from percept.common.times import local_datetime, midnight_of
from percept.common.units import parse_duration

MINUTE = 60.0
NEAR = 120.0
"""Seconds either side of a stated minute that still count as that minute."""
ROUGHLY = 1800.0
"""Seconds either side of a round hour, or of a time after `around`."""
ONWARD = 86400.0
"""How far a period that runs up to now reaches past it: a recording is watched faster than the clock."""

# Values on their own.
_ISO_DAY = r"\d{4}-?\d\d-?\d\d"
_ISO_MINUTE = rf"{_ISO_DAY}[t ]\d\d:?\d\d ?(?:z|[+-][\d:]+)?"
_TIME = (
    r"(?:at )?(?P<time>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?|\d\d?(?:\.\d\d)? ?[ap]\.?m\.?"
    r"|noon|midday|midnight) ?(?P<offset>z|utc|[-+]\d\d(?::?\d\d)?)?"
)
_DAY_AND_TIME = (
    re.compile(rf"(?:(?P<day>.*?)(?:,? |(?<=\d)t))??{_TIME}"),
    re.compile(rf"{_TIME},? (?P<day>.+)"),
)
_UNIX_TIME = re.compile(r"1\d{9}(\.\d*)?")
_OFFSET = re.compile(r"(?:(\d{1,5}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)")
_RELATIVE = re.compile(r"\b(?:since|after|before(?! yesterday)|by|until|till|between|from|to|and|or)\b")
_TIME_HINT = "Write it as 14:02, as '2026-03-01 08:15', as 2026-03-01T08:15:00Z, or as 2h for two hours ago"
_TIMESTAMP_HINT = "Write it like 2026-03-01 08:15:12"

# Parts of sentences, where a word before it shows that a bare number is an hour.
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
_PART_HOURS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 31)}
_LUNCH_HOURS = 12, 14
_WAKING_HOUR = 7
_UP_TO = "to", "until", "till"
_LONG_UNITS = {"fortnight": "14d", "month": "30d", "year": "365d"}
_LAST_NIGHT = re.compile(r"\b(?:last night|overnight|(?:in|during) the night)\b")


class TypedTime(NamedTuple):
    """The instant at which a typed time starts, and how much time it names."""

    epoch: float
    length: float = 0.0
    """Seconds: 0 for `14:02:30` or `2h`, 60 for `14:02`, and more for `yesterday`."""
    dated: bool = True
    """False for a time of day without a day."""


@dataclass(frozen=True)
class TimePeriod:
    """The time that a sentence is about."""

    spans: tuple[tuple[float, float], ...]
    """They are in order, and may reach into the future."""
    words: str
    """How an answer refers to it."""
    moment: float | None = None
    """The instant, where one time of day was named."""
    dated: bool = True
    """Whether its day was named too."""
    precision: float | None = None
    """The seconds that its moment names: 1 for `at 8:03:30`, 60 for `at 8:03`. None for `around 8`."""

    def exactly(self) -> TimePeriod:
        """Drops the slack that the time of an arrival gets, to ask how things stood at that moment."""
        if self.moment is None or self.precision is None:
            return self
        return replace(self, spans=((self.moment, self.moment + self.precision),))

    def holds(self, moment: float) -> bool:
        return any(since <= moment < until for since, until in self.spans)

    def touches(self, first: float, last: float) -> bool:
        return any(first < until and last >= since for since, until in self.spans)

    def cut(self, since: float | None, until: float | None) -> TimePeriod:
        """Returns the part of it that lies within a range."""
        first, last = since or 0.0, until or float("inf")
        spans = ((max(start, first), min(end, last)) for start, end in self.spans)
        return TimePeriod(tuple(span for span in spans if span[0] < span[1]), self.words, self.moment)


def parse_time(text: str, now: float, tz: tzinfo) -> float:
    """Reads any spelling of an instant. A day, or another period such as `last night`, means its start."""
    return parse_typed_time(text, now, tz).epoch


def parse_range(
    since: str | None, until: str | None, now: float, tz: tzinfo
) -> tuple[float | None, float | None]:
    """Reads the two ends of a range, either of which may be None. The caller checks their order.

    An end without a day is the first such time after the start. After a duration such as `7d`, it is the
    latest such time, unless that lies before the start.
    """
    first = None if since is None else parse_time(since, now, tz)
    if until is None:
        return first, None
    end = parse_typed_time(until, now, tz)
    if since is None or first is None or end.dated or (_is_duration(since) and end.epoch >= first):
        return first, end.epoch
    return first, parse_time(until, (local_datetime(first, tz) + DAY).timestamp(), tz)


def _is_duration(text: str) -> bool:
    with suppress(ValueError):
        return not _UNIX_TIME.fullmatch(text.strip()) and bool(
            _duration_ago(text.strip().casefold(), 0.0, UTC)
        )
    return False


def parse_typed_time(text: str, now: float, tz: tzinfo, hint: str = _TIME_HINT) -> TypedTime:
    """Reads what `parse_time` reads, and also says how much time it names."""
    typed = " ".join(text.casefold().split())
    for reader in _unix_or_iso, _duration_ago, _day_and_time, _start_of_period:
        with suppress(ValueError, OverflowError):
            if found := reader(typed, now, tz):
                datetime.fromtimestamp(found.epoch, UTC)  # Beyond the years 1 to 9999, this raises.
                return found
    raise InputError(f"'{text}' is not a time", hint=hint)


def parse_timestamp(cell: str, tz: tzinfo, day_first: bool | None = None) -> TypedTime:
    """Reads a full date with a time from a file, which must mean one instant on whatever day it is read."""
    try:
        day, rest = split_date(" ".join(cell.casefold().split()), day_first) or (None, "")
        if not day or not (found := re.fullmatch(rf"(?:t|,? ){_TIME}", rest)):
            raise InputError(f"'{cell}' is not a date with a time", hint=_TIMESTAMP_HINT)
        if not (time := parse_time_of_day(found["time"])) or time.hour > 23:
            raise ValueError(cell)
        moment = time.on(midnight_of(day, _timezone_in(found, tz)))
        epoch, other = moment.timestamp(), moment.replace(fold=1).timestamp()
    except AmbiguousDateError:
        problem = f"'{cell}' could have the day or the month first"
        raise AmbiguousDateError(problem, hint=_TIMESTAMP_HINT) from None
    except (ValueError, OverflowError, OSError):
        raise InputError(f"'{cell}' is not a real date and time", hint=_TIMESTAMP_HINT) from None
    if epoch != other:
        raise InputError(f"'{cell}' falls in a change of the clocks", hint="Add its offset, such as +01:00")
    return TypedTime(epoch, MINUTE if time.second is None else 0.0)


def parse_offset(text: str) -> float | None:
    """Reads a position in a recording, such as `1:23`, `1:23,5` or `0:01:23.5`, as seconds. Else None."""
    if not (found := _OFFSET.fullmatch(text.strip())):
        return None
    return int(found[1] or 0) * 3600 + int(found[2]) * 60 + float(found[3].replace(",", "."))


def _unix_or_iso(text: str, now: float, tz: tzinfo) -> TypedTime:
    if _UNIX_TIME.fullmatch(text):
        return TypedTime(float(text))
    moment = datetime.fromisoformat(text.upper())
    moment = moment.replace(tzinfo=moment.tzinfo or tz)
    if re.fullmatch(_ISO_DAY, text):
        return TypedTime(moment.timestamp(), DAY.total_seconds())
    return TypedTime(moment.timestamp(), MINUTE if re.fullmatch(_ISO_MINUTE, text) else 0.0)


def _duration_ago(text: str, now: float, tz: tzinfo) -> TypedTime:
    duration = "0" if text == "now" else re.sub(r"^an? ", "1 ", text.removesuffix("ago"))
    return TypedTime(now - parse_duration(duration))


def _day_and_time(text: str, now: float, tz: tzinfo) -> TypedTime | None:
    """Reads `14:02`, `yesterday 2pm` or `14:02 on 20 March`."""
    if not (found := next(filter(None, (form.fullmatch(text) for form in _DAY_AND_TIME)), None)):
        return None
    if re.fullmatch(r"-\d\d:\d\d", found["offset"] or ""):
        hint = "Give one time. Write an offset west of Greenwich like 14:02-0500"
        raise InputError(f"'{text}' could be a range, or a time with an offset", hint=hint)
    time, tz = _time_of_day(found["time"]), _timezone_in(found, tz)
    length = MINUTE if time.second is None else 0.0
    if not found["day"]:
        return TypedTime(time.latest(now, tz), length, dated=False)
    days, rest = find_days(found["day"], local_datetime(now, tz))
    if len(days) != 1 or rest.strip(" .,") or days[0].end != days[0].start + DAY or _RELATIVE.search(text):
        return None
    return TypedTime(time.on(days[0].start).timestamp(), length)


def _start_of_period(text: str, now: float, tz: tzinfo) -> TypedTime | None:
    """Reads `yesterday`, `20 March`, `last week` or `Friday afternoon`."""
    if _RELATIVE.search(text):
        return None
    period, rest = find_period(f"in {text}" if text in MONTHS else text, now, tz)
    if period is None or len(period.spans) != 1 or rest.strip(" .,"):
        return None
    if period.moment is not None:
        return TypedTime(period.moment, 0.0 if period.precision == 1 else MINUTE, period.dated)
    ((start, end),) = period.spans
    return TypedTime(start, end - start)


def _timezone_in(found: re.Match[str], default: tzinfo) -> tzinfo:
    if not (offset := found["offset"]):
        return default
    return datetime.fromisoformat(f"2000-01-01T00:00{'Z' if offset.isalpha() else offset}").tzinfo or default


def _time_of_day(text: str) -> TimeOfDay:
    if (time := parse_time_of_day(text)) is None:
        raise InputError(f"'{text}' is not a time of day")
    return time


def find_period(text: str, now: float, tz: tzinfo) -> tuple[TimePeriod | None, str]:
    """Returns the time that a sentence is about, if it names one, and the rest of the sentence.

    The sentence is in lower case, without punctuation, and has its numbers in digits.
    """
    if found := _ROLLING.search(text):
        length = min(int(found[1] or 1) * parse_duration(_LONG_UNITS.get(found[2], f"1{found[2]}")), now)
        words = "in the last " + re.split("last|past", found[0])[1].strip()
        return TimePeriod(((now - length, now + ONWARD),), words), _without(text, found)
    if found := _AGO.search(text):
        then = now - parse_duration(f"{found[2] if found[2].isdigit() else 1}{found[3]}")
        slack = max((now - then) / 4, NEAR)
        span = (then, now + ONWARD) if found[1] else (then - slack, then + slack)
        return TimePeriod((span,), found[0], None if found[1] else then), _without(text, found)
    present = local_datetime(now, tz)
    days, text = find_days(_with_plain_days(text, present), present)
    if not (_RANGE.search(text) or _POINT.search(text)):
        text = _BARE_CLOCK.sub(r"at \g<0>", text, count=1)
    part, clocks = _PART.search(text), _RANGE.search(text) or _POINT.search(text)
    if not (days or part or clocks):
        return None, text
    for used in filter(None, (part, clocks)):
        text = re.sub(rf"\b{re.escape(used[0])}", " ", text, count=1)
    reader = _PeriodReader(part and part[1], clocks, present, tz)
    if len(days) > 1 and days[0].lead not in ("between", "from") and days[-1].lead not in _UP_TO:
        each = [reader.period([day]) for day in days]
        spans = sorted({span for period in each for span in period.spans})
        return TimePeriod(tuple(spans), " or ".join(period.words for period in each)), text
    period = reader.period(days)
    if len(days) > 1:
        if period.spans[0][1] <= period.spans[0][0]:
            raise InputError(f"the time '{period.words}' ends before it begins")
        return replace(period, words="from " + re.sub(r"\bon ", "", period.words)), text
    if part and not clocks and days and days[0].lead in ("since", "after", "before"):
        text = f"{days[0].lead} {text}"
    if part and not clocks and (lead := re.search(r"\b(since|after|before)\b", text)):
        start, end = period.spans[0][0], period.spans[-1][1]
        midnight = midnight_of(local_datetime(start, tz) if days else present, tz)
        within_day = days and days[0].lead != "after"
        edges = {
            "since": (start, now + ONWARD),
            "after": (end, max(end, (midnight + DAY).timestamp()) if within_day else now + ONWARD),
            "before": (midnight.timestamp(), start),
        }
        return TimePeriod((edges[lead[1]],), f"{lead[1]} {period.words if days else part[1]}"), _without(
            text, lead
        )
    return period, text


def _with_plain_days(text: str, now: datetime) -> str:
    """Rewrites `last night`, `this morning` and `tonight` as a day and a part of it."""
    if night := _LAST_NIGHT.search(text):
        alone = not find_days(_without(text, night), now)[0]
        text = text.replace(night[0], "yesterday night" if alone else "night")
    text = re.sub(r"\bthis (?=morning|afternoon|evening|lunch)", "today ", text)
    text = re.sub(r"\btonight\b", "yesterday night" if now.hour < _WAKING_HOUR else "today night", text)
    return re.sub(r"\bafter dark\b", "night", text)


@dataclass(frozen=True)
class _PeriodReader:
    """Narrows days down to the part of the day and the times of day that a sentence names."""

    part: str | None
    clocks: re.Match[str] | None
    """A match of `_RANGE` or of `_POINT`."""
    now: datetime
    tz: tzinfo

    def period(self, days: list[NamedDays]) -> TimePeriod:
        part, clocks, now = self.part, self.clocks, self.now
        today = midnight_of(now, self.tz)
        first = days[0] if days else NamedDays(today, today + DAY, "today")
        start, end = first.start, days[-1].end if days else first.end
        moment = precision = None
        dated, words = bool(days or part), " to ".join(day.words for day in days or [first])
        if len(days) == 1 and end - start > DAY and (part or clocks):
            return self._daily(first)
        if part:
            hours = _PART_HOURS.get(part, _LUNCH_HOURS)
            back = DAY if not days and today + timedelta(hours=hours[0]) > now else timedelta()
            start, end = (first.start - back + timedelta(hours=hour) for hour in hours)
            words = f"{'yesterday' if back else words} {part}".replace("yesterday night", "last night")
            words = words.replace("today night", "tonight").replace("today", "this")
        if clocks and clocks.re is _RANGE:
            close = self._meant(clocks[2], start, end, dated=dated, closing=True)
            options = [each for each in self._readings(clocks[1], close - DAY, close) if each < close]
            start, end = max(options, default=close - DAY), close
            if days and not part and start < first.start:
                start, end = start + DAY, end + DAY
            words = f"between {start:%H:%M} and {end:%H:%M} on {start.day} {start:%b}"
        elif clocks:
            lead = clocks[1].split()[-1]
            point = self._meant(clocks[2], start, end, dated=dated, closing=lead in ("before", "until"))
            words = f"{lead} {point:{'%H:%M:%S' if point.second else '%H:%M'}} on {point.day} {point:%b}"
            if lead == "since" or first.lead == "since":
                start, end, words = point, now + DAY, f"since {words.partition(' ')[2]}"
            elif lead in ("after", "from"):
                start, end = point, end if dated else now + DAY
            elif lead in ("before", "by", "until", "till"):
                start, end = min(start, midnight_of(point - timedelta(seconds=1), self.tz)), point
            else:
                slack = NEAR if lead == "at" and re.search(r"[:.](?!00)", clocks[2]) else ROUGHLY
                # The slack is elapsed time, so that a change of the clocks neither swallows nor stretches it.
                moment = point.timestamp()
                start, end = local_datetime(moment - slack, self.tz), local_datetime(moment + slack, self.tz)
                if lead == "at":
                    precision = MINUTE if _time_of_day(clocks[2]).second is None else 1.0
        elif len(days) == 1 and first.lead in ("since", "after", "before", "until"):
            long_ago = local_datetime(2 * DAY.total_seconds(), self.tz)
            edges = {"since": (start, now + DAY), "after": (end, now + DAY), "before": (long_ago, start)}
            start, end = edges.get(first.lead, (long_ago, end))
            words = f"{first.lead} {words.removeprefix('on ').removeprefix('in ')}"
        return TimePeriod(((start.timestamp(), end.timestamp()),), words, moment, dated, precision)

    def _daily(self, days: NamedDays) -> TimePeriod:
        """Reads `at night last week` as that part of each of its days."""
        starts = [days.start + DAY * number for number in range((days.end - days.start).days)]
        each = [self.period([NamedDays(start, start + DAY, "")]) for start in starts]
        words = f"{days.words}, {self.clocks[0] if self.clocks else f'in the {self.part}'}"
        return TimePeriod(tuple(period.spans[0] for period in each), words)

    def _meant(self, clock: str, start: datetime, end: datetime, *, dated: bool, closing: bool) -> datetime:
        """Picks one reading of a time of day: without a day the latest, and with one a waking hour."""
        if not dated:
            # A range that has begun may end later today.
            limit = self.now.timestamp() + (3 * 3600 if closing else 0)
            written_in_full = re.fullmatch(r"1[0-2]:\d\d(:\d\d)?", clock)
            times = [_time_of_day(clock)] if written_in_full else _both_halves(clock)
            return local_datetime(max(time.latest(limit, self.tz) for time in times), self.tz)
        day = midnight_of(start, self.tz)
        options = self._readings(clock, start, end) or self._readings(clock, day, day + DAY)
        if not options:
            raise InputError(f"'{clock}' is not a time of day")
        if len(options) > 1:
            options = [each for each in options if each != (start if closing else end)]
        return next((each for each in options if each.hour >= _WAKING_HOUR), options[0])

    def _readings(self, clock: str, start: datetime, end: datetime) -> list[datetime]:
        """Returns every reading of a time of day from `start` to `end`, which are up to a day apart."""
        day = midnight_of(start, self.tz)
        times = (time.on(midnight) for midnight in (day, day + DAY) for time in _both_halves(clock))
        return [each for each in times if start <= each <= end]


def _both_halves(clock: str) -> list[TimeOfDay]:
    """In a sentence, `9` is in the morning or in the evening."""
    time = _time_of_day(clock)
    return [time._replace(hour=time.hour % 12 + half) for half in (0, 12)] if time.either_half else [time]


def _without(text: str, found: re.Match[str]) -> str:
    return f"{text[: found.start()]} {text[found.end() :]}"
