"""Reads the days, hours and time zones of `schedule` and `quiet_hours`, as people write them."""

from __future__ import annotations

import re
import time
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import BeforeValidator

from percept.common.dates import WEEKDAYS, parse_time_of_day
from percept.common.errors import suggest
from percept.config.errors import ConfigError
from percept.config.fields import Section, find_name, text, words
from percept.core.schedule import MINUTES_A_DAY, Schedule, ScheduleWindow

_EVERY_DAY = tuple(range(7))
_GROUPS = {"weekday": _EVERY_DAY[:5], "weekend": _EVERY_DAY[5:]} | dict.fromkeys(
    ("daily", "all", "every day", "everyday"), _EVERY_DAY
)
_TO = re.compile(r"[-\u2010-\u2015\u2212]|\b(?:to|until|through)\b")
_NO_AM_OR_PM = re.compile(r"([1-9]|1[0-2])([:.]\d\d)?(\s*o.?clock)?")
_HOURS_HINT = "Write it like 22:00-06:00 or 9am-5pm"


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


def _minute(typed: str) -> int:
    clock = parse_time_of_day(typed)
    if clock is None or clock.second or (minute := clock.hour * 60 + clock.minute) > MINUTES_A_DAY:
        raise ConfigError(f"'{typed}' is not a time of day", _HOURS_HINT)
    return minute


def _span(typed: str) -> tuple[int, int]:
    """Reads text such as `22:00-06:00` as its start and end, in minutes after midnight."""
    ends = [end.strip() for end in _TO.split(typed.casefold())]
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


def _machine_timezone() -> str:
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
    raise ConfigError("this machine's time zone has no name", "Add one, such as 'timezone: Europe/Berlin'")


Timezone = Annotated[str, BeforeValidator(timezone_named)]
_Spans = Annotated[
    tuple[tuple[int, int], ...], BeforeValidator(lambda value: tuple(map(_span, words(value))))
]


class Period(Section):
    """One part of a schedule: some hours on some days of the week."""

    days: Annotated[tuple[int, ...], BeforeValidator(_days)] = _EVERY_DAY
    hours: _Spans = ((0, MINUTES_A_DAY),)
    timezone: Timezone | None = None


def _split_period(value: object) -> object:
    """Splits text such as `mon-fri 9am-5pm`, or either half of it, into `days` and `hours`."""
    if not isinstance(value, str):
        return value
    days, *rest = re.split(r"(\d|noon|midnight)", text(value), maxsplit=1, flags=re.IGNORECASE)
    return {"days": days.strip(" ,") or None, "hours": "".join(rest) or None}


def _periods(value: object) -> list[object]:
    return [_split_period(item) for item in (value if isinstance(value, list) else [value])]


Periods = Annotated[tuple[Period, ...], BeforeValidator(_periods)]


def build_schedule(periods: tuple[Period, ...], default_timezone: str | None) -> Schedule | None:
    """Joins periods into one schedule, in one time zone. Without periods there is none."""
    if not periods:
        return None
    # A period that names no zone takes the config's, or failing that the one that its neighbours name.
    zones = {zone for period in periods if (zone := period.timezone or default_timezone)}
    if len(zones) > 1:
        raise ConfigError(f"one schedule has several time zones: {', '.join(sorted(zones))}", "Use one")
    windows = tuple(
        ScheduleWindow(period.days, start, end) for period in periods for start, end in period.hours
    )
    return Schedule(zones.pop() if zones else _machine_timezone(), windows)
