"""The entities that Home Assistant discovers: a device for each camera, and one for the watch."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from percept.common.ids import derive_id
from percept.config.goal import HEALTH_GOALS
from percept.core.plan import BELIEF_CHANGED
from percept.core.scene_relations import zone_labels
from percept.delivery.channels.mqtt_topics import Topics
from percept.delivery.home_assistant.record import MAX_SENT

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.notify import ChannelConfig

_OWNER = "percept_watch"
"""The key that says which watch announced an entity. Home Assistant ignores it, and 0.1.0 had none."""

# No name is ever part of a template. Home Assistant ignores an event that renders as nothing, and keeps an
# event's attributes through a restart, so `seen` lets it drop an incident that is sent again.
_EVENT_TEMPLATE = (
    "{% set seen = this.attributes.get('seen', '').split() %}{% if value_json.key not in seen %}"
    f"{{% set seen = (seen + [value_json.key])[-{MAX_SENT}:] | join(' ') %}}"
    "{{ dict(value_json.event, seen=seen) | tojson }}{% endif %}"
)
_ANY_TEMPLATE = "{{ 'ON' if value | int(0) else 'OFF' }}"


class _DiscoveredEntity(NamedTuple):
    platform: str
    name: str
    settings: dict[str, Any]
    key: tuple[str, ...] = ()
    """What its id is made from, where the name could be that of another entity."""


def announcements(config: Config, settings: ChannelConfig, owner: str) -> dict[str, str]:
    """Returns the discovery payloads by topic."""
    topics, node = Topics(settings.topic), _slug(settings.topic)
    devices = [("", "Percept", _watch_entities(config, settings, topics))]
    for camera in settings.cameras or config.cameras:
        devices.append((camera, camera, _camera_entities(config, camera, settings, topics)))
    payloads = {}
    for camera, title, entities in devices:
        device = {"identifiers": [f"{node}_{_slug(camera)}"], "name": title, "manufacturer": "Percept"}
        for entity in entities:
            object_id = _slug(camera, entity.platform, *(entity.key or (entity.name,)))
            common = {
                "name": entity.name,
                "unique_id": f"{node}_{object_id}",
                "device": device,
                "origin": {"name": "Percept"},
                _OWNER: owner,
            }
            topic = f"{settings.discovery_prefix}/{entity.platform}/{node}/{object_id}/config"
            payloads[topic] = json.dumps(common | entity.settings)
    return payloads


def announcement_filter(settings: ChannelConfig) -> str:
    """Returns the topic filter for all that was ever announced under the channel's `topic`."""
    return f"{settings.discovery_prefix}/+/{_slug(settings.topic)}/+/config"


def is_announced_by(owner: str, payload: str) -> bool:
    """Returns whether Percept announced this entity, and no other watch has put its name to it."""
    try:
        entity = json.loads(payload)
        return bool(entity["origin"]["name"] == "Percept" and entity.get(_OWNER, owner) == owner)
    except (ValueError, LookupError, TypeError):
        return False


def zone_topics(payload: str, prefix: str) -> set[str]:
    """Returns the retained topics of a camera or a zone that an announced entity reads."""
    pattern = rf"{re.escape(prefix)}/[^+#]+/(count|occupied|available)"
    try:
        entity = json.loads(payload)
        read = [entity.get("state_topic", ""), *(each["topic"] for each in entity.get("availability", ()))]
        return {topic for topic in read if re.fullmatch(pattern, topic)}
    except (LookupError, TypeError):
        return set()


def _slug(*names: str) -> str:
    """Returns an id of letters, digits and underscores. A hash keeps apart names that this would merge."""
    return re.sub(r"[^A-Za-z0-9]+", "_", "_".join(names)).strip("_")[:60] + derive_id("", names)[:9]


def _watch_entities(config: Config, settings: ChannelConfig, topics: Topics) -> Iterator[_DiscoveredEntity]:
    available = {"availability_topic": topics.available}
    arming, site_mode = (available | {"state_topic": topic} for topic in (topics.mode, topics.site_mode))
    yield _DiscoveredEntity("sensor", "Mode", arming)
    if not settings.commands:
        yield _DiscoveredEntity("sensor", "Site mode", site_mode)
        return
    command = available | {"command_topic": topics.command}
    switch = {
        "value_template": "{{ 'arm' if value == 'armed' else 'disarm' }}",
        "payload_on": "arm",
        "payload_off": "disarm",
    }
    yield _DiscoveredEntity("switch", "Armed", arming | command | switch)
    yield _DiscoveredEntity("button", "Snooze 30 minutes", command | {"payload_press": "snooze 30m"})
    select = {"options": config.mode_rules.names, "command_template": "mode {{ value }}"}
    yield _DiscoveredEntity("select", "Site mode", site_mode | command | select)


def _camera_entities(
    config: Config, camera: str, settings: ChannelConfig, topics: Topics
) -> Iterator[_DiscoveredEntity]:
    plan = config.plan(camera)
    goals = [*(goal.name for goal in plan.goals), *HEALTH_GOALS, BELIEF_CHANGED]
    # These two stay available while the camera does not see, since that is an incident too.
    relayed = {"availability_topic": topics.home_assistant_available, "qos": 1}
    if kinds := [goal for goal in goals if settings.covers(camera, goal)]:
        event = {"event_types": kinds, "value_template": _EVENT_TEMPLATE}
        yield _DiscoveredEntity(
            "event", "Incident", relayed | event | {"state_topic": topics.home_assistant_incident(camera)}
        )
    if settings.pictures:
        image = {"image_topic": topics.home_assistant_image(camera), "content_type": "image/jpeg"}
        yield _DiscoveredEntity("image", "Picture", relayed | image)
    seeing = {
        "availability": [{"topic": topics.available}, {"topic": topics.camera_available(camera)}],
        "availability_mode": "all",
    }
    number, presence = seeing | {"state_class": "measurement"}, seeing | {"device_class": "occupancy"}
    for zone, labels in zone_labels(plan).items():
        yield _DiscoveredEntity(
            "sensor", f"{zone} count", number | {"state_topic": topics.count(camera, zone)}
        )
        occupied = presence | {"state_topic": topics.occupied(camera, zone)}
        yield _DiscoveredEntity("binary_sensor", f"{zone} occupied", occupied)
        for label in labels:
            count, key = {"state_topic": topics.count(camera, zone, label)}, (zone, label)
            yield _DiscoveredEntity("sensor", f"{zone} {label} count", number | count, key)
            any_there = presence | count | {"value_template": _ANY_TEMPLATE}
            yield _DiscoveredEntity("binary_sensor", f"{zone} {label}", any_there, key)
