"""Draws a summary's charts as a PNG that can be read on a phone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from percept.common.errors import InputError
from percept.explain.summary.bars import GAP_WORDS, BarCharts, ChartSeries

if TYPE_CHECKING:
    from percept.explain.summary.canvas import ChartCanvas

# A phone shows the picture about 350 points wide, so the smallest text is about 11 points there.
_WIDTH, _MARGIN = 1080, 44
_LARGE, _MEDIUM, _SMALL = 48, 40, 32
_HEADER, _PANEL, _PLOT, _FOOTER = 104, 330, 190, 76
_AXIS_WIDTH = 100
_WIDEST_BAR = 96
_INK, _SOFT, _RULE, _BAR = (31, 29, 26), (105, 100, 93), (219, 225, 225), (110, 118, 15)
_HATCHES = {"unwatched": ((170, 170, 170), 12), "partly": ((200, 200, 200), 26)}
"""The colour of the lines, and the pixels between them."""


class _Drawn(msgspec.Struct, frozen=True):
    """What the picture needs of a summary's JSON."""

    title: str
    chart: BarCharts


def chart(document: Mapping[str, Any]) -> bytes:
    """Returns the PNG of a document that `Summary.to_json` gave."""
    from percept.explain.summary.canvas import ChartCanvas  # OpenCV is slow to import.

    try:
        drawn = msgspec.convert(document, _Drawn)
    except msgspec.ValidationError as error:
        raise InputError(f"this is not a summary that can be drawn: {error}") from None
    charts = drawn.chart
    canvas = ChartCanvas(_WIDTH, _HEADER + _PANEL * max(len(charts.series), 1) + _FOOTER)
    canvas.text(drawn.title, _MARGIN, 78, _LARGE, _INK, bold=True, room=_WIDTH - 2 * _MARGIN, smallest=_SMALL)
    for number, series in enumerate(charts.series):
        _panel(canvas, charts, series, _HEADER + number * _PANEL)
    if charts.series:
        _legend(canvas, charts, _HEADER + _PANEL * len(charts.series) + 40)
    else:
        canvas.text("No counts for this time", _WIDTH // 2, _HEADER + _PANEL // 2, _MEDIUM, _SOFT, align=0.5)
    return canvas.png()


def _panel(canvas: ChartCanvas, charts: BarCharts, series: ChartSeries, y: int) -> None:
    left, right, top = _MARGIN + _AXIS_WIDTH, _WIDTH - _MARGIN, y + 84
    bottom, pitch = top + _PLOT, (right - left) / max(len(series.values), 1)
    total = "" if series.total is None else f"{series.total:,}"
    taken = canvas.text(total, right, y + 52, _MEDIUM, _INK, bold=True, align=1)
    canvas.text(series.goal, _MARGIN, y + 52, _MEDIUM, _INK, room=right - _MARGIN - taken - 24)
    for gap in series.gaps:
        box = left + gap.first * pitch, top, left + (gap.first + gap.length) * pitch, bottom
        canvas.hatch(box, *_HATCHES[gap.kind])
    for value in 0, series.top // 2, series.top:
        level = round(bottom - _PLOT * value / series.top)
        canvas.fill((left, level, right, level + 2), _RULE if value else _SOFT)
        canvas.text(_short(value), left - 14, level + 11, _SMALL, _SOFT, align=1)
    half = max(min(pitch * 0.76, _WIDEST_BAR) / 2, 0.5)
    for index, count in enumerate(series.values):
        if count:
            middle, height = left + (index + 0.5) * pitch, max(_PLOT * count / series.top, 4)
            canvas.fill((middle - half, bottom - height, middle + half, bottom), _BAR)
    for index, label in charts.ticks:
        x = round(left + (index + 0.5) * pitch)
        canvas.fill((x - 1, bottom, x + 1, bottom + 9), _SOFT)
        canvas.text(label, x, bottom + 42, _SMALL, _SOFT, align=0.5)


def _legend(canvas: ChartCanvas, charts: BarCharts, y: int) -> None:
    x, kinds = _MARGIN, {gap.kind for series in charts.series for gap in series.gaps}
    for kind, words in GAP_WORDS.items():
        if kind in kinds:
            canvas.hatch((x, y - 28, x + 52, y + 4), *_HATCHES[kind])
            x += 96 + canvas.text(words, x + 64, y, _SMALL, _SOFT)
    about = f"by {charts.by}" + (
        f", {charts.goals_left_out:,} more not shown" if charts.goals_left_out else ""
    )
    canvas.text(about, _WIDTH - _MARGIN, y, _SMALL, _SOFT, align=1, room=_WIDTH - _MARGIN - x, smallest=24)


def _short(value: int) -> str:
    return f"{value / 1000:g}k" if value >= 10_000 else f"{value:,}"
