"""A thread that keeps one stream connected, for as long as it takes."""

from __future__ import annotations

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import closing

from percept.sources.live.connection import Dial, Received, receive
from percept.sources.live.trouble import LinkError, Trouble

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 10.0
_STABLE_AFTER = 10.0
"""A connection that ends sooner does not reset the pause."""
_GOODBYE = 0.25
_log = logging.getLogger(__name__)


def next_pause(pause: float, lasted: float) -> float:
    return FIRST_PAUSE if lasted >= _STABLE_AFTER else min(max(2 * pause, FIRST_PAUSE), LONGEST_PAUSE)


class Link:
    """Hands each packet, and the trouble that ends each attempt, to `deliver`, which must not block."""

    def __init__(
        self, dial: Dial, now: Callable[[], float], deliver: Callable[[Received | Trouble], None]
    ) -> None:
        self._dial, self._now, self._deliver = dial, now, deliver
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._reader: threading.Thread | None = None
        self._stuck: threading.Thread | None = None
        self._heard: float | None = None
        """When the open connection last gave a packet."""
        self._logged: Trouble | None = None

    def tend(self) -> None:
        """Call it often. It starts the reader, and replaces one that a chatty camera without video holds."""
        with self._lock:
            silent = self._heard is not None and time.monotonic() - self._heard > 1.2 * self._dial.timeout
            if self._closed.is_set():
                return
            if silent and not self._has_stuck():
                self._stuck, self._reader = self._reader, None
                self._report(Trouble.TIMED_OUT)
            if self._reader is None:
                self._reader = threading.Thread(target=self._run, name="percept-link", daemon=True)
                self._reader.start()

    def close(self) -> None:
        """A reader that is inside a call to FFmpeg is left to time out."""
        with self._lock:
            reader = self._reader if self._heard is not None and not self._closed.is_set() else None
            self._closed.set()
        if reader is not None:
            # Cameras allow few viewers, and keep the place of one that leaves without a word.
            reader.join(_GOODBYE)

    def _has_stuck(self) -> bool:
        return self._stuck is not None and self._stuck.is_alive()

    def _is_wanted(self) -> bool:
        return self._reader is threading.current_thread() and not self._closed.is_set()

    def _run(self) -> None:
        pause = 0.0
        while self._is_wanted():
            started, trouble = time.monotonic(), self._attempt()
            with self._lock:
                if not self._is_wanted():
                    return
                lasted = 0.0 if self._heard is None else self._heard - started
                self._report(trouble)
            pause = next_pause(pause, lasted)
            # Spread out, so that the cameras of one recorder do not all return at once.
            self._closed.wait(pause * random.uniform(0.8, 1.0))

    def _attempt(self) -> Trouble:
        try:
            # A strict reader can't get stuck, so at most one is ever left behind.
            with closing(receive(self._dial, self._now, strict=self._has_stuck())) as packets:
                for received in packets:
                    with self._lock:
                        if not self._is_wanted():
                            break
                        self._heard = time.monotonic()
                        if received is not None:
                            self._pass_on(received)
        except LinkError as error:
            return error.trouble
        except Exception as error:
            # Whatever it was, the camera must be tried again. The message may hold the URL.
            _log.debug("%s: %s while reading", self._dial.address.name, type(error).__name__)
        return Trouble.FAILED

    def _pass_on(self, received: Received) -> None:
        if received.first:
            encoding, self._logged = received.packet.encoding, None
            _log.info("%s: connected, %s at %dx%d", self._dial.address.name, encoding.codec, *encoding.size)
        self._deliver(received)

    def _report(self, trouble: Trouble) -> None:
        self._heard = None
        if trouble is not self._logged:
            self._logged = trouble
            _log.warning("%s: %s; trying again. %s", self._dial.address.name, trouble.words, trouble.hint)
        self._deliver(trouble)
