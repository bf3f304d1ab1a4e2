"""The MQTT channel: events, availability, zone counts, arming, and Home Assistant discovery."""

from __future__ import annotations

import json
import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

from percept.common.errors import PerceptError
from percept.common.extras import require
from percept.common.ids import derive_id
from percept.common.units import parse_duration
from percept.config.goal import HEALTH_GOALS
from percept.delivery.channel import Channel, ChannelContext, DeliveryError, PictureError
from percept.delivery.messages import Message, MessageType, by_camera
from percept.store.site import Arming

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig

_OFFLINE_WAIT = 0.2
"""Seconds for which closing waits to publish `offline`."""

_DiscoveryEntity = tuple[str, str, dict[str, Any]]
"""A Home Assistant entity: its platform, a name that is unique on its device, and its settings."""

# No name is ever part of a template. Home Assistant ignores what renders as nothing.
_EVENT_TEMPLATE = (
    "{% if value_json.type == 'incident.fired' %}{% set d = value_json.data %}"
    "{{ {'event_type': d.goal, 'id': d.id, 'label': d.label, 'subject': d.subject, 'at': d.at,"
    " 'reason': d.verdict.reason} | tojson }}{% endif %}"
)


log = logging.getLogger("percept.delivery")


class Mqtt(Channel):
    """Publishes messages and retained state to a broker, and takes arming commands from it."""

    handles_lost_pictures = True

    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        require("mqtt", "an MQTT channel", "paho", "paho.mqtt.client")
        from percept.delivery.channels.mqtt_connection import MqttConnection

        super().__init__(settings, config)
        self._topics = Topics(settings.topic)
        self._connection = MqttConnection(settings, self._on_connect, self._on_message)
        self._context: ChannelContext | None = None
        self._lock = threading.Lock()
        self._cameras = set(settings.cameras or config.cameras)
        # All of it is published again on each connection, since a broker may have forgotten it.
        self._retained = _discovery_payloads(config, settings, self._topics) if settings.discovery else {}

    def start(self, context: ChannelContext | None) -> None:
        self._context = context
        # A stable id makes the broker end a stale session, and publish its will, before the new one starts.
        # Brokers need only accept 23 letters and digits.
        client_id = f"percept{(context.identity if context else uuid4().hex)[-16:]}"
        self._connection.open(client_id, (self._topics.available, "offline") if context else None)

    def send(self, message: Message, picture: Artifact | None) -> None:
        wait, is_test = self.settings.timeout, message.type is MessageType.TEST
        for camera, part in by_camera(message).items():
            topic = self._topics.test if is_test else self._topics.events(camera)
            self._connection.deliver(topic, part.body(), wait)
        # After the event, so that a broker's size limit can't cost the alarm.
        if picture:
            topic = self._topics.test_picture if is_test else self._topics.picture(message.data["camera"])
            try:
                self._connection.deliver(topic, picture.data, wait)
            except DeliveryError as error:
                raise PictureError(str(error)) from None

    def occupancy(self, camera: str, counts: Mapping[str, int]) -> None:
        if camera in self._cameras:
            for zone, count in counts.items():
                self._retain(self._topics.count(camera, zone), str(count))

    def mode(self, mode: str) -> None:
        self._retain(self._topics.mode, mode)

    def problem(self) -> str | None:
        return self._connection.error

    def close(self) -> None:
        if self._context and self._connection.connected(_OFFLINE_WAIT):
            self._context = None
            with suppress(DeliveryError):
                self._connection.deliver(self._topics.available, b"offline", _OFFLINE_WAIT, retain=True)
        self._connection.close()

    def _retain(self, topic: str, payload: str) -> None:
        with self._lock:
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                if client := self._connection.client:
                    client.publish(topic, payload, retain=True)

    def _on_connect(self, client: Client) -> None:
        if (context := self._context) is None:
            return
        if self.settings.commands:
            client.subscribe(self._topics.command, qos=1)
        client.subscribe(self._topics.available)
        with self._lock:
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)
        client.publish(self._topics.available, "online", qos=1, retain=True)
        context.reachable()

    def _on_message(self, message: MQTTMessage) -> None:
        # A retained command would be obeyed again at every connection.
        if (context := self._context) is None or message.retain or not message.payload:
            return
        if message.topic == self._topics.available:
            # The last will of an earlier connection must not mark this one as offline.
            if message.payload == b"offline" and (client := self._connection.client):
                client.publish(self._topics.available, "online", qos=1, retain=True)
            return
        try:
            context.set_arming(parse_command(message.payload[:200].decode(), context.now()))
        except ValueError:
            log.warning("%s: ignored a command; send arm, disarm or 'snooze 30m'", self.settings.name)
        except PerceptError as error:
            log.error("%s: the command could not be kept: %s", self.settings.name, error)


