"""Works out which labels a Frigate camera alerts on and where, in each of Frigate's versions."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from percept.scaffold.frigate.labels import FrigateLabels
from percept.scaffold.frigate.settings import FrigateCamera, FrigateSetting

_DEFAULT_ALERT_LABELS = "person", "car"
_OLDER_ZONES = "record.events", "clips", "snapshots", "mqtt"
_OLDER_LABELS = "record.events", "clips", "save_clips"
"""The sections whose `required_zones` and `objects` limited events, before `review` took that over."""
_DETECTS_ON_REQUEST_SINCE = 0, 16


def alert_zones(camera: FrigateCamera, labels: FrigateLabels, zones: Collection[str]) -> dict[str, list[str]]:
    """Returns each label that alerts, with the zones that it must enter. No zones means anywhere."""
    name = camera.own.name
    for key, what in ("detect.enabled", "detection is"), ("review.alerts.enabled", "alerts are"):
        if camera[key].is_off():
            camera[key].note(f"{what} off, so {name} has no goals")
            return {}
    if not camera["detect.enabled"] and _version(camera) >= _DETECTS_ON_REQUEST_SINCE:
        why = "it has goals, though Frigate detects nothing without 'detect.enabled'"
        camera.own.note(why, adds_alerts=True)
    alerting = _alerting_labels(camera, labels)
    required = _required_zones(camera, zones)
    if _stated(camera["review.alerts.labels"]):
        return dict.fromkeys(alerting, required)
    # Without that key, Frigate files all other labels as detections, which have limits of their own.
    others = [label for label in alerting if label not in _DEFAULT_ALERT_LABELS]
    found = {label: required for label in alerting if label not in others}
    if others and not camera["review.detections.enabled"].is_off():
        kept = _among(others, [camera["review.detections.labels"]], camera)
        found |= dict.fromkeys(
            kept, _zones_of([camera["review.detections.required_zones"]], camera, zones) or required
        )
        if kept and _version(camera):
            why = f"has goals for {', '.join(kept)}, for which Frigate made detections and no alerts"
            camera["objects.track"].note(f"{name} {why}", adds_alerts=True)
    return {label: found[label] for label in alerting if label in found}


def tracked_labels(camera: FrigateCamera) -> list[str]:
    track = camera["objects.track"]
    return list(dict.fromkeys(track.words())) if _stated(track) else ["person"]


def _alerting_labels(camera: FrigateCamera, labels: FrigateLabels) -> list[str]:
    tracked = tracked_labels(camera)
    if unknown := [label for label in tracked if not labels.is_known(label)]:
        camera["objects.track"].note(f"the default detector has no label {', '.join(unknown)}")
    known = [label for label in tracked if label not in unknown]
    return _among(known, _in_force(camera, "labels", _OLDER_LABELS, "objects"), camera)


def _among(labels: list[str], settings: list[FrigateSetting], camera: FrigateCamera) -> list[str]:
    """Returns the labels that any of the settings lists, or all of them if none is given."""
    if not (stated := [setting for setting in settings if _stated(setting)]):
        return labels
    listed = _words(stated)
    if dropped := [label for label in labels if label not in listed]:
        stated[0].note(f"{camera.own.name} has no goal for {', '.join(dropped)}, which this leaves out")
    return [label for label in labels if label in listed]


def _required_zones(camera: FrigateCamera, zones: Collection[str]) -> list[str]:
    settings = _in_force(camera, "required_zones", _OLDER_ZONES, "required_zones")
    required = _zones_of(settings, camera, zones)
    for setting in settings:
        if set(setting.words()) != set(required):
            why = f"{camera.own.name} has goals in every zone that one of its lists requires"
            setting.note(f"{why}: {', '.join(required)}", adds_alerts=True)
        elif "review" not in setting.path and _version(camera):
            setting.note("carried over as a limit on alerts, though in this Frigate it limits only pictures")
    return required


def _zones_of(settings: list[FrigateSetting], camera: FrigateCamera, zones: Collection[str]) -> list[str]:
    for setting in settings:
        if missing := [zone for zone in setting.words() if zone not in zones]:
            setting.note(f"{camera.own.name} has no usable zone {', '.join(missing)}, and so no goal for it")
    return _words(settings)


def _in_force(
    camera: FrigateCamera, key: str, sections: Iterable[str], older_key: str
) -> list[FrigateSetting]:
    """Returns the setting under `review.alerts`, or else the older ones of the sections that are not off."""
    current = camera[f"review.alerts.{key}"]
    switched_on = [each for each in sections if not camera[f"{each.partition('.')[0]}.enabled"].says_off]
    older = [setting for section in switched_on if (setting := camera[f"{section}.{older_key}"])]
    # When Frigate migrates a file, a camera's older key comes to stand above the shared `review`.
    is_overridden = not _version(camera) and not _is_own(current) and any(map(_is_own, older))
    return [current] if _stated(current) and not is_overridden else older


def _is_own(setting: FrigateSetting) -> bool:
    return setting.path[0] == "cameras"


def _stated(setting: FrigateSetting) -> bool:
    return setting.node.value is not None


def _words(settings: Iterable[FrigateSetting]) -> list[str]:
    return list(dict.fromkeys(word for setting in settings for word in setting.words()))


def _version(camera: FrigateCamera) -> tuple[int, ...]:
    """Returns the file's version, which Frigate has written into it ever since it has had `review`."""
    return tuple(map(int, re.findall(r"\d{1,9}", camera.root["version"].text())[:2]))
