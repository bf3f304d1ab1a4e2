"""Answers about time: when, how long ago, how long, and the longest or usual."""

from __future__ import annotations

from statistics import median_low

import numpy as np

from percept.common.times import local_datetime
from percept.common.units import format_duration
from percept.memory.coverage import SLACK
from percept.memory.language.stems import several
from percept.memory.query.answers import AnswerKind, QueryAnswer
from percept.memory.query.names import SiteNames
from percept.memory.query.report import OccurrenceReport
from percept.memory.query.sightings import Rows, picked
from percept.memory.query.spans import FOREVER, Spans
from percept.memory.query.typed import SiteQuery, SiteRelation, Wanted
from percept.memory.query.wording import positive_clause, verb_of

MAX_USUAL = 5000
"""How many of the latest events show the usual time."""
_MOST_BLIND = 0.1
"""The share of a duration that may be blind time, where the period was poorly watched."""


def when(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers when it was, or how long ago. Of several it takes the last, and lists the others."""
    report = OccurrenceReport(names, query.but(nth=query.nth or int(query.want is Wanted.DELAY)))
    rows, clock, relation = report.sure, report.clock, query.relation
    if not len(rows):
        return report.nothing()
    ending = query.want is Wanted.UNTIL or (query.want is Wanted.AGO and relation is SiteRelation.PRESENT)
    index = int(rows["last"].argmax()) if ending else len(rows) - 1
    row, others = rows[index], np.delete(rows, index)
    kind, between = report.kind(row["kind"]), report.between(row)
    verb = verb_of(report.selection, now=False)
    if relation is SiteRelation.LEFT and kind.ending not in ("left", None):
        verb = "was lost from sight"
    clause = (
        f"{report.name(row)} {verb}" if row["seq"] else positive_clause(report.selection, report.found.things)
    )
    if row["weight"] > 1:
        edge = float(row["since"]) if query.nth == 1 else float(row["until"])
        exact = (
            query.nth == 1 and relation != "left" or query.nth in (0, -1) and (ending or relation == "left")
        )
        between = (edge, edge) if exact else (float(row["since"]), float(row["until"]))
        said = f"{'at' if exact else 'between'} {clock.span(*between, ' and ')}, {clause}; the detail was forgotten"
    elif ending:
        between = float(row["until"]), float(row["until"])
        going_on = kind.unfinished or (
            not row["seq"] and between[0] >= report.site.horizon(report.site.cameras)
        )
        said = f"until {clock.at(between[0])}{' at least' * going_on}, {clause}"
    elif relation.lasts:
        between = float(row["since"]), float(row["since"])
        said = f"{clock.span(max(between[0], float(row['first']) if not row['seq'] else 0), float(row['last']))}: {clause}"
    elif row["first"] == row["last"]:
        said = f"at {report.times(row)}, {clause}"
    else:
        said = f"{report.times(row)}, while {'no camera watched' if not between else 'the camera was blind'}, {clause}"
    seconds = None
    if query.want in (Wanted.AGO, Wanted.DELAY):
        if not between or between[0] != between[1]:
            return report.unknown(said)
        start = report.found.window.sure.bounds[0]
        if query.want is Wanted.DELAY and start != report.found.window.possible.bounds[0]:
            return report.unknown("there are several times that it could be counted from")
        seconds = clock.now - between[0] if query.want is Wanted.AGO else between[0] - start
        said = f"{format_duration(seconds)} {'ago' if query.want is Wanted.AGO else 'later'}: {said}"
    also = (
        f"also{report.scope}: {report.listing(others)}"
        if len(others) and report.found.window.bounded
        else None
    )
    cited = np.r_[others if also else others[:0], rows[index : index + 1]]
    if ending:
        cited["first"][-1] = row["until"]
    return report.answer(
        AnswerKind.FOUND, said, also, *report.caveats(), cite=cited, between=between, seconds=seconds
    )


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
        said = (
            f"{length}: {who}, {times}"
            if whole or not rows["seq"][0]
            else f"{length}: {who}, {report.listing(rows)}"
        )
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
