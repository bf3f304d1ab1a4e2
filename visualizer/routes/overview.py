"""What every page needs, and the report."""

from __future__ import annotations

from datetime import date

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from visualizer.report import report
from visualizer.web import Shown, Wanted, as_json

router = APIRouter()


@router.get("/overview")
def overview(archive: Shown) -> Response:
    with archive.history() as history:
        cameras = [each.camera for each in history.cameras()]
        goals, labels = history.goals(), history.labels()
    names = {"cameras": cameras, "goals": goals, "labels": labels}
    status = {"trace": archive.trace and archive.trace.name, "watching": archive.is_watched()}
    return as_json({**status, **names, "warnings": archive.warnings})


@router.get("/report")
def download_report(archive: Shown, wanted: Wanted, media: bool = False) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="percept-report-{date.today()}.html"'}
    return HTMLResponse(report(archive, wanted, with_media=media), headers=saved_as)
