"""Queues a summary for each channel that asks for one, when it is due."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable

from percept.common.ids import derive_id
from percept.common.times import rfc3339, timezone_of
from percept.config import Config
from percept.core.schedule import Recurrence
from percept.delivery.dispatcher import Dispatcher
from percept.delivery.messages import Message, MessageType
from percept.store.state import State
from percept.store.watch_database import WatchDatabase

log = logging.getLogger(__name__)

CHECK_EVERY = 5.0
SETTLE = 3.0
"""Seconds that a summary waits, for the last records of its period to be stored."""
_OVER_TWO_WEEKS = 15 * 86400.0


class SummaryScheduler:
    """A summary covers the time since the one before. After downtime, only the latest one is sent."""

    def __init__(
        self, state: State, config: Callable[[], Config], database: WatchDatabase, dispatcher: Dispatcher
    ) -> None:
        self.problem: str | None = None
        self._state, self._config, self._database, self._dispatcher = state, config, database, dispatcher
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="percept-summaries", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def queue_due(self, now: float) -> None:
        for channel, times in self._config().summary_times.items():
            self._queue_if_due(channel, times, now - SETTLE)

    def _run(self) -> None:
        while True:
            try:
                self.queue_due(time.time())
                self.problem = None
            except Exception as error:
                if (problem := f"the summary could not be made: {error}") != self.problem:
                    log.error("%s", problem)
                self.problem = problem
            if self._stop.wait(CHECK_EVERY):
                return

    def _queue_if_due(self, channel: str, times: Recurrence, now: float) -> None:
        with self._database.connection() as db:
            row = db.execute("SELECT summarised FROM channels WHERE name = ?", (channel,)).fetchone()
        *_, since, until = times.between(now - _OVER_TWO_WEEKS, now)
        last = row[0] if row else None
        # A mark in the future was made by a clock that has since been put right.
        if last is not None and until <= last <= now + _OVER_TWO_WEEKS:
            return
        # A channel that is new to summaries waits for its first time.
        message = self._summary(channel, since, until, times) if last is not None and last < until else None
        with self._database.transaction() as db:
            db.execute("INSERT OR IGNORE INTO channels (name) VALUES (?)", (channel,))
            db.execute("UPDATE channels SET summarised = ? WHERE name = ?", (now, channel))
            if message:
                self._dispatcher.enqueue_for(db, channel, message)
        self._dispatcher.wake()

    def _summary(self, channel: str, since: float, until: float, times: Recurrence) -> Message:
        from percept.explain.summary import summarize

        data = summarize(self._state, since, until, timezone_of(times.timezone)).to_json()
        summary_id = derive_id("sum", channel, since, until)
        return Message(summary_id, MessageType.SUMMARY, rfc3339(until), {"id": summary_id} | data)
