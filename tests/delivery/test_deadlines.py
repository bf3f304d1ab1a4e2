"""No peer holds a channel beyond its timeout, however slowly it sends or reads."""

import socket
import sys
import threading
import time
from contextlib import closing, suppress

import pytest

from evidence import Artifact
from percept.common.deadline import call_within
from percept.delivery.channel import PictureError, UnreachableError, attempt, make_channel
from percept.delivery.messages import message_of
from tests.delivery.rig import config_of, incident

TIMEOUT = 0.3
LATEST = 5.0
"""Far beyond the timeout, for a busy machine. The peers would go on for ever."""
OK = b"HTTP/1.1 200 OK\r\n"
ACCEPTED = b"\x20\x02\x00\x00"


class Peer:
    """Serves each connection with the next of `scripts`, and then with the last."""

    def __init__(self, *scripts):
        self.server = socket.create_server(("127.0.0.1", 0))
        self.host, self.scripts = f"127.0.0.1:{self.server.getsockname()[1]}", list(scripts)
        self.dropped = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self.server.accept()
                script = self.scripts.pop(0) if len(self.scripts) > 1 else self.scripts[0]
                threading.Thread(target=self._serve, args=(connection, script), daemon=True).start()

    def _serve(self, connection, script):
        with connection, suppress(OSError):
            script(connection)
        self.dropped.set()

    def close(self):
        with suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()


def trickles(start, piece=b"x", *, listens=True):
    def script(connection):
        if listens:
            connection.recv(65536)
        connection.sendall(start)
        while True:
            connection.sendall(piece)
            time.sleep(0.02)

    return script


def reads_slowly(connection):
    while connection.recv(65536):
        time.sleep(0.02)


def answers(connection):
    connection.recv(65536)
    connection.sendall(OK + b"content-length: 0\r\n\r\n")
    connection.recv(65536)


def channel_to(kind, url, timeout=TIMEOUT):
    config = config_of([{kind: url, "timeout": timeout}])
    channel = make_channel(*config.channels.values(), config)
    channel.start(None)
    return closing(channel)


def send(channel, picture=None, **keys):
    began = time.monotonic()
    failure = attempt(channel, message_of(incident(0)), picture, **keys)
    assert time.monotonic() - began < LATEST
    return failure


@pytest.mark.parametrize(
    ("kind", "url", "script"),
    [
        ("webhook", "http://HOST", trickles(b"HTTP/1.1 200 ")),
        ("webhook", "http://HOST", trickles(OK + b"x-slow: ")),
        ("webhook", "http://HOST", trickles(b"", b"HTTP/1.1 102 Processing\r\n\r\n")),
        ("webhook", "https://HOST", trickles(b"\x16\x03\x03\x30\x00")),
        ("apprise", "json://HOST", trickles(OK + b"x-slow: ")),
        ("apprise", "form://HOST", trickles(OK + b"\r\n")),
        ("apprise", "mailto://HOST?from=a@example.com&mode=insecure", trickles(b"220", listens=False)),
    ],
)
def test_a_trickled_answer_ends_at_the_timeout_and_loses_its_connection(kind, url, script):
    with closing(Peer(script)) as peer, channel_to(kind, url.replace("HOST", peer.host)) as channel:
        if kind == "apprise":
            channel._service.request_rate_per_sec = 0
        failure = send(channel)
        assert "no answer in time" in str(failure)
        assert isinstance(failure, UnreachableError) == url.startswith("https")
        assert peer.dropped.wait(LATEST)


def test_a_status_in_time_is_a_delivery_however_slow_the_body():
    script = trickles(OK + b"content-length: 60000\r\n\r\n")
    with closing(Peer(script)) as peer, channel_to("webhook", f"http://{peer.host}") as channel:
        assert send(channel) is None


@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("apprise", "form")])
def test_a_picture_that_is_read_too_slowly_is_left_out(kind, scheme):
    picture = Artifact("ev_0", "image/jpeg", bytes(20_000_000), "")
    with closing(Peer(reads_slowly, answers)) as peer, channel_to(kind, f"{scheme}://{peer.host}") as channel:
        failure = send(channel, picture)
        assert (type(failure), str(failure)) == (PictureError, "no answer in time")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a socket's bytes")
def test_an_endless_answer_ends_long_before_it_fills_the_memory():
    script = trickles(OK + b"\r\n", bytes(4_000_000))
    with closing(Peer(script)) as peer, channel_to("apprise", f"json://{peer.host}", 2 * LATEST) as channel:
        assert send(channel) is not None


def test_late_work_cannot_connect_any_more():
    go, refused = threading.Event(), threading.Event()

    def work():
        go.wait()
        try:
            socket.create_connection(peer.server.getsockname()).close()
        except TimeoutError:
            refused.set()

    with closing(Peer(answers)) as peer:
        with pytest.raises(TimeoutError):
            call_within(0.01, work)
        go.set()
        assert refused.wait(LATEST)


def acknowledges(connection):
    connection.recv(65536)
    connection.sendall(ACCEPTED)
    while (packet := connection.recv(65536))[:1] == b"\x32":
        after_topic = packet.index(b"/events") + len(b"/events")
        connection.sendall(b"\x40\x02" + packet[after_topic : after_topic + 2])


@pytest.mark.parametrize("start", [b"\x20\xff\xff\x7f", ACCEPTED + b"\x30\xff\xff\x7f"])
def test_a_broker_that_trickles_is_given_a_new_connection(start):
    with closing(Peer(trickles(start), acknowledges)) as peer, channel_to("mqtt", peer.host) as channel:
        assert send(channel) is not None
        assert peer.dropped.wait(LATEST)
        deadline = time.monotonic() + LATEST
        while send(channel) is not None:
            assert time.monotonic() < deadline
            time.sleep(0.02)
