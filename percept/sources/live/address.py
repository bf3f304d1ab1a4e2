"""Splits a live camera's address into a name that may be shown, and the URLs that hold its secrets."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote_to_bytes

from percept.common.errors import InputError
from percept.config.locations import LIVE_SCHEMES, TLS_SCHEMES, is_device

DEVICE = "device"
_HOST = re.compile(r"(\[[0-9a-f:.]+(?:%\w+)?\]|[\w.-]+)(?::(\d{1,5})?)?(?=[/?]|$)", re.IGNORECASE)
_SECRET_IN_PATH = re.compile(r"(pass(word|wd)?|pwd?|token|key|auth)=.*", re.IGNORECASE)
_PLAIN = "!$&'()*+,;=:"
"""These characters are not escaped, since FFmpeg has room for only 127 characters of a login."""


@dataclass(frozen=True, slots=True)
class Address:
    """Where a live camera is."""

    scheme: str
    name: str
    """The address without its login and query, for messages."""
    urls: tuple[str, ...] = field(repr=False)
    """What FFmpeg opens. There are two if `%41` in a password may mean either `A` or itself."""
    has_login: bool = False

    @property
    def is_http(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def is_rtsp(self) -> bool:
        return self.scheme in ("rtsp", "rtsps")

    @property
    def uses_tls(self) -> bool:
        return self.scheme in TLS_SCHEMES

    @property
    def url_without_login(self) -> str:
        """The URL with its query, which may hold a secret too."""
        return f"{self.scheme}://{self.urls[0].partition('@')[2]}" if self.has_login else self.urls[0]

    @property
    def logins(self) -> list[tuple[bytes, bytes]]:
        """The user name and password of each of `urls`."""
        logins = (url.partition("://")[2].partition("@")[0] for url in self.urls if self.has_login)
        parts = (login.partition(":") for login in logins)
        return [(unquote_to_bytes(user), unquote_to_bytes(password)) for user, _, password in parts]


def parse_address(spec: str) -> Address:
    if is_device(spec):
        return Address(DEVICE, f"camera {spec}" if spec.isdecimal() else spec, (spec,))
    scheme, _, rest = spec.strip().partition("://")
    scheme = scheme.lower()
    if scheme not in LIVE_SCHEMES:
        raise InputError("this is not a live stream's address", hint="Start it like rtsp:// or http://")
    login, place = _split_login(rest)
    host = _HOST.match(place)
    if host is None or not 0 < int(host[2] or 1) < 65536:
        # Nothing of it is shown: with the @ left out, the password stands where the port should.
        hint = f"Write it like {scheme}://user:password@192.168.1.20:554/path"
        raise InputError(f"the {scheme}:// address has no usable host and port", hint=hint)
    name = _SECRET_IN_PATH.sub(r"\1=***", re.split(r"[?#]", place)[0])
    place = re.sub(r"[\x00-\x20]", lambda space: quote(space[0]), place)
    if login is None:
        return Address(scheme, f"{scheme}://{name}", (f"{scheme}://{place}",))
    literal = quote(login if ":" in login else f"{login}:", safe=_PLAIN, errors="surrogateescape")
    escaped = re.sub(r"%25(?=[0-9A-Fa-f]{2})", "%", literal)
    urls = tuple(f"{scheme}://{one}@{place}" for one in dict.fromkeys((escaped, literal)))
    return Address(scheme, f"{scheme}://{name}", urls, has_login=True)


def _split_login(rest: str) -> tuple[str | None, str]:
    """Returns the login and the rest. A password may hold any character, and a path or a query an @."""
    start = _HOST.match(rest)
    if "@" not in rest or (start and (":" not in start[0] or _is_surely_host(start[1]))):
        return None, rest
    ats = [at.start() for at in re.finditer("@", rest)]
    hosts = (
        at for at in ats if (host := _HOST.match(rest, at + 1)) and (host[2] or _is_surely_host(host[1]))
    )
    at = next(hosts, ats[-1])
    return rest[:at], rest[at + 1 :]


def _is_surely_host(word: str) -> bool:
    return "." in word or word.startswith("[") or word == "localhost"
