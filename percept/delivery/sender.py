"""Sends each channel's messages from the outbox, on a thread of its own, and retries those that fail."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from sqlite3 import Connection

import msgspec

from percept.common.network import cause_of
from percept.core.scene_relations import Occupancy
from percept.delivery import outbox
from percept.delivery.channel import (
    FIRST_DELAY,
    Channel,
    ChannelContext,
    DeliveryError,
    PictureError,
    PictureLoss,
    RejectedError,
    UnreachableError,
    attempt,
    backoff,
)
from percept.delivery.messages import Message
from percept.delivery.outbox import STORAGE_ERRORS, AttemptResult, DeadReason, OutboxStorage
from percept.delivery.pictures import MessagePictures

log = logging.getLogger("percept.delivery")

IDLE = 5.0
"""Seconds after which an idle sender checks again, for results that it could not record."""
LONGEST_DELAY = 300.0
"""The longest wait before a failed message is tried again."""
LONGEST_PROBE = 30.0
"""The longest wait before an unreachable channel is tried again."""
LONGEST_RETRY_AFTER = 3600.0
MAX_UNRECORDED = 50_000


@dataclass(frozen=True)
class Clocks:
    """Delivery's clocks, which tests replace."""

    wall: Callable[[], float] = time.time
    steady: Callable[[], float] = time.monotonic


class Sender:
    """The thread that owns one channel, from its start to its close, and works through its queue.

    `step` runs on that thread only. Any thread may call the other methods.
    """

    def __init__(self, channel: Channel, queue: ChannelQueue, context: ChannelContext) -> None:
        self._channel, self._queue, self._name = channel, queue, channel.settings.name
        self._context = context
        self._next_channel = deque([channel], maxlen=1)
        self._channel_started = False
        self._mode = self._site_mode = ""
        self._counts: dict[str, Occupancy] = {}
        self._deadline = math.inf
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name=f"percept-{self._name}", daemon=True)
        self._thread.start()

    def step(self) -> float | None:
        """Makes at most one attempt. Returns the seconds until the next, or None if nothing waits."""
        try:
            if self._next_channel:
                self._start_channel(self._next_channel.pop())
            return self._queue.send_next(self._channel)
        except Exception as error:
            self._queue.error = f"the channel failed: {cause_of(error)}"
            log.error("%s: %s", self._name, self._queue.error)
            return IDLE

    def wake(self) -> None:
        self._queue.wake()

    def replace_channel(self, channel: Channel) -> None:
        """Switches to a new channel between two attempts, so that no message goes out on both."""
        self._next_channel.append(channel)
        self.wake()

    def set_mode(self, mode: str) -> None:
        self._mode = mode
        if self._channel_started:
            self._channel.mode(mode)

    def set_site_mode(self, mode: str) -> None:
        self._site_mode = mode
        if self._channel_started:
            self._channel.site_mode(mode)

    def set_occupancy(self, camera: str, counts: Occupancy) -> None:
        self._counts[camera] = counts
        # A channel's fault must not stop a camera.
        with suppress(Exception):
            self._channel.full_occupancy(camera, counts)

    def problem(self) -> str | None:
        waiting = self._queue.waiting
        if error := (self._queue.error if waiting else None) or self._channel.problem():
            return f"{self._name}: {error}" + (f" ({waiting} waiting)" if waiting else "")
        if self._queue.picture_error and self._channel.settings.pictures:
            return f"{self._name}: the latest picture was not delivered: {self._queue.picture_error}"
        return None

    def count_pending(self) -> int:
        return len(self._queue.pending_ids())

    def finish_by(self, deadline: float) -> None:
        """Lets the thread end once nothing waits, or nothing more is due before the deadline."""
        self._queue.retry_now()
        self._deadline = deadline
        self.wake()

    def join(self, grace: float) -> None:
        """Waits for the thread until just past the deadline. Without a thread, it does that work itself."""
        if self._thread:
            self._thread.join(max(0.0, self._deadline + grace - time.monotonic()))
            return
        while time.monotonic() < self._deadline and self.step() == 0:
            pass
        self._close_channel()

    def _run(self) -> None:
        while time.monotonic() < (deadline := self._deadline):
            self._queue.woken.clear()
            delay = self.step()
            if deadline < math.inf and (delay is None or time.monotonic() + delay > deadline):
                break
            if deadline == self._deadline:
                self._queue.woken.wait(IDLE if delay is None else min(delay, IDLE))
        self._close_channel()

    def _start_channel(self, channel: Channel) -> None:
        self._close_channel()
        self._channel, self._channel_started = channel, True
        channel.mode(self._mode)
        channel.site_mode(self._site_mode)
        for camera, counts in list(self._counts.items()):
            channel.full_occupancy(camera, counts)
        channel.start(self._context)
        self._queue.retry_now()

    def _close_channel(self) -> None:
        if self._channel_started:
            self._channel_started = False
            try:
                self._channel.close()
            except Exception as error:
                log.warning("%s: closing failed: %s", self._name, cause_of(error))


