"""Hands stored incidents to whoever iterates over the watch."""

from __future__ import annotations

import threading
from collections import Counter, deque

from percept.core.incidents import Incident

MAX_UNREAD = 10_000


class IncidentQueue:
    """Putting never waits. If nobody reads, the oldest go unannounced; they are stored all the same."""

    def __init__(self) -> None:
        self._unread: deque[Incident] = deque(maxlen=MAX_UNREAD)
        self._changed = threading.Condition()
        self._in_hand = False
        self._closed = False
        self._unannounced: Counter[str] = Counter()

    @property
    def spent(self) -> bool:
        return self._closed and not self._unread

    def put(self, incident: Incident) -> None:
        with self._changed:
            if len(self._unread) == MAX_UNREAD:
                self._unannounced[self._unread[0].camera] += 1
            self._unread.append(incident)
            self._changed.notify_all()

    def take_unannounced(self) -> Counter[str]:
        """How many each camera has lost since the last call."""
        with self._changed:
            taken, self._unannounced = self._unannounced, Counter()
        return taken

    def get(self, timeout: float) -> Incident | None:
        """Coming back for more also says that the previous incident has been dealt with."""
        with self._changed:
            self._in_hand = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._unread or self._closed, timeout)
            self._in_hand = bool(self._unread)
            return self._unread.popleft() if self._unread else None

    def wait_until_read(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or not (self._unread or self._in_hand))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
