"""The thread that runs one sender, and owns its channel from start to close."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from percept.delivery.channel import Channel, cause_of
from percept.delivery.sender import Sender

IDLE = 5.0
"""How often an idle sender looks again, for outcomes that it could not record."""
_log = logging.getLogger("percept.delivery")


class Courier:
    def __init__(self, sender: Sender, start: Callable[[Channel], None], *, background: bool) -> None:
        self.sender, self._start = sender, start
        self._next = deque([sender.channel], maxlen=1)
        self._started = False
        self._deadline = math.inf
        self._thread = threading.Thread(target=self._run, name=f"percept-{sender.name}", daemon=True)
        self._background = background

    def begin(self) -> None:
        if self._background:
            self._thread.start()

    def replace(self, channel: Channel) -> None:
        """Takes effect between attempts, so that no message goes out on both."""
        self._next.append(channel)
        self.sender.wake()

    def step(self) -> float | None:
        try:
            if self._next:
                self._swap(self._next.pop())
            return self.sender.step()
        except Exception as error:
            self.sender.error = f"the channel failed: {cause_of(error)}"
            _log.error("%s: %s", self.sender.name, self.sender.error)
            return IDLE

    def finish_by(self, deadline: float) -> None:
        """Keeps trying until nothing waits, or nothing more is due before the deadline."""
        self.sender.try_now()
        self._deadline = deadline
        self.sender.wake()

    def join(self, grace: float) -> None:
        if self._background:
            self._thread.join(max(0.0, self._deadline + grace - time.monotonic()))
            return
        while time.monotonic() < self._deadline and self.step() == 0:
            pass
        self._close()

    def _swap(self, channel: Channel) -> None:
        self._close()
        self.sender.channel, self._started = channel, True
        self._start(channel)
        self.sender.try_now()

    def _close(self) -> None:
        if self._started:
            self._started = False
            try:
                self.sender.channel.close()
            except Exception as error:
                _log.warning("%s: closing failed: %s", self.sender.name, cause_of(error))

    def _run(self) -> None:
        while time.monotonic() < (deadline := self._deadline):
            self.sender.stirred.clear()
            delay = self.step()
            if deadline < math.inf and (delay is None or time.monotonic() + delay > deadline):
                break
            if deadline == self._deadline:
                self.sender.stirred.wait(IDLE if delay is None else min(delay, IDLE))
        self._close()
