"""Puts a deadline on a whole network call, whichever library makes it.

Libraries limit only each single wait, so a peer that sends or reads a byte at a time could hold a call for
ever. Here the call runs on a thread, and the sockets that it opened are reset once its time is up.
"""

from __future__ import annotations

import socket
import struct
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_NO_LINGER = struct.pack("ii", 1, 0)
MAX_RECEIVED = 32_000_000
"""The most bytes that a call may receive, since some libraries keep an endless answer in memory."""
_CHECK_EVERY = 0.05
_BYTES_RECEIVED = struct.Struct("128xQ")
"""The place of that count in Linux's `tcp_info`."""


@dataclass
class _Call:
    sockets: list[socket.socket] = field(default_factory=list)
    is_late: bool = False


_CALL: ContextVar[_Call | None] = ContextVar("call", default=None)


def call_within(seconds: float, work: Callable[[], _Result]) -> _Result:
    """Returns what `work` returns, or raises what it raises, or raises TimeoutError after `seconds`.

    Work that is late loses its connections and can make no more, so it sends nothing afterwards. On Linux,
    so does work that has received more than `MAX_RECEIVED`.
    """
    _install_hook()
    call, outcome = _Call(), Future[_Result]()

    def run() -> None:
        _CALL.set(call)
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=copy_context().run, args=(run,), name="percept-call", daemon=True)
    deadline = time.monotonic() + seconds
    thread.start()
    try:
        while not outcome.done() and (left := deadline - time.monotonic()) > 0:
            if sum(map(_received, call.sockets.copy())) > MAX_RECEIVED:
                break
            thread.join(min(left, _CHECK_EVERY))
        return outcome.result(0)
    finally:
        if not outcome.done():
            call.is_late = True
            for each in call.sockets.copy():
                reset_connection(each)


def reset_connection(connection: socket.socket) -> None:
    """Wakes any thread that waits on the socket. What is still unsent is dropped when its owner closes it."""
    with suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
    with suppress(OSError):
        # A TLS socket's own method would switch it to plain text under the thread that is using it.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def _received(connection: socket.socket) -> int:
    if sys.platform == "linux":
        with suppress(OSError, struct.error):
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
            return int(_BYTES_RECEIVED.unpack(info)[0])
    return 0


@cache
def _install_hook() -> None:
    """Follows sockets through Python's audit events, since Apprise's services give no access to theirs."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in {"socket.__new__", "socket.connect"} and (call := _CALL.get()):
            if event == "socket.__new__":
                call.sockets.append(arguments[0])
            elif call.is_late:
                raise TimeoutError

    sys.addaudithook(hook)
