"""Routes for the cameras page: each camera's status and latest picture."""

from __future__ import annotations

import time
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Response

from percept.config.fields import find_name
from percept.core.inputs import CameraFault
from percept.core.plan import CameraPlan
from percept.doctor.advice import FAULTS
from percept.store.history import CameraStatus, History
from percept.store.previews import Preview
from percept.store.status import read_status
from visualizer.camera_view import OLD_AFTER, CameraCondition, condition_of, configured_cameras, hung_for
from visualizer.viewed_state import ViewedState
from visualizer.web import Viewed, json_response

router = APIRouter()


def status_of(viewed: ViewedState, camera: str) -> CameraStatus:
    """Returns the camera's status, or answers 404."""
    with viewed.history() as history:
        status = next((each for each in history.cameras() if each.camera == camera), None)
    if status is None:
        raise HTTPException(404, f"There is no camera '{camera}' here")
    return status


def picture_address(preview: Preview | None) -> str | None:
    """Returns the picture's URL. It changes with the picture, which makes a browser fetch it again."""
    if preview is None or preview.jpeg is None:
        return None
    return f"api/cameras/picture?{urlencode({'camera': preview.camera, 'written': preview.written})}"


def shapes_of(plan: CameraPlan | None) -> dict[str, object]:
    plan = plan or CameraPlan("", ())
    return {"zones": plan.zones, "lines": plan.lines, "ignore": plan.ignore}


def _describe_fault(history: History, camera: str, fault: CameraFault) -> dict[str, object]:
    incident = history.ongoing_incident(camera, fault)
    reason, advice = incident.verdict.reason if incident else None, FAULTS[fault]
    if fault is CameraFault.LOST:
        from percept.sources.live.failures import StreamFailure  # It loads FFmpeg.

        advice = next((each.hint for each in StreamFailure if each.message == reason and each.hint), advice)
    return {"fault": fault, "reason": reason, "advice": advice.removesuffix(".")}


def _describe_camera(
    viewed: ViewedState,
    history: History,
    camera: str,
    status: CameraStatus | None,
    watching: bool,
    hung: bool,
) -> dict[str, object]:
    preview = viewed.previews.latest(camera) if status else None
    seen_until, sees = history.last_watched(camera, status.run) if status and status.live else (None, True)
    condition = condition_of(status, preview, watching=watching, hung=hung, sees=sees)
    watched = condition is not CameraCondition.UNWATCHED
    faults = status.faults if status and watched and not hung else ()
    current = condition is CameraCondition.LIVE and preview and time.time() - preview.written < OLD_AFTER
    epoch = preview.epoch if preview else status and status.origin + status.t
    # A preview is dated by the watch's clock, which runs on while no picture comes.
    if epoch and seen_until and condition is not CameraCondition.LIVE and CameraFault.COVERED not in faults:
        epoch = min(epoch, seen_until)
    entities = preview.entities if preview and (current or not watched) else ()
    return {
        "camera": camera,
        "condition": condition,
        "current": bool(current),
        "watched": watched,
        "source": status and status.source,
        "detector": status and status.detector,
        "live": status is None or status.live,
        "run": status and status.run,
        "pixels": status is None or bool(status.detector),
        "epoch": epoch,
        "age": max(time.time() - epoch, 0) if epoch and status and status.live else None,
        "faults": [_describe_fault(history, camera, fault) for fault in faults],
        "picture": picture_address(preview),
        "shapes": shapes_of(preview.plan if preview else viewed.plans.get(camera)),
        "things": [{"name": e.symbol, "box": e.box, "seen": e.seen, "trail": e.trail} for e in entities],
    }


def _problems_of(camera: str, problems: tuple[str, ...]) -> list[str]:
    """Returns what the watch says of this camera, besides its faults."""
    own = (each.removeprefix(f"{camera}: ") for each in problems if each.startswith(f"{camera}: "))
    return [each for each in own if each not in list(CameraFault)]


@router.get("/cameras")
def get_cameras(viewed: Viewed) -> Response:
    """Lists the config's cameras, and any that the watch still runs. Without a config, all on record."""
    viewed.previews.want()
    watching = viewed.state.is_watched()
    hung = hung_for(viewed.state, watched=watching) is not None
    problems = read_status(viewed.state, watched=watching).problems
    configured = None if viewed.trace else configured_cameras(viewed.config_path())
    cameras = []
    with viewed.history() as history:
        statuses = {each.camera: each for each in history.cameras()}
        for name in sorted({*statuses, *(find_name(each, statuses) or each for each in configured or ())}):
            status = statuses.get(name)
            is_running = watching and status is not None and time.time() - status.at < OLD_AFTER
            if configured is None or is_running or find_name(name, configured):
                camera = _describe_camera(viewed, history, name, status, watching, hung)
                cameras.append(camera | {"problems": _problems_of(name, problems)})
    return json_response({"cameras": cameras})


@router.get("/watch")
def get_watch(viewed: Viewed) -> Response:
    """Says whether the watch hangs. It opens no database, so that the top bar can ask often."""
    return json_response({"hung_for": hung_for(viewed.state, watched=viewed.state.is_watched())})


@router.get("/cameras/picture")
def get_picture(viewed: Viewed, camera: str) -> Response:
    preview = viewed.previews.latest(camera)
    if preview is None or preview.jpeg is None:
        raise HTTPException(404, "There is no picture of that camera")
    return Response(preview.jpeg, media_type="image/jpeg")
