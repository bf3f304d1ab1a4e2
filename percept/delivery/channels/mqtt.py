"""The MQTT channel: messages, availability, zone counts, arming and the site's mode."""

from __future__ import annotations

import logging
import threading
from typing import TYPE_CHECKING
from uuid import uuid4

from percept.common.errors import InputError, PerceptError
from percept.common.extras import require
from percept.common.units import parse_duration
from percept.core.scene_relations import Occupancy, zone_labels
from percept.delivery.channel import Channel, ChannelContext, DeliveryError, PictureError
from percept.delivery.channels.mqtt_topics import Topics
from percept.delivery.messages import Message, MessageType, by_camera
from percept.store.site import Arming

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig

log = logging.getLogger("percept.delivery")

_LONGEST_COMMAND = 1000


class Mqtt(Channel):
    """Publishes messages and retained state to a broker, and takes commands from it."""

    handles_lost_pictures = True

    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        require("mqtt", "an MQTT channel", "paho", "paho.mqtt.client")
        from percept.delivery.channels.mqtt_connection import MqttConnection

        super().__init__(settings, config)
        self._topics = Topics(settings.topic)
        self._connection = MqttConnection(settings, self._on_connect, self._on_message)
        self._context: ChannelContext | None = None
        self._lock = threading.Lock()
        self._plans = {camera: config.plan(camera) for camera in settings.cameras or config.cameras}
        # All of it is published again on each connection, since a broker may have forgotten it.
        self._retained = dict.fromkeys(map(self._topics.camera_available, self._plans), "offline")

    def start(self, context: ChannelContext | None) -> None:
        self._context = context
        if context:
            self._connection.open(context.identity, self._topics.available)
        else:
            self._connection.open(uuid4().hex, None)

    def send(self, message: Message, picture: Artifact | None) -> None:
        topics, wait = self._topics, self.settings.timeout
        own_topic = {MessageType.TEST: topics.test, MessageType.SUMMARY: topics.summary}.get(message.type)
        if own_topic:
            self._connection.deliver(own_topic, message.body(), wait)
        else:
            for camera, part in by_camera(message).items():
                self._connection.deliver(topics.events(camera), part.body(), wait)
        # After the event, so that a broker's size limit can't cost the alarm.
        if picture:
            topic = f"{own_topic}/picture" if own_topic else topics.picture(message.data["camera"])
            try:
                self._connection.deliver(topic, picture.data, wait)
            except DeliveryError as error:
                raise PictureError(str(error)) from None

    def full_occupancy(self, camera: str, occupancy: Occupancy) -> None:
        if (plan := self._plans.get(camera)) is None:
            return
        topics, state = self._topics, {}
        for zone, labels in zone_labels(plan).items():
            if (total := occupancy.totals.get(zone)) is None:
                continue
            named = {label: n for label, n in occupancy.by_label.get(zone, {}).items() if label in labels}
            takes_anything = not labels or any(goal.zone == zone and not goal.labels for goal in plan.goals)
            is_occupied = total > 0 if takes_anything else any(named.values())
            state[topics.count(camera, zone)] = str(total)
            state |= {topics.count(camera, zone, label): str(count) for label, count in named.items()}
            state[topics.occupied(camera, zone)] = "ON" if is_occupied else "OFF"
        # In this order, no count is ever available that the camera did not see.
        available = topics.camera_available(camera)
        self._retain(state | {available: "online"} if occupancy.sees else {available: "offline"} | state)

    def mode(self, mode: str) -> None:
        self._retain({self._topics.mode: mode})

    def site_mode(self, mode: str) -> None:
        self._retain({self._topics.site_mode: mode})

    def problem(self) -> str | None:
        return self._connection.error

    def close(self) -> None:
        self._connection.close()

    def _retain(self, payloads: dict[str, str]) -> None:
        with self._lock:
            for topic, payload in payloads.items():
                if self._retained.get(topic) != payload:
                    self._retained[topic] = payload
                    if client := self._connection.client:
                        client.publish(topic, payload, retain=True)

    def _on_connect(self, client: Client) -> None:
        if (context := self._context) is None:
            return
        if self.settings.commands:
            client.subscribe(self._topics.command, qos=1)
        with self._lock:
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)
        context.reachable()

    def _on_message(self, _client: Client, message: MQTTMessage) -> None:
        # A retained command would be obeyed again at every connection.
        context = self._context
        if context is None or message.topic != self._topics.command or message.retain or not message.payload:
            return
        try:
            text = message.payload[:_LONGEST_COMMAND].decode().strip()
            word, _, rest = text.partition(" ")
            if word.casefold() == "mode":
                context.set_site_mode(rest)
            else:
                context.set_arming(parse_command(text, context.now()))
        except InputError as error:
            log.warning("%s: ignored a command: %r", self.settings.name, error.message)
        except ValueError:
            examples = "arm, disarm, 'snooze 30m' or 'mode away in 2m'"
            log.warning("%s: ignored a command; send %s", self.settings.name, examples)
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
