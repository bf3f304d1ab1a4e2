"""Keeps one stream connected on a thread of its own, and queues its packets for the frame loop."""

from __future__ import annotations

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from percept.sources.base import Encoding
from percept.sources.live.connection import ConnectionSettings, ReceivedPacket
from percept.sources.live.failures import StreamError, StreamFailure
from percept.sources.live.receiver import CameraReceiver
from percept.sources.live.snapshots import snapshot_kind

MAX_ENTRIES = 1000
MAX_BYTES = 32_000_000


@dataclass(frozen=True, slots=True)
class LostPackets:
    """Packets that were thrown away because the queue was full."""

    first: float
    last: float
    count: int


class PacketQueue:
    """A bounded queue between the socket and the frame loop. When full, it drops and counts the oldest."""

    def __init__(self, max_entries: int = MAX_ENTRIES, max_bytes: int = MAX_BYTES) -> None:
        self._max_entries, self._max_bytes = max_entries, max_bytes
        self._entries: deque[ReceivedPacket | StreamFailure] = deque()
        self._bytes = 0
        self._overflow: LostPackets | None = None
        self._changed = threading.Condition()
        self.closed = False

    def put(self, entry: ReceivedPacket | StreamFailure) -> None:
        with self._changed:
            self._entries.append(entry)
            self._bytes += len(entry.packet.data) if isinstance(entry, ReceivedPacket) else 0
            while len(self._entries) > (1 if self._bytes > self._max_bytes else self._max_entries):
                if isinstance(lost := self._pop(), ReceivedPacket):
                    so_far = self._overflow or LostPackets(lost.packet.t, lost.packet.t, 0)
                    self._overflow = LostPackets(so_far.first, lost.packet.t, so_far.count + 1)
            self._changed.notify()

    def get(self, timeout: float) -> ReceivedPacket | StreamFailure | LostPackets | None:
        with self._changed:
            self._changed.wait_for(lambda: self._entries or self.closed, timeout)
            overflow, self._overflow = self._overflow, None
            return overflow or (self._pop() if self._entries else None)

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _pop(self) -> ReceivedPacket | StreamFailure:
        entry = self._entries.popleft()
        self._bytes -= len(entry.packet.data) if isinstance(entry, ReceivedPacket) else 0
        return entry


FIRST_PAUSE = 0.5
LONGEST_PAUSE = 10.0
_STABLE_AFTER = 10.0
"""A connection that ends in fewer seconds than this does not reset the pause between attempts."""
_CLOSE_WAIT = 0.25
_log = logging.getLogger(__name__)


def next_pause(pause: float, lasted: float) -> float:
    return FIRST_PAUSE if lasted >= _STABLE_AFTER else min(max(2 * pause, FIRST_PAUSE), LONGEST_PAUSE)


class StreamReader:
    """Reconnects until closed, and passes each packet and failure to `deliver`, which must not block."""

    def __init__(
        self,
        settings: ConnectionSettings,
        now: Callable[[], float],
        deliver: Callable[[ReceivedPacket | StreamFailure], None],
        fps: float,
    ) -> None:
        self._settings, self._deliver = settings, deliver
        self._receiver = CameraReceiver(settings, now, fps)
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None
        self._stuck: threading.Thread | None = None
        self._last_packet: float | None = None
        """When the open connection last gave a packet."""
        self._logged: StreamFailure | None = None
        self._unusable: tuple[Encoding, StreamFailure] | None = None

    def supervise(self) -> None:
        """Starts the thread, and replaces one that is stuck on a camera that sends data but no video.

        Call it often.
        """
        with self._lock:
            silent = (
                self._last_packet is not None
                and time.monotonic() - self._last_packet > 1.2 * self._settings.timeout
            )
            if self._closed.is_set():
                return
            if silent and not self._has_stuck():
                self._stuck, self._thread = self._thread, None
                self._report(StreamFailure.TIMED_OUT)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="percept-stream", daemon=True)
                self._thread.start()

    def give_up(self, encoding: Encoding, failure: StreamFailure) -> None:
        """Ends the connection whose packets have this very `encoding`, if it is open, and tries again."""
        self._unusable = encoding, failure

    def close(self) -> None:
        """Stops reading. A thread that is inside a call to FFmpeg is left to time out."""
        with self._lock:
            reader = self._thread if self._last_packet is not None and not self._closed.is_set() else None
            self._closed.set()
        if reader is not None:
            # Cameras allow few viewers, and keep the place of one that leaves without a teardown.
            reader.join(_CLOSE_WAIT)

    def _has_stuck(self) -> bool:
        return self._stuck is not None and self._stuck.is_alive()

    def _is_wanted(self) -> bool:
        return self._thread is threading.current_thread() and not self._closed.is_set()

    def _run(self) -> None:
        pause = 0.0
        while self._is_wanted():
            started, failure = time.monotonic(), self._attempt()
            with self._lock:
                if not self._is_wanted():
                    return
                lasted = 0.0 if self._last_packet is None else self._last_packet - started
                self._report(failure)
            pause = next_pause(pause, lasted)
            # Spread out, so that the cameras of one recorder do not all return at once.
            self._closed.wait(pause * random.uniform(0.8, 1.0))

    def _attempt(self) -> StreamFailure:
        try:
            # A strict reader can't get stuck, so at most one is ever left behind.
            with closing(self._receiver.receive(strict=self._has_stuck())) as packets:
                for received in packets:
                    with self._lock:
                        if not self._is_wanted():
                            break
                        self._last_packet = time.monotonic()
                        if received is not None:
                            self._pass_on(received)
        except StreamError as error:
            return error.failure
        except Exception as error:
            # Whatever it was, the camera must be tried again. The message may hold the URL.
            _log.debug("%s: %s while reading", self._settings.address.name, type(error).__name__)
        return StreamFailure.FAILED

    def _pass_on(self, received: ReceivedPacket) -> None:
        if self._unusable and received.packet.encoding is self._unusable[0]:
            raise StreamError(self._unusable[1])
        if received.first:
            encoding, self._logged = received.packet.encoding, None
            kind = snapshot_kind(encoding.codec) if received.snapshot else encoding.codec
            _log.info("%s: connected, %s at %dx%d", self._settings.address.name, kind, *encoding.size)
        self._deliver(received)

    def _report(self, failure: StreamFailure) -> None:
        self._last_packet = None
        if failure is not self._logged:
            self._logged = failure
            _log.warning(
                "%s: %s; trying again. %s", self._settings.address.name, failure.message, failure.hint
            )
        self._deliver(failure)
