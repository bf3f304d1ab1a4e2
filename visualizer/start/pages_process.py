"""Runs the pages in a child process, and replaces it when it ends or hangs."""

from __future__ import annotations

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from visualizer.access import Access

log = logging.getLogger("percept.start")

TICK = 0.25
HUNG_AFTER, STARTS_WITHIN = 15.0, 90.0
"""Seconds without a sign of life after which the child is killed, once it serves and before."""
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0
STEADY_AFTER = 60.0
"""Seconds after which a child has done well, so that the next one starts after the shortest pause."""
STOP_WAIT = 2.0
_SYSTEMD = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")


class PagesSettings(msgspec.Struct, frozen=True):
    """What the child is sent. It holds tokens, and so stays off the command line."""

    state: bytes
    config: bytes
    access: Access
    log_json: bool


class PagesProcess:
    """The listening socket stays open here, so requests wait while a child is replaced."""

    def __init__(self, listener: socket.socket, settings: Callable[[], PagesSettings]) -> None:
        """The child is also replaced when `settings` returns others."""
        self._listener, self._settings = listener, settings
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, name="percept-pages", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _keep_running(self) -> None:
        pause = FIRST_PAUSE
        while not self._closed.is_set():
            began = time.monotonic()
            try:
                fault = self._run_child()
            except Exception as error:  # Nothing that befalls the pages may reach the watch.
                fault = f"can't be started: {error}"
            if fault and not self._closed.wait(TICK):  # A service manager stops both processes at once.
                pause = FIRST_PAUSE if time.monotonic() - began > STEADY_AFTER else pause
                log.warning(
                    "the pages' process %s. Another starts in %g s, and the watch goes on", fault, pause
                )
                self._closed.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    def _run_child(self) -> str | None:
        """Returns what went wrong with the child, or None if it was ended on purpose."""
        settings, (ours, theirs) = self._settings(), socket.socketpair()
        with ours:
            with theirs:
                child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "visualizer.start.pages", str(self._listener.fileno())],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    pass_fds=[self._listener.fileno()],
                    env={name: value for name, value in os.environ.items() if name not in _SYSTEMD},
                    start_new_session=True,  # The terminal's signals are for this process alone.
                )
            try:
                ours.settimeout(TICK)
                ours.sendall(msgspec.json.encode(settings) + b"\n")
                return self._observe(child, ours, settings)
            finally:
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(STOP_WAIT)
                child.kill()
                child.wait()

    def _observe(
        self, child: subprocess.Popen[bytes], channel: socket.socket, settings: PagesSettings
    ) -> str | None:
        # Ticks are counted, since time in which this process was suspended says nothing about the child.
        left = STARTS_WITHIN
        while not self._closed.is_set() and self._settings() == settings:
            if (status := child.poll()) is not None:
                return f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
            with suppress(OSError):
                if channel.recv(4096):
                    left = HUNG_AFTER
                    continue
                time.sleep(TICK)
            if (left := left - TICK) <= 0:
                child.kill()
                return "hangs"
        return None
