"""Puts the routes together into an app, and serves it until it is stopped."""

from __future__ import annotations

import asyncio
import errno
import mimetypes
import os
import socket
from collections.abc import Callable
from pathlib import Path

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from percept.cli.output import note, say
from percept.cli.signals import stop_on_signals
from percept.common.errors import InputError, PerceptError
from percept.find.background import BackgroundFinder
from visualizer import buttons
from visualizer.access import Access, AccessMiddleware
from visualizer.routes import ROUTERS
from visualizer.viewed_state import ViewedState
from visualizer.web import MAX_CONCURRENT_REPLAYS, Body, decode_body, error_response, json_response

_STATIC = Path(__file__).with_name("static")
_SESSION_SECONDS = 30 * 24 * 3600


class _SignInBody(msgspec.Struct, frozen=True):
    token: str


def make_app(viewed: ViewedState, access: Access, is_stopping: Callable[[], bool]) -> ASGIApp:
    """Returns the ASGI app: the API, the static files and the sign-in, behind the access rules."""
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.viewed, app.state.replays = viewed, asyncio.Semaphore(MAX_CONCURRENT_REPLAYS)
    app.state.is_stopping, app.state.finder = is_stopping, BackgroundFinder(viewed.state)
    for router in ROUTERS:
        app.include_router(router, prefix="/api")
    app.include_router(buttons.router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (PerceptError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _handle_error)

    @app.api_route("/", methods=["GET", "HEAD"])
    def page(request: Request) -> Response:
        return HTMLResponse((_STATIC / "index.html").read_bytes(), 200 if request.scope["role"] else 401)

    @app.get("/session")
    def get_session(request: Request) -> Response:
        signed_in = any(name in request.cookies for name, _ in access.sessions.values())
        return json_response({"role": request.scope["role"], "signed_in": signed_in})

    @app.post("/session")
    def sign_in(request: Request, body: Body) -> Response:
        if (role := access.role_of_token(decode_body(body, _SignInBody).token)) is None:
            return error_response(401, "That is not the token") if access.sessions else json_response({})
        response = json_response({"role": role})
        secure = request.headers.get("origin", "").startswith("https:")
        # With no path, the browser keeps the cookie to the folder in which it sees the page.
        response.set_cookie(*access.sessions[role], _SESSION_SECONDS, path=None, secure=secure, httponly=True)
        return response

    @app.delete("/session")
    def sign_out() -> Response:
        response = json_response({})
        for name, _ in access.sessions.values():
            response.set_cookie(name, "", max_age=0, path=None, httponly=True)
        return response

    return AccessMiddleware(app, access)


async def _handle_error(_: Request, error: Exception) -> Response:
    """Turns an error into a JSON response with a sentence that a page can show."""
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return error_response(400, f"{first['loc'][-1]}: {first['msg']}")
    text = str(error)
    sentence = text if getattr(error, "file", None) else text[:1].upper() + text[1:]
    return error_response(400 if isinstance(error, InputError) else 503, sentence)


def listen(host: str, port: int) -> socket.socket:
    """Opens the listening socket, or raises an InputError that says why it cannot."""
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
    """Returns the address at which a browser on this machine reaches the socket."""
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
    """Prints the address, and serves until a signal stops it."""
    server = make_server(viewed, access)
    access.warn_of_risks()

    def stop() -> None:
        server.should_exit = True

    with stop_on_signals(stop):
        note(f"Showing {viewed.trace or viewed.state.folder}. Ctrl-C stops.")
        say(url_of(listener))
        if link := access.setup_link(url_of(listener)):
            note(f"To change cameras, goals and channels: {link}")
        if access.public_url:
            note(f"Through the proxy: {access.public_url}/")
        server.run([listener])
