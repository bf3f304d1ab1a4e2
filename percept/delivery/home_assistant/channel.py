"""The channel that announces entities to Home Assistant, and sends it incidents while it listens."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from percept.common.ids import derive_id
from percept.delivery.channel import (
    Channel,
    ChannelContext,
    DeliveryError,
    PictureError,
    RejectedError,
    UnreachableError,
)
from percept.delivery.channels.mqtt_connection import MqttConnection
from percept.delivery.channels.mqtt_topics import Topics
from percept.delivery.home_assistant import entities
from percept.delivery.home_assistant.record import RecordFile
from percept.delivery.messages import Message, MessageType

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.delivery.home_assistant.relay import Relay

log = logging.getLogger("percept.delivery")

UNSURE_FOR = 3600.0
"""Seconds after which Home Assistant is taken to be back, if the watch may have missed its birth message."""
DISCOVERY_TIME = 2.0
"""Seconds that Home Assistant gets to subscribe for an entity that is new or has changed."""
PICTURE_TIME = 0.2
"""Seconds that an automation gets to save a picture before the camera's next replaces it."""
_ATTRIBUTES = "id", "camera", "zone", "label", "subject", "at", "held", "url"


class HomeAssistant(Channel):
    """Has a connection of its own, so that nothing that it sends can disturb the MQTT channel's."""

    handles_lost_pictures = for_people = True

    def __init__(
        self, settings: ChannelConfig, config: Config, owner: str, folder: Path, relay: Relay
    ) -> None:
        super().__init__(settings, config)
        self.public_url = config.public_url
        self._owner, self._relay, self._topics = owner, relay, Topics(settings.topic)
        self._path = folder / f"{derive_id('channel', settings.name)}.json"
        self._status_topic = f"{settings.discovery_prefix}/status"
        self._connection = MqttConnection(settings, self._on_connect, self._on_message)
        self._announcements = entities.announcements(config, settings, owner)
        # Another channel of this watch may have the same broker and topic, and other cameras.
        self._in_use = {
            topic: payload
            for other in config.channels.values()
            if other.kind == "mqtt" and other.discovery
            for topic, payload in entities.announcements(config, other, owner).items()
        }
        self._zone_topics = set[str]().union(
            *(entities.zone_topics(payload, settings.topic) for payload in self._in_use.values())
        )
        self._listens: bool | None = None
        """What Home Assistant has said on this connection, if anything."""
        self._new_to_broker: set[str] = set()
        self._connected_at = 0.0
        self._shown_at: dict[str, float] = {}
        self._offered: dict[str, int] = {}
        """The waiting incidents that were sent in case it is back, each with its place in the order."""

    def start(self, context: ChannelContext | None) -> None:
        assert context is not None
        self._context, self._file = context, RecordFile(self._path)
        self._connection.open(context.identity, self._topics.home_assistant_available)

    def send(self, message: Message, picture: Artifact | None) -> None:
        if message.type is not MessageType.FIRED:
            raise RejectedError("Home Assistant takes only incidents")
        if self._listens is False:
            raise UnreachableError("Home Assistant is offline")
        is_unsure, lost = self._may_be_offline(), None
        if not is_unsure and self._offered:
            # Each has backed off by itself, so they are put back in order, and this one may have to wait.
            place, self._offered = self._offered.get(message.id), {}
            self._context.reachable()
            if place:
                raise UnreachableError("Home Assistant is back, and gets earlier incidents first")
        if not (is_unsure and message.id in self._offered):
            lost = self._publish(message, picture)
        if is_unsure:
            self._offered.setdefault(message.id, len(self._offered))
            raise DeliveryError("Home Assistant was offline when last heard from")
        with self._file.editing() as record:
            record.sent = [each for each in record.sent if each[1].id != message.id]
            record.sent.append((now := self._context.now(), message))
            if self._listens:
                record.was_listening(now)
        if lost:
            raise lost

    def close(self) -> None:
        self._connection.close()

    def _may_be_offline(self) -> bool:
        record = self._file.record
        since = record.unsure_since
        return record.offline and (since is None or abs(self._context.now() - since) < UNSURE_FOR)

    def _publish(self, message: Message, picture: Artifact | None) -> PictureError | None:
        """Publishes the picture and then the event. Returns why the picture was lost, if it was."""
        camera, wait, lost = message.data["camera"], self.settings.timeout, None
        if self._connection.connected(wait):
            _wait_while_before(self._connected_at + DISCOVERY_TIME, lambda: bool(self._new_to_broker))
        image_topic = self._topics.home_assistant_image(camera)
        try:
            if self.settings.pictures:
                time.sleep(max(0.0, self._shown_at.pop(camera, 0.0) + PICTURE_TIME - time.monotonic()))
                lost = self._show(image_topic, picture) if picture else None
                if lost or not picture:
                    # The entity must not go on showing the picture of the incident before.
                    self._connection.deliver(image_topic, b"", wait)
            event = self._event(message, has_picture=bool(picture and not lost))
            self._connection.deliver(self._topics.home_assistant_incident(camera), event, wait)
        except DeliveryError as error:
            raise UnreachableError(str(error)) from None  # So that no later incident overtakes this one.
        if picture:
            self._shown_at[camera] = time.monotonic()
        return lost

    def _show(self, topic: str, picture: Artifact) -> PictureError | None:
        try:
            self._connection.deliver(topic, picture.data, self.settings.timeout)
        except UnreachableError:
            raise
        except DeliveryError as error:
            # A broker disconnects a client that exceeds its size limit.
            deadline = time.monotonic() + self.settings.timeout
            _wait_while_before(deadline, lambda: self._connection.client is None)
            return PictureError(str(error))
        return None

    def _event(self, message: Message, *, has_picture: bool) -> bytes:
        data = message.data
        event = {name: data.get(name) for name in _ATTRIBUTES} | {
            "event_type": data["goal"],
            "headline": data.get("headline") or data["goal"],
            "reason": data["verdict"]["reason"],
            "picture": has_picture,
        }
        # The same recording, watched into another state, has the same ids and is no repeat.
        return msgspec.json.encode({"key": derive_id("", self._owner, message.id)[-8:], "event": event})

    def _on_connect(self, client: Client) -> None:
        self._listens, self._connected_at = None, time.monotonic()
        self._new_to_broker = set(self._announcements)
        with self._file.editing() as record:
            if record.offline and record.unsure_since is None:
                record.unsure_since = self._context.now()
        client.subscribe([(self._status_topic, 1), (entities.announcement_filter(self.settings), 0)])
        for topic, payload in self._announcements.items():
            client.publish(topic, payload, retain=True)

    def _on_message(self, client: Client, message: MQTTMessage) -> None:
        if message.topic != self._status_topic:
            if message.retain:
                self._on_earlier_announcement(client, message.topic, message.payload.decode(errors="replace"))
        elif message.payload in (b"online", b"offline"):
            if message.retain:
                self._on_earlier_status(offline=message.payload == b"offline")
            elif message.payload == b"online":
                self._on_birth(client)
            else:
                self._on_will()

    def _on_earlier_announcement(self, client: Client, topic: str, text: str) -> None:
        if self._announcements.get(topic) == text:
            self._new_to_broker.discard(topic)
        elif topic not in self._in_use and entities.is_announced_by(self._owner, text):
            with self._file.editing() as record:
                record.removed[topic] = text
            for unused in topic, *entities.zone_topics(text, self.settings.topic) - self._zone_topics:
                client.publish(unused, b"", retain=True)

    def _on_earlier_status(self, *, offline: bool) -> None:
        """A retained status may be out of date, so it is never a reason not to send."""
        with self._file.editing() as record:
            if record.offline != offline:
                record.offline, record.unsure_since = offline, self._context.now() if offline else None
        self._context.reachable()

    def _on_will(self) -> None:
        self._listens = False
        with self._file.editing() as record:
            if not record.offline:
                record.was_listening(self._context.now())
            record.offline, record.unsure_since = True, None

    def _on_birth(self, client: Client) -> None:
        """Home Assistant has subscribed to all that is announced. It is sent what it may have missed."""
        oldest = self._context.now() - self.settings.retry_for
        with self._file.editing() as record:
            self._relay.put_back([message for at, message in record.sent if at >= oldest])
            # It forgets an entity only if it is running, and knows of the entity, when that is withdrawn.
            for topic in record.removed.keys() - self._in_use.keys():
                client.publish(topic, record.removed[topic])
                client.publish(topic, b"")
            record.offline, record.unsure_since, record.sent, record.removed = False, None, [], {}
        self._listens = True
        self._context.reachable()


def _wait_while_before(deadline: float, condition: Callable[[], bool]) -> None:
    while condition() and time.monotonic() < deadline:
        time.sleep(0.01)
