"""Routes for the Counts page: the charts, their CSV, and the summary."""

from __future__ import annotations

import io

from fastapi import APIRouter, Response

from percept.common.spreadsheets import write_csv
from percept.explain.counts import FORGOTTEN_NOTE, By, Counts, count, counting_timezone
from percept.explain.summary import range_to_summarize, summarize
from percept.explain.summary.bars import bar_charts
from percept.store.history import Filter
from visualizer.viewed_state import ViewedState
from visualizer.web import QueryFilter, Viewed, json_response

router = APIRouter()

MAX_BARS = 745
"""Enough for each hour of any month."""
MAX_CHARTS = 12


def _counted(viewed: ViewedState, filters: Filter, by: By | None) -> Counts:
    with viewed.history() as history:
        goals = [filters.goal] if filters.goal else []
        return count(history, filters, goals, by, counting_timezone(history, filters.camera))


@router.get("/counts")
def get_counts(viewed: Viewed, filters: QueryFilter, by: By | None = None) -> Response:
    """Returns the charts, and each bar's time and watched share. Without `by`, the unit suits the range."""
    found = _counted(viewed, filters, by)
    shown = found.periods[-MAX_BARS:]
    charts = bar_charts(shown, found.by, MAX_CHARTS)
    notes = [FORGOTTEN_NOTE] if found.forgotten else []
    if len(shown) < len(found.periods):
        notes.append(
            f"Only the last {len(shown):,} {found.by}s are shown, and added up. The CSV has them all."
        )
    if charts.goals_left_out:
        notes.append(f"Only the {MAX_CHARTS} goals that fired most are shown. The CSV has them all.")
    rows = [
        {"start": each.start.isoformat(), "end": each.end.isoformat(), "watched": each.watched}
        for each in shown
    ]
    return json_response({"charts": charts, "rows": rows, "notes": notes})


@router.get("/counts.csv")
def get_counts_csv(viewed: Viewed, filters: QueryFilter, by: By | None = None) -> Response:
    found, text = _counted(viewed, filters, by), io.StringIO()
    write_csv(text, found.csv_rows())
    saved_as = {"Content-Disposition": f'attachment; filename="percept-counts-by-{found.by}.csv"'}
    return Response(text.getvalue().encode(errors="replace"), headers=saved_as, media_type="text/csv")


@router.get("/summary")
def get_summary(viewed: Viewed, filters: QueryFilter) -> Response:
    """Returns what `percept summary --json` prints. Of the filters, only the times apply."""
    tz = viewed.timezone()
    since, until = range_to_summarize(viewed.state, filters.since, filters.until, tz)
    return json_response(summarize(viewed.state, since, until, tz).to_json())
