"""Reads the days, hours and time zones of schedules, as people write them."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from functools import cache
from typing import Annotated, NamedTuple
from zoneinfo import available_timezones

from msgspec import UNSET
from pydantic import BeforeValidator

from percept.common.dates import WEEKDAYS, parse_time_of_day
from percept.common.errors import suggest
from percept.common.sun import Location
from percept.common.units import parse_duration
from percept.config.coordinates import LOCATION_HINT
from percept.config.errors import ConfigError, KeyPath
from percept.config.fields import Section, find_name, text, words
from percept.core.schedule import (
    EVERY_DAY,
    MINUTES_A_DAY,
    DayTime,
    Recurrence,
    Schedule,
    ScheduleWindow,
    SunEvent,
    WeeklyTime,
)

_GROUPS = {"weekday": EVERY_DAY[:5], "weekend": EVERY_DAY[5:]} | dict.fromkeys(
    ("daily", "all", "every day", "everyday"), EVERY_DAY
)
_TO = re.compile(r"[-\u2010-\u2015\u2212]|\b(?:to|until|through)\b")
_NO_AM_OR_PM = re.compile(r"([1-9]|1[0-2])([:.]\d\d)?(\s*o.?clock)?")
_HOURS_HINT = "Write it like 22:00-06:00, 9am-5pm or sunset+30m to sunrise"
_TIME_HINT = "Write it like 07:00, 11pm or sunset+30m"
_SUN = re.compile(
    r"(?:(?P<lead>.+?)\s+(?P<side>before|after)\s+)?(?P<event>sunrise|sunset)"
    r"(?:\s*(?P<sign>[-+\u2010-\u2015\u2212])\s*(?P<offset>\d[\w. ]*[a-z]))?"
)
_TIME_STARTS = re.compile(r"(\d|noon|midnight|sunrise|sunset|dawn|dusk)", re.IGNORECASE)
_BARE_HOUR = re.compile(r"\s*([1-9]|1[0-2])\s*")
_LONGEST_OFFSET = 6 * 60


def _day(typed: str) -> int:
    for index, name in enumerate(WEEKDAYS):
        if len(word := typed.strip(" .")) >= 2 and f"{name}s".startswith(word):
            return index
    known = [*(name[:3] for name in WEEKDAYS), *WEEKDAYS, "weekdays", "weekends"]
    raise ConfigError(f"'{typed.strip()}' is not a day", suggest(typed.strip(), known))


def _days(value: object) -> tuple[int, ...]:
    days: set[int] = set()
    for word in words(value):
        if group := _GROUPS.get(word.casefold().removesuffix("s")):
            days.update(group)
            continue
        ends = [_day(end) for end in _TO.split(word.casefold(), maxsplit=1)]
        days.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
    return tuple(sorted(days))


def _minute(typed: str, hint: str = _HOURS_HINT) -> int:
    clock = parse_time_of_day(typed)
    if clock is None or clock.second or (minute := clock.hour * 60 + clock.minute) > MINUTES_A_DAY:
        raise ConfigError(f"'{typed}' is not a time of day", hint)
    return minute


def _day_time(typed: str, hint: str) -> DayTime:
    """Reads `07:00`, `sunset`, `sunset+30m` or `1h before sunrise`."""
    found = _SUN.fullmatch(typed := typed.strip().casefold())
    if not found or (found["lead"] and found["offset"]):
        return DayTime(_minute(typed, hint))
    try:
        minutes = round(parse_duration(found["lead"] or found["offset"] or 0) / 60)
    except ValueError:
        raise ConfigError(f"'{typed}' is not a time of day", hint) from None
    if minutes > _LONGEST_OFFSET or (found["lead"] or "").isdigit():
        raise ConfigError(f"the offset of '{typed}' needs a unit, and may be up to 6 hours", hint)
    is_later = found["side"] == "after" or found["sign"] == "+"
    return DayTime(minutes if is_later else -minutes, SunEvent(found["event"]))


def _span(typed: str) -> tuple[DayTime, DayTime]:
    if not re.search("sunrise|sunset", typed := typed.casefold()):
        start, end = _clock_span(typed)
        return DayTime(start), DayTime(end)
    # A dash is also an offset's sign, so each is tried as the one between the ends.
    for dash in _TO.finditer(typed):
        with suppress(ConfigError):
            ends = _day_time(typed[: dash.start()], ""), _day_time(typed[dash.end() :], "")
            # `sunset-11` could end in the evening or in the morning.
            if ends[0] != ends[1] and not any(
                _BARE_HOUR.fullmatch(each) for each in (typed[: dash.start()], typed[dash.end() :])
            ):
                return ends
    raise ConfigError(f"'{typed}' is not a span of hours", _HOURS_HINT)


def _clock_span(typed: str) -> tuple[int, int]:
    """Reads text such as `22:00-06:00` as its start and end, in minutes after midnight."""
    ends = [end.strip() for end in _TO.split(typed)]
    if len(ends) != 2:
        raise ConfigError(f"'{typed}' is not a span of hours", _HOURS_HINT)
    start, end = _minute(ends[0]) % MINUTES_A_DAY, _minute(ends[1]) or MINUTES_A_DAY
    if start == end:
        raise ConfigError(f"'{typed}' starts when it ends", "For the whole day, leave 'hours' out")
    # Read on a 24-hour clock, 9-5 would run for 20 hours and 7-11pm for 16.
    open_start, open_end = map(_NO_AM_OR_PM.fullmatch, ends)
    if (open_end and end < start < 13 * 60) or (open_start and "p" in ends[1] and end - start > 12 * 60):
        raise ConfigError(f"'{typed}' could mean morning or evening", _HOURS_HINT)
    return start, end


@cache
def _timezones() -> list[str]:
    return sorted(available_timezones())


def timezone_named(value: object) -> str:
    """Returns the IANA name of a time zone that is typed in any letter case."""
    typed = text(value)
    wanted = typed.replace(" ", "_")
    if name := find_name(wanted, _timezones()):
        return name
    in_city = [name for name in _timezones() if name.casefold().endswith(f"/{wanted.casefold()}")]
    # The nearest name to UTC+2 is Etc/GMT+2, which lies on the other side of Greenwich.
    hint = None if re.search(r"\d", typed) else suggest(in_city[0] if in_city else wanted, _timezones())
    raise ConfigError(f"'{typed}' is not a time zone", hint or "Use a name such as Europe/Berlin")


def _machine_timezone(at: KeyPath) -> str:
    """Returns the zone that the machine is set to, even where its C library lacks that zone's rules."""
    from tzlocal import get_localzone_name

    try:
        name = get_localzone_name()
    except (LookupError, ValueError, OSError):
        name = None
    if name in _timezones():
        return str(name)
    if time.timezone == time.altzone == 0:
        return "UTC"
    raise ConfigError(
        "this machine's time zone has no name", "Add one, such as 'timezone: Europe/Berlin'", at=at
    )


