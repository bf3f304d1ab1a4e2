"""Instants, time zones, and how both are shown.

An instant is seconds past 1970 in the code, RFC 3339 in UTC in JSON, and the site's clock for people. A time
zone is always an argument, named `tz` since a `zone` is a part of the picture.
"""

from __future__ import annotations

import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from percept.common.errors import InputError

LAST_TIME = 2e11
"""Seconds. No clock reads more, and this can still be written as a date."""
UNIX_TIME = 1e9
"""A source's `t` from this value up is a date, not an offset into a recording."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _MachineTimezone(tzinfo):
    """The rules of the system's clock, which may have no name, as with `TZ=CET-1CEST`."""

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        clock = moment.replace(tzinfo=None, microsecond=0)
        return timedelta(seconds=clock.replace(tzinfo=UTC).timestamp() - clock.timestamp())

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> str | None:
        return time.localtime(moment.timestamp()).tm_zone if moment else None

    def fromutc(self, moment: datetime) -> datetime:
        clock = datetime.fromtimestamp(moment.replace(tzinfo=UTC, microsecond=0).timestamp())
        return clock.replace(microsecond=moment.microsecond, tzinfo=self)


MACHINE_TIMEZONE: tzinfo = _MachineTimezone()
"""It stands in for the site's time zone only where the config names none."""


def timezone_of(name: str | None) -> tzinfo:
    """Returns the time zone that a config's `timezone` names, or the machine's if it names none."""
    try:
        return ZoneInfo(name) if name else MACHINE_TIMEZONE
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"'{name}' is not a time zone", hint="Use a name such as Europe/Berlin") from None


def timezone_name(tz: tzinfo) -> str | None:
    """Returns the IANA name, such as `Europe/Berlin`, or None if the machine's time zone has none."""
    if tz is not MACHINE_TIMEZONE:
        return str(tz)
    from tzlocal import get_localzone_name

    try:
        guess = ZoneInfo(get_localzone_name() or "UTC")
    except (LookupError, ValueError, OSError):
        guess = ZoneInfo("UTC")
    # tzlocal passes over a `TZ` that holds rules instead of a name, so its answer is checked in each season.
    seasons = (time.time() + 91 * 86400 * quarter for quarter in range(4))
    agrees = all(format_time(at, guess) == format_time(at, tz) for at in seasons)
    return guess.key if agrees else None


def writable(epoch: float) -> float:
    """Clamps an instant to the years that can be written as a date, whatever a source's clock says."""
    return min(max(epoch, -3e10), LAST_TIME)


def rfc3339(epoch: float) -> str:
    """Writes an instant as JSON holds it: `2026-03-01T08:15:12.400Z`."""
    moment = _EPOCH + timedelta(milliseconds=round(writable(epoch) * 1000))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_rfc3339(text: str) -> float:
    """Reads back what `rfc3339` wrote."""
    return datetime.fromisoformat(text).timestamp()


def local_datetime(epoch: float, tz: tzinfo) -> datetime:
    """Returns what a clock in that time zone read. Adding to it moves the clock, not the elapsed time."""
    return datetime.fromtimestamp(writable(epoch), tz)


def local_date(epoch: float, tz: tzinfo) -> date:
    """Returns the calendar day on which an instant falls in that time zone."""
    return local_datetime(epoch, tz).date()


def midnight_of(day: date, tz: tzinfo) -> datetime:
    """Returns the start of a calendar day."""
    return datetime(day.year, day.month, day.day, tzinfo=tz)


def day_bounds(day: date, tz: tzinfo) -> tuple[float, float]:
    """Returns when a calendar day starts and ends. When the clocks change, it does not last 24 hours."""
    return midnight_of(day, tz).timestamp(), midnight_of(day + timedelta(days=1), tz).timestamp()


def format_time(epoch: float, tz: tzinfo) -> str:
    """Writes an instant for people: `2026-03-01 08:15:12`."""
    return f"{local_datetime(epoch, tz):%Y-%m-%d %H:%M:%S}"


def format_offset(t: float) -> str:
    """Writes a position in a recording: `1:23.5` or `1:02:03.0`."""
    minutes, tenths = divmod(round(max(t, 0.0) * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"
