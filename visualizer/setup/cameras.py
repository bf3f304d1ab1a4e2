"""Tries, adds, changes and removes cameras."""

from __future__ import annotations

import base64
import re
from pathlib import Path
from urllib.parse import quote

import cv2
import msgspec

from percept.common.errors import InputError
from percept.config import CameraConfig, Config, parse_config
from percept.config.editing import ConfigDraft, literal
from percept.config.locations import LIVE_SCHEMES, is_live, is_url, url_scheme
from percept.config.partial import UNKNOWN_SOURCE
from percept.doctor.findings import Finding
from percept.doctor.source_checks import describe
from percept.sources import Probe, probe
from percept.sources.live.address import parse_address
from percept.sources.live.failures import StreamFailure
from visualizer.setup.entries import KeepSecret, drop_references, entry_named, in_the_clear, new_name
from visualizer.setup.goals import remove_goals
from visualizer.setup.makes import MAKES
from visualizer.setup.videos import DEMO, Videos

_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?", re.ASCII)
_PLAIN_LOGIN = re.compile(r"(\w+://)([\w.-]+):([^%]+)@([^@=]+)")
_PICTURE_SIDE = 960
_TRIED_SECONDS = 0.3


class SourceForm(msgspec.Struct, frozen=True):
    """Where a camera is. It gives one of `address`, `make` and `video`."""

    address: str = ""
    make: str = ""
    host: str = ""
    user: str = ""
    password: str = ""
    channel: int = 1
    path: int = 0
    """Which of the make's paths to use."""
    video: str = ""


class CameraPicture(msgspec.Struct, frozen=True):
    """What a camera showed when it was tried."""

    picture: str
    about: str
    advice: str | None
    path: int


def try_source(form: SourceForm, videos: Videos) -> CameraPicture:
    """Opens the source briefly, or raises the doctor's reason. Each of a make's paths is tried in turn."""
    paths = len(MAKES[form.make].paths) if form.make in MAKES else 1
    for path in range(paths):
        source = _source(msgspec.structs.replace(form, path=path), videos, in_the_clear)
        try:
            found = look_through(parse_config({"cameras": {"new": {"source": source}}}).cameras["new"])
            break
        except InputError as error:
            if path + 1 == paths or error.message != StreamFailure.NO_PATH.message:
                raise
    finding: Finding = describe("", found)
    picture = f"data:image/jpeg;base64,{base64.b64encode(jpeg_of(found)).decode()}"
    # So short a look says nothing of the rate or the keyframes.
    about = ", ".join(finding.message.split(", ")[:2])
    is_large = found.live and found.size is not None and found.size[0] * found.size[1] > 1920 * 1088
    advice = (
        "This stream is large. If the camera has a smaller one, that takes far less CPU."
        if is_large
        else None
    )
    return CameraPicture(picture, about, advice, path)


def look_through(camera: CameraConfig) -> Probe:
    return probe(
        camera.source,
        seconds=_TRIED_SECONDS,
        transport=camera.transport,
        verify_tls=bool(camera.verify_tls),
        ca_file=camera.ca_file,
    )


def jpeg_of(found: Probe) -> bytes:
    if found.frame is None:
        raise InputError("this source has no pictures")
    return cv2.imencode(".jpg", found.frame.bgr(longest=_PICTURE_SIDE))[1].tobytes()


def put_camera(draft: ConfigDraft, name: str, form: SourceForm, videos: Videos, *, is_new: bool) -> str:
    """Adds a camera, or gives one another source. A stored password never goes with a new address."""
    cameras = draft.data["cameras"]
    if is_new:
        name = new_name(name, cameras, "camera")
        # The detector was trained on photographs, and does not know the demo's drawn figures.
        cameras[name] = {"source": ""} | ({"detector": "motion"} if form.video == DEMO else {})
    camera = entry_named(cameras, name, "camera")
    was_demo = camera.get("source") == literal(str(videos.demo.resolve()))
    if was_demo and form.video != DEMO and camera.get("detector") == "motion":
        del camera["detector"]
    camera["source"] = _source(form, videos, lambda purpose, value: draft.secret(f"{name} {purpose}", value))
    camera.pop("main_stream", None)  # It could give another camera's pictures.
    return name


def goals_only_of(config: Config, camera: str) -> list[str]:
    """Returns the goals that apply to no other camera, and so go when this one does."""
    others = {goal.name for name in config.cameras if name != camera for goal in config.plan(name).goals}
    return [goal.name for goal in config.plan(camera).goals if goal.name not in others]


def remove_camera(draft: ConfigDraft, config: Config, name: str) -> None:
    entry_named(draft.data["cameras"], name, "camera")
    del draft.data["cameras"][name]
    remove_goals(draft, goals_only_of(config, name))
    for goal in draft.data["goals"].values():
        drop_references(goal, ("camera",), [name])
    if any(drop_references(channel, ("camera", "cameras"), [name]) for channel in draft.data["notify"]):
        raise InputError(f"a channel is only for '{name}'", hint="Remove that channel first")


def shown_source(source: str) -> str:
    """Returns the source without its login, its query or its folder."""
    if source == UNKNOWN_SOURCE:
        return "its address needs a variable or a password that is not set here"
    if is_live(source):
        return parse_address(source).name
    return f"{url_scheme(source)}://…" if is_url(source) else Path(source).name


def _source(form: SourceForm, videos: Videos, keep: KeepSecret) -> str:
    if form.video:
        return literal(str(videos.path(form.video).resolve()))
    return _of_make(form, keep) if form.make else _of_address(form.address.strip(), keep)


def _of_make(form: SourceForm, keep: KeepSecret) -> str:
    make = MAKES.get(form.make)
    if make is None or not 0 <= form.path < len(make.paths) or not 1 <= form.channel <= 256:
        raise InputError("choose a make, and a channel from 1 to 256")
    # People copy the host from the address of the camera's own web page.
    if not (host := _HOST.fullmatch(re.sub(r"^\w+://|/.*", "", form.host.strip()))):
        raise InputError("that is not a host", hint="Give its address on your network, such as 192.168.1.20")
    login = quote(form.user.strip(), safe="")
    if form.password:
        hidden = quote(form.password, safe="") if keep is in_the_clear else keep("password", form.password)
        login += f":{hidden}"
    path = make.paths[form.path].format(n=form.channel)
    return f"rtsp://{login}{'@' if login else ''}{host[1]}{host[2] or f':{make.port}'}/{path}"


def _of_address(address: str, keep: KeepSecret) -> str:
    if re.fullmatch(r"/dev/video\d+", address):
        return address
    if url_scheme(address) not in LIVE_SCHEMES:
        hint = "Start it like rtsp:// or http://. To try a video file, upload it"
        raise InputError("that is not a camera's address", hint=hint)
    parsed = parse_address(address)
    if keep is in_the_clear or not re.search("[@=]", address):
        return literal(address)
    # With an @ in its path too, the address must be split where it was when its picture was shown.
    if (parts := _PLAIN_LOGIN.fullmatch(address)) and parsed.url_without_login == parts[1] + parts[4]:
        return f"{parts[1]}{parts[2]}:{keep('password', parts[3])}@{literal(parts[4])}"
    # The password may be anywhere in it, or be percent-encoded already.
    return keep("address", address)
