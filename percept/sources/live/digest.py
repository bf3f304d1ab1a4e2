"""Finds out whether a camera refused a login because FFmpeg can't answer its kind of Digest challenge."""

from __future__ import annotations

import re
import socket
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import av

from percept.sources.live.connection import ConnectionSettings

_KNOWS_SHA = av.library_versions["libavformat"] >= (63, 16)
"""This is the FFmpeg of PyAV 19.1."""
FFMPEG_ALGORITHMS = ("MD5", "SHA-256", "SHA-512-256") if _KNOWS_SHA else ("MD5",)
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_MAX_HEAD = 16_384
_CHALLENGE = re.compile(r"^WWW-Authenticate:\s*Digest\s(.*)", re.IGNORECASE | re.MULTILINE)
_ALGORITHM = re.compile(r'\balgorithm\s*=\s*"?([\w-]+)', re.IGNORECASE)


def asks_for_unknown_digest(settings: ConnectionSettings) -> bool:
    """Asks the camera once more, without a login, since FFmpeg does not pass its challenges on."""
    head = ""
    with suppress(OSError, ValueError):
        head = _head_of_answer(settings)
    # Of several challenges, FFmpeg may keep only the last.
    for challenge in _CHALLENGE.findall(head)[-1:]:
        if named := _ALGORITHM.search(challenge):
            return named[1].upper().removesuffix("-SESS") not in FFMPEG_ALGORITHMS
    return False


def _head_of_answer(settings: ConnectionSettings) -> str:
    address, deadline = settings.address, time.monotonic() + settings.timeout
    url = urlsplit(address.url_without_login)
    if address.is_rtsp:
        request = f"DESCRIBE {url.geturl()} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp"
    else:
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        request = f"GET {target} HTTP/1.1\r\nHost: {url.netloc}\r\nConnection: close"
    with ExitStack() as stack:
        place = url.hostname, url.port or _PORTS[address.scheme]
        link = stack.enter_context(socket.create_connection(place, settings.timeout))
        if address.uses_tls:
            link = stack.enter_context(settings.trust.context().wrap_socket(link, server_hostname=place[0]))
        link.sendall(f"{request}\r\nUser-Agent: percept\r\n\r\n".encode())
        head = b""
        while b"\r\n\r\n" not in head and len(head) < _MAX_HEAD and time.monotonic() < deadline:
            if not (more := link.recv(_MAX_HEAD)):
                break
            head += more
    return head.partition(b"\r\n\r\n")[0].decode("latin-1")
