"""Turns what a Frigate camera alerts on into goals, with the limits of its zones and filters."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping

from percept.core.inputs import CREATE_SCORE
from percept.scaffold.frigate.alerts import tracked_labels
from percept.scaffold.frigate.labels import FrigateLabels
from percept.scaffold.frigate.settings import FrigateCamera, FrigateSetting
from percept.scaffold.frigate.shapes import picture_size

GoalKeys = dict[str, object]
_FRIGATE_FPS = 5.0
_ENTERS_AFTER = 0.5


def goals_of(
    camera: FrigateCamera, alerts: Mapping[str, list[str]], zones: Collection[str], labels: FrigateLabels
) -> Iterator[tuple[str, GoalKeys]]:
    """Yields the camera's goals with their names.

    `alerts` has each label's required zones, and `zones` are those whose outline was carried over.
    """
    name, tracked = camera.own.name, tracked_labels(camera)
    covered = {label: labels.covered_by(label, tracked) for label in alerts}
    anywhere = {label: covered[label] for label, required in alerts.items() if not required}
    yield from _by_thresholds(name, {"when": "appears", "camera": name}, anywhere, camera, None)
    for zone in camera.own["zones"].children():
        if zone.name not in zones:
            continue
        only = zone["objects"].words()
        allowed = [label for label in alerts if covered[label] and (not only or label in only)]
        wanted = {label: covered[label] for label in allowed if zone.name in (alerts[label] or [zone.name])}
        if wanted:
            yield from _by_thresholds(f"{name}_{zone.name}", _zone_goal(zone, camera), wanted, camera, zone)
        elif allowed:
            zone.leave_out("carried over without a goal, since it is not among the required zones")
        else:
            zone.leave_out("carried over without a goal, since none of its objects alerts")


def _zone_goal(zone: FrigateSetting, camera: FrigateCamera) -> GoalKeys:
    place = {"camera": camera.own.name, "zone": zone.name}
    inertia = (zone["inertia"].number() or 0.0) / (camera.detect("fps") or _FRIGATE_FPS)
    loitering = zone["loitering_time"].number() or 0.0
    seconds = round(max(loitering, inertia if inertia > _ENTERS_AFTER else 0.0), 2)
    return {"when": "dwells" if loitering else "enters", **place} | (
        {"for": f"{seconds:g}s"} if seconds else {}
    )


def _by_thresholds(
    name: str,
    goal: GoalKeys,
    labels: Mapping[str, list[str]],
    camera: FrigateCamera,
    zone: FrigateSetting | None,
) -> Iterator[tuple[str, GoalKeys]]:
    """Yields one goal for each set of labels with the same thresholds, since a goal has only one set."""
    groups: dict[tuple[float, float], list[str]] = {}
    for label, covered in labels.items():
        if covered:
            groups.setdefault(_thresholds(label, camera, zone), []).extend(covered)
    for (score, size), group in groups.items():
        limits = {key: value for key, value in (("min_score", score), ("min_size", size)) if value}
        suffix = f"_{group[0].replace(' ', '_')}" if len(groups) > 1 else ""
        yield name + suffix, goal | {"label": group[0] if len(group) == 1 else group} | limits


def _thresholds(label: str, camera: FrigateCamera, zone: FrigateSetting | None) -> tuple[float, float]:
    """Returns a label's `min_score` and `min_size`. A zone's filters apply on top of the camera's."""

    def given(key: str) -> list[FrigateSetting]:
        found = [camera[f"objects.filters.{label}.{key}"], zone and zone[f"filters.{label}.{key}"]]
        return [setting for setting in found if setting]

    strictest = max(given("threshold") + given("min_score"), key=_score, default=None)
    score = _score(strictest) if strictest else 0.0
    if strictest and 0 < score < CREATE_SCORE:
        strictest.note(f"Percept needs a score of {CREATE_SCORE:g}, so it may alert on less")
        score = 0.0
    area = max((_area(setting, camera) for setting in given("min_area")), default=0.0)
    # No box of that area has a shorter longer side, so nothing that Frigate let through is refused.
    return score, math.floor(math.sqrt(area) * 1000) / 1000


def _score(setting: FrigateSetting) -> float:
    if (score := setting.number() or 0.0) > 1:
        setting.note("a score runs from 0 to 1", adds_alerts=True)
        return 0.0
    return score


def _area(setting: FrigateSetting, camera: FrigateCamera) -> float:
    area, size = setting.number() or 0.0, picture_size(camera)
    if area >= 1 and size is None:
        setting.note(
            f"it is in pixels, and {camera.own.name} has no detect.width and detect.height", adds_alerts=True
        )
        return 0.0
    return min(area / (size[0] * size[1]), 1.0) if size and area >= 1 else area
