"""What a Frigate camera tracks, as goals."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from percept.starter.frigate.settings import Camera, Setting
from percept.starter.frigate.shapes import size_of
from percept.vision.detectors.labels import COCO_91

_RENAMED = {"motorbike": "motorcycle", "aeroplane": "airplane", "sofa": "couch"}

Goal = dict[str, object]


def tracked(camera: Camera) -> list[str]:
    """Frigate's names of the labels that the default detector has too."""
    track = camera["objects.track"]
    labels = list(dict.fromkeys(track.words() if track.node.value is not None else ["person"]))
    if unknown := [label for label in labels if _ours(label) not in COCO_91.values()]:
        track.note(f"the default detector has no label {', '.join(unknown)}")
    return [label for label in labels if label not in unknown]


def goals_of(camera: Camera, zones: Collection[str]) -> Iterator[tuple[str, Goal]]:
    """`zones` are those whose outline was carried over."""
    name, labels = camera.own.name, tracked(camera)
    if camera["detect.enabled"].is_off():
        camera["detect.enabled"].note(f"detection is off, so {name} has no goals")
        return
    required = camera["review.alerts.required_zones"].words()
    if not required:
        yield from _by_filter(name, {"when": "appears", "camera": name}, labels, camera, None)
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
            goal: Goal = {"when": "dwells" if loitering else "enters", "camera": name, "zone": zone.name}
            goal |= {"for": f"{loitering:g}s"} if loitering else {}
            yield from _by_filter(f"{name}_{zone.name}", goal, wanted, camera, zone)


def _by_filter(
    name: str, goal: Goal, labels: list[str], camera: Camera, zone: Setting | None
) -> Iterator[tuple[str, Goal]]:
    """A goal has one threshold, so labels with different ones get a goal each."""
    groups: dict[tuple[float, float], list[str]] = {}
    for label in labels:
        groups.setdefault(_limits(label, camera, zone), []).append(_ours(label))
    for (score, size), group in groups.items():
        limits = {key: value for key, value in (("min_score", score), ("min_size", size)) if value}
        suffix = f"_{group[0].replace(' ', '_')}" if len(groups) > 1 else ""
        yield name + suffix, goal | {"label": group[0] if len(group) == 1 else group} | limits


def _limits(label: str, camera: Camera, zone: Setting | None) -> tuple[float, float]:
    """The least score and the least longer side. A zone's filters apply on top of the camera's."""

    def given(key: str) -> list[Setting]:
        found = [camera[f"objects.filters.{label}.{key}"], zone and zone[f"filters.{label}.{key}"]]
        return [setting for setting in found if setting]

    score = max(map(_score, given("threshold") + given("min_score")), default=0.0)
    area = max((_area(setting, camera) for setting in given("min_area")), default=0.0)
    # No box of that area has a shorter longer side, so nothing that Frigate let through is refused.
    return score, math.floor(math.sqrt(area) * 1000) / 1000


def _score(setting: Setting) -> float:
    if (score := setting.number() or 0.0) > 1:
        setting.note("a score runs from 0 to 1")
        return 0.0
    return score


def _area(setting: Setting, camera: Camera) -> float:
    area, size = setting.number() or 0.0, size_of(camera)
    if area >= 1 and size is None:
        setting.note(f"it is in pixels, and {camera.own.name} has no detect.width and detect.height")
        return 0.0
    return min(area / (size[0] * size[1]), 1.0) if size and area >= 1 else area


def _ours(label: str) -> str:
    return _RENAMED.get(label, label.casefold().replace("_", " "))
