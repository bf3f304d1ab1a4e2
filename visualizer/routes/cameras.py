"""Routes for the cameras page: each camera's status and latest picture."""

from __future__ import annotations

from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Response

from percept.core.plan import CameraPlan
from percept.doctor.advice import FAULTS
from percept.store.history import CameraStatus
from percept.store.previews import Preview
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


def _describe_camera(viewed: ViewedState, status: CameraStatus, watching: bool) -> dict[str, object]:
    preview = viewed.previews.latest(status.camera)
    watched = watching and not (preview and preview.ended)
    entities = preview.entities if preview else ()
    return {
        "camera": status.camera,
        "source": status.source,
        "detector": status.detector,
        "live": status.live,
        "run": status.run,
        "watched": watched,
        "pixels": bool(status.detector),
        "epoch": preview.epoch if preview else status.origin + status.t,
        "faults": [{"fault": fault, "advice": FAULTS[fault]} for fault in status.faults if watched],
        "picture": picture_address(preview),
        "shapes": shapes_of(preview.plan if preview else viewed.plans.get(status.camera)),
        "things": [{"name": e.symbol, "box": e.box, "seen": e.seen, "trail": e.trail} for e in entities],
    }


@router.get("/cameras")
def get_cameras(viewed: Viewed) -> Response:
    viewed.previews.want()
    with viewed.history() as history:
        statuses = history.cameras()
    watching = viewed.is_watched()
    return json_response({"cameras": [_describe_camera(viewed, status, watching) for status in statuses]})


@router.get("/cameras/picture")
def get_picture(viewed: Viewed, camera: str) -> Response:
    preview = viewed.previews.latest(camera)
    if preview is None or preview.jpeg is None:
        raise HTTPException(404, "There is no picture of that camera")
    return Response(preview.jpeg, media_type="image/jpeg")
