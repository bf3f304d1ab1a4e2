"""Weekly spans and moments, by the site's clock or by the sun."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import UNSET, Struct, UnsetType, field

from percept.common.sun import Location, daylight
from percept.common.times import local_date, local_datetime, midnight_of

MINUTES_A_DAY = 24 * 60
EVERY_DAY = (0, 1, 2, 3, 4, 5, 6)
_SEASONAL_SHIFT = 3 * 60
"""Minutes by which the sun may come earlier or later than 06:00 and 18:00 in a span's meaning."""


class SunEvent(StrEnum):
    SUNRISE = "sunrise"
    SUNSET = "sunset"


class DayTime(NamedTuple):
    """A time of day: minutes after midnight, or else after sunrise or sunset."""

    minutes: int
    sun: SunEvent | None = None

    def on(self, day: date, tz: ZoneInfo, location: Location | None) -> float:
        if self.sun is None:
            return (midnight_of(day, tz) + timedelta(minutes=self.minutes)).timestamp()
        assert location is not None
        return daylight(location, day, tz)[self.sun is SunEvent.SUNSET] + 60 * self.minutes

    @property
    def usual(self) -> int:
        """The minutes after midnight on a day of twelve hours' light."""
        return self.minutes + {None: 0, SunEvent.SUNRISE: 6 * 60, SunEvent.SUNSET: 18 * 60}[self.sun]

    def __str__(self) -> str:
        if self.sun is None:
            return f"{self.minutes // 60:02}:{self.minutes % 60:02}"
        return f"{self.sun}{self.minutes:+}m" if self.minutes else self.sun


class ScheduleWindow(Struct, frozen=True):
    """Hours on some days. Hours that pass midnight belong to the day on which they start.

    It is a part of incidents' ids, so the fields for the sun are left out unless they are used.
    """

    days: tuple[int, ...] = field(name="days", default=EVERY_DAY)
    """Monday is 0."""
    start: int = field(name="start", default=0)
    end: int = field(name="end", default=MINUTES_A_DAY)
    """Minutes after midnight, or after the sun's event. The end is excluded."""
    start_sun: SunEvent | UnsetType = UNSET
    end_sun: SunEvent | UnsetType = UNSET

    @classmethod
    def between(cls, days: tuple[int, ...], start: DayTime, end: DayTime) -> ScheduleWindow:
        return cls(days, start.minutes, end.minutes, start.sun or UNSET, end.sun or UNSET)

    def covers(self, epoch: float, tz: ZoneInfo, location: Location | None) -> bool:
        if self.start_sun or self.end_sun:
            return self._covers_by_sun(epoch, tz, location)
        local = local_datetime(epoch, tz)
        day, minute = local.weekday(), local.hour * 60 + local.minute
        if self.start < self.end:
            return day in self.days and self.start <= minute < self.end
        if minute >= self.start:
            return day in self.days
        return minute < self.end and (day - 1) % 7 in self.days

    def _covers_by_sun(self, epoch: float, tz: ZoneInfo, location: Location | None) -> bool:
        start, end = DayTime(self.start, self.start_sun or None), DayTime(self.end, self.end_sun or None)
        # `07:00-sunrise` is empty in summer. It does not run on to the next morning, as `22:00-sunrise` does.
        overnight = end.usual < start.usual - (0 if start.sun == end.sun else _SEASONAL_SHIFT)
        return any(
            start.on(day, tz, location) <= epoch < end.on(day + timedelta(overnight), tz, location)
            for day in _days_around(epoch, epoch, tz)
            if day.weekday() in self.days
        )


class Schedule(Struct, frozen=True):
    """Windows, in the time zone that they are meant in."""

    timezone: str = field(name="timezone")
    windows: tuple[ScheduleWindow, ...] = field(name="windows")
    location: Location | UnsetType = UNSET

    def covers(self, epoch: float) -> bool:
        tz = ZoneInfo(self.timezone)
        return any(window.covers(epoch, tz, self.location or None) for window in self.windows)


class WeeklyTime(NamedTuple):
    """A time of day on some days of the week."""

    days: tuple[int, ...]
    time: DayTime


class Recurrence(Struct, frozen=True):
    """Moments that come round each week."""

    timezone: str
    times: tuple[WeeklyTime, ...]
    location: Location | None = None

    def between(self, since: float, until: float) -> list[float]:
        """Returns the moments after `since`, up to and including `until`, in order."""
        tz = ZoneInfo(self.timezone)
        moments = {
            each.time.on(day, tz, self.location)
            for day in _days_around(since, until, tz)
            for each in self.times
            if day.weekday() in each.days
        }
        return sorted(moment for moment in moments if since < moment <= until)


def _days_around(since: float, until: float, tz: ZoneInfo) -> Iterator[date]:
    """Yields a day more at each end, since a time that goes by the sun may fall on the next or the last."""
    first, last = local_date(since, tz), local_date(until, tz)
    return (first + timedelta(step) for step in range(-1, (last - first).days + 2))
