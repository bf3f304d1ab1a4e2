"""Converts a Frigate config's cameras, zones, masks and tracked objects into a Percept config."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from percept.common.errors import InputError
from percept.common.geometry import Polygon
from percept.config.goal import HEALTH_GOALS
from percept.config.locations import is_live, is_url
from percept.config.shapes import Area
from percept.scaffold.base import NOTIFY_EXAMPLE, Scaffold, SecretVariables, comment, inline_yaml
from percept.scaffold.frigate_settings import FrigateCamera, FrigateSetting
from percept.vision.detectors.class_names import COCO_91

_HEAD = """\
# Carried over from Frigate. See the zones on each picture with `percept doctor FILE --snapshots .`,
# and run it with `percept watch FILE`. Points are [x, y] in fractions of the picture.
cameras:"""
_GOALS_HEAD = """
# A goal without a zone fires for anything in the picture. Delete those that you do not want to hear of.
# Scores differ from model to model: if a goal stays silent, `percept doctor` says whether min_score is why.
goals:"""


def from_frigate(file: Path) -> Scaffold:
    """Converts the file. Every setting that is not carried over is listed in the result."""
    root, secrets = FrigateSetting.load(file), SecretVariables()
    if not isinstance(root["cameras"].node.value, dict) or not root["cameras"]:
        raise InputError("this has no 'cameras' by name, so it is not a Frigate config", file=file)
    root["version"].use()
    lines: list[str] = []
    goals: dict[str, _GoalKeys] = {}
    for own in root["cameras"].children():
        camera = FrigateCamera(own, root)
        if not (streams := _streams(camera, secrets)):
            continue
        zones = _zones(camera)
        lines += _camera_lines(camera, streams, zones)
        for name, goal in _goals(camera, zones):
            while name.casefold() in goals or name.casefold() in HEALTH_GOALS:
                name = f"at_{name}"
            goals[name.casefold()] = goal
    if not lines:
        reasons = "; ".join(f"{note.key}: {note.why}" for note in root.usage.notes[:3])
        raise InputError(f"no camera can be carried over ({reasons})", file=file)
    left_out = root.left_out()
    lines = [
        _HEAD,
        *lines,
        _GOALS_HEAD,
        *(f"  {inline_yaml(name)}: {inline_yaml(goal)}" for name, goal in goals.items()),
    ]
    lines += ["", NOTIFY_EXAMPLE]
    if left_out:
        lines += ["# Not carried over as it was:", *(comment(f"  {it.key}: {it.why}") for it in left_out), ""]
    return Scaffold("\n".join(lines), secrets.variables, left_out)


def _streams(camera: FrigateCamera, secrets: SecretVariables) -> dict[str, str]:
    if camera.own["enabled"].is_off():
        camera.own.leave_out("the camera is switched off")
        return {}
    source, main = _stream_addresses(camera)
    if source is None:
        camera.own.leave_out("it has no ffmpeg input that Percept can read")
        return {}
    streams = {"source": source, "main_stream": main}
    return {key: secrets.hide(address, camera.own.name) for key, address in streams.items() if address}


def _zones(camera: FrigateCamera) -> dict[str, Polygon]:
    zones = {}
    for zone in camera.own["zones"].children():
        if zone["enabled"].is_off():
            zone.leave_out("it is switched off")
        elif outline := _polygon(zone["coordinates"], camera):
            zones[zone.name] = outline
        else:
            zone.use()
    return zones


def _ignored(camera: FrigateCamera) -> list[Polygon]:
    settings = [camera.own["mask"], camera["motion.mask"], camera["objects.mask"]]
    labels = _tracked_labels(camera)
    for label in labels:
        mask = camera[f"objects.filters.{label}.mask"]
        if len(labels) == 1:
            settings.append(mask)
        elif mask:
            mask.leave_out("'ignore' hides every label; give this label's goal a zone instead")
    return list(dict.fromkeys(area for setting in settings for area in _masks(setting, camera)))


def _camera_lines(camera: FrigateCamera, streams: dict[str, str], zones: dict[str, Polygon]) -> Iterator[str]:
    _picture_size(camera)  # Read even where no shape needs it, so that it is not listed as lost.
    yield f"  {inline_yaml(camera.own.name)}:"
    yield from (f"    {key}: {inline_yaml(address)}" for key, address in streams.items())
    if fps := camera.detect("fps"):
        yield f"    fps: {inline_yaml(fps)}"
    if zones:
        yield "    zones:"
        yield from (f"      {inline_yaml(name)}: {inline_yaml(outline)}" for name, outline in zones.items())
    if ignored := _ignored(camera):
        yield "    ignore:"
        yield from (f"      - {inline_yaml(area)}" for area in ignored)


_RESTREAM = re.compile(r"rtsp://(?:[^/]*@)?[^/@]+:8554/(?P<name>[^/?]+)/?(?:\?.*)?")
_GO2RTC_OPTIONS = re.compile(r"#[^@]*$")
_MAX_HOPS = 4


def _stream_addresses(camera: FrigateCamera) -> tuple[str | None, str | None]:
    """Returns the addresses for detecting and for recording. The second is None if it equals the first."""
    inputs = camera.own["ffmpeg.inputs"].children()
    roles = {role: each["path"] for each in reversed(inputs) for role in each["roles"].words()}
    # Frigate gives a lone input every role.
    detect = roles.get("detect") or (inputs[0]["path"] if inputs else camera.own["ffmpeg.input"])
    record = roles.get("record") or roles.get("clips")
    source = _address(detect, camera.root)
    main = _address(record, camera.root) if record else None
    if source is None:
        return main, None
    if record and main and main != source and not all(is_live(it) or it[0] == "$" for it in (source, main)):
        record.note("only a live camera has a main stream")
        return source, None
    return source, None if main == source else main


def _address(path: FrigateSetting, root: FrigateSetting) -> str | None:
    address = path.text()
    streams = {stream.name: stream for stream in root["go2rtc.streams"].children()}
    if (restream := _RESTREAM.fullmatch(address)) and restream["name"] in streams:
        if direct := _direct_address(streams, restream["name"], _MAX_HOPS):
            return direct
        path.note("only go2rtc can read this camera, so it has to keep running")
    if is_url(address) and not is_live(address):
        path.note(f"Percept does not read {address.partition('://')[0]}:// streams; use the RTSP address")
        return None
    return address or None


def _direct_address(streams: dict[str, FrigateSetting], name: str, hops: int) -> str | None:
    """Follows go2rtc's streams to the camera's own address, which works with Frigate switched off."""
    for typed in streams[name].texts():
        source = _GO2RTC_OPTIONS.sub("", typed).removeprefix("ffmpeg:")
        source = re.sub(r"^rtspx://", "rtsps://", source)
        restream = _RESTREAM.fullmatch(source)
        other = restream["name"] if restream and restream["name"] in streams else source
        if other in streams:
            if hops and other != name and (direct := _direct_address(streams, other, hops - 1)):
                return direct
        elif is_url(source) and is_live(source):
            return source
    return None


_OLD_DEFAULT_SIZE = 1280, 720
_OVERHANG = 1.05
_AREA: TypeAdapter[Polygon] = TypeAdapter(Area)


def _picture_size(camera: FrigateCamera) -> tuple[float, float] | None:
    width, height = camera.detect("width"), camera.detect("height")
    return (width, height) if width and height else None


def _masks(setting: FrigateSetting, camera: FrigateCamera) -> list[Polygon]:
    """Reads one outline, a list of them, or masks by name with `coordinates` each."""
    if isinstance(setting.node.value, str):
        outlines = [setting]
    elif isinstance(setting.node.value, list):
        outlines = setting.children()
    else:
        outlines = []
        for mask in setting.children():
            if mask["enabled"].is_off():
                mask.leave_out("it is switched off")
            else:
                outlines.append(mask["coordinates"])
    return [found for outline in outlines if outline and (found := _polygon(outline, camera))]


def _polygon(setting: FrigateSetting, camera: FrigateCamera) -> Polygon | None:
    """Reads `x,y,x,y,...` or a list of `x,y` as fractions of the picture. What can't be used is noted."""
    try:
        words = [word for part in setting.use().children() or [setting] for word in part.words()]
        numbers = [float(word) for word in words if word != "poly"]
    except ValueError:
        setting.note("this is not a list of coordinates")
        return None
    if not numbers or len(numbers) % 2:
        setting.note(f"{len(numbers)} numbers do not make x,y pairs")
        return None
    xs, ys = numbers[::2], numbers[1::2]
    size = (1.0, 1.0) if max(numbers) < 2 else _pixel_size(setting, camera, max(xs), max(ys))
    if size is None:
        return None
    points = [[_fraction(x / size[0]), _fraction(y / size[1])] for x, y in zip(xs, ys, strict=True)]
    try:
        return _AREA.validate_python(points)
    except ValidationError as invalid:
        setting.note(invalid.errors()[0]["msg"].removeprefix("Value error, "))
        return None


