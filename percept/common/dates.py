"""The spellings of days and of times of day, shared by flags, questions, notes and label files.

A date without a year is in this year, unless that is more than a month ahead; then it is in the last one.
Numbers between dots have the day first. Between slashes or dashes they must be readable in only one order.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from percept.common.errors import InputError
from percept.common.times import local_date, local_datetime, midnight_of

DAY = timedelta(days=1)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
TIME_OF_DAY = r"(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b\.?|\d\d?:\d\d(?::\d\d)?|noon|midday|midnight)"
"""A pattern for what is surely a time of day in running text, which a bare `9` or `9.30` is not."""

_SHORT_MONTHS = [month[:3] for month in MONTHS]
_MONTH = "|".join([*MONTHS, "sept", *_SHORT_MONTHS])
_WEEKDAY, _NTH = "|".join(WEEKDAYS), "(?:st|nd|rd|th)"
_DAYS_BACK = {"tomorrow": -1, "today": 0, "yesterday": 1, "day before yesterday": 2}
_NAMED_TIMES = {"noon": "12pm", "midday": "12pm", "midnight": "12am"}
_CLOCK_DIGITS = re.compile(
    r"(\d\d?)(?:[:.h]?([0-5]\d)(?:[:.]([0-5]\d(?:[.,]\d+)?))?)?\s*(?:([ap])\.?m\.?|h|o'?clock)?"
)


def _date_forms(month: str, year: str) -> list[re.Pattern[str]]:
    """Builds the patterns for `2026-03-20`, `20.3.2026`, `20 March 2026` and `March 20, 2026`."""
    day, month = rf"(?P<day>\d\d?){_NTH}?\b\.?", rf"(?P<month>{month})\b\.?"
    year = rf"(?P<year>{year})(?!:\d)(?:\b|(?=t\d))"
    same_marks = r"(?=\d+(?:-\d+-|/\d+/|\.\d+\.))"
    forms = (
        r"(?<!\d)(?P<year>(?:19|20)\d\d)[-/._](?P<month>\d\d?)[-/._](?P<day>\d\d?)(?!\d)",
        rf"(?<!\d){same_marks}(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)[-/.]{year}",
        rf"(?<![\w:-]){day}[ -](?:of )?{month}(?:,?[ -]{year})?",
        rf"\b{month} (?:the )?{day}(?!:)(?:,?[ -]{year})?",
    )
    return [re.compile(form, re.IGNORECASE) for form in forms]


_DATES = _date_forms(_MONTH, r"(?:19|20)\d\d")
# Spreadsheets shorten the year, and name the month in their own language.
_SPREADSHEET_DATES = _date_forms(rf"(?:{'|'.join(_SHORT_MONTHS)})[a-z]*", r"\d{4}|\d\d?")
_ANY_DATE = re.sub(r"\(\?P<\w+>", "(?:", "|".join(form.pattern for form in _DATES))
_NAMED_DAYS = re.compile(
    r"\b(?:(?P<lead>since|after|before|until|till|between|from|and|or|to|on|in|during|over|at|for) )?"
    r"(?:the )?(?:"
    r"(?P<iso>\d{4}-\d\d-\d\d)"
    rf"|(?:(?:{_WEEKDAY}),? (?:the )?)?(?P<date>{_ANY_DATE})"
    rf"|(?:(?:{_WEEKDAY}) the )?(?P<nth>\d\d?){_NTH}"
    r"|(?P<near>day before yesterday|yesterday|today|tomorrow)"
    r"|(?P<count>\d{1,4}|a) (?P<unit>day|week)s? ago"
    r"|(?:(?P<which>last|this) )?"
    rf"(?:(?P<weekday>{_WEEKDAY})(?P<of_last_week> (?:of )?last week)?|weekend)"
    r"|(?P<whose>last|this) (?P<whole>week|month|year)"
    rf"|(?:(?<=in )|(?<=during )|(?<=since ))(?P<in_month>{'|'.join(MONTHS)})"
    r")(?:'s)?\b"
)
_SHARED_MONTH = re.compile(
    rf"\b(between|from) (?:the )?(\d\d?){_NTH}? (and|to) (?:the )?(\d\d?){_NTH}? ({_MONTH})\b"
)


class AmbiguousDateError(InputError):
    """A date such as 01/02/2026 may have the day or the month first."""


class TimeOfDay(NamedTuple):
    """A reading of the 24-hour clock. The hour 24 is the end of the day."""

    hour: int
    minute: int = 0
    second: float | None = None
    """None where the seconds were left out, so that the whole minute is meant."""
    either_half: bool = False
    """Whether it could also be on the 12-hour clock, as `9:30` can and `09:30` or `9:30 am` cannot."""

    def on(self, midnight: datetime) -> datetime:
        """Returns this time on the day that starts then. Of a repeated hour, it is the first."""
        return midnight + timedelta(hours=self.hour, minutes=self.minute, seconds=self.second or 0)

    def latest(self, now: float, tz: tzinfo) -> float:
        """Returns the latest instant up to `now` at which the clock read this time."""
        today = midnight_of(local_date(now, tz), tz)
        # The clocks may repeat the time, or skip it for a day.
        readings = [self.on(today - DAY * back).replace(fold=fold) for back in range(4) for fold in (0, 1)]
        real = (each for each in readings if local_datetime(each.timestamp(), tz).time() == each.time())
        return max(each.timestamp() for each in real if each.timestamp() <= now)


class NamedDays(NamedTuple):
    """A day, a weekend, a week, a month or a year that a sentence names."""

    start: datetime
    end: datetime
    words: str
    """How an answer refers to it."""
    lead: str = ""
    """The word before it, such as `since`."""


def parse_time_of_day(text: str) -> TimeOfDay | None:
    """Reads `14:02`, `14:02:30.5`, `14.02`, `1402`, `14h02`, `2:02 pm`, `2 o'clock` or `noon`, else None."""
    text = text.strip().casefold()
    if not (found := _CLOCK_DIGITS.fullmatch(_NAMED_TIMES.get(text, text))):
        return None
    hour, half = int(found[1]), found[4]
    if hour > {"a": 12, "p": 23}.get(half, 24):
        return None
    return TimeOfDay(
        hour % 12 + 12 * (half == "p") if half else hour,
        int(found[2] or 0),
        float(found[3].replace(",", ".")) if found[3] else None,
        either_half=not half and hour <= 12 and not found[1].startswith("0"),
    )


def find_time_of_day(text: str, day: float, tz: tzinfo) -> float | None:
    """Returns the first time of day in a text, to the minute, on the day that holds the instant `day`."""
    found = re.search(rf"(?<![\d:]){TIME_OF_DAY}", text.casefold())
    time = found and parse_time_of_day(found[0])
    if not time or time.hour > 23:
        return None
    return time._replace(second=None).on(midnight_of(local_date(day, tz), tz)).timestamp()


def find_date(text: str, now: float, tz: tzinfo) -> tuple[float, str] | None:
    """Returns the start of the first date in a text, and the text without it. `31 February` is no date."""
    for form in _DATES:
        if found := form.search(text):
            try:
                day = _date_of(found, local_date(now, tz))
            except ValueError:
                return None
            return midnight_of(day, tz).timestamp(), text[: found.start()] + text[found.end() :]
    return None


def find_days(text: str, now: datetime) -> tuple[list[NamedDays], str]:
    """Returns the days that a lower-case sentence names, in its order, and the rest of the sentence."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    text = _SHARED_MONTH.sub(r"\1 \2 \5 \3 \4 \5", text)
    days = []
    for found in _NAMED_DAYS.finditer(text):
        try:
            days.append(_named_days(found, today)._replace(lead=found["lead"] or ""))
            days[-1].start.timestamp()
        except (ValueError, OverflowError):
            raise InputError(f"there is no such day as '{found[0]}'") from None
    return days, _NAMED_DAYS.sub(" ", text)


