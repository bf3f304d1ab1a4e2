"""Home Assistant's MQTT discovery: a device for each camera, and one for the watch."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from percept.common.ids import derive_id
from percept.config.goal import HEALTH_GOALS

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.delivery.topics import Topics

_Entity = tuple[str, str, dict[str, Any]]
"""The platform, a name that is unique on its device, and the settings."""

# No name is ever part of a template. Home Assistant ignores what renders as nothing.
_EVENT = (
    "{% if value_json.type == 'incident.fired' %}{% set d = value_json.data %}"
    "{{ {'event_type': d.goal, 'id': d.id, 'label': d.label, 'subject': d.subject, 'at': d.at,"
    " 'reason': d.verdict.reason} | tojson }}{% endif %}"
)


def _slug(*names: str) -> str:
    """Ids take only letters, digits, - and _. The hash keeps apart the names that this would merge."""
    return re.sub(r"[^A-Za-z0-9]+", "_", "_".join(names)).strip("_")[:60] + derive_id("", names)[:9]


def announcements(config: Config, settings: ChannelConfig, topics: Topics) -> dict[str, str]:
    """Payloads by topic, all to be retained."""
    node = _slug(topics.prefix)
    devices = [("", "Percept", _of_watch(settings, topics))]
    for camera in settings.cameras or config.cameras:
        devices.append((camera, camera, _of_camera(config, camera, settings, topics)))
    payloads = {}
    for camera, title, entities in devices:
        device = {"identifiers": [f"{node}_{_slug(camera)}"], "name": title, "manufacturer": "Percept"}
        for platform, name, entity in entities:
            object_id = _slug(camera, platform, name)
            common = {
                "name": name,
                "unique_id": f"{node}_{object_id}",
                "availability_topic": topics.available,
                "device": device,
                "origin": {"name": "Percept"},
            }
            topic = f"{settings.discovery_prefix}/{platform}/{node}/{object_id}/config"
            payloads[topic] = json.dumps(common | entity)
    return payloads


def _of_watch(settings: ChannelConfig, topics: Topics) -> Iterator[_Entity]:
    yield "sensor", "Mode", {"state_topic": topics.mode}
    if settings.commands:
        switch = {
            "state_topic": topics.mode,
            "value_template": "{{ 'arm' if value == 'armed' else 'disarm' }}",
            "command_topic": topics.command,
            "payload_on": "arm",
            "payload_off": "disarm",
        }
        yield "switch", "Armed", switch
        yield "button", "Snooze 30 minutes", {"command_topic": topics.command, "payload_press": "snooze 30m"}


def _of_camera(config: Config, camera: str, settings: ChannelConfig, topics: Topics) -> Iterator[_Entity]:
    plan = config.plan(camera)
    goals = [goal.name for goal in plan.goals] + list(HEALTH_GOALS)
    if kinds := [goal for goal in goals if settings.covers(camera, goal)]:
        event = {"state_topic": topics.events(camera), "event_types": kinds, "value_template": _EVENT}
        yield "event", "Incident", event
    if settings.pictures:
        yield "image", "Picture", {"image_topic": topics.picture(camera), "content_type": "image/jpeg"}
    for zone in config.cameras[camera].zones:
        count = {"state_topic": topics.count(camera, zone)}
        yield "sensor", f"{zone} count", count | {"state_class": "measurement"}
        occupied = {"device_class": "occupancy", "value_template": "{{ 'ON' if value | int(0) else 'OFF' }}"}
        yield "binary_sensor", f"{zone} occupied", count | occupied
