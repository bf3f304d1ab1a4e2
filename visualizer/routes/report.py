"""The route that downloads a report."""

from __future__ import annotations

import time

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from percept.common.times import local_date
from visualizer.report import report
from visualizer.web import QueryFilter, Viewed

router = APIRouter()


@router.get("/report")
def get_report(viewed: Viewed, filters: QueryFilter, media: bool = False) -> Response:
    today = local_date(time.time(), viewed.timezone())
    saved_as = {"Content-Disposition": f'attachment; filename="percept-report-{today}.html"'}
    return HTMLResponse(report(viewed, filters, with_media=media), headers=saved_as)