def starts_with_date(cell: str) -> bool:
    """Says whether a spreadsheet's cell opens with a date that has a year."""
    return _opening_date(cell) is not None


def split_date(cell: str, day_first: bool | None) -> tuple[date, str] | None:
    """Returns the date that opens a spreadsheet's cell, and the rest. An impossible one raises ValueError."""
    found = _opening_date(cell)
    return found and (_date_of(found, date.min, day_first), cell[found.end() :])


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Returns the order that dates such as `21/03/26` show, or None if they show neither or both."""
    dates = (found for found in map(_opening_date, cells) if found and found.groupdict().get("mark"))
    pairs = ((int(found["day"]), int(found["month"])) for found in dates)
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def _opening_date(cell: str) -> re.Match[str] | None:
    for form in _SPREADSHEET_DATES:
        if (found := form.match(cell)) and found["year"] and re.match(r"[tT]|,?\s|$", cell[found.end() :]):
            return found
    return None


def _date_of(found: re.Match[str], today: date, day_first: bool | None = None) -> date:
    word, day = found["month"].casefold(), int(found["day"])
    month = int(word) if word.isdecimal() else _SHORT_MONTHS.index(word[:3]) + 1
    if found.groupdict().get("mark") in ("/", "-") and day != month:
        if day_first is None and max(day, month) <= 12:
            raise AmbiguousDateError(f"'{found[0]}' can be read two ways", hint="Write it like 2026-03-01")
        if not (day > 12 if day_first is None else day_first):
            day, month = month, day
    if year := found["year"]:
        return date(int(year) + 2000 * (len(year) < 4), month, day)
    # A day soon to come is meant as that, and not as the one a year ago.
    return date(today.year - ((month, day) > (today.month + 1, today.day)), month, day)


def _named_days(found: re.Match[str], today: datetime) -> NamedDays:
    monday = today - DAY * today.weekday()
    if found["near"]:
        day = today - DAY * _DAYS_BACK[found["near"]]
        return NamedDays(day, day + DAY, found["near"].replace("day before", "the day before"))
    if found["whole"] or found["in_month"]:
        return _week_month_or_year(found, today, monday)
    if found["iso"]:
        day = datetime.fromisoformat(found["iso"]).replace(tzinfo=today.tzinfo)
    elif found["date"]:
        spelling = next(filter(None, (form.fullmatch(found["date"]) for form in _DATES)))
        day = datetime.combine(_date_of(spelling, today), today.timetz())
    elif found["nth"]:
        recent = (today - DAY * back for back in range(62))
        if (nth := next((each for each in recent if each.day == int(found["nth"])), None)) is None:
            raise ValueError(found["nth"])
        day = nth
    elif found["count"]:
        day = today - DAY * int(found["count"].replace("a", "1")) * (7 if found["unit"] == "week" else 1)
    elif found["of_last_week"]:
        day = monday + DAY * (WEEKDAYS.index(found["weekday"]) - 7)
    elif found["weekday"]:
        back = (today.weekday() - WEEKDAYS.index(found["weekday"])) % 7
        day = today - DAY * (back or (7 if found["which"] == "last" else 0))
    else:
        current = today.weekday() >= 5 and found["which"] != "last"
        day = monday + DAY * (5 if current else -2)
        return NamedDays(day, day + 2 * DAY, f"at the weekend of {day.day} {day:%b}")
    year = "" if day.year == today.year else f" {day.year}"
    return NamedDays(day, day + DAY, f"on {day:%a} {day.day} {day:%b}{year}")


def _week_month_or_year(found: re.Match[str], today: datetime, monday: datetime) -> NamedDays:
    last, words = found["whose"] == "last", f"{found['whose']} {found['whole']}"
    if found["whole"] == "week":
        start = monday - 7 * DAY * last
        return NamedDays(start, start + 7 * DAY, f"{words} (from {start:%a} {start.day} {start:%b})")
    if found["whole"] == "year":
        start = today.replace(today.year - last, 1, 1)
        return NamedDays(start, start.replace(start.year + 1), words)
    start = (today.replace(day=1) - DAY * last).replace(day=1)
    if found["in_month"]:
        month = MONTHS.index(found["in_month"]) + 1
        start = today.replace(today.year - (month > today.month), month, 1)
        words = f"in {start:%B %Y}"
    return NamedDays(start, (start + 32 * DAY).replace(day=1), words)
