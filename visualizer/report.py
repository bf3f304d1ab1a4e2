"""Writes a report as one HTML file that needs no server, script or network."""

from __future__ import annotations

import time
from base64 import b64encode
from datetime import tzinfo
from html import escape
from pathlib import Path
from typing import NamedTuple

from evidence import Artifact, Failure
from percept.capture.storage import EvidenceKind
from percept.common.errors import InputError
from percept.common.geometry import Point, foot
from percept.common.times import format_time, local_datetime, timezone_name
from percept.common.units import counted, format_size
from percept.core.headlines import headline_of
from percept.core.incidents import Incident
from percept.explain.counts import FORGOTTEN_NOTE, count
from percept.explain.summary.bars import GAP_WORDS, BarCharts, ChartSeries, bar_charts
from percept.memory.marks import Mark
from percept.store.history import Filter, History, IncidentPage
from visualizer.artifacts import PathDrawing, drawing_of, evidence_handles
from visualizer.funnel_view import FunnelRowView, StageView, funnel_view, range_notes
from visualizer.selection import IncidentSelection
from visualizer.viewed_state import EvidenceLookup, ViewedState

MAX_INCIDENTS = 1000
MAX_MEDIA = 50_000_000
MAX_CHARTS = 50
_STYLES = ("tokens", "base", "viewport", "incidents", "counts", "funnel")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"
_MARKS = {Mark.USEFUL: ("good", "Useful"), Mark.FALSE_ALARM: ("bad", "False alarm")}
_MARK_WORDS = {"useful": "marked useful", "false_alarm": "marked as a false alarm", "none": "not marked"}
_ALL = IncidentSelection()


class Markup(str):
    """A string of HTML. It is the one kind of string that `tag` does not escape."""


def tag(selector: str, *children: str | None, **attributes: str) -> Markup:
    """Builds an element, as in `tag("p.soft", "text", title="…")`. Plain strings are escaped."""
    name, *classes = selector.split(".")
    name = name or "div"
    if classes:
        attributes["class"] = " ".join(classes)
    opening = name + "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    content = "".join(child if isinstance(child, Markup) else escape(child) for child in children if child)
    return Markup(f"<{opening}>" if name in ("img", "meta") else f"<{opening}>{content}</{name}>")


def write_report(viewed: ViewedState, file: Path, *, with_media: bool) -> None:
    """Writes the report of all time to a file."""
    # A slip such as `--report watch.trace` must not cost the trace.
    if file.is_file() and file.suffix.casefold() not in (".html", ".htm") and file.stat().st_size:
        raise InputError("this file exists and is not HTML, so it is left alone", file=file)
    try:
        file.write_text(report(viewed, with_media=with_media), encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the report: {error.strerror}", file=file) from None


class ReportScope(NamedTuple):
    """What a report would hold."""

    page: IncidentPage
    """The incidents that get a card."""
    tallies: list[str]
    """The goals that get a chart instead."""
    tallied: int
    """How many incidents those charts stand for."""
    words: list[str]
    """The selection in words, which is empty for everything."""


def scope_of(viewed: ViewedState, selection: IncidentSelection, size: int) -> ReportScope:
    filters, tz = selection.filters, viewed.timezone()
    with viewed.history() as history:
        # A chart can't tell marks or pins apart, so such a selection has a card for each incident.
        tallies = history.tallies() if selection.is_filters_alone else []
        only, but = selection.ids(viewed, history)
        page = history.page(filters, size, only=only, but=but, but_goals=tallies)
        tallied = history.page(filters, 1, through=page.latest).total - page.total if tallies else 0
    words = (
        selection.incident and "this incident alone",
        selection.visit and "this visit alone",
        *(f"{key} {name}" for key in ("camera", "goal", "label") if (name := getattr(filters, key))),
        _MARK_WORDS.get(selection.mark),
        selection.pinned and "pinned",
        filters.since is not None and f"from {format_time(filters.since, tz)}",
        filters.until is not None and f"until {format_time(filters.until, tz)}",
    )
    return ReportScope(page, tallies, tallied, [each for each in words if each])


def report(viewed: ViewedState, selection: IncidentSelection = _ALL, *, with_media: bool = False) -> str:
    """Returns the report's HTML: the tallies as charts, the newest other incidents, and the funnel."""
    tz, scope = viewed.timezone(), scope_of(viewed, selection, MAX_INCIDENTS)
    page = scope.page
    with viewed.history() as history:
        charts = _tally_charts(history, selection.filters, scope.tallies, tz)
        funnel = [] if selection.is_named else _funnel_section(history, selection, tz)
    marks = viewed.marks.of(incident.id for incident in page.incidents)
    media = _InlineMedia(viewed.evidence, with_media)
    cards = [_card(incident, marks.get(incident.id), media, tz) for incident in page.incidents]
    notices = [f"Only the newest {len(cards):,} incidents are listed."] if page.next else []
    if media.left_out:
        notices.append(
            f"{media.left_out:,} pictures and clips are left out, to stay under {format_size(MAX_MEDIA)}."
        )
    about = tag("p", _subtitle(scope, bool(charts), with_media, tz))
    body = tag(
        "main",
        tag(".heading", tag("", tag("h1", "Percept report"), about)),
        tag(
            ".stack",
            *(tag("p.notice", notice) for notice in notices),
            *([tag("h3", "Tallies"), *charts] if charts else ()),
            tag("h3", "Incidents"),
            tag(".feed", *cards) if cards else tag("p.soft", "None."),
            *funnel,
        ),
    )
    return "<!doctype html>" + tag("html", _head(), tag("body", body), lang="en")


def _head() -> Markup:
    folder = Path(__file__).parent / "static" / "css"
    styles = "".join((folder / f"{name}.css").read_text(encoding="utf-8") for name in _STYLES)
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "Percept report"),
        tag("style", Markup(styles)),
    )


