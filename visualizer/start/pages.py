"""The child process of `percept start`, which serves the pages.

Its argument is the listening socket's descriptor. Its stdin is a socket to the parent, which brings the
settings and takes signs of life.
"""

from __future__ import annotations

import asyncio
import ctypes
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
import uvicorn

from percept.cli.logs import show_logs
from percept.common.errors import PerceptError
from visualizer.server import make_server
from visualizer.start.pages_process import PagesSettings
from visualizer.viewed_state import open_viewed_state

BEAT_EVERY = 1.0
_PR_SET_PDEATHSIG = 1


def main() -> None:
    listener, parent = socket.socket(fileno=int(sys.argv[1])), socket.socket(fileno=os.dup(0))
    listener.set_inheritable(False)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with parent.makefile("rb") as lines:
        if not (line := lines.readline()):
            return
    _end_with(parent)
    settings = msgspec.json.decode(line, type=PagesSettings)
    show_logs(as_json=settings.log_json)
    if settings.log_json:
        logging.getLogger().handlers = logging.getLogger("percept").handlers
    state, config = Path(os.fsdecode(settings.state)), Path(os.fsdecode(settings.config))
    try:
        with open_viewed_state(state, config=config) as viewed:
            asyncio.run(_serve(make_server(viewed, settings.access), listener, parent))
    except PerceptError as error:
        logging.getLogger("percept.start").error("the pages can't be shown: %s", error)
        sys.exit(error.status)


def _end_with(parent: socket.socket) -> None:
    """Ends this process when the parent's does. Linux sees to that even while this one hangs."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def wait() -> None:
        with suppress(OSError):
            parent.recv(1)
        os._exit(0)

    threading.Thread(target=wait, name="percept-parent", daemon=True).start()


async def _serve(server: uvicorn.Server, listener: socket.socket, parent: socket.socket) -> None:
    serving = asyncio.create_task(server.serve([listener]))
    while not serving.done():
        with suppress(OSError):
            parent.send(b".", socket.MSG_DONTWAIT)
        await asyncio.wait([serving], timeout=BEAT_EVERY)
    serving.result()


if __name__ == "__main__":
    main()
