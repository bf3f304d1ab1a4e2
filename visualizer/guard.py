"""Every request passes through here, and every response gets its security headers."""

from __future__ import annotations

from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from visualizer.access import Access
from visualizer.web import error_response

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


class AccessMiddleware:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                kept = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update({**_HEADERS, "Cache-Control": kept})
            await send(message)

        path, prefix = scope["path"], self._access.prefix
        # Some proxies take the prefix off, and some pass it on.
        scope = {**scope, "path": path[len(prefix) :] if path.startswith(f"{prefix}/") else path}
        answer = self._refusal(Request(scope))
        if answer is None and prefix and path == prefix:
            answer = RedirectResponse(f"{quote(prefix)}/")
        await (answer or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers, access, path = request.headers, self._access, request.scope["path"]
        host = headers.get("host", "")
        if not access.knows_host(host):
            return error_response(
                403, "This server does not go by that name. Give its address as --public-url"
            )
        if "origin" in headers and not access.knows_origin(headers["origin"], host):
            return error_response(
                403, "Another site may not ask. Behind a proxy, give its address as --public-url"
            )
        # The page and its scripts hold no data, and are needed to sign in.
        public = path in ("/", "/session", access.prefix) or path.startswith("/static/")
        if not public and not access.admits(headers.get("authorization", ""), request.cookies):
            return error_response(401, "This needs the token", {"WWW-Authenticate": "Bearer"})
        return None
