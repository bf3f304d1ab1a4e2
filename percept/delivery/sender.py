"""One channel's sender. When to retry is kept in memory, so a new start tries everything at once."""

from __future__ import annotations

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from sqlite3 import Connection
from typing import TYPE_CHECKING

import msgspec

from percept.delivery import outbox
from percept.delivery.channel import Channel, DeliveryError, RejectedError, UnreachableError, attempt
from percept.delivery.messages import Message
from percept.delivery.outbox import AttemptResult, DeadReason
from percept.delivery.shelves import FAULTS, OutboxStorage

if TYPE_CHECKING:
    from evidence import Artifact

FIRST_DELAY = 0.5
LONGEST_DELAY = 300.0
LONGEST_PROBE = 30.0
LONGEST_RETRY_AFTER = 3600.0
MAX_UNRECORDED = 50_000
_log = logging.getLogger("percept.delivery")


@dataclass(frozen=True)
class Clocks:
    wall: Callable[[], float] = time.time
    steady: Callable[[], float] = time.monotonic


@dataclass
class _Turn:
    since: float
    due: float = 0.0
    failures: int = 0


def backoff(failures: int, longest: float) -> float:
    return min(longest, FIRST_DELAY * 2.0 ** min(failures - 1, 30)) * random.uniform(0.8, 1.0)


class Sender:
    """`step` runs on one thread only. The other methods may be called from any."""

    def __init__(
        self,
        channel: Channel,
        shelves: OutboxStorage,
        clocks: Clocks,
        picture: Callable[[Message], Artifact | None],
    ) -> None:
        self.channel, self.name = channel, channel.settings.name
        self.error: str | None = None
        """The latest failure, until something gets through."""
        self._shelves, self._clocks, self._picture = shelves, clocks, picture
        self._line: dict[str, _Turn] = {}
        self._unrecorded: dict[str, AttemptResult] = {}
        self._stale = True
        self._outages, self._probe_at, self._asked_until = 0, 0.0, 0.0
        self.stirred = threading.Event()

    @property
    def waiting(self) -> int:
        return len(self._line)

    def wake(self) -> None:
        self._stale = True
        self.stirred.set()

    def try_now(self) -> None:
        """Cuts backoff short, though not a pause that the receiver asked for."""
        self._outages, self._probe_at = 0, 0.0
        for turn in list(self._line.values()):
            turn.due, turn.failures = 0.0, 0
        self.wake()

    def step(self) -> float | None:
        """Makes at most one attempt. Returns the seconds until the next, or None if nothing waits."""
        self._record()
        if self._stale:
            self._reload()
        if not self._line:
            return None
        now = self._clocks.steady()
        # First attempts come before retries, so a message that keeps failing holds up no other.
        message_id, turn = min(self._line.items(), key=lambda item: item[1].due)
        if (delay := max(turn.due, self._probe_at, self._asked_until) - now) > 0:
            return delay
        self._try(message_id, turn)
        self._record()
        return 0.0

    def left(self) -> int:
        return len(self._pending())

    def _pending(self) -> list[str]:
        # The spare comes first: its rows only ever move to the database.
        spare = self._shelves.use_spare(lambda db: outbox.pending(db, self.name)) or []
        stored = self._shelves.read(lambda db: outbox.pending(db, self.name))
        if stored is None:
            self._stale = True
        return [each for each in dict.fromkeys((*(stored or ()), *spare)) if not self._is_settled(each)]

    def _reload(self) -> None:
        self._stale = False
        ids = self._pending()
        if any(each not in self._line for each in ids):
            self._probe_at = 0.0
        now = self._clocks.steady()
        self._line = {each: self._line.get(each) or _Turn(now) for each in ids}

    def _is_settled(self, message_id: str) -> bool:
        outcome = self._unrecorded.get(message_id)
        return outcome is not None and (outcome.error is None or outcome.dead is not None)

    def _try(self, message_id: str, turn: _Turn) -> None:
        def fetch(db: Connection) -> bytes | None:
            return outbox.body(db, self.name, message_id)

        body = self._shelves.use_spare(fetch) or self._shelves.read(fetch)
        if body is None:
            turn.due, self._stale = self._clocks.steady() + FIRST_DELAY, True
            return
        try:
            message = Message.read(message_id, body)
        except (msgspec.MsgspecError, TypeError, ValueError):
            self._note(message_id, "the stored message cannot be read", DeadReason.UNREADABLE)
            return
        picture = self._picture(message) if self.channel.settings.pictures else None
        if failure := attempt(self.channel, message, picture):
            self._failed(message_id, turn, failure)
            return
        if self.error:
            _log.info("%s: delivering again", self.name)
        self.error, self._outages = None, 0
        self._note(message_id, None)

    def _failed(self, message_id: str, turn: _Turn, failure: DeliveryError) -> None:
        now, error = self._clocks.steady(), str(failure)
        if error != self.error:
            fate = "see 'percept outbox'" if isinstance(failure, RejectedError) else "will try again"
            _log.warning("%s: %s; %s", self.name, error, fate)
        self.error = error
        if isinstance(failure, RejectedError):
            self._note(message_id, error, DeadReason.REJECTED)
            return
        self._note(message_id, error)
        if isinstance(failure, UnreachableError):
            # One attempt speaks for all that wait, and they keep their order.
            self._outages += 1
            self._probe_at = now + backoff(self._outages, LONGEST_PROBE)
            concerned = dict(self._line)
        else:
            turn.failures += 1
            turn.due = now + backoff(turn.failures, LONGEST_DELAY)
            concerned = {message_id: turn}
        if failure.retry_after:
            self._asked_until = now + min(failure.retry_after, LONGEST_RETRY_AFTER)
        for each, waited in concerned.items():
            if now - waited.since >= self.channel.settings.retry_for:
                self._note(each, error, DeadReason.EXHAUSTED, attempts=0)

    def _note(
        self, message_id: str, error: str | None, dead: DeadReason | None = None, attempts: int = 1
    ) -> None:
        outcome = AttemptResult(self._clocks.wall(), error, dead, attempts)
        self._shelves.use_spare(lambda db: outbox.record(db, self.name, message_id, outcome))
        if earlier := self._unrecorded.pop(message_id, None):
            outcome = msgspec.structs.replace(outcome, attempts=earlier.attempts + attempts)
        self._unrecorded[message_id] = outcome
        if self._is_settled(message_id):
            del self._line[message_id]
        if len(self._unrecorded) > MAX_UNRECORDED:
            # The newest but one goes: the oldest are those that still have a row in the database.
            del self._unrecorded[list(self._unrecorded)[-2]]

    def _record(self) -> None:
        """What can't be written down is remembered, so that it is not sent again."""
        if not self._unrecorded:
            return
        with suppress(*FAULTS):
            with self._shelves.durable() as db:
                for message_id, outcome in self._unrecorded.items():
                    outbox.record(db, self.name, message_id, outcome)
                if any(outcome.dead for outcome in self._unrecorded.values()):
                    outbox.trim(db, self.name, self._clocks.wall())
            self._unrecorded.clear()
