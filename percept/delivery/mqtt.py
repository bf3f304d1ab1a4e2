"""MQTT: events, availability, zone counts, arming, and Home Assistant discovery."""

from __future__ import annotations

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from uuid import uuid4

from percept.common.errors import PerceptError
from percept.common.extras import require
from percept.common.units import parse_duration
from percept.delivery.channel import Channel, ChannelContext, DeliveryError
from percept.delivery.discovery import announcements
from percept.delivery.messages import Message, MessageType, by_camera
from percept.delivery.topics import Topics
from percept.store.site import Arming

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig

_FAREWELL = 0.2
_log = logging.getLogger("percept.delivery")


def parse_command(text: str, now: float) -> Arming:
    word, _, rest = text.strip().casefold().partition(" ")
    if word == "snooze":
        return Arming(True, now + parse_duration(rest))
    if word in ("arm", "on", "disarm", "off") and not rest:
        return Arming(word in ("arm", "on"))
    raise ValueError(text)


class Mqtt(Channel):
    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        require("mqtt", "an MQTT channel", "paho", "paho.mqtt.client")
        from percept.delivery.broker import Broker

        super().__init__(settings, config)
        self._topics = Topics(settings.topic)
        self._broker = Broker(settings, self._connected, self._heard)
        self._link: ChannelContext | None = None
        self._lock = threading.Lock()
        self._cameras = set(settings.cameras or config.cameras)
        # All of it is published again on each connection, since a broker may have forgotten it.
        self._retained = announcements(config, settings, self._topics) if settings.discovery else {}

    def start(self, link: ChannelContext | None) -> None:
        self._link = link
        # A steady id makes the broker end a stale session, and publish its will, before the new one starts.
        # Brokers need only accept 23 letters and digits.
        client_id = f"percept{(link.identity if link else uuid4().hex)[-16:]}"
        self._broker.open(client_id, (self._topics.available, "offline") if link else None)

    def send(self, message: Message, picture: Artifact | None) -> None:
        wait = self.settings.timeout
        if message.type is MessageType.TEST:
            self._broker.deliver(self._topics.test, message.body(), wait)
            return
        for camera, part in by_camera(message).items():
            self._broker.deliver(self._topics.events(camera), part.body(), wait)
            # After the event, so that a broker's size limit can't cost the alarm.
            if picture and (client := self._broker.client):
                client.publish(self._topics.picture(camera), picture.data, qos=1)

    def occupancy(self, camera: str, counts: Mapping[str, int]) -> None:
        if camera in self._cameras:
            for zone, count in counts.items():
                self._retain(self._topics.count(camera, zone), str(count))

    def mode(self, mode: str) -> None:
        self._retain(self._topics.mode, mode)

    def problem(self) -> str | None:
        return self._broker.error

    def close(self) -> None:
        if self._link and self._broker.connected(_FAREWELL):
            self._link = None
            with suppress(DeliveryError):
                self._broker.deliver(self._topics.available, b"offline", _FAREWELL, retain=True)
        self._broker.close()

    def _retain(self, topic: str, payload: str) -> None:
        with self._lock:
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                if client := self._broker.client:
                    client.publish(topic, payload, retain=True)

    def _connected(self, client: Client) -> None:
        if (link := self._link) is None:
            return
        if self.settings.commands:
            client.subscribe(self._topics.command, qos=1)
        client.subscribe(self._topics.available)
        with self._lock:
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)
        client.publish(self._topics.available, "online", qos=1, retain=True)
        link.reachable()

    def _heard(self, message: MQTTMessage) -> None:
        # A retained command would be obeyed again at every connection.
        if (link := self._link) is None or message.retain or not message.payload:
            return
        if message.topic == self._topics.available:
            # The last word of another client must not stand for this one.
            if message.payload == b"offline" and (client := self._broker.client):
                client.publish(self._topics.available, "online", qos=1, retain=True)
            return
        try:
            link.set_arming(parse_command(message.payload[:200].decode(), link.now()))
        except ValueError:
            _log.warning("%s: ignored a command; send arm, disarm or 'snooze 30m'", self.settings.name)
        except PerceptError as error:
            _log.error("%s: the command could not be kept: %s", self.settings.name, error)
