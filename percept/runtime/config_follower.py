"""Notices edits of a config file, and applies them on threads of their own, so that nothing waits for one."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from percept.common.errors import PerceptError
from percept.runtime.config_file import config_version, is_being_written

LOOK_EVERY = 0.2
SETTLES_IN = 0.4
"""Seconds for which a changed file must stay the same before it is read."""
WRITER_WAIT = 30.0
"""Seconds for which a file that no longer changes is left to a program that still has it open."""
FIRST_RETRY, LONGEST_RETRY = 5.0, 120.0
MOST_ATTEMPTS = 4
"""How many attempts may be under way, since a slow one is overtaken and not interrupted."""

Confirm = Callable[[], None]
"""Is called just before a config takes effect. It raises `OvertakenError` if that is no longer wanted."""


class OvertakenError(PerceptError):
    """The file has changed again, or the watch is ending."""


class ConfigFollower:
    """Calls `apply` after each edit, on request, and at growing intervals for as long as it raises."""

    def __init__(self, path: Path | None, version: str | None, apply: Callable[[Confirm], object]) -> None:
        """`version` is the one in effect. Without a `path`, there are only requests."""
        self._path, self._apply = path, apply
        self._tried = self._seen = version
        self._seen_at = time.monotonic()
        self._due, self._pause = math.inf, FIRST_RETRY
        self._attempts: list[threading.Thread] = []
        self._newest: threading.Thread | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._follow, name="percept-config", daemon=True).start()

    def request(self) -> None:
        """Has the file applied as it is, changed or not."""
        self._due, self._pause = -math.inf, FIRST_RETRY

    def retry_later(self) -> None:
        self._due = min(self._due, time.monotonic() + self._pause)
        self._pause = min(2 * self._pause, LONGEST_RETRY)

    def close(self) -> None:
        """Returns at once. An attempt that is under way changes nothing any more."""
        self._closed.set()

    def _version(self) -> str | None:
        return config_version(self._path) if self._path else None

    def _follow(self) -> None:
        while not self._closed.wait(LOOK_EVERY):
            self._attempts = [each for each in self._attempts if each.is_alive()]
            if (version := self._version()) != self._seen:
                self._seen, self._seen_at = version, time.monotonic()
            if len(self._attempts) < MOST_ATTEMPTS and self._is_due():
                if version != self._tried:
                    self._pause = FIRST_RETRY
                self._tried, self._due = version, math.inf
                self._newest = threading.Thread(
                    target=self._attempt, args=(version,), name="percept-reload", daemon=True
                )
                self._attempts.append(self._newest)
                self._newest.start()

    def _is_due(self) -> bool:
        now = time.monotonic()
        if self._seen == self._tried:
            return now >= self._due and self._newest not in self._attempts
        unchanged_for = now - self._seen_at
        if unchanged_for < SETTLES_IN:
            return False
        return unchanged_for >= WRITER_WAIT or not (self._path and is_being_written(self._path))

    def _attempt(self, version: str | None) -> None:
        def confirm() -> None:
            overtaken = self._closed.is_set() or threading.current_thread() is not self._newest
            if overtaken or self._version() != version:
                raise OvertakenError("the config has changed again")

        try:
            self._apply(confirm)
        except Exception as error:  # `apply` reports its own failures.
            if threading.current_thread() is not self._newest:
                return
            if isinstance(error, OvertakenError):
                self._due = min(self._due, time.monotonic() + SETTLES_IN)  # The edit may have been undone.
            else:
                self.retry_later()