@dataclass
class _RetryState:
    """When a pending message was first seen and is next due, on the monotonic clock."""

    since: float
    due: float = 0.0
    failures: int = 0


class ChannelQueue:
    """One channel's pending messages, and when to try each.

    Those times are kept in memory only, so a new watch tries everything at once.
    """

    def __init__(self, name: str, storage: OutboxStorage, pictures: MessagePictures, clocks: Clocks) -> None:
        self.error: str | None = None
        """The latest failure, until something gets through."""
        self.picture_error: str | None = None
        """Why the channel failed to send the latest picture, until it sends one."""
        self.woken = threading.Event()
        self.on_delivered: Callable[[Message], None] = lambda _message: None
        """Called before the delivery is recorded, so that a crash can only repeat it."""
        self._name, self._storage, self._pictures, self._clocks = name, storage, pictures, clocks
        self._retries: dict[str, _RetryState] = {}
        self._unrecorded: dict[str, AttemptResult] = {}
        """Results that are not in the database yet. They keep a delivered message from being sent again."""
        self._stale, self._retry_asked = True, False
        self._outages, self._probe_at, self._paused_until = 0, 0.0, 0.0

    @property
    def waiting(self) -> int:
        return len(self._retries)

    def wake(self) -> None:
        """Notes that the outbox has changed."""
        self._stale = True
        self.woken.set()

    def retry_now(self) -> None:
        """Cuts all backoff short, though not a pause that the receiver asked for."""
        self._retry_asked = True
        self._outages, self._probe_at = 0, 0.0
        for retry in list(self._retries.values()):
            retry.due, retry.failures = 0.0, 0
        self.wake()

    def send_next(self, channel: Channel) -> float | None:
        """Tries the next message if it is due. Returns the seconds until one is, or None if none waits."""
        self._record_results()
        if self._stale:
            self._reload()
        if not self._retries:
            return None
        now = self._clocks.steady()
        # First attempts come before retries, so a message that keeps failing holds up no other.
        message_id, retry = min(self._retries.items(), key=lambda item: item[1].due)
        if (delay := max(retry.due, self._probe_at, self._paused_until) - now) > 0:
            return delay
        self._retry_asked = False
        self._send(channel, message_id, retry)
        if self._retry_asked:
            self.retry_now()  # The cause of a failure may have passed during the attempt.
        self._record_results()
        return 0.0

    def pending_ids(self) -> list[str]:
        # The fallback is read first, since rows only ever move from it to the database.
        in_memory = self._storage.use_fallback(lambda db: outbox.pending(db, self._name)) or []
        stored = self._storage.read(lambda db: outbox.pending(db, self._name))
        if stored is None:
            self._stale = True
        return [each for each in dict.fromkeys((*(stored or ()), *in_memory)) if not self._is_done(each)]

    def _reload(self) -> None:
        self._stale = False
        ids = self.pending_ids()
        if any(each not in self._retries for each in ids):
            self._probe_at = 0.0
        now = self._clocks.steady()
        self._retries = {each: self._retries.get(each) or _RetryState(now) for each in ids}

    def _is_done(self, message_id: str) -> bool:
        result = self._unrecorded.get(message_id)
        return result is not None and (result.error is None or result.dead is not None)

    def _send(self, channel: Channel, message_id: str, retry: _RetryState) -> None:
        def fetch(db: Connection) -> bytes | None:
            return outbox.body(db, self._name, message_id)

        body = self._storage.use_fallback(fetch) or self._storage.read(fetch)
        if body is None:
            retry.due, self._stale = self._clocks.steady() + FIRST_DELAY, True
            return
        try:
            message = Message.read(message_id, body)
        except (msgspec.MsgspecError, TypeError, ValueError):
            self._note_result(message_id, "the stored message cannot be read", DeadReason.UNREADABLE)
            return
        picture, missing = self._pictures.of(message, channel)
        outcome = attempt(channel, message, picture, can_wait=not retry.failures) or missing
        if outcome and not isinstance(outcome, PictureError):
            self._note_failure(message_id, retry, outcome, channel.settings.retry_for)
            return
        self.on_delivered(message)
        if self.error:
            log.info("%s: delivering again", self._name)
        self.error, self._outages = None, 0
        lost = str(outcome) if outcome else None
        if lost:
            log.warning("%s: %s went without its picture: %s", self._name, message_id, lost)
        if picture:
            has_failed = isinstance(outcome, PictureError) and outcome.loss is PictureLoss.FAILED
            self.picture_error = lost if has_failed else None
        self._note_result(message_id, None, had_picture=bool(picture or lost), picture_error=lost)

    def _note_failure(
        self, message_id: str, retry: _RetryState, failure: DeliveryError, retry_for: float
    ) -> None:
        now, error = self._clocks.steady(), str(failure)
        if error != self.error:
            advice = "see 'percept outbox'" if isinstance(failure, RejectedError) else "will try again"
            log.warning("%s: %s; %s", self._name, error, advice)
        self.error = error
        if isinstance(failure, RejectedError):
            self._note_result(message_id, error, DeadReason.REJECTED)
            return
        self._note_result(message_id, error)
        if isinstance(failure, UnreachableError):
            # This attempt counts as a failure for all that wait, and they keep their order.
            self._outages += 1
            self._probe_at = now + backoff(self._outages, LONGEST_PROBE)
            failed = dict(self._retries)
        else:
            retry.failures += 1
            retry.due = now + backoff(retry.failures, LONGEST_DELAY)
            failed = {message_id: retry}
        if failure.retry_after:
            self._paused_until = now + min(failure.retry_after, LONGEST_RETRY_AFTER)
        for each, state in failed.items():
            if now - state.since >= retry_for:
                self._note_result(each, error, DeadReason.EXHAUSTED, attempts=0)

    def _note_result(
        self,
        message_id: str,
        error: str | None,
        dead: DeadReason | None = None,
        attempts: int = 1,
        *,
        had_picture: bool = False,
        picture_error: str | None = None,
    ) -> None:
        result = AttemptResult(self._clocks.wall(), error, dead, attempts, had_picture, picture_error)
        self._storage.use_fallback(lambda db: outbox.record(db, self._name, message_id, result))
        if earlier := self._unrecorded.pop(message_id, None):
            result = msgspec.structs.replace(result, attempts=earlier.attempts + attempts)
        self._unrecorded[message_id] = result
        if self._is_done(message_id):
            del self._retries[message_id]
        if len(self._unrecorded) > MAX_UNRECORDED:
            # The newest but one is forgotten, since the oldest are those that have a row in the database.
            del self._unrecorded[list(self._unrecorded)[-2]]

    def _record_results(self) -> None:
        if not self._unrecorded:
            return
        with suppress(*STORAGE_ERRORS):
            with self._storage.database.transaction() as db:
                for message_id, result in self._unrecorded.items():
                    outbox.record(db, self._name, message_id, result)
                if any(result.dead for result in self._unrecorded.values()):
                    outbox.trim(db, self._name, self._clocks.wall())
            self._unrecorded.clear()
