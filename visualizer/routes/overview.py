"""What every page needs, and the report."""

from __future__ import annotations

from datetime import date
from importlib.util import find_spec

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from visualizer.report import report
from visualizer.web import QueryFilter, Viewed, json_response

router = APIRouter()

_HAS_MEANING = all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


@router.get("/overview")
def get_overview(viewed: Viewed) -> Response:
    with viewed.history() as history:
        statuses, goals, labels = history.cameras(), history.goals(), history.labels()
    drawn = [*(each.zones for each in statuses), *(plan.zones for plan in viewed.plans.values())]
    zones = sorted({zone for each in drawn for zone in each})
    names = {"cameras": [each.camera for each in statuses], "zones": zones, "goals": goals, "labels": labels}
    status = {"trace": viewed.trace and viewed.trace.name, "watching": viewed.is_watched()}
    return json_response({**status, **names, "meaning": _HAS_MEANING, "warnings": viewed.warnings})


@router.get("/report")
def get_report(viewed: Viewed, filters: QueryFilter, media: bool = False) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="percept-report-{date.today()}.html"'}
    return HTMLResponse(report(viewed, filters, with_media=media), headers=saved_as)