def _pixel_size(
    setting: FrigateSetting, camera: FrigateCamera, right: float, bottom: float
) -> tuple[float, float] | None:
    """Returns the size of the picture that an outline's pixels refer to."""
    stated = _picture_size(camera)
    width, height = stated or _OLD_DEFAULT_SIZE
    fits = right <= width * _OVERHANG and bottom <= height * _OVERHANG
    advice = "set the camera's detect.width and detect.height, and import again"
    if stated and not fits:
        setting.note(f"carried over, but cut off at the edge of the {width:g}x{height:g} picture")
    elif not stated and fits:
        setting.note(f"carried over as pixels of {width}x{height}; if that is wrong, {advice}")
    elif not stated:
        setting.note(f"it is in pixels of an unknown size; {advice}")
        return None
    return width, height


def _fraction(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 4)


_RENAMED = {"motorbike": "motorcycle", "aeroplane": "airplane", "sofa": "couch"}

_GoalKeys = dict[str, object]


def _tracked_labels(camera: FrigateCamera) -> list[str]:
    """Returns Frigate's names of the tracked labels that the default detector has too."""
    track = camera["objects.track"]
    labels = list(dict.fromkeys(track.words() if track.node.value is not None else ["person"]))
    if unknown := [label for label in labels if _our_label(label) not in COCO_91.values()]:
        track.note(f"the default detector has no label {', '.join(unknown)}")
    return [label for label in labels if label not in unknown]


