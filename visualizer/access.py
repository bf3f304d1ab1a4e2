"""Decides who may make a request, by its Host, its Origin and its token, and adds the security headers."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
import logging
import os
import secrets
import socket
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from urllib.parse import quote, unquote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.delivery import links
from percept.store.state import State
from visualizer.web import error_response

log = logging.getLogger("percept.view")

SETUP_API = "/api/setup"
_PROXY_HEADERS = {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip"}
_SHORT_TOKEN = 16
_PORTS = {"http": 80, "https": 443}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self';"
        " manifest-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none';"
        " frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.casefold() == "localhost"


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        name = (parts.hostname or "").encode("idna").decode()
        return (parts.scheme, name, parts.port or _PORTS[parts.scheme]) if name else None
    except (ValueError, KeyError):
        return None


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(secret))


def setup_token(state: State) -> str | None:
    """Returns `$PERCEPT_SETUP_TOKEN`, or else the state's own, which is made at its first use."""
    if given := os.environ.get("PERCEPT_SETUP_TOKEN", "").strip():
        return given
    path = state.folder / "setup.token"
    try:
        if not path.exists():
            state.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, secrets.token_urlsafe(24).encode(), private=True)
        return path.read_text(errors="replace").strip() or None
    except OSError as error:
        log.warning("nothing can be set up in the browser: %s: %s", path, error.strerror)
        return None


class Role(StrEnum):
    VIEWER = "viewer"
    SETUP = "setup"


@dataclass(frozen=True)
class Access:
    """The address that the server listens on, its token, and its public URL behind a proxy."""

    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    public_url: str | None = None
    setup_token: str | None = field(default=None, repr=False)
    """It also allows changing the cameras, the goals and the channels, which `token` never does."""

    @classmethod
    def of(cls, host: str, token: str | None, public_url: str | None) -> Access:
        """Checks the settings. Any address but loopback needs a token."""
        token = (token or "").strip() or None
        if token is None and not is_loopback(host):
            raise InputError(
                f"others could reach the cameras on '{host}', so it needs a token",
                hint="Set $PERCEPT_TOKEN, or give --token",
            )
        if public_url and (_origin(public_url) is None or set(public_url) & set("?#@ ")):
            raise InputError(
                "the public URL is not a plain web address", hint="Write it like https://home.example/percept"
            )
        return cls(host, token, public_url and public_url.rstrip("/"))

    @cached_property
    def prefix(self) -> str:
        """The path under which a proxy serves the pages."""
        return unquote(urlsplit(self.public_url or "").path)

    @property
    def is_private(self) -> bool:
        """Whether only this machine's users can reach the pages. They then need no token for anything."""
        return self.token is None and self.public_url is None

    def warn_of_risks(self) -> None:
        if self.token is None and self.public_url:
            log.warning("with no token, whoever gets through %s can see the cameras", self.public_url)
        if self.token and len(self.token) < _SHORT_TOKEN:
            log.warning("a token of fewer than %d characters can be guessed", _SHORT_TOKEN)

    def with_setup(self, state: State) -> Access:
        """Adds the state's set-up token, where one is needed."""
        return self if self.is_private else replace(self, setup_token=setup_token(state))

    def setup_link(self, url: str) -> str | None:
        """Returns the address that signs a browser in for the set-up. A fragment reaches no server's log."""
        return self.setup_token and f"{url}#/setup?{urlencode({'token': self.setup_token})}"

    @cached_property
    def sessions(self) -> dict[Role, tuple[str, str]]:
        """Each token's cookie. Ports share cookies, so each token has a name of its own."""
        digests = {
            role: hashlib.pbkdf2_hmac("sha256", _bytes(token), b"percept view", 50_000).hex()
            for role, token in self._tokens.items()
        }
        return {role: (f"percept_{digest[:8]}", digest[8:]) for role, digest in digests.items()}

    @property
    def _tokens(self) -> dict[Role, str]:
        tokens = {Role.SETUP: self.setup_token, Role.VIEWER: self.token}
        return {role: token for role, token in tokens.items() if token}

    def knows_host(self, header: str) -> bool:
        """Says whether the Host header names this server.

        An unknown name may be another site's, pointed at this machine in order to read from it.
        """
        if (asked := _origin(f"http://{header}")) is None:
            return False
        name, public = asked[1], _origin(self.public_url or "")
        if is_loopback(name) or (public and name == public[1]):
            return True
        if is_loopback(self.host):
            return False
        machine = socket.gethostname().casefold()
        return _address(name) is not None or name in (self.host.casefold(), machine, f"{machine}.local")

    def knows_origin(self, origin: str, host: str) -> bool:
        """Says whether a request comes from one of this server's own pages."""
        sender = _origin(origin)
        own = (f"http://{host}", f"https://{host}", self.public_url or "")
        return sender is not None and sender in map(_origin, own)

    def role_of_token(self, given: str) -> Role | None:
        tokens = self._tokens.items()
        return next((role for role, token in tokens if _is_same(given.strip(), token)), None)

    def role_of(self, request: Request) -> Role | None:
        """Returns what a request may do, by its bearer header or its cookies."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        bearer = self.role_of_token(given) if scheme.casefold() == "bearer" else None
        for role, (name, value) in self.sessions.items():
            if role is bearer or _is_same(request.cookies.get(name, ""), value):
                return role
        if self.token is not None:
            return None
        # A proxy that signs people in was put there to let them look.
        return Role.SETUP if self.is_private and not _PROXY_HEADERS & set(request.headers) else Role.VIEWER


class AccessMiddleware:
    """Applies the `Access` rules to every request, and adds the security headers to every response."""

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
        answer = self._rejection(Request(scope))
        if answer is None and prefix and path == prefix:
            answer = RedirectResponse(f"{quote(prefix)}/")
        await (answer or self._app)(scope, receive, with_headers)

    def _rejection(self, request: Request) -> Response | None:
        headers, access, path = request.headers, self._access, request.scope["path"]
        host = headers.get("host", "")
        if not access.knows_host(host):
            return error_response(
                403, "This server does not go by that name. Give its address as --public-url"
            )
        if path.startswith(f"{links.PATH}/"):
            return None  # Such a link carries its own signature, and is pressed from another site or an app.
        if "origin" in headers and not access.knows_origin(headers["origin"], host):
            return error_response(
                403, "Another site may not ask. Behind a proxy, give its address as --public-url"
            )
        # The page and its scripts hold no data, and are needed to sign in.
        public = path in ("/", "/session", access.prefix) or path.startswith("/static/")
        role = request.scope["role"] = access.role_of(request)
        if not public and role is None:
            return error_response(401, "This needs the token", {"WWW-Authenticate": "Bearer"})
        if path.startswith(SETUP_API) and role is not Role.SETUP:
            return error_response(403, "This needs the set-up token")
        return None