Timezone = Annotated[str, BeforeValidator(timezone_named)]
_Spans = Annotated[
    tuple[tuple[DayTime, DayTime], ...], BeforeValidator(lambda value: tuple(map(_span, words(value))))
]


class Period(Section):
    """One part of a schedule: some hours on some days of the week."""

    days: Annotated[tuple[int, ...], BeforeValidator(_days)] = EVERY_DAY
    hours: _Spans = ((DayTime(0), DayTime(MINUTES_A_DAY)),)
    timezone: Timezone | None = None


def _split_period(value: object) -> object:
    """Splits text such as `mon-fri 9am-5pm`, or either half of it, into `days` and `hours`."""
    if not isinstance(value, str):
        return value
    days, *rest = _TIME_STARTS.split(text(value), maxsplit=1)
    return {"days": days.strip(" ,") or None, "hours": "".join(rest) or None}


def _periods(value: object) -> list[object]:
    return [_split_period(item) for item in (value if isinstance(value, list) else [value])]


Periods = Annotated[tuple[Period, ...], BeforeValidator(_periods)]


def _weekly_time(value: object) -> WeeklyTime:
    days, *rest = _TIME_STARTS.split(typed := text(value), maxsplit=1)
    if not rest:
        raise ConfigError(f"'{typed}' has no time of day", f"{_TIME_HINT}, with any days before it")
    days = re.sub(r"\bat\s*$", "", days, flags=re.IGNORECASE).strip(" ,")
    return WeeklyTime(_days(days) if days else EVERY_DAY, _day_time("".join(rest), _TIME_HINT))


def _moments(value: object) -> tuple[WeeklyTime, ...]:
    if value == []:
        raise ConfigError("the list is empty", _TIME_HINT)
    return tuple(map(_weekly_time, value if isinstance(value, list) else [value]))


Moments = Annotated[tuple[WeeklyTime, ...], BeforeValidator(_moments)]


class ScheduleBuilder(NamedTuple):
    """Builds schedules that go by the config's `timezone` and `location`."""

    timezone: str | None
    location: Location | None

    def schedule(self, periods: tuple[Period, ...], at: KeyPath) -> Schedule | None:
        """Joins periods into one schedule, in one time zone. Without periods there is none."""
        if not periods:
            return None
        # A period that names no zone takes the config's, or failing that the one that its neighbours name.
        zones = {zone for period in periods if (zone := period.timezone or self.timezone)}
        if len(zones) > 1:
            names = ", ".join(sorted(zones))
            raise ConfigError(f"one schedule has several time zones: {names}", "Use one", at=at)
        spans = [(period.days, span) for period in periods for span in period.hours]
        location = self._location_for([end for _, span in spans for end in span], at)
        windows = tuple(ScheduleWindow.between(days, *span) for days, span in spans)
        return Schedule(zones.pop() if zones else _machine_timezone(at), windows, location or UNSET)

    def recurrence(self, times: tuple[WeeklyTime, ...], at: KeyPath) -> Recurrence:
        location = self._location_for([each.time for each in times], at)
        return Recurrence(self.timezone or _machine_timezone(at), times, location)

    def _location_for(self, times: list[DayTime], at: KeyPath) -> Location | None:
        sun = next((each.sun for each in times if each.sun), None)
        if sun and self.location is None:
            raise ConfigError(f"'{sun}' needs the site's 'location', at the top level", LOCATION_HINT, at=at)
        return self.location if sun else None
