"""Dates and times of day as notes give them, in this machine's zone."""

from __future__ import annotations

import re
from datetime import datetime

from percept.common.errors import InputError
from percept.memory.language.words import MONTH, month_number

_MONTH = rf"(?P<month>{MONTH})\b\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b\.?", r"(?:,?[ -](?P<year>(?:19|20)\d\d)\b)?"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?<!\d)(?P<year>(?:19|20)\d\d)[-/._](?P<month>\d\d?)[-/._](?P<day>\d\d?)(?!\d)",
        r"(?<!\d)(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<year>(?:19|20)\d\d)\b",
        rf"(?<![\w:-]){_DAY}[ -](?:of )?{_MONTH}{_YEAR}",
        rf"\b{_MONTH} {_DAY}(?!:){_YEAR}",
    )
]
CLOCK = r"(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b\.?|\d\d?:\d\d(?::\d\d)?|noon|midday|midnight)"


class AmbiguousDateError(InputError):
    """Such as 01/02/2026."""


def date_in(text: str, now: float) -> tuple[float, str] | None:
    """The start of the first day that it names, and the text without it. With no year, the latest such."""
    for form in _FORMS:
        if not (found := form.search(text)):
            continue
        word, day = found["month"].casefold(), int(found["day"])
        month = int(word) if word.isdecimal() else month_number(word)
        if found.groupdict().get("mark") in ("/", "-") and day != month:
            if max(day, month) <= 12:
                raise AmbiguousDateError(
                    f"'{found[0]}' can be read two ways", hint="Write it like 2026-03-01"
                )
            day, month = max(day, month), min(day, month)
        today = datetime.fromtimestamp(now)
        year = int(found["year"] or today.year - ((month, day - 1) > (today.month, today.day)))
        try:
            return datetime(year, month, day).timestamp(), text[: found.start()] + text[found.end() :]
        except ValueError:
            return None
    return None


def at_clock(day: float, text: str) -> float | None:
    """The first time of day in the text, on the day that holds `day`."""
    if not (found := re.search(rf"(?<![\d:]){CLOCK}", text.casefold())):
        return None
    clock = {"noon": "12pm", "midday": "12pm", "midnight": "12am"}.get(found[0], found[0])
    hour, minute, *_ = (*map(int, re.findall(r"\d+", clock)), 0)
    if "m" in clock:
        hour = hour % 12 + 12 * ("p" in clock)
    if hour > 23 or minute > 59:
        return None
    return datetime.fromtimestamp(day).replace(hour=hour, minute=minute, second=0, microsecond=0).timestamp()
