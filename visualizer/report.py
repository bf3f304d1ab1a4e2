"""Writes a report as one HTML file that needs no server, script or network."""

from __future__ import annotations

import time
from base64 import b64encode
from datetime import tzinfo
from html import escape
from pathlib import Path

from evidence import Artifact, Failure
from percept.capture.storage import EvidenceKind
from percept.common.errors import InputError
from percept.common.geometry import Point, foot
from percept.common.times import format_time, local_datetime, timezone_name
from percept.common.units import counted, format_size
from percept.core.incidents import Incident
from percept.memory.marks import Mark
from percept.store.history import EVERYTHING, Filter
from visualizer.artifacts import PathDrawing, drawing_of, evidence_handles
from visualizer.funnel_view import FunnelRowView, StageView, funnel_view
from visualizer.viewed_state import EvidenceLookup, ViewedState

MAX_INCIDENTS = 1000
MAX_MEDIA = 50_000_000
_STYLES = ("tokens", "base", "viewport", "incidents", "funnel")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"
_MARKS = {Mark.USEFUL: ("good", "Useful"), Mark.FALSE_ALARM: ("bad", "False alarm")}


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


def report(viewed: ViewedState, filters: Filter = EVERYTHING, *, with_media: bool = False) -> str:
    """Returns the report's HTML: the newest incidents and the funnel, for the filters."""
    with viewed.history() as history:
        page, rows = history.page(filters, MAX_INCIDENTS), funnel_view(history, filters)
    marks = viewed.marks.of(incident.id for incident in page.incidents)
    media, tz = _InlineMedia(viewed.evidence, with_media), viewed.timezone()
    cards = [_card(incident, marks.get(incident.id), media, tz) for incident in page.incidents]
    notices = [f"Only the newest {len(cards):,} incidents are listed."] if page.next else []
    if media.left_out:
        notices.append(
            f"{media.left_out:,} pictures and clips are left out, to stay under {format_size(MAX_MEDIA)}."
        )
    about = tag("p", _subtitle(page.total, filters, with_media, tz))
    body = tag(
        "main",
        tag(".heading", tag("", tag("h1", "Percept report"), about)),
        tag(
            ".stack",
            *(tag("p.notice", notice) for notice in notices),
            tag("h3", "Incidents"),
            tag(".feed", *cards) if cards else tag("p.soft", "None."),
            tag("h3", "Funnel"),
            *(_funnel(row) for row in rows if not row.quiet_health),
            None if rows else tag("p.soft", "Nothing was counted."),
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


def _subtitle(total: int, filters: Filter, with_media: bool, tz: tzinfo) -> str:
    """Says what the report covers. It always names the time zone, since it may be opened anywhere."""
    now = time.time()
    parts = (
        counted(total, "incident"),
        *(filters.camera, filters.goal, filters.label),
        filters.since is not None and f"from {format_time(filters.since, tz)}",
        filters.until is not None and f"until {format_time(filters.until, tz)}",
        "with pictures" if with_media else "without pictures",
        f"made {format_time(now, tz)}",
        f"times are in {timezone_name(tz) or local_datetime(now, tz).tzname()}",
    )
    return " · ".join(part for part in parts if part)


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
        if len(data) > self._bytes_left:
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
            tag(".row.spread", tag("h2", incident.goal), badge),
            tag("p.small", " ".join(filter(None, (incident.subject, incident.verdict.reason)))),
            tag(
                "p.soft.small",
                f"{incident.camera} · ",
                tag("time", format_time(incident.epoch, tz), datetime=incident.at),
            ),
        ),
        id=incident.id,
    )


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
