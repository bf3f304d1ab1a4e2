"""The HTTP server behind `/metrics` and `/healthz`."""

from __future__ import annotations

import json
import logging
import re
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import TYPE_CHECKING, Any

from percept.common.errors import InputError, PerceptError
from percept.common.extras import require

if TYPE_CHECKING:
    from percept.store.state import State

MAX_CLIENTS = 16
_LISTEN = re.compile(r"(?:(?:\[(?P<six>[^\]\s]+)\]|(?P<host>[^:\s/\[\]]*)):)?(?P<port>[0-9]{1,5})")
_TEXT = "text/plain; charset=utf-8"
log = logging.getLogger(__name__)

_Response = tuple[HTTPStatus, str, bytes]


@contextmanager
def serve_metrics(
    listen: str, state: State, problems: Callable[[], list[str]], losses: Callable[[], list[str]] = list
) -> Iterator[str]:
    """Serves until the block ends, and yields the base URL. The functions are called from other threads."""
    host, port = parse_listen(listen)
    require("metrics", "serving metrics", "prometheus_client")
    from percept.runtime.monitoring.metrics import CONTENT_TYPE, Metrics

    metrics = Metrics(state, problems)

    def health() -> _Response:
        found = problems()
        status = HTTPStatus.SERVICE_UNAVAILABLE if found else HTTPStatus.OK
        body = {"ok": not found, "problems": found} | ({"warnings": lost} if (lost := losses()) else {})
        return status, "application/json", json.dumps(body).encode() + b"\n"

    routes = {"/metrics": lambda: (HTTPStatus.OK, CONTENT_TYPE, metrics.render()), "/healthz": health}
    try:
        server = _MetricsServer(host, port, routes)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise InputError(
            f"can't serve metrics on {listen}: {cause}",
            hint="Choose a free port on an address of this machine",
        ) from None
    with server:
        threading.Thread(
            target=server.serve_forever, args=(0.2,), name="percept-metrics", daemon=True
        ).start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{server.socket.getsockname()[1]}"
        finally:
            server.shutdown()


def parse_listen(listen: str) -> tuple[str, int]:
    """Returns the host and port. As in Prometheus's flags, `:PORT` is every address. `PORT` is loopback."""
    found = _LISTEN.fullmatch(listen.strip())
    if not found or int(found["port"]) > 65535:
        raise InputError(
            f"'{listen}' is not an address to listen on", hint="Write a port such as 9464, or 0.0.0.0:9464"
        )
    host = found["six"] or found["host"]
    return "127.0.0.1" if host is None else host or "0.0.0.0", int(found["port"])


class _MetricsServer(socketserver.ThreadingTCPServer):
    """Serves the routes to at most `MAX_CLIENTS` at once."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, host: str, port: int, routes: dict[str, Callable[[], _Response]]) -> None:
        self.routes = routes
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._slots = threading.BoundedSemaphore(MAX_CLIENTS)
        super().__init__((host, port), _MetricsHandler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            log.debug("a metrics client went away")
        finally:
            self._slots.release()


class _MetricsHandler(BaseHTTPRequestHandler):
    server: _MetricsServer
    timeout = 10

    def do_GET(self) -> None:
        status, content_type, body = self._response()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def _response(self) -> _Response:
        route = self.server.routes.get(self.path.partition("?")[0].rstrip("/"))
        if route is None:
            return HTTPStatus.NOT_FOUND, _TEXT, b"Try /metrics or /healthz\n"
        try:
            return route()
        except PerceptError as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, _TEXT, f"{error.message}\n".encode()

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since a line for each scrape would bury the watch's own."""
