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

from percept.common.errors import InputError, PerceptError
from visualizer.access import Access
from visualizer.guard import AccessMiddleware
from visualizer.replays import AT_ONCE
from visualizer.routes import ROUTERS
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, as_json, decoded, error_response

_STATIC = Path(__file__).with_name("static")
_SESSION_SECONDS = 30 * 24 * 3600


class _SignInBody(msgspec.Struct, frozen=True):
    token: str


def make_app(viewed: ViewedState, access: Access, is_stopping: Callable[[], bool]) -> ASGIApp:
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.viewed, app.state.replays = viewed, asyncio.Semaphore(AT_ONCE)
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
        if not access.is_token(decoded(body, _SignInBody).token):
            return error_response(401, "That is not the token")
        response, secure = as_json({}), request.headers.get("origin", "").startswith("https:")
        # With no path, the browser keeps the cookie to the folder in which it sees the page.
        response.set_cookie(*access.session, _SESSION_SECONDS, path=None, secure=secure, httponly=True)
        return response

    return AccessMiddleware(app, access)


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return error_response(400, f"{first['loc'][-1]}: {first['msg']}")
    text = str(error)
    sentence = text if getattr(error, "file", None) else text[:1].upper() + text[1:]
    return error_response(400 if isinstance(error, InputError) else 503, sentence)
