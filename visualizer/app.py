"""Puts the routes together."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import Callable
from pathlib import Path

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from percept.errors import InputError, PerceptError
from visualizer.access import Access
from visualizer.archive import Archive
from visualizer.guard import Guard
from visualizer.replays import AT_ONCE
from visualizer.routes import ROUTERS
from visualizer.web import Body, as_json, decoded, refusal

_STATIC = Path(__file__).with_name("static")
_SESSION_SECONDS = 30 * 24 * 3600


class _SignIn(msgspec.Struct, frozen=True):
    token: str


def make_app(archive: Archive, access: Access, is_stopping: Callable[[], bool]) -> ASGIApp:
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.archive, app.state.replays = archive, asyncio.Semaphore(AT_ONCE)
    app.state.is_stopping = is_stopping
    for router in ROUTERS:
        app.include_router(router, prefix="/api")
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (PerceptError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    @app.api_route("/", methods=["GET", "HEAD"])
    def page(request: Request) -> Response:
        admitted = access.admits(request.headers.get("authorization", ""), request.cookies)
        return HTMLResponse((_STATIC / "index.html").read_bytes(), 200 if admitted else 401)

    @app.post("/session")
    def sign_in(request: Request, body: Body) -> Response:
        if not access.is_token(decoded(body, _SignIn).token):
            return refusal(401, "That is not the token")
        response, secure = as_json({}), request.headers.get("origin", "").startswith("https:")
        # With no path, the browser keeps the cookie to the folder in which it sees the page.
        response.set_cookie(*access.session, _SESSION_SECONDS, path=None, secure=secure, httponly=True)
        return response

    return Guard(app, access)


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(400, f"{first['loc'][-1]}: {first['msg']}")
    text = str(error)
    sentence = text if getattr(error, "file", None) else text[:1].upper() + text[1:]
    return refusal(400 if isinstance(error, InputError) else 503, sentence)
