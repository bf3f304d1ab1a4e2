"""A real Mosquitto on loopback, and a client that notes all that it carries."""

import getpass
import os
import shutil
import socket
import subprocess
import threading
import time

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Listener:
    def __init__(self, port):
        self.received, subscribed = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.client.on_message = lambda _client, _data, message: self.received.append(message)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#", qos=1)
        self.client.loop_start()
        assert subscribed.wait(30)

    def on(self, topic):
        return [message for message in self.received if message.topic == topic]

    def until(self, topic, payload):
        until(lambda: [message.payload for message in self.on(topic)][-1:] == [payload])


class Mosquitto:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.file = f"mqtt://127.0.0.1:{self.port}", folder / "mosquitto.conf"
        self.process, self.listeners = None, []

    def start(self, settings="allow_anonymous true"):
        self.file.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.file], stderr=subprocess.DEVNULL)
        until(self._is_up)

    def _is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def listen(self):
        self.listeners.append(Listener(self.port))
        return self.listeners[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        for listener in self.listeners:
            listener.client.loop_stop()