def _goals(camera: FrigateCamera, zones: Collection[str]) -> Iterator[tuple[str, _GoalKeys]]:
    """Yields the camera's goals with their names. `zones` are those whose outline was carried over."""
    name, labels = camera.own.name, _tracked_labels(camera)
    if camera["detect.enabled"].is_off():
        camera["detect.enabled"].note(f"detection is off, so {name} has no goals")
        return
    required = camera["review.alerts.required_zones"].words()
    if not required:
        yield from _goals_by_thresholds(name, {"when": "appears", "camera": name}, labels, camera, None)
    for zone in camera.own["zones"].children():
        if zone.name not in zones:
            continue
        loitering, only = zone["loitering_time"].number(), zone["objects"].words()
        wanted = [label for label in labels if not only or label in only]
        if not wanted:
            zone.note("carried over without a goal, since none of its objects is tracked")
        elif required and zone.name not in required and not loitering:
            zone.note("carried over without a goal, since it is not among the required zones")
        else:
            goal: _GoalKeys = {"when": "dwells" if loitering else "enters", "camera": name, "zone": zone.name}
            goal |= {"for": f"{loitering:g}s"} if loitering else {}
            yield from _goals_by_thresholds(f"{name}_{zone.name}", goal, wanted, camera, zone)


def _goals_by_thresholds(
    name: str, goal: _GoalKeys, labels: list[str], camera: FrigateCamera, zone: FrigateSetting | None
) -> Iterator[tuple[str, _GoalKeys]]:
    """Yields one goal for each set of labels with the same thresholds, since a goal has only one set."""
    groups: dict[tuple[float, float], list[str]] = {}
    for label in labels:
        groups.setdefault(_thresholds(label, camera, zone), []).append(_our_label(label))
    for (score, size), group in groups.items():
        limits = {key: value for key, value in (("min_score", score), ("min_size", size)) if value}
        suffix = f"_{group[0].replace(' ', '_')}" if len(groups) > 1 else ""
        yield name + suffix, goal | {"label": group[0] if len(group) == 1 else group} | limits


def _thresholds(label: str, camera: FrigateCamera, zone: FrigateSetting | None) -> tuple[float, float]:
    """Returns a label's `min_score` and `min_size`. A zone's filters apply on top of the camera's."""

    def given(key: str) -> list[FrigateSetting]:
        found = [camera[f"objects.filters.{label}.{key}"], zone and zone[f"filters.{label}.{key}"]]
        return [setting for setting in found if setting]

    score = max(map(_score, given("threshold") + given("min_score")), default=0.0)
    area = max((_area(setting, camera) for setting in given("min_area")), default=0.0)
    # No box of that area has a shorter longer side, so nothing that Frigate let through is refused.
    return score, math.floor(math.sqrt(area) * 1000) / 1000


def _score(setting: FrigateSetting) -> float:
    if (score := setting.number() or 0.0) > 1:
        setting.note("a score runs from 0 to 1")
        return 0.0
    return score


def _area(setting: FrigateSetting, camera: FrigateCamera) -> float:
    area, size = setting.number() or 0.0, _picture_size(camera)
    if area >= 1 and size is None:
        setting.note(f"it is in pixels, and {camera.own.name} has no detect.width and detect.height")
        return 0.0
    return min(area / (size[0] * size[1]), 1.0) if size and area >= 1 else area


def _our_label(label: str) -> str:
    return _RENAMED.get(label, label.casefold().replace("_", " "))
