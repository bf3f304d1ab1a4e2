"""Answers that count: whether, how many, the most at once, by hour or day, and comparisons."""

from __future__ import annotations

from collections import Counter
from datetime import datetime

import numpy as np
from msgspec.structs import replace

from percept.common.times import local_datetime
from percept.common.units import format_duration
from percept.memory.query.answers import AnswerKind, QueryAnswer, sentences, unique, with_and
from percept.memory.query.names import SiteNames
from percept.memory.query.report import OccurrenceReport
from percept.memory.query.sightings import picked
from percept.memory.query.spans import FOREVER, Spans
from percept.memory.query.time_answers import duration, when
from percept.memory.query.typed import SiteQuery, SiteRelation, Wanted
from percept.memory.query.windows import window_of

_QUARTER = 900
"""Every time zone's hours begin on a quarter of an hour."""
_MAX_QUARTERS = 40_000


def whether(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers yes or no where the bounds of the count settle it."""
    if query.throughout:
        return _throughout(names, query)
    if query.in_total:
        return _whether_in_total(names, query)
    if query.nth:
        return _whether_nth(names, query)
    report = OccurrenceReport(names, query, query.unit)
    most = query.at_most
    least = query.at_least if query.at_least is not None else int(most is None)
    highest = FOREVER if report.open else report.most
    if report.least >= least and (most is None or highest <= most):
        holds = True
    elif highest < least or (most is not None and report.least > most):
        holds = False
    else:
        return report.unknown(f"at least {report.counted()}" if report.least else None)
    found = _counted(report)
    if query.period == "now" and query.one and query.relation is SiteRelation.PRESENT and not report.least:
        left = when(names, query.but(want=Wanted.WHEN, relation=SiteRelation.LEFT, period=None))
        if left.finding is AnswerKind.FOUND:
            text = f"{found.text} {left.text.removesuffix(sentences(str(left.coverage)))}".rstrip()
            found = replace(found, text=text, facts=left.facts, moments=left.moments, between=left.between)
    return _with_verdict(found, holds is not query.negated)


def _with_verdict(found: QueryAnswer, yes: bool) -> QueryAnswer:
    return replace(found, answer=yes, text=f"{'Yes' if yes else 'No'}. {found.text}")


def _throughout(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """It held all the time if its opposite never did."""
    opposites = {SiteRelation.PRESENT: SiteRelation.ABSENT, SiteRelation.ABSENT: SiteRelation.PRESENT}
    if query.relation in opposites:
        opposite = query.but(relation=opposites[query.relation], throughout=False, negated=not query.negated)
        return whether(names, opposite)
    report = OccurrenceReport(names, query)
    coverage, rows = report.found.coverage, report.found.rows
    asked = report.found.window.possible & Spans.of([(coverage.since, coverage.until)])
    lower, upper = (asked - Spans.covered(each["since"], each["until"]) for each in (report.sure, rows))
    if report.open or bool(lower.longer_than(1)) != bool(upper.longer_than(1)):
        return report.unknown()
    return _with_verdict(_counted(report), bool(lower.longer_than(1)) is query.negated)


def _whether_in_total(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Tests the time within the period. What is only a lower bound can show that it was long, not short."""
    found = duration(names, query.but(want=Wanted.DURATION, min_seconds=None, max_seconds=None))
    if found.finding is not AnswerKind.FOUND:
        return found if found.finding is AnswerKind.UNKNOWN else _with_verdict(found, query.negated)
    seconds, least = found.seconds or 0.0, query.min_seconds or 0.0
    most = FOREVER if query.max_seconds is None else query.max_seconds
    if not (found.exact or seconds > most or (seconds >= least and query.max_seconds is None)):
        return replace(found, finding=AnswerKind.UNKNOWN, text=f"That isn't known. {found.text}")
    return _with_verdict(found, (least <= seconds <= most) is not query.negated)


def _whether_nth(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Picks the n-th of its whole days, and then tests that one against the time and the conditions."""
    window = window_of(names.site, query)
    plain = query.but(min_seconds=None, max_seconds=None, during=None, before=None, after=None)
    if window.bounded:
        since, until = (str(int(edge)) for edge in window.whole_days(names.site).possible.bounds)
        plain = plain.but(period=None, since=since, until=until)
    # With nothing else to test, as in "was it last seen on Monday", the day itself is in question.
    only_days = window.bounded and list(window.whole_days(names.site).possible) == list(window.possible)
    only_days &= not query.conditions and query.min_seconds is None and query.max_seconds is None
    only_days &= query.nth in (1, -1)
    if only_days or (not window.dated and query.nth < 0):
        plain = plain.but(since=None, until=None)
    chosen, all_ = OccurrenceReport(names, plain), OccurrenceReport(names, query.but(nth=0))
    if not len(chosen.sure):
        found = chosen.nothing()
        return found if found.finding is AnswerKind.UNKNOWN else _with_verdict(found, query.negated)
    row = chosen.sure[0]
    same = (all_.found.rows["seq"] == row["seq"]) & (all_.found.rows["since"] == row["since"])
    if (same & ~all_.found.rows["sure"]).any() or row["seq"] in all_.found.near["seq"]:
        return all_.unknown()
    if only_days and len(all_.sure) and not (query.one or same.any()):
        return all_.unknown("it may mean that of those days, or that of all time")
    outlasts = (
        only_days and query.nth < 0 and query.relation.lasts and row["until"] > window.possible.bounds[1]
    )
    text = f"it was {chosen.name(row)}, {chosen.times(row)}"
    return _with_verdict(
        chosen.answer(AnswerKind.FOUND, text), bool(same.any() and not outlasts) is not query.negated
    )


def how_many(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers with the count and a list. A count over blind time is what was seen, and says so."""
    report = OccurrenceReport(names, query, query.unit)
    if not report.least:
        return report.nothing()
    if report.most > report.least and query.want is Wanted.COUNT:
        return report.unknown(f"it was from {report.least:,} to {report.most:,}", _seen(report))
    return _counted(report)


def _seen(report: OccurrenceReport) -> str:
    return f"{report.counted()}: {report.listing(report.sure)}"


def _counted(report: OccurrenceReport) -> QueryAnswer:
    if not report.least:
        return report.answer(AnswerKind.NONE, report.negative, cite=report.nothing_cites(), count=0)
    exact, coverage = not report.open and report.most == report.least, report.found.coverage
    days, text = (coverage.until - coverage.since) / 86400, _seen(report)
    lasting = report.selection.relation is SiteRelation.BLIND
    return report.answer(
        AnswerKind.FOUND,
        f"at least {text}" if not exact and text[0].isdigit() else text,
        f"that is {report.least / days:.2g} a day" if report.unit == "times" and days > 7 else None,
        *report.caveats(),
        count=report.least if report.most == report.least else None,
        exact=exact,
        seconds=float(report.sure["seconds"].sum()) if lasting else None,
        between=report.between(report.sure[-1]),
    )


def peak(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers how many were there at once, at the most."""
    report = OccurrenceReport(names, query)
    (least, at), (most, _) = report.peak(report.sure), report.peak(report.found.rows)
    if not least:
        return report.unknown("the detail was forgotten") if len(report.sure) else report.nothing()
    if most > least or (report.found.rows["weight"] > least).any():
        return report.unknown(f"at least {least} were there at once")
    cited = picked(report.sure, (report.sure["since"] <= at) & (report.sure["until"] >= at))
    cited["first"] = at
    text = (
        f"{'at least ' * report.open}{least} at once, first at {report.clock.at(at)}: {report.listing(cited)}"
    )
    figures = {"count": least, "exact": not report.open, "between": (at, at)}
    return report.answer(AnswerKind.FOUND, text, *report.found.doubts, cite=cited, **figures)


def by_time(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Counts by hour of the day or by day, and opens with the busiest or the quietest."""
    report, hourly = OccurrenceReport(names, query), query.want is Wanted.BY_HOUR
    if not report.least:
        return report.nothing()

    def start_of(quarter: float) -> datetime:
        moment = local_datetime(quarter * _QUARTER, names.memory.tz)
        return datetime(2000, 1, 1, moment.hour) if hourly else datetime(*moment.timetuple()[:3])

    def named(start: datetime) -> str:
        return (
            f"{start:%H}:00\N{EN DASH}{start.hour + 1:02}:00"
            if hourly
            else f"{start:%a} {start.day} {start:%b}"
        )

    rows, coverage, counts = report.sure, report.found.coverage, Counter[datetime]()
    spread = np.where(
        rows["weight"] > 1, rows["noticed"], rows["first"] if query.relation.lasts else rows["last"]
    )
    placed = picked(rows, spread - rows["first"] < (1 if hourly else 86400))
    quarters, index = np.unique(placed["first"] // _QUARTER, return_inverse=True)
    for quarter, count in zip(quarters.tolist(), np.bincount(index, placed["weight"]).tolist(), strict=True):
        counts[start_of(quarter)] += int(count)
    if quietest := query.expect == "fewer":
        all_ = np.arange(coverage.since // _QUARTER, coverage.until / _QUARTER)[-_MAX_QUARTERS:]
        asked = all_[report.found.window.possible.touches(all_ * _QUARTER, all_ * _QUARTER)]
        counts.update(dict.fromkeys(map(start_of, asked.tolist()), 0))
    ranked = sorted(counts.items(), key=lambda item: (item[1] if quietest else -item[1], item[0]))
    unplaced, lead = (
        report.most - counts.total(),
        abs(ranked[0][1] - ranked[1][1]) if len(ranked) > 1 else counts.total(),
    )
    if not ranked or (unplaced and unplaced >= lead) or (quietest and report.open):
        return report.unknown(f"{unplaced:,} can't be placed in time" if unplaced else None)
    best = [named(start) for start, count in ranked if count == ranked[0][1]]
    first = f"{with_and(best[:4])}{' and others' * (len(best) > 4)} {'was' if len(best) == 1 else 'were'}"
    listed = [(start, count) for start, count in ranked if count][:12]
    table = {f"{start:{'%H:00' if hourly else '%Y-%m-%d'}}": count for start, count in sorted(counts.items())}
    return report.answer(
        AnswerKind.FOUND,
        f"{first} the {'quietest' if quietest else 'busiest'}, with {ranked[0][1]:,}",
        f"in all, {report.counted()}: " + ", ".join(f"{named(at)} x{n}" for at, n in sorted(listed)),
        *report.caveats(),
        count=ranked[0][1],
        table=table,
        exact=not report.open,
    )


def compare(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Compares two counts or durations. What is only a lower bound can show that its side has more."""
    timed = query.want is Wanted.COMPARE_DURATION
    sides = [
        (duration if timed else how_many)(names, side)
        for side in _sides(query, Wanted.DURATION if timed else Wanted.COUNT)
    ]
    one, other = ((side.seconds if timed else side.count) or 0 for side in sides)
    unsettled = (not sides[0].exact and one <= other) or (not sides[1].exact and other <= one)
    if unsettled or not (query.expect or all(side.exact for side in sides)):
        return _compared(query, sides, None, "")
    apart = abs(one - other)
    more, fewer = ("longer", "shorter") if timed else ("more", "fewer")
    size = format_duration(apart) if timed else f"{apart:,}"
    found = _compared(query, sides, one - other, f"{size} {more if one > other else fewer}")
    if found.finding is AnswerKind.UNKNOWN or query.expect:
        return found
    return replace(found, seconds=apart) if timed else replace(found, count=int(apart))


def compare_times(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Compares the times of day of two events, each of which must have happened once, at a known time."""
    sides = [how_many(names, side.but(unit="times")) for side in _sides(query, Wanted.COUNT)]
    times = [
        side.between[0] for side in sides if side.count == 1 and side.between and len(set(side.between)) == 1
    ]
    if len(times) < 2:
        return _compared(query, sides, None, "")
    one, other = (
        60 * at.hour + at.minute for at in (local_datetime(each, names.memory.tz) for each in times)
    )
    words = f"{format_duration(60 * abs(one - other))} {'later' if one > other else 'earlier'}"
    found = _compared(query, sides, one - other, words)
    return replace(found, seconds=60.0 * abs(one - other))


def _sides(query: SiteQuery, want: Wanted) -> list[SiteQuery]:
    assert query.versus is not None
    return [query.but(**{**dict(side), "want": want, "versus": None}) for side in (query, query.versus)]


def _compared(query: SiteQuery, sides: list[QueryAnswer], excess: float | None, words: str) -> QueryAnswer:
    """Joins the answers of both sides. `excess` is by how much the first is greater, if that is known."""
    one, other = sides
    text, moments = f"{one.text} {other.text}", one.moments | other.moments
    both = QueryAnswer(
        AnswerKind.UNKNOWN, text, unique(one.facts + other.facts), one.coverage, moments=moments
    )
    if excess is None or AnswerKind.UNKNOWN in (one.finding, other.finding):
        return replace(both, text=f"That isn't known. {text}")
    text = f"{sentences(words if excess else 'the same')} {text}"
    both = replace(both, finding=AnswerKind.FOUND, text=text, exact=one.exact and other.exact)
    if query.expect is None:
        return both
    return _with_verdict(both, {"more": excess > 0, "fewer": excess < 0, "equal": not excess}[query.expect])
