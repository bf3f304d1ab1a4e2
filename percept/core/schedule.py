"""The days and hours in which a goal may fire."""

from __future__ import annotations

from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import Struct, field

MINUTES_A_DAY = 24 * 60


class ScheduleWindow(Struct, frozen=True):
    """Wall-clock hours on some days. Hours that pass midnight belong to the day on which they start."""

    days: tuple[int, ...] = field(name="days", default=(0, 1, 2, 3, 4, 5, 6))
    """Monday is 0."""
    start: int = field(name="start", default=0)
    end: int = field(name="end", default=MINUTES_A_DAY)
    """Minutes after midnight; the end is excluded."""

    def covers(self, day: int, minute: int) -> bool:
        if self.start < self.end:
            return day in self.days and self.start <= minute < self.end
        if minute >= self.start:
            return day in self.days
        return minute < self.end and (day - 1) % 7 in self.days


class Schedule(Struct, frozen=True):
    """A goal's windows, in the time zone that they are meant in."""

    timezone: str = field(name="timezone")
    windows: tuple[ScheduleWindow, ...] = field(name="windows")

    def covers(self, epoch: float) -> bool:
        local = datetime.fromtimestamp(epoch, ZoneInfo(self.timezone))
        return any(window.covers(local.weekday(), local.hour * 60 + local.minute) for window in self.windows)
