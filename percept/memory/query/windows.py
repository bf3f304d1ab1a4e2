"""The time that a selection is about, with what is sure of it and what is only possible."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from percept.common.dates import DAY
from percept.common.errors import InputError
from percept.common.periods import NEAR, ONWARD, TimePeriod, parse_range
from percept.common.times import format_time, local_datetime, midnight_of
from percept.memory.coverage import SLACK
from percept.memory.facts import Fact
from percept.memory.language.tokens import plain_text
from percept.memory.query.answers import SiteClock, quoted
from percept.memory.query.site import CURRENT_FOR, WatchedSite, spelt_as
from percept.memory.query.spans import ALL_TIME, FOREVER, Spans
from percept.memory.query.times import ABSENCE, ANY_DAY, absence_period, is_time_of_day, read_period
from percept.memory.query.typed import Selection

ON_THE_HOUR = 600.0
"""The seconds either side of "at 9" in which an event surely counts."""
EDGE = 5.0
"""An event this many seconds outside a period rules out a no, since it takes that long to come into view."""
_PLAIN_DAY = date(2020, 1, 15)


@dataclass(frozen=True)
class TimeWindow:
    """An occurrence in `sure` counts, one in `possible` may, and one in `near` only rules out a no."""

    sure: Spans = ALL_TIME
    possible: Spans = ALL_TIME
    near: Spans = ALL_TIME
    words: str = ""
    moment: float | None = None
    dated: bool = True
    notes: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()

    @property
    def bounded(self) -> bool:
        return self.possible is not ALL_TIME

    def narrowed(self, sure: Spans, possible: Spans, facts: tuple[Fact, ...]) -> TimeWindow:
        spans = self.sure & sure, self.possible & possible, self.near & possible
        return replace(self, sure=spans[0], possible=spans[1], near=spans[2], facts=self.facts + facts)

    def whole_days(self, site: WatchedSite) -> TimeWindow:
        """Returns the days that it touches."""
        if not self.bounded:
            return self
        tz, (since, until) = site.memory.tz, self.possible.bounds
        first, last = (midnight_of(local_datetime(max(at, 2 * ONWARD), tz), tz) for at in (since, until - 1))
        days = Spans.of([(first.timestamp(), (last + DAY).timestamp())])
        return TimeWindow(days, days, days, self.words)


def window_of(site: WatchedSite, selection: Selection) -> TimeWindow:
    """Reads a selection's `period`, or its `since` and `until`. Raises InputError for what is no time."""
    memory, clock = site.memory, SiteClock(site.memory)
    if selection.since or selection.until:
        since, until = parse_range(selection.since, selection.until, site.now, memory.tz)
        if since is not None and until is not None and until <= since:
            raise InputError("--until is not later than --since")
        edges = ("from", since), ("up to", until)
        words = " ".join(f"{lead} {format_time(at, memory.tz)}" for lead, at in edges if at is not None)
        spans = Spans.of([(since or 0.0, site.now + ONWARD if until is None else until)])
        return TimeWindow(_from_first_frame(site, spans), _from_first_frame(site, spans), spans, words)
    if selection.period is None:
        return TimeWindow()
    text = plain_text(selection.period)
    if text == "now":
        place = (
            spelt_as("camera", selection.camera, site.cameras),
            spelt_as("zone", selection.zone, site.zones),
        )
        then = site.present(site.cameras_for(*place))
        spans, stale = Spans.of([(then - min(SLACK, 1.0), then)]), site.now - then > CURRENT_FOR
        notes = [f"that is as of {clock.at(then)}, when the cameras last watched"] * stale
        return TimeWindow(spans, spans, spans, "now", then, notes=tuple(notes))
    if text.endswith(ANY_DAY) and (daily := _on_any_day(site, text, lasting=selection.relation.lasts)):
        return daily
    away, facts = ABSENCE.search(text), list[Fact]()
    rest = ABSENCE.sub("", text).strip()
    period = read_period(rest, site.now, memory.tz) if rest else None
    if away and (period or not rest):
        period, facts = absence_period(memory, away, period)
    if period is None:
        hint = (
            "Write it like 'yesterday afternoon' or 'between 2 and 4 pm on 3 March', or give since and until"
        )
        raise InputError(f"'{selection.period}' is not a period", hint=hint)
    notes = [f"by {quoted(f)}, that is {clock.span(f.since, f.until or site.now)}" for f in facts[-3:]]
    window = window_over(site, period, lasting=selection.relation.lasts)
    return replace(window, notes=tuple(notes), facts=tuple(facts))


def _on_any_day(site: WatchedSite, text: str, *, lasting: bool) -> TimeWindow | None:
    """Returns a time of day on all days from the record's first to its last."""
    tz, words = site.memory.tz, text.removesuffix(ANY_DAY).strip()
    # Any day will do as the pattern, if no clocks change on it.
    period = read_period(f"{words} on {_PLAIN_DAY}", site.now, tz)
    if period is None or not is_time_of_day(words, site.now, tz):
        return None
    ends = [each.bounds[1] for each in site.watched.values() if each]
    record = _from_first_frame(site, Spans.of([(0.0, max(ends)) if ends else (site.now - 1, site.now)]))
    first, last = ((local_datetime(at, tz).date() - _PLAIN_DAY).days for at in record.bounds)

    def daily(spans: Spans) -> Spans:
        pattern = [(local_datetime(since, tz), local_datetime(until, tz)) for since, until in spans]
        shifts = (DAY * number for number in range(first - 1, last + 1))
        edges = np.array([((a + by).timestamp(), (b + by).timestamp()) for by in shifts for a, b in pattern])
        return Spans.covered(edges[:, 0], edges[:, 1]) & record

    one_day = window_over(site, period, lasting=lasting)
    sure = daily(one_day.sure)
    return TimeWindow(sure, sure, daily(one_day.near), text)


def window_over(site: WatchedSite, period: TimePeriod, *, lasting: bool) -> TimeWindow:
    """A state is asked of the very minute, but people give the time of an event roughly."""
    spans = _from_first_frame(site, Spans.of((period.exactly() if lasting else period).spans))
    near = spans if lasting else Spans.covered(spans.starts - EDGE, spans.ends + EDGE)
    if period.moment and period.precision and not lasting and spans.seconds > 2 * NEAR:
        spans = Spans.of([(period.moment - ON_THE_HOUR, period.moment + ON_THE_HOUR)])
    return TimeWindow(spans, spans, near, period.words, period.moment, period.dated)


def _from_first_frame(site: WatchedSite, spans: Spans) -> Spans:
    """Lets a period without a start, such as "before Tuesday", begin where the record does."""
    firsts = [each.bounds[0] for each in site.watched.values() if each]
    if not (spans and firsts) or spans.bounds[0] > 7 * ONWARD or min(firsts) >= spans.bounds[1]:
        return spans
    earliest = site.memory.rows("SELECT min(since) FROM facts WHERE predicate = 'visited'")[0][0]
    forgotten = site.memory.rows("SELECT min(since) FROM facts WHERE predicate = 'digest'")[0][0]
    return spans & Spans.of([(min(filter(None, [*firsts, earliest, forgotten])), FOREVER)])
