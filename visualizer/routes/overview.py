"""The route for what every page needs."""

from __future__ import annotations

import time
from importlib.util import find_spec

from fastapi import APIRouter, Response

from percept.common.errors import PerceptError
from percept.common.times import local_datetime, timezone_name
from percept.core.modes import SiteModes
from percept.runtime.config_file import config_version
from percept.store.database import StoreError
from percept.store.modes import ModeFile, describe
from percept.store.status import read_status
from percept.store.timezone import latest_timezone
from percept.store.waiting import WaitReason, read_waiting
from percept.vision.networks.preparing import being_prepared
from visualizer.viewed_state import ViewedState
from visualizer.web import Viewed, json_response

router = APIRouter()

_HAS_MEANING = all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


def _describe_watch(viewed: ViewedState, unreadable: list[str]) -> dict[str, object]:
    waiting = read_waiting(viewed.state)
    watching = viewed.state.is_watched()
    said, config = read_status(viewed.state, watched=watching), viewed.config_path()
    # A watch holds the lock for a moment before it runs, and after it has ended.
    if waiting and not said.running:
        watching = False
    has_failed = waiting and not watching and waiting.reason is WaitReason.FAILED
    problems = [*([waiting.words] if waiting and has_failed else []), *said.problems, *unreadable]
    return {
        "watching": watching,
        "waiting": waiting.reason if waiting and not watching else None,
        "config_applied": said.config_version == config_version(config) if said.running and config else None,
        "preparing": None if viewed.trace else being_prepared() or said.preparing,
        "problems": list(dict.fromkeys(problems)),
        "losses": said.recent_losses(),
    }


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
    status = {"trace": viewed.trace and viewed.trace.name, **_describe_watch(viewed, unreadable)}
    tz = latest_timezone(statuses)
    # The present offset serves where the zone has no name, or one that the browser does not know.
    clock = {"timezone": timezone_name(tz), "utc_offset": f"{local_datetime(time.time(), tz):%z}"}
    rest = {"mode": mode, "meaning": _HAS_MEANING, "warnings": viewed.warnings}
    return json_response({**status, **names, **clock, **rest})
