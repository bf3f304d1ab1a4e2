"""Converts a Frigate config's cameras, zones, masks and tracked objects into a Percept config."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from percept.common.errors import InputError
from percept.common.geometry import Polygon
from percept.config.goal import HEALTH_GOALS
from percept.scaffold.base import NOTIFY_EXAMPLE, Scaffold, SecretVariables, by_heading, comment, inline_yaml
from percept.scaffold.frigate.alerts import alert_zones
from percept.scaffold.frigate.goals import GoalKeys, goals_of
from percept.scaffold.frigate.labels import FrigateLabels
from percept.scaffold.frigate.settings import FrigateCamera, FrigateSetting
from percept.scaffold.frigate.shapes import ignored_areas, picture_size, zones_of
from percept.scaffold.frigate.streams import stream_addresses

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
    goals: dict[str, GoalKeys] = {}
    labels = FrigateLabels(root["model"])
    for own in root["cameras"].children():
        camera = FrigateCamera(own, root)
        if not (streams := _streams(camera, secrets)):
            continue
        zones = zones_of(camera)
        alerts = alert_zones(camera, labels, zones)
        lines += _camera_lines(camera, streams, zones, ignored_areas(camera, alerts))
        for name, goal in goals_of(camera, alerts, zones, labels):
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
    for heading, group in by_heading(left_out).items():
        lines += [comment(heading), *(comment(f"  {it.key}: {it.why}") for it in group), ""]
    return Scaffold("\n".join(lines), secrets.variables, left_out)


def _streams(camera: FrigateCamera, secrets: SecretVariables) -> dict[str, str]:
    if camera.own["enabled"].is_off():
        camera.own.leave_out("the camera is switched off")
        return {}
    source, main = stream_addresses(camera)
    if source is None:
        camera.own.leave_out("it has no ffmpeg input that Percept can read")
        return {}
    streams = {"source": source, "main_stream": main}
    return {key: secrets.hide(address, camera.own.name) for key, address in streams.items() if address}


def _camera_lines(
    camera: FrigateCamera, streams: dict[str, str], zones: dict[str, Polygon], ignored: list[Polygon]
) -> Iterator[str]:
    picture_size(camera)  # Read even where no shape needs it, so that it is not listed as lost.
    yield f"  {inline_yaml(camera.own.name)}:"
    yield from (f"    {key}: {inline_yaml(address)}" for key, address in streams.items())
    if fps := camera.detect("fps"):
        yield f"    fps: {inline_yaml(fps)}"
    if zones:
        yield "    zones:"
        yield from (f"      {inline_yaml(name)}: {inline_yaml(outline)}" for name, outline in zones.items())
    if ignored:
        yield "    ignore:"
        yield from (f"      - {inline_yaml(area)}" for area in ignored)