def parse_command(text: str, now: float) -> Arming:
    """Reads `arm`, `disarm` or `snooze 30m`, or raises ValueError."""
    word, _, rest = text.strip().casefold().partition(" ")
    if word == "snooze":
        return Arming(True, now + parse_duration(rest))
    if word in ("arm", "on", "disarm", "off") and not rest:
        return Arming(word in ("arm", "on"))
    raise ValueError(text)


def _topic_level(name: str) -> str:
    """Returns a name as one level of a topic. Percent-encoding keeps different names apart."""
    return "".join(
        quote(char, safe="", errors="surrogatepass") if char in "/+#%" or not char.isprintable() else char
        for char in name
    )


@dataclass(frozen=True)
class Topics:
    """The topic names under one prefix."""

    prefix: str

    @property
    def available(self) -> str:
        return f"{self.prefix}/available"

    @property
    def mode(self) -> str:
        return f"{self.prefix}/mode"

    @property
    def command(self) -> str:
        return f"{self.prefix}/command"

    @property
    def test(self) -> str:
        return f"{self.prefix}/test"

    @property
    def test_picture(self) -> str:
        return f"{self.test}/picture"

    def events(self, camera: str) -> str:
        return f"{self.prefix}/{_topic_level(camera)}/events"

    def picture(self, camera: str) -> str:
        return f"{self.prefix}/{_topic_level(camera)}/picture"

    def count(self, camera: str, zone: str) -> str:
        return f"{self.prefix}/{_topic_level(camera)}/{_topic_level(zone)}/count"


def _slug(*names: str) -> str:
    """Returns an id of letters, digits and underscores. A hash keeps apart names that this would merge."""
    return re.sub(r"[^A-Za-z0-9]+", "_", "_".join(names)).strip("_")[:60] + derive_id("", names)[:9]


def _discovery_payloads(config: Config, settings: ChannelConfig, topics: Topics) -> dict[str, str]:
    """Returns Home Assistant's discovery payloads by topic: a device for each camera and for the watch."""
    node = _slug(topics.prefix)
    devices = [("", "Percept", _watch_entities(settings, topics))]
    for camera in settings.cameras or config.cameras:
        devices.append((camera, camera, _camera_entities(config, camera, settings, topics)))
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


def _watch_entities(settings: ChannelConfig, topics: Topics) -> Iterator[_DiscoveryEntity]:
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


def _camera_entities(
    config: Config, camera: str, settings: ChannelConfig, topics: Topics
) -> Iterator[_DiscoveryEntity]:
    plan = config.plan(camera)
    goals = [goal.name for goal in plan.goals] + list(HEALTH_GOALS)
    if kinds := [goal for goal in goals if settings.covers(camera, goal)]:
        event = {
            "state_topic": topics.events(camera),
            "event_types": kinds,
            "value_template": _EVENT_TEMPLATE,
        }
        yield "event", "Incident", event
    if settings.pictures:
        yield "image", "Picture", {"image_topic": topics.picture(camera), "content_type": "image/jpeg"}
    for zone in config.cameras[camera].zones:
        count = {"state_topic": topics.count(camera, zone)}
        yield "sensor", f"{zone} count", count | {"state_class": "measurement"}
        occupied = {"device_class": "occupancy", "value_template": "{{ 'ON' if value | int(0) else 'OFF' }}"}
        yield "binary_sensor", f"{zone} occupied", count | occupied
