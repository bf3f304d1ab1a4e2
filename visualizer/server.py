"""Listens, says where, and stops cleanly."""

from __future__ import annotations

import errno
import logging
import os
import socket

import uvicorn

from percept.cli.output import note, say
from percept.cli.signals import stop_on_signals
from percept.common.errors import InputError
from visualizer.access import Access
from visualizer.app import make_app
from visualizer.viewed_state import ViewedState

log = logging.getLogger("percept.view")

_SHORT_TOKEN = 16


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        if number == errno.EADDRINUSE:
            hint = "Choose another with --port, or let --port 0 pick one"
            raise InputError(f"port {port} is in use", hint=hint) from None
        cause = os.strerror(number) if number > 0 else "there is no such address"
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit this. Without it, a small answer waits 40 ms behind its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/"


def make_server(viewed: ViewedState, access: Access) -> uvicorn.Server:
    settings = uvicorn.Config(
        make_app(viewed, access, lambda: server.should_exit),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=500,
        timeout_graceful_shutdown=10,
    )
    server: uvicorn.Server = uvicorn.Server(settings)
    return server


def serve(listener: socket.socket, viewed: ViewedState, access: Access) -> None:
    server = make_server(viewed, access)
    if access.token is None and access.public_url:
        log.warning("with no token, whoever gets through %s can see the cameras", access.public_url)
    if access.token and len(access.token) < _SHORT_TOKEN:
        log.warning("a token of fewer than %d characters can be guessed", _SHORT_TOKEN)

    def stop() -> None:
        server.should_exit = True

    with stop_on_signals(stop):
        note(f"Showing {viewed.trace or viewed.state.folder}. Ctrl-C stops.")
        say(url_of(listener))
        if access.public_url:
            note(f"Through the proxy: {access.public_url}/")
        server.run([listener])
