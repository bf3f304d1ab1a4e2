"""From a Frigate config to the text of ours."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from percept.config.goal import HEALTH_GOALS
from percept.errors import InputError
from percept.geometry import Polygon
from percept.starter.draft import NOTIFY_EXAMPLE, Draft, comment, flow
from percept.starter.frigate.goals import Goal, goals_of, tracked
from percept.starter.frigate.settings import Camera, Setting
from percept.starter.frigate.shapes import masks, polygon, size_of
from percept.starter.frigate.streams import streams_of
from percept.starter.secrets import Secrets

_HEAD = """\
# Carried over from Frigate. See the zones on each picture with `percept doctor FILE --snapshots .`,
# and run it with `percept watch FILE`. Points are [x, y] in fractions of the picture.
cameras:"""
_GOALS_HEAD = """
# A goal without a zone fires for anything in the picture. Delete those that you do not want to hear of.
# Scores differ from model to model: if a goal stays silent, `percept doctor` says whether min_score is why.
goals:"""


def from_frigate(file: Path) -> Draft:
    root, secrets = Setting.load(file), Secrets()
    if not isinstance(root["cameras"].node.value, dict) or not root["cameras"]:
        raise InputError("this has no 'cameras' by name, so it is not a Frigate config", file=file)
    root["version"].use()
    lines: list[str] = []
    goals: dict[str, Goal] = {}
    for own in root["cameras"].children():
        camera = Camera(own, root)
        if not (streams := _streams(camera, secrets)):
            continue
        zones = _zones(camera)
        lines += _camera_lines(camera, streams, zones)
        for name, goal in goals_of(camera, zones):
            while name.casefold() in goals or name.casefold() in HEALTH_GOALS:
                name = f"at_{name}"
            goals[name.casefold()] = goal
    if not lines:
        reasons = "; ".join(f"{note.key}: {note.why}" for note in root.reading.notes[:3])
        raise InputError(f"no camera can be carried over ({reasons})", file=file)
    left_out = root.left_out()
    lines = [_HEAD, *lines, _GOALS_HEAD, *(f"  {flow(name)}: {flow(goal)}" for name, goal in goals.items())]
    lines += ["", NOTIFY_EXAMPLE]
    if left_out:
        lines += ["# Not carried over as it was:", *(comment(f"  {it.key}: {it.why}") for it in left_out), ""]
    return Draft("\n".join(lines), secrets.variables, left_out)


def _streams(camera: Camera, secrets: Secrets) -> dict[str, str]:
    if camera.own["enabled"].is_off():
        camera.own.leave_out("the camera is switched off")
        return {}
    source, main = streams_of(camera)
    if source is None:
        camera.own.leave_out("it has no ffmpeg input that Percept can read")
        return {}
    streams = {"source": source, "main_stream": main}
    return {key: secrets.hide(address, camera.own.name) for key, address in streams.items() if address}


def _zones(camera: Camera) -> dict[str, Polygon]:
    zones = {}
    for zone in camera.own["zones"].children():
        if zone["enabled"].is_off():
            zone.leave_out("it is switched off")
        elif outline := polygon(zone["coordinates"], camera):
            zones[zone.name] = outline
        else:
            zone.use()
    return zones


def _ignored(camera: Camera) -> list[Polygon]:
    settings = [camera.own["mask"], camera["motion.mask"], camera["objects.mask"]]
    labels = tracked(camera)
    for label in labels:
        mask = camera[f"objects.filters.{label}.mask"]
        if len(labels) == 1:
            settings.append(mask)
        elif mask:
            mask.leave_out("'ignore' hides every label; give this label's goal a zone instead")
    return list(dict.fromkeys(area for setting in settings for area in masks(setting, camera)))


def _camera_lines(camera: Camera, streams: dict[str, str], zones: dict[str, Polygon]) -> Iterator[str]:
    size_of(camera)  # Read even where no shape needs it, so that it is not listed as lost.
    yield f"  {flow(camera.own.name)}:"
    yield from (f"    {key}: {flow(address)}" for key, address in streams.items())
    if fps := camera.detect("fps"):
        yield f"    fps: {flow(fps)}"
    if zones:
        yield "    zones:"
        yield from (f"      {flow(name)}: {flow(outline)}" for name, outline in zones.items())
    if ignored := _ignored(camera):
        yield "    ignore:"
        yield from (f"      - {flow(area)}" for area in ignored)
