"""Provides small servers on loopback that misbehave, and a relay that loses an RTSP camera's packets."""

import base64
import hashlib
import re
import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from urllib.request import parse_http_list, parse_keqv_list

from tests.sources.live.rig import HOST, free_udp_pair


@contextmanager
def serving(talk, certificate=None):
    """Calls `talk(connection, stop)` for each client, and gives the port. A `certificate` turns TLS on."""
    stop, tls = threading.Event(), certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if tls:
        tls.load_cert_chain(certificate, certificate.with_suffix(".key"))

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                tls.wrap_socket(self.request, True) if tls else nullcontext(self.request) as link,
            ):
                talk(link, stop)

    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            stop.set()
            server.shutdown()


def silent(connection, stop):
    stop.wait()


def trickling(connection, stop):
    while not stop.wait(0.1):
        connection.sendall(b"x")


def answering(status, kind, body):
    def talk(connection, stop):
        connection.recv(4096)
        head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)

    return talk


def mjpeg(jpegs, rate, *, lengths=True):
    """Sends these pictures, and then nothing."""

    def talk(connection, stop):
        connection.recv(4096)
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=x\r\n\r\n")
        began = time.monotonic()
        for number, jpeg in enumerate(jpegs):
            stop.wait(max(began + number / rate - time.monotonic(), 0))
            length = f"Content-Length: {len(jpeg)}\r\n" if lengths else ""
            connection.sendall(f"--x\r\nContent-Type: image/jpeg\r\n{length}\r\n".encode() + jpeg + b"\r\n")
        stop.wait()

    return talk


def guarded(talk, *offers, login=("me", "hunter2")):
    """Lets HTTP or RTSP clients through to `talk` once they answer an offer: Basic, or a Digest algorithm."""

    def is_let_in(request):
        given = re.search(r"Authorization: (\w+) ([^\r]*)", request, re.IGNORECASE)
        if not given or given[1] == "Basic":
            return given and "Basic" in offers and base64.b64decode(given[2]).decode() == ":".join(login)
        fields = parse_keqv_list(parse_http_list(given[2]))

        def digest(*parts):
            return hashlib.new(fields["algorithm"].replace("-", ""), ":".join(parts).encode()).hexdigest()

        secret, target = digest(login[0], "camera", login[1]), digest(*request.split()[:2])
        return fields["response"] == digest(secret, "n", fields["nc"], fields["cnonce"], "auth", target)

    def guard(connection, stop):
        while request := connection.recv(4096).decode():
            if is_let_in(request):
                return talk(_AlreadyAsked(connection, request.encode()), stop)
            digests = 'Digest realm="camera", nonce="n", qop="auth", algorithm='
            demands = ('Basic realm="camera"' if offer == "Basic" else digests + offer for offer in offers)
            lines = [request.split()[2] + " 401 Unauthorized", *re.findall(r"CSeq: \d+", request)]
            lines += [f"WWW-Authenticate: {demand}" for demand in demands]
            connection.sendall("\r\n".join([*lines, "Content-Length: 0", "", ""]).encode())
        return None

    return guard


class _AlreadyAsked:
    def __init__(self, connection, request):
        self._connection, self._request, self.sendall = connection, request, connection.sendall

    def recv(self, size):
        request, self._request = self._request, None
        return request or self._connection.recv(size)


class Relay:
    """For `serving`. It passes on an RTP packet if `passes(packet)`, and else sends `instead`, if any.

    On TCP, what it passes on is `changed(packet)`.
    """

    def __init__(self, port):
        self._port, self.passes, self.instead = port, lambda packet: True, None
        self.changed = lambda packet: packet

    def __call__(self, client, stop):
        with socket.create_connection((HOST, self._port)) as camera:
            threading.Thread(target=self._answers, args=(camera, client), daemon=True).start()
            while (request := client.recv(4096)) and not stop.is_set():
                if asked := re.search(rb"client_port=(\d+)-\d+", request):
                    own = self._datagrams(int(asked[1]), stop)
                    request = request.replace(asked[0], b"client_port=%d-%d" % (own, own + 1))
                camera.sendall(request)
            camera.shutdown(socket.SHUT_RDWR)

    def _answers(self, camera, client):
        with suppress(OSError), camera.makefile("rb") as stream:
            while first := stream.read(1):
                if first != b"$":
                    client.sendall(first + stream.readline())
                    continue
                head = stream.read(3)
                packet = stream.read(int.from_bytes(head[1:]))
                if head[:1] != b"\0":
                    client.sendall(b"$" + head + packet)
                elif self.passes(packet):
                    packet = self.changed(packet)
                    client.sendall(b"$\0" + len(packet).to_bytes(2) + packet)
                elif self.instead:
                    client.sendall(b"$\1" + len(self.instead).to_bytes(2) + self.instead)

    def _datagrams(self, client_port, stop):
        inlet = socket.socket(type=socket.SOCK_DGRAM)
        inlet.bind((HOST, free_udp_pair()))
        inlet.settimeout(0.1)

        def forward():
            with inlet:
                while not stop.is_set():
                    with suppress(OSError):
                        if self.passes(packet := inlet.recv(2048)):
                            inlet.sendto(packet, (HOST, client_port))

        threading.Thread(target=forward, daemon=True).start()
        return inlet.getsockname()[1]
