"""Routes that say what a report would hold, and download it."""

from __future__ import annotations

import time

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from percept.common.times import local_date
from visualizer.report import MAX_INCIDENTS, report, scope_of
from visualizer.selection import QuerySelection
from visualizer.web import Viewed, json_response

router = APIRouter()


@router.get("/report/scope")
def get_scope(viewed: Viewed, selection: QuerySelection) -> Response:
    scope = scope_of(viewed, selection, 1)
    counts = {
        "total": scope.page.total,
        "listed": min(scope.page.total, MAX_INCIDENTS),
        "tallied": scope.tallied,
    }
    return json_response(counts | {"words": scope.words, "funnel": not selection.is_named})


@router.get("/report")
def get_report(viewed: Viewed, selection: QuerySelection, media: bool = False) -> Response:
    today = local_date(time.time(), viewed.timezone())
    saved_as = {"Content-Disposition": f'attachment; filename="percept-report-{today}.html"'}
    return HTMLResponse(report(viewed, selection, with_media=media), headers=saved_as)
