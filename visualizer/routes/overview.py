"""The route for what every page needs."""

from __future__ import annotations

import time
from importlib.util import find_spec

from fastapi import APIRouter, Response

from percept.common.errors import PerceptError
from percept.common.times import local_datetime, timezone_name
from percept.core.modes import SiteModes
from percept.store.database import StoreError
from percept.store.modes import ModeFile, describe
from percept.store.status import read_status
from percept.store.timezone import latest_timezone
from visualizer.web import Viewed, json_response

router = APIRouter()

_HAS_MEANING = all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


@router.get("/overview")
def get_overview(viewed: Viewed) -> Response:
    statuses, goals, labels, unreadable = [], [], [], []
    try:
        with viewed.history() as history:
            statuses, goals, labels = history.cameras(), history.goals(), history.labels()
    except StoreError as error:
        unreadable = [str(error)]
    mode = None
    try:
        mode = None if viewed.trace else describe(ModeFile(viewed.state).read() or SiteModes(), time.time())
    except PerceptError as error:
        unreadable.append(str(error))
    drawn = [*(each.zones for each in statuses), *(plan.zones for plan in viewed.plans.values())]
    zones = sorted({zone for each in drawn for zone in each})
    names = {"cameras": [each.camera for each in statuses], "zones": zones, "goals": goals, "labels": labels}
    said = read_status(viewed.state, watched=(watching := viewed.is_watched()))
    status = {"trace": viewed.trace and viewed.trace.name, "watching": watching}
    trouble = {"problems": [*said.problems, *unreadable], "losses": said.recent_losses()}
    tz = latest_timezone(statuses)
    # The present offset serves where the zone has no name, or one that the browser does not know.
    clock = {"timezone": timezone_name(tz), "utc_offset": f"{local_datetime(time.time(), tz):%z}"}
    rest = {"mode": mode, "meaning": _HAS_MEANING, "warnings": viewed.warnings}
    return json_response({**status, **trouble, **names, **clock, **rest})