def _subtitle(scope: ReportScope, has_tallies: bool, with_media: bool, tz: tzinfo) -> str:
    """Says what the report covers. It always names the time zone, since it may be opened anywhere."""
    now = time.time()
    parts = (
        counted(scope.page.total, "incident") + (" besides the tallies" if has_tallies else ""),
        *scope.words,
        "with pictures" if with_media else "without pictures",
        f"made {format_time(now, tz)}",
        f"times are in {timezone_name(tz) or local_datetime(now, tz).tzname()}",
    )
    return " · ".join(parts)


class _InlineMedia:
    """Embeds incidents' evidence as data URLs, until `MAX_MEDIA` bytes are used."""

    def __init__(self, evidence: EvidenceLookup, pixels: bool) -> None:
        self._evidence, self._pixels, self._bytes_left = evidence, pixels, MAX_MEDIA
        self.left_out = 0

    def of(self, incident: Incident) -> Markup | None:
        known = dict(evidence_handles(self._evidence, incident))
        handle = known.get(EvidenceKind.PATH) or (self._pixels and known.get(EvidenceKind.PICTURE))
        if not handle:
            return None
        found = self._evidence.get(handle, pixels=self._pixels)
        if isinstance(found, Failure):
            return tag(".viewport", tag("p.caption", tag("strong", found.failure), found.detail))
        if drawing := drawing_of(found):
            return _path_svg(drawing)
        if (picture := self._inline(found, "image/jpeg")) is None:
            return None
        clip = EvidenceKind.CLIP in known and self._inline(
            self._evidence.get(known[EvidenceKind.CLIP]), "video/mp4"
        )
        if clip:
            return tag("video", src=clip, poster=picture, controls="", preload="none")
        return tag("img", src=picture, alt=incident.goal)

    def _inline(self, found: Artifact | Failure, media_type: str) -> str | None:
        if isinstance(found, Failure):
            return None
        data = b64encode(found.data).decode()
        # Clips take only the first half of the room, so that they don't crowd out later pictures.
        if len(data) > self._bytes_left - (MAX_MEDIA // 2 if media_type.startswith("video/") else 0):
            self.left_out += 1
            return None
        self._bytes_left -= len(data)
        return f"data:{media_type};base64,{data}"


def _path_svg(drawing: PathDrawing) -> Markup:
    outlines: dict[str, tuple[Point, ...] | None] = {
        "polygon.zone": drawing.zone,
        "polyline.line": drawing.line,
        "polyline.trail": tuple(foot(step.box) for step in drawing.path),
    }
    if drawing.box:
        x1, y1, x2, y2 = drawing.box
        outlines["polygon.outline"] = (x1, y1), (x2, y1), (x2, y2), (x1, y2)
    shapes = (
        tag(selector, points=" ".join(f"{x},{y}" for x, y in points))
        for selector, points in outlines.items()
        if points
    )
    return tag(".viewport", tag("svg", *shapes, viewBox="0 0 1 1", preserveAspectRatio="none"))


def _card(incident: Incident, mark: Mark | None, media: _InlineMedia, tz: tzinfo) -> Markup:
    shown = media.of(incident)
    badge = tag(f"span.badge.{_MARKS[mark][0]}", _MARKS[mark][1]) if mark else None
    return tag(
        "article.card.incident",
        shown and tag(".thumb", shown),
        tag(
            ".about",
            tag(".row.spread", tag("h2", headline_of(incident)), badge),
            tag(
                "p.small",
                f"{incident.goal} · {incident.camera} · ",
                tag("time", format_time(incident.epoch, tz), datetime=incident.at),
            ),
            tag("p.soft.small", " ".join(filter(None, (incident.subject, incident.verdict.reason)))),
        ),
        id=incident.id,
    )


def _tally_charts(history: History, filters: Filter, tallies: list[str], tz: tzinfo) -> list[Markup]:
    """Returns a chart for each tally that the filters allow, with what must be said beside them."""
    stored = {each.goal for each in history.goal_records() if filters.camera in (None, each.camera)}
    if not (goals := [goal for goal in tallies if goal in stored and filters.goal in (None, goal)]):
        return []
    try:
        found = count(history, filters, goals, None, tz)
    except InputError as error:
        return [tag("p.notice", f"The tallies cannot be drawn: {error}")]
    if not found.periods:
        return []
    charts = bar_charts(found.periods, found.by, MAX_CHARTS)
    notes = [FORGOTTEN_NOTE] if found.forgotten else []
    if charts.goals_left_out:
        notes.append(f"Only the {MAX_CHARTS} largest tallies are drawn.")
    kinds = {gap.kind for series in charts.series for gap in series.gaps}
    legend = (tag("li", tag(f"i.gap.{kind}"), words) for kind, words in GAP_WORDS.items() if kind in kinds)
    span = " to ".join(dict.fromkeys((charts.names[0], charts.names[-1])))
    return [
        *(tag("p.notice", note) for note in notes),
        tag("ul.row.gap-legend", tag("li", f"By {charts.by}: {span}"), *legend),
        tag(".bar-charts", *(_bar_chart(charts, series) for series in charts.series)),
    ]


def _bar_chart(charts: BarCharts, series: ChartSeries) -> Markup:
    """Writes the markup that `bar-chart.js` builds for the Counts page."""

    def place(first: int, length: int = 1) -> str:
        return f"--at: {first / len(charts.names):.3%}; --span: {length / len(charts.names):.3%}"

    readings = {
        index: f"{charts.names[index]}: {value:,}" for index, value in enumerate(series.values) if value
    }
    columns = (
        tag("i.column", style=f"{place(index)}; --height: {value / series.top:.3%}", title=readings[index])
        for index, value in enumerate(series.values)
        if value
    )
    gaps = (tag(f"i.gap.{gap.kind}", style=place(gap.first, gap.length)) for gap in series.gaps)
    total = "Not watched" if series.total is None else f"{series.total:,}"
    return tag(
        "figure.card.padded.bar-chart",
        tag("figcaption", tag("h2", series.goal), tag("p.total", total)),
        tag(
            ".bars",
            tag(".scale", *(tag("span", f"{value:,}") for value in (series.top, series.top // 2, 0))),
            tag(".plot", *gaps, *columns),
            tag(".ticks", *(tag("span", label, style=place(index)) for index, label in charts.ticks)),
            role="img",
            **{"aria-label": "; ".join(readings.values()) or "No counts"},
        ),
    )


def _funnel_section(history: History, selection: IncidentSelection, tz: tzinfo) -> list[Markup]:
    rows = funnel_view(history, selection.filters)
    notes = range_notes(history, selection.filters, rows, tz) if rows else ["Nothing was counted."]
    if rows and (selection.filters.label or not selection.is_filters_alone):
        notes.append("The funnel goes by camera, goal and time alone, and not by label, mark or pin.")
    shown = (_funnel(row) for row in rows if not row.quiet_health)
    return [tag("h3", "Funnel"), *(tag("p.soft", note) for note in notes), *shown]


def _funnel(row: FunnelRowView) -> Markup:
    title = tag(".row", tag("h2", row.goal), tag("span.badge", row.camera))
    return tag("section.card.padded.funnel", title, tag("ol.stages", *map(_stage, row.stages)))


def _stage(stage: StageView) -> Markup:
    reasons = (tag("li", tag("strong", f"{each.count:,}"), f" {each.words}") for each in stage.reasons)
    return tag(
        f"li.{stage.name}" if stage.count else f"li.{stage.name}.none",
        tag("h3", stage.name),
        tag("p.count", f"{stage.count:,}"),
        tag(".meter", style=f"--share: {stage.share:.0%}"),
        tag("p.soft.small", stage.meaning),
        tag("ul.reasons", *reasons),
    )
