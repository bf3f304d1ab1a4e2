"""Keeps the site's memory in step with a running watch.

One thread reads what people have asserted, and which standing watches have tripped. Another turns the stored
records into facts, and does the daily upkeep. So a slow or broken memory stops no camera.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from percept.common.times import local_date
from percept.config import Config
from percept.core.incidents import Incident
from percept.memory.camera_facts import observe
from percept.memory.entity_assertions import EntityAssertions, stored_assertions
from percept.memory.memory import Memory
from percept.memory.trust import bundles
from percept.store.state import State
from percept.store.timezone import state_timezone

log = logging.getLogger(__name__)

READ_EVERY = 0.5
OBSERVE_EVERY = 3.0
RECONCILE_EVERY = 60.0
RETRY_AFTER = 30.0


class MemorySync:
    """Runs both threads, and holds the latest `assertions` for the cameras to apply."""

    def __init__(
        self, state: State, config: Callable[[], Config], announce: Callable[[Sequence[Incident]], None]
    ) -> None:
        """`announce` stores and delivers incidents that no camera raised."""
        self.problems: dict[str, str] = {}
        self._state, self._config, self._announce = state, config, announce
        self._began, self._reconciled_at = time.time(), time.monotonic()
        self.assertions = EntityAssertions()
        self._data_version = self._checked_trips_at = -1.0
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=job, name="percept-memory", daemon=True)
            for job in (("read", self._read, READ_EVERY), ("written", self._write, OBSERVE_EVERY))
        ]

    def start(self) -> None:
        """Reads once before it returns, so that what was asserted earlier applies from the first frame."""
        self._once("read", self._read)
        self._data_version = -1
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Stops, after a last write and read. Call it once the last records are stored."""
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._once("written", partial(self._write, last=True))
        self._checked_trips_at = -1.0
        self._once("read", self._read)

    def _once(self, what: str, job: Callable[[Memory], None]) -> None:
        try:
            with Memory(self._state) as memory:
                job(memory)
        except Exception as error:
            self._failed(what, error)

    def _repeat(self, what: str, job: Callable[[Memory], None], every: float) -> None:
        while not self._stop.is_set():
            try:
                with Memory(self._state) as memory:
                    while not self._stop.wait(every):
                        job(memory)
                        self.problems.pop(what, None)
            except Exception as error:
                self._failed(what, error)
                self._data_version = -1 if what == "read" else self._data_version
                self._stop.wait(RETRY_AFTER)

    def _failed(self, what: str, error: Exception) -> None:
        if not self.problems:
            log.error("the memory cannot be %s, and the watch goes on without it: %s", what, error)
        self.problems[what] = f"the memory cannot be {what}: {error}"

    def _read(self, memory: Memory) -> None:
        ((version,),) = memory.rows("PRAGMA data_version")
        changed, self._data_version = version != self._data_version, version
        if changed:
            assertions = EntityAssertions(stored_assertions(memory), stored_assertions(memory, self._began))
            # Cameras notice a change by the object's identity.
            if assertions != self.assertions:
                self.assertions = assertions
        # Confidence also fades with no write at all.
        if (
            changed
            or self._checked_trips_at < 0
            or time.monotonic() - self._checked_trips_at >= RECONCILE_EVERY
        ):
            self._checked_trips_at = time.monotonic()
            if incidents := bundles.pending_trips(memory):
                self._announce(incidents)
                bundles.mark_announced(memory, [incident.id for incident in incidents])

    def _write(self, memory: Memory, *, last: bool = False) -> None:
        due = last or time.monotonic() - self._reconciled_at >= RECONCILE_EVERY
        observe(memory, reconcile=due)
        if not due:
            return
        self._reconciled_at, config = time.monotonic(), self._config()
        # This connection stays open while a reloaded config changes the time zone.
        memory.tz = state_timezone(memory.state, config.timezone)
        today, last_upkeep = local_date(memory.clock(), memory.tz).isoformat(), memory.bookmark("tidied")
        if last_upkeep not in (None, today) and not last:
            from percept.memory.upkeep import daily_upkeep

            daily_upkeep(memory, config, self._stop)
        if last_upkeep is None or (last_upkeep != today and not self._stop.is_set()):
            memory.set_bookmark("tidied", today)
        if memory.rows("SELECT count(*) FROM facts")[0][0] > config.memory.max_facts:
            from percept.memory.consolidation.forgetting import forget

            forget(memory, config.memory.max_facts)
