"""Days, weeks and months as people name them. Each means the latest such, in the machine's zone."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from msgspec import Struct

from percept.common.errors import InputError
from percept.memory.language.words import MONTH, MONTHS, WEEKDAYS, month_number

DAY = timedelta(days=1)
_WEEKDAY, _NTH = "|".join(WEEKDAYS), "(?:st|nd|rd|th)"
_NAMED = re.compile(
    r"\b(?:(?P<lead>since|after|before|until|till|between|from|and|or|to|on|in|during|over|at|for) )?"
    r"(?:the )?(?:"
    r"(?P<iso>\d{4}-\d\d-\d\d)"
    rf"|(?:(?:{_WEEKDAY}) (?:the )?)?(?:(?P<day>\d\d?){_NTH}? (?:of )?(?P<month>{MONTH})"
    rf"|(?P<month_first>{MONTH}) (?:the )?(?P<day_last>\d\d?){_NTH}?)(?: (?P<year>20\d\d))?"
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
    rf"\b(between|from) (?:the )?(\d\d?){_NTH}? (and|to) (?:the )?(\d\d?){_NTH}? ({MONTH})\b"
)
_BACK = {"tomorrow": -1, "today": 0, "yesterday": 1, "day before yesterday": 2}


class Stretch(Struct, frozen=True):
    start: datetime
    end: datetime
    words: str
    lead: str
    """The word before it, such as `since`."""


def find_days(text: str, now: datetime) -> tuple[list[Stretch], str]:
    """In the order named, and the rest of the text."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    text = _SHARED_MONTH.sub(r"\1 \2 \5 \3 \4 \5", text)
    stretches = []
    for found in _NAMED.finditer(text):
        try:
            stretches.append(Stretch(*_stretch(found, today), found["lead"] or ""))
        except (ValueError, OverflowError):
            raise InputError(f"there is no such day as '{found[0]}'") from None
    return stretches, _NAMED.sub(" ", text)


def _stretch(found: re.Match[str], today: datetime) -> tuple[datetime, datetime, str]:
    monday = today - DAY * today.weekday()
    if found["near"]:
        day = today - DAY * _BACK[found["near"]]
        return day, day + DAY, found["near"].replace("day before", "the day before")
    if found["whole"] or found["in_month"]:
        return _whole(found, today, monday)
    if found["iso"]:
        day = datetime.fromisoformat(found["iso"])
        day.timestamp()
    elif month := found["month"] or found["month_first"]:
        date = month_number(month), int(found["day"] or found["day_last"])
        # A day soon to come is meant as that, and not as the one a year ago.
        year = today.year - (date > (today.month + 1, today.day))
        day = datetime(int(found["year"] or year), *date)
    elif found["nth"]:
        number = int(found["nth"])
        day = (today if number <= today.day else today.replace(day=1) - DAY).replace(day=number)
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
        return day, day + 2 * DAY, f"at the weekend of {day.day} {day:%b}"
    return day, day + DAY, f"on {day:%a} {day.day} {day:%b}" + (f" {day.year}" * (day.year != today.year))


def _whole(found: re.Match[str], today: datetime, monday: datetime) -> tuple[datetime, datetime, str]:
    last, words = found["whose"] == "last", f"{found['whose']} {found['whole']}"
    if found["whole"] == "week":
        start = monday - 7 * DAY * last
        return start, start + 7 * DAY, f"{words} (from {start:%a} {start.day} {start:%b})"
    if found["whole"] == "year":
        return datetime(today.year - last, 1, 1), datetime(today.year - last + 1, 1, 1), words
    start = (today.replace(day=1) - DAY * last).replace(day=1)
    if found["in_month"]:
        month = month_number(found["in_month"])
        start = datetime(today.year - (month > today.month), month, 1)
        words = f"in {start:%B %Y}"
    return start, (start + 32 * DAY).replace(day=1), words
