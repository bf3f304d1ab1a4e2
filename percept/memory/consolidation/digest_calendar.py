"""Decides where each of a camera's digest days starts and ends.

A day runs from midnight to midnight in the site's time zone. But a stored digest may have been cut in
another zone: release 0.1.0 used the machine's, and a config's `timezone` can change. Its counts can't be cut
again once their facts are forgotten. So a digest keeps all the time that it covers, and the days beside it
are longer or shorter to fit. Every instant then belongs to exactly one day, and is counted once.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from datetime import UTC, date, timedelta, tzinfo

from percept.common.times import day_bounds, local_date
from percept.memory.consolidation.digest_counts import Digest

_ONE_DAY = timedelta(days=1)


class DigestCalendar:
    """The days of one camera, fitted around its stored digests."""

    def __init__(self, tz: tzinfo, stored: Iterable[tuple[Digest, float, float]]) -> None:
        """`stored` has each of the camera's digests, with its fact's `since` and `until`."""
        self._tz = tz
        self._starts: dict[date, float] = {}
        """The days whose start a stored digest fixes."""
        self._covered_until: dict[date, float] = {}
        rolled_up: dict[date, tuple[float, float]] = {}
        for digest, since, until in stored:
            if digest.period == "day":
                self._add_day(digest, since, until)
            elif digest.days:
                rolled_up |= self._days_of_month(digest, since, until)
        self._fixed_days = sorted(self._starts)
        starts = {day + _ONE_DAY: until for day, (_, until) in rolled_up.items()}
        starts |= {day: since for day, (since, _) in rolled_up.items()}
        for day in sorted(starts.keys() - self._starts.keys()):
            self._starts[day] = self._fit(day, starts[day])
            insort(self._fixed_days, day)

    def bounds(self, day: date) -> tuple[float, float]:
        """Returns when a day starts and ends."""
        return self._start(day), self._start(day + _ONE_DAY)

    def day_of(self, epoch: float) -> date:
        """Returns the day to which an instant belongs."""
        day = local_date(epoch, self._tz)
        while epoch < self._start(day):
            day -= _ONE_DAY
        while epoch >= self._start(day + _ONE_DAY):
            day += _ONE_DAY
        return day

    def days_in(self, since: float, until: float) -> Iterator[date]:
        """Yields the days that a period touches."""
        while self._start(day := self.day_of(since)) < until:
            yield day
            since = self._start(day + _ONE_DAY)

    def _add_day(self, digest: Digest, since: float, until: float) -> None:
        day = date.fromisoformat(digest.date)
        # The digest of an unfinished day ends at its latest event, which must stay inside the day.
        events = *digest.visitors.values(), *digest.incidents.values()
        if until != day_bounds(day, self._tz)[1] and any(each.last == until for each in events):
            until += 0.001
        self._starts[day], self._covered_until[day] = since, until

    def _days_of_month(self, month: Digest, since: float, until: float) -> dict[date, tuple[float, float]]:
        """Returns the bounds of a monthly digest's days, of which only the first and the last are stored.

        If it was cut in another zone, each day gets the widest bounds that those two allow. The watch's
        records of a day that the month holds then can't be counted again for the day beside it.
        """
        days = sorted(map(date.fromisoformat, month.days))
        first, last = days[0], days[-1]
        if (since, until) == (day_bounds(first, self._tz)[0], day_bounds(last, self._tz)[1]):
            return {day: day_bounds(day, self._tz) for day in days}
        early, late = sorted((since - day_bounds(first, UTC)[0], until - day_bounds(last, UTC)[1]))
        return {
            day: (
                since if day == first else day_bounds(day, UTC)[0] + early,
                until if day == last else day_bounds(day, UTC)[1] + late,
            )
            for day in days
        }

    def _start(self, day: date) -> float:
        return self._starts[day] if day in self._starts else self._fit(day, day_bounds(day, self._tz)[0])

    def _fit(self, day: date, start: float) -> float:
        """Moves a day's start just far enough to take no time from the fixed days before and after it."""
        index = bisect_left(self._fixed_days, day)
        if index > 0:
            before = self._fixed_days[index - 1]
            start = max(start, self._covered_until.get(before, self._starts[before]))
        if index < len(self._fixed_days):
            start = min(start, self._starts[self._fixed_days[index]])
        return start
