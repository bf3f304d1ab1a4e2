"""Answers about time: when, how long ago, how long, and the longest or usual."""

from __future__ import annotations

from statistics import median_low
from typing import Any

import numpy as np

from percept.common.times import local_datetime
from percept.common.units import format_duration
from percept.memory.coverage import SLACK
from percept.memory.language.stems import several
from percept.memory.query.answers import AnswerKind, QueryAnswer
from percept.memory.query.names import SiteNames
from percept.memory.query.report import OccurrenceReport
from percept.memory.query.sightings import Rows, joined, picked
from percept.memory.query.spans import FOREVER, Spans
from percept.memory.query.typed import SiteQuery, SiteRelation, Wanted
from percept.memory.query.wording import positive_clause, verb_of

MAX_USUAL = 5000
"""How many of the latest events show the usual time."""
_MOST_BLIND = 0.1
"""The share of a duration that may be blind time, where the period was poorly watched."""


def when(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers when it was, or how long ago. Of several it takes the last, or the first after something."""
    report = OccurrenceReport(names, query.but(nth=query.nth or int(query.want is Wanted.DELAY)))
    rows, window = report.sure, report.found.window
    if not len(rows):
        return report.nothing()
    ending = query.want is Wanted.UNTIL or (query.want is Wanted.AGO and query.relation == "present")
    index = int(rows["last"].argmax()) if ending else len(rows) - 1
    if query.after and not query.before and query.want is not Wanted.AGO:
        index = 0
    row, others = rows[index], np.delete(rows, index)
    (said, between), seconds = _time_of(report, row, ending), None
    if query.want in (Wanted.AGO, Wanted.DELAY):
        if not between or between[0] != between[1]:
            return report.unknown(said)
        if query.want is Wanted.AGO:
            seconds, words = report.clock.now - between[0], "ago"
        elif window.sure.bounds[0] == window.possible.bounds[0]:
            seconds, words = between[0] - window.sure.bounds[0], "later"
        else:
            return report.unknown("there are several times that it could be counted from")
        said = f"{format_duration(seconds)} {words}: {said}"
    others = others if window.bounded else others[:0]
    also = f"also{report.scope}: {report.listing(others)}" if len(others) else None
    cited = joined([others, rows[index : index + 1]])
    cited["first"][-1] = row["until" if ending else "first"]
    figures = {"between": between, "seconds": seconds}
    return report.answer(AnswerKind.FOUND, said, also, *report.caveats(), cite=cited, **figures)


def _time_of(report: OccurrenceReport, row: Any, ending: bool) -> tuple[str, tuple[float, float] | None]:
    """Returns a sentence that opens with a row's time, and the earliest and latest that this can be."""
    selection, clock, kind = report.selection, report.clock, report.kind(row["kind"])
    since, until, leaving = float(row["since"]), float(row["until"]), selection.relation == "left"
    verb = "was lost from sight" if leaving and kind.ending not in ("left", None) else verb_of(selection)
    clause = f"{report.name(row)} {verb}" if row["seq"] else positive_clause(selection, report.found.things)
    if row["weight"] > 1:
        # A digest keeps only the first arrival and the last sighting.
        if selection.nth == 1 and not (leaving or ending):
            return f"at {clock.at(since)}, {clause}", (since, since)
        if selection.nth in (0, -1) and (leaving or ending):
            return f"at {clock.at(until)}, {clause}", (until, until)
        return f"between {clock.span(since, until, ' and ')}, {clause}; the detail was forgotten", (
            since,
            until,
        )
    if ending:
        going_on = kind.unfinished or until >= report.site.horizon(report.site.cameras)
        return f"until {clock.at(until)}{' at least' * going_on}, {clause}", (until, until)
    if selection.relation.lasts:
        since = since if row["seq"] else float(row["first"])
        return f"{clock.span(since, float(row['last']))}: {clause}", (since, since)
    if row["first"] == row["last"]:
        return f"at {report.times(row)}, {clause}", report.between(row)
    why = "the camera was blind" if report.between(row) else "no camera watched"
    return f"{report.times(row)}, while {why}, {clause}", report.between(row)


def usual_time(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers at what time of day and on which days something happens."""
    report = OccurrenceReport(names, query)
    rows = picked(report.sure, (report.sure["weight"] == 1) & (report.sure["first"] > -FOREVER))[-MAX_USUAL:]
    if not len(rows):
        return report.unknown("the detail was forgotten") if len(report.sure) else report.nothing()
    if len(rows) < 3:
        return report.unknown(f"that is too few to show a habit: {report.listing(rows)}")
    moments = [local_datetime(at, names.memory.tz) for at in rows["first"].tolist()]
    times, days = sorted(f"{each:%H:%M}" for each in moments), [f"{each:%a}" for each in moments]
    return report.answer(
        AnswerKind.FOUND,
        f"typically at {median_low(times)}: {report.positive} from {times[0]} to {times[-1]}",
        f"that is over {len(rows):,} times: "
        + ", ".join(f"{day} x{days.count(day)}" for day in dict.fromkeys(days)),
        cite=rows,
        count=len(rows),
    )


def duration(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers how long, in all or of one stay. States are cut to the period, and events give whole stays."""
    report, want = OccurrenceReport(names, query), query.want
    rows, window = report.sure, report.found.window
    if not len(rows):
        return report.nothing(seconds=0.0)
    total = want is Wanted.DURATION and not query.nth and window.moment is None
    if query.relation in ("crossed", "fired") or (query.relation is SiteRelation.INSIDE and not total):
        return report.unknown("the counts don't say who stayed how long")
    if (rows["weight"] > 1).any():
        return report.unknown("the detail of some of those visits was forgotten")
    if len(report.unsure):
        return report.unknown()
    lengths = rows["seconds"]
    if want in (Wanted.LONGEST, Wanted.SHORTEST):
        index = lengths.argmax() if want is Wanted.LONGEST else lengths.argmin()
        rows, lengths = rows[index : index + 1], lengths[index : index + 1]
    held = Spans.covered(rows["since"], rows["until"])
    held = held & window.possible if query.relation.lasts and window.moment is None else held
    seconds = float(lengths.sum()) if not query.relation.lasts else held.seconds
    if want in (Wanted.AVERAGE, Wanted.MEDIAN):
        seconds = float(np.mean(lengths) if want is Wanted.AVERAGE else np.median(lengths))
    blind, cut = _blind_time(report, rows, held)
    if report.open and (
        blind > _MOST_BLIND * held.seconds or (query.relation == "absent" and any(report.found.doubts))
    ):
        return report.unknown(f"it seems to be {format_duration(seconds)}: {report.listing(rows)}")
    exact = not cut and not (report.open and total)
    length = f"{'at least ' * (not exact)}{format_duration(seconds)}"
    if len(rows) > 1:
        how = {Wanted.AVERAGE: "on average", Wanted.MEDIAN: "typically"}.get(want, "in all")
        said = f"{length} {how}: {report.positive}, {several(len(rows), 'time')}: {report.listing(rows)}"
    else:
        whole = not query.relation.lasts
        times = report.clock.span(*rows[["since", "until"]][0].tolist()) if whole else report.times(rows[0])
        who = f"{report.name(rows[0])} stayed" if whole else report.positive
        unnamed = not whole and rows["seq"][0] and report.name(rows[0]) not in who
        said = f"{length}: {who}, {report.listing(rows) if unnamed else times}"
    going_on = report.kind(rows["kind"][-1]).unfinished and rows["until"][-1] <= held.bounds[1]
    return report.answer(
        AnswerKind.FOUND,
        said,
        "it has not been seen to leave" if going_on else None,
        "it may have been longer, as the camera was blind at one end" if cut else None,
        f"the camera was blind for {format_duration(blind)} of it" if blind else None,
        *report.found.doubts,
        cite=rows,
        seconds=seconds,
        exact=exact,
        count=len(rows) if query.relation is SiteRelation.BLIND else None,
    )


def _blind_time(report: OccurrenceReport, rows: Rows, held: Spans) -> tuple[float, bool]:
    """Returns the blind seconds within the stays, and whether any of them begins or ends in blind time."""
    if report.selection.relation is SiteRelation.BLIND:
        return 0.0, False
    cameras = {report.kind(kind).camera for kind in np.unique(rows["kind"])} - {None}
    gaps = Spans.of(
        gap for camera in cameras or report.found.coverage.cameras for gap in report.site.gaps(camera)
    )
    edges = np.r_[rows["since"] - SLACK, rows["noticed"] + SLACK]
    edges = (
        edges[report.found.window.possible.touches(edges, edges)]
        if report.selection.relation.lasts
        else edges
    )
    return (held & gaps).seconds, bool(gaps.touches(edges, edges).any())
