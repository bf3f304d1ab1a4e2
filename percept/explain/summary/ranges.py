"""Chooses the range of a summary, names it, and finds the range before it, all on the site's clock."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from percept.common.errors import InputError
from percept.common.times import day_bounds, local_date, local_datetime, midnight_of
from percept.common.units import duration_in_words
from percept.explain.counts import By, Interval, edges_of
from percept.store.history import History
from percept.store.state import State

DASH = "\N{EN DASH}"
_CALENDAR_UNITS: tuple[By, ...] = "day", "week", "month"


def present_of(extents: dict[str, Interval]) -> float:
    """Returns the moment up to which things have happened. A recording is watched faster than the clock."""
    return max([time.time(), *(until + 1e-3 for _, until in extents.values())])


def range_to_summarize(state: State, since: float | None, until: float | None, tz: tzinfo) -> Interval:
    """Fills in the ends that were not given.

    With neither, it is today, or the last day on record if nothing watched today. With only an end, it is
    that day up to the end. With only a start, it runs up to now, and the start of the present day, week or
    month stands for that whole period.
    """
    if until is not None:
        if since is not None and since >= until:
            hint = "--until is not included, so for one day give the day after it"
            raise InputError("the range must begin before it ends", hint=hint)
        return day_bounds(local_date(until - 1e-3, tz), tz)[0] if since is None else since, until
    now = time.time()
    today = day_bounds(local_date(now, tz), tz)
    with History(state) as history:
        extents = history.extents()
        if since is None:
            if not extents or any(history.watched(camera, *today) for camera in extents):
                return today
            # A recording that ends on the stroke of midnight belongs to the day before.
            last = max(max(start, end - 1) for start, end in extents.values())
            return day_bounds(local_date(last, tz), tz)
    present = present_of(extents)
    for unit in _CALENDAR_UNITS:
        start, end = edges_of(now, now, unit, tz)
        if start == since and end >= present:
            return start, end
    return since, present if present > since else day_bounds(local_date(since, tz), tz)[1]


@dataclass(frozen=True)
class SummaryRange:
    """The range of a summary. Its times are worded as briefly as is clear within it."""

    since: float
    until: float
    reached: float
    """How far it has come: `until`, or the present while it is still running."""
    tz: tzinfo

    @property
    def running(self) -> bool:
        return self.reached < self.until

    @property
    def title(self) -> str:
        start, end, last = self._clock(self.since), self._clock(self.until), self._last_day
        if self._months == 1:
            name = f"{start:%B %Y}"
        elif self._starts_a_day(self.since) and self._starts_a_day(self.until):
            name = self._day_name(last)
            if start.date() != last:
                name = f"{self._day_name(start, year=start.year != last.year)} to {name}"
        elif start.date() == end.date():
            name = f"{self._day_name(start)}, {start:%H:%M}{DASH}{end:%H:%M}"
        else:
            # A scheduled summary has this title, which must fit on a phone.
            first = self._day_name(start, year=start.year != end.year, short=True)
            name = f"{first} {start:%H:%M} to {self._day_name(end, short=True)} {end:%H:%M}"
        return f"{name}, so far" if self.running and self.reached > self.since else name

    def before(self) -> tuple[float, float, str]:
        """Returns the range to compare with, and its name. It is cut to match one that is not over."""
        start, end, reached = map(self._clock, (self.since, self.until, self.reached))
        from_midnight, whole_days = self._starts_a_day(self.since), start.time() == end.time()
        days = (self._last_day - start.date()).days + 1 if from_midnight else (end.date() - start.date()).days
        if months := self._months:
            first, name = _months_earlier(start, months), "month" if months == 1 else f"{months} months"
            last = first + (reached - start) if self.running else start
        elif days and (from_midnight or whole_days):
            name = {1: "day", 7: "week"}.get(days, f"{days} days")
            first, last = start - timedelta(days=days), reached - timedelta(days=days)
        else:
            length = self.until - self.since
            name = re.sub(r"^1 (?=\w+$)", "", duration_in_words(round(length)))
            first, last = self._clock(self.since - length), self._clock(self.reached - length)
        until = min(last.timestamp(), self.since)
        part = "" if until > self.since - 1e-3 else f"the same {'hours' if name == 'day' else 'part'} of "
        return first.timestamp(), until, f"{part}the {name} before"

    def moment(self, epoch: float) -> str:
        """Writes `14:02`, with the day where the range has several."""
        clock = self._clock(epoch)
        same_day = self._clock(self.since).date() == self._last_day == clock.date()
        return f"{clock:%H:%M}" if same_day else f"{short_day(clock)} {clock:%H:%M}"

    @property
    def _last_day(self) -> date:
        return local_date(max(self.since, self.until - 1e-3), self.tz)

    @property
    def _months(self) -> int:
        """The number of months, if the range is whole months, else 0."""
        start, end = self._clock(self.since), self._clock(self.until)
        whole = (
            start.day == end.day == 1 and self._starts_a_day(self.since) and self._starts_a_day(self.until)
        )
        return (end.year - start.year) * 12 + end.month - start.month if whole else 0

    def _day_name(self, day: date, *, year: bool | None = None, short: bool = False) -> str:
        """Writes `Tuesday 3 March`. By default the year is added if it is not the site's present one."""
        year = day.year != local_date(time.time(), self.tz).year if year is None else year
        name = short_day(day) if short else f"{day:%A} {day.day} {day:%B}"
        return f"{name} {day.year}" if year else name

    def _starts_a_day(self, epoch: float) -> bool:
        return midnight_of(local_date(epoch, self.tz), self.tz).timestamp() == epoch

    def _clock(self, epoch: float) -> datetime:
        return local_datetime(epoch, self.tz)


def short_day(day: date) -> str:
    """Writes `Tue 3 Mar`."""
    return f"{day:%a} {day.day} {day:%b}"


def _months_earlier(start: datetime, months: int) -> datetime:
    year, month = divmod(start.year * 12 + start.month - 1 - months, 12)
    return start.replace(year=year, month=month + 1, hour=0)
