"""A connection to an MQTT broker that reconnects by itself."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from percept.common.deadline import reset_connection
from percept.common.network import cause_of
from percept.delivery.channel import DeliveryError, UnreachableError, backoff, channel_tls

if TYPE_CHECKING:
    from percept.config.notify import ChannelConfig

KEEPALIVE = 30
LONGEST_PAUSE = 10.0
_NO_ANSWER = "cannot connect: no answer in time"
_POLL_EVERY = 0.05
_GOODBYE_WAIT = 0.5
_OFFLINE_WAIT = 0.2
"""Seconds for which closing waits to publish `offline`."""


class MqttConnection:
    """Keeps a client connected, on a thread of its own.

    Each connection gets a new client, since an old one would resend by itself what the outbox also retries.
    """

    def __init__(
        self,
        settings: ChannelConfig,
        on_connect: Callable[[Client], None],
        on_message: Callable[[Client, MQTTMessage], None],
    ) -> None:
        self._settings, self._url = settings, urlsplit(settings.target)
        self._tls = channel_tls(settings) if self._url.scheme == "mqtts" else None
        self._on_connect, self._on_message = on_connect, on_message
        self.client: Client | None = None
        """Set while connected."""
        self.error: str | None = None
        self._tried, self._closing, self._lost = threading.Event(), threading.Event(), threading.Event()
        self._beginning = threading.Lock()
        """Keeps messages behind `online`, since a subscriber may ignore those of a sender that is offline."""
        self._failures = 0
        self._available_topic: str | None = None
        self._thread: threading.Thread | None = None

    def open(self, identity: str, available_topic: str | None) -> None:
        """Starts connecting. The topic says `online` while connected, and else `offline`."""
        # A stable id makes the broker end a stale session, and publish its will, before the new one starts.
        # Brokers need only accept 23 letters and digits.
        self._client_id, self._available_topic = f"percept{identity[-16:]}", available_topic
        self._thread = threading.Thread(target=self._run, name="percept-broker", daemon=True)
        self._thread.start()

    def connected(self, wait: float) -> Client | None:
        """Returns the client if it is connected. It waits only for the very first connection."""
        self._tried.wait(wait)
        with self._beginning:
            return self.client

    def deliver(self, topic: str, payload: bytes, wait: float, *, retain: bool = False) -> None:
        """Publishes at QoS 1, and returns once the broker has acknowledged it."""
        deadline = time.monotonic() + wait
        if (client := self.connected(wait)) is None:
            raise UnreachableError(self.error or _NO_ANSWER)
        receipt = client.publish(topic, payload, qos=1, retain=retain)
        with suppress(RuntimeError, ValueError):
            while not receipt.is_published() and self.client is client and time.monotonic() < deadline:
                receipt.wait_for_publish(_POLL_EVERY)
            if receipt.is_published():
                return
        # A broker that trickles bytes passes for alive, and all that follows would wait behind this message.
        if self.client is client:
            self.client, self.error = None, "the broker stopped answering"
            _reset(client)
        # Not UnreachableError: a broker may disconnect over one message, and others must get past it.
        raise DeliveryError("the broker did not acknowledge it")

    def close(self) -> None:
        if (topic := self._available_topic) and self.connected(_OFFLINE_WAIT):
            self._available_topic = None
            with suppress(DeliveryError):
                self.deliver(topic, b"offline", _OFFLINE_WAIT, retain=True)
        self._closing.set()
        self._lost.set()
        if self._thread:
            self._thread.join(1)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._stay_connected(self._new_client())
            except (OSError, ValueError) as error:
                self.error = f"cannot connect: {cause_of(error)}"
            self._tried.set()
            self._failures += 1
            self._closing.wait(backoff(self._failures, LONGEST_PAUSE))

    def _new_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        client.connect_timeout, client.suppress_exceptions = self._settings.timeout, True
        if user := self._settings.username or unquote(self._url.username or ""):
            client.username_pw_set(user, self._settings.password or unquote(self._url.password or "") or None)
        if self._tls:
            client.tls_set_context(self._tls)
        if topic := self._available_topic:
            client.will_set(topic, "offline", qos=1, retain=True)
        return client

    def _begin(self, client: Client) -> None:
        with self._beginning:
            self.client = client
            self._on_connect(client)
            if topic := self._available_topic:
                client.subscribe(topic)
                client.publish(topic, "online", qos=1, retain=True)

    def _receive(self, client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.topic != self._available_topic:
            self._on_message(client, message)
        elif message.payload == b"offline" and not message.retain:
            # The last will of an earlier connection must not mark this one as offline.
            client.publish(message.topic, "online", qos=1, retain=True)

    def _stay_connected(self, client: Client) -> None:
        lost = self._lost = threading.Event()
        answered, ended = threading.Event(), threading.Event()
        refusals = []

        def on_connect(_client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
            if reason.is_failure:
                refusals.append(f"the broker refused the connection: {str(reason).lower()}")
                lost.set()
                answered.set()
                return
            self.error, self._failures = None, 0
            answered.set()
            try:
                self._begin(client)
            finally:
                self._tried.set()

        def on_disconnect(*_: Any) -> None:
            for event in lost, answered, ended:
                event.set()

        client.on_connect, client.on_disconnect = on_connect, on_disconnect
        client.on_message = self._receive
        client.connect(self._url.hostname or "", self._url.port or (8883 if self._tls else 1883), KEEPALIVE)
        client.loop_start()
        if not answered.wait(self._settings.timeout):
            refusals.append(_NO_ANSWER)
            lost.set()
        while not self._closing.is_set() and not lost.wait(KEEPALIVE) and client.is_connected():
            pass
        if refusals or self.client is client or not self.error:
            self.error = refusals[0] if refusals else "the broker closed the connection"
        self.client = None
        client.disconnect()
        # The client's thread ends only once all is written, which a broker that does not read never allows.
        if not ended.wait(_GOODBYE_WAIT):
            _reset(client)
        client.loop_stop()
        # Without its cycle through these, the client closes its sockets now and not at some collection.
        client.on_connect = client.on_disconnect = client.on_message = None


def _reset(client: Client) -> None:
    if isinstance(connection := client.socket(), socket.socket):
        reset_connection(connection)
