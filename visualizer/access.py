"""Who may ask: the rules for Host, Origin and the token."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
import socket
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote, urlsplit

from percept.common.errors import InputError

_PORTS = {"http": 80, "https": 443}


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


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    public_url: str | None = None

    @classmethod
    def of(cls, host: str, token: str | None, public_url: str | None) -> Access:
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
        return unquote(urlsplit(self.public_url or "").path)

    @cached_property
    def session(self) -> tuple[str, str]:
        """A cookie's name and value. Ports share cookies, so each token has a name of its own."""
        digest = hashlib.pbkdf2_hmac("sha256", _bytes(self.token or ""), b"percept view", 50_000).hex()
        return f"percept_{digest[:8]}", digest[8:]

    def knows_host(self, header: str) -> bool:
        """A strange name may be another site's, pointed at this machine in order to read from it."""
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
        sender = _origin(origin)
        own = (f"http://{host}", f"https://{host}", self.public_url or "")
        return sender is not None and sender in map(_origin, own)

    def is_token(self, given: str) -> bool:
        return self.token is None or hmac.compare_digest(_bytes(given.strip()), _bytes(self.token))

    def admits(self, authorization: str, cookies: dict[str, str]) -> bool:
        scheme, _, given = authorization.partition(" ")
        if self.token is None or (scheme.casefold() == "bearer" and self.is_token(given)):
            return True
        name, value = self.session
        return hmac.compare_digest(_bytes(cookies.get(name, "")), _bytes(value))
