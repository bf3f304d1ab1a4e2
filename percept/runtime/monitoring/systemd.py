"""The sd_notify protocol: one datagram to $NOTIFY_SOCKET for each change of state."""

from __future__ import annotations

import logging
import math
import os
import socket
import time
from collections.abc import Callable

_PINGS_PER_PERIOD = 4
log = logging.getLogger(__name__)


class Systemd:
    """Tells systemd the watch's state. It does nothing outside systemd, and never blocks or raises."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "") if hasattr(socket, "AF_UNIX") else ""
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._period = _watchdog_period()
        self._clock, self._pinged_at, self._warned = clock, -math.inf, False

    def ready(self) -> None:
        """Reports that start-up is done, or that a reload is, whether or not it was accepted."""
        self._send("READY=1")

    def alive(self) -> None:
        """Feeds the watchdog when that is due. Call it often while the watch makes progress."""
        now = self._clock()
        due = self._period is not None and now - self._pinged_at >= self._period / _PINGS_PER_PERIOD
        if due and self._send("WATCHDOG=1"):
            self._pinged_at = now

    def reloading(self) -> None:
        """Reports that a reload has begun. Follow it with `ready`."""
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> bool:
        if not self._address:
            return False
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), self._address)
        except OSError as error:
            if not self._warned:
                self._warned = True
                log.warning("systemd can't be notified: %s", error.strerror or error)
            return False
        return True


def _watchdog_period() -> float | None:
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    # A child inherits the variables, but the watchdog is meant for one process.
    ours = os.environ.get("WATCHDOG_PID", "") in ("", str(os.getpid()))
    return int(microseconds) / 1e6 if ours and microseconds.isdecimal() and int(microseconds) else None
