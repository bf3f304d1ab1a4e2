"""Keeps the site's memory in step with a running watch.

One thread reads what people have asserted, and which bundles have raised incidents. Another turns the stored
records into facts, and does the daily upkeep. So a slow or broken memory stops no camera. Neither keeps the
database open between its passes, so neither can go on in a file that has been deleted.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from evidence.database_files import file_version
from percept.common.times import local_date
from percept.config import Config
from percept.core.incidents import Incident
from percept.memory.camera_facts import observe
from percept.memory.entity_assertions import WHOLE_SITE, EntityAssertions, stored_assertions
from percept.memory.memory import Memory
from percept.memory.trust import bundles
from percept.runtime.appearances import AppearanceUpkeep
from percept.runtime.state_monitor import StateMonitor
from percept.store.database import StoreError, is_damage
from percept.store.state import State
from percept.store.timezone import state_timezone

log = logging.getLogger(__name__)

READ_EVERY = 0.5
OBSERVE_EVERY = 3.0
RECONCILE_EVERY = 60.0
RETRY_AFTER = 30.0
_CLOCK_TICK = 2.0
"""Two writes within this many seconds may leave a file with the same modification time."""


class MemorySync:
    """Runs both threads, and holds the latest `assertions` for the cameras to apply."""

    def __init__(
        self,
        state: State,
        config: Callable[[], Config],
        announce: Callable[[Sequence[Incident]], None],
        monitor: StateMonitor,
        appearances: AppearanceUpkeep,
    ) -> None:
        """`announce` stores and delivers incidents that no camera raised."""
        self.problems: dict[str, str] = {}
        self._state, self._config, self._announce, self._monitor = state, config, announce, monitor
        self._appearances = appearances
        self._began, self._reconciled_at = time.time(), time.monotonic()
        self.assertions = EntityAssertions()
        self._read_versions: object = None
        self._read_at = 0.0
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=job, name="percept-memory", daemon=True)
            for job in (("read", self._read, READ_EVERY), ("written", self._write, OBSERVE_EVERY))
        ]

    def start(self) -> None:
        """Reads once before it returns, so that what was asserted earlier applies from the first frame."""
        self._once("read", self._read)
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Stops, after a last write and read. Call it once the last records are stored."""
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._once("written", partial(self._write, last=True))
        self._read_versions = None
        self._once("read", self._read)

    def all_problems(self) -> list[str]:
        return list(filter(None, (*self.problems.values(), self._appearances.problem)))

    def _once(self, what: str, job: Callable[[], None]) -> bool:
        """Returns whether the job succeeded."""
        try:
            try:
                job()
            except StoreError as error:
                if not (is_damage(error) and error.file == self._state.memory):
                    raise
                self._monitor.replace_damaged(indexes=True)
                job()
        except Exception as error:
            if not self.problems:
                log.error("the memory cannot be %s, and the watch goes on without it: %s", what, error)
            self.problems[what] = f"the memory cannot be {what}: {error}"
            return False
        self.problems.pop(what, None)
        return True

    def _repeat(self, what: str, job: Callable[[], None], every: float) -> None:
        delay = every
        while not self._stop.wait(delay):
            delay = every if self._once(what, job) else RETRY_AFTER

    def _open(self) -> Memory:
        self._monitor.check_shared()
        return Memory(self._state)

    def _read(self) -> None:
        versions = _versions(self._state.memory)
        # Confidence also fades with no write at all.
        due = time.monotonic() - self._read_at >= RECONCILE_EVERY
        if versions and versions == self._read_versions and not due:
            return
        with self._open() as memory:
            all_time = stored_assertions(memory)
            marked = self._appearances.update(memory, all_time.get(WHOLE_SITE, ()))
            assertions = EntityAssertions(all_time, stored_assertions(memory, self._began), marked)
            # Cameras notice a change by the object's identity.
            if assertions != self.assertions:
                self.assertions = assertions
            if incidents := bundles.pending_trips(memory):
                self._announce(incidents)
                bundles.mark_announced(memory, [incident.id for incident in incidents])
        self._read_versions, self._read_at = versions, time.monotonic()

    def _write(self, *, last: bool = False) -> None:
        with self._open() as memory:
            self._update(memory, last)

    def _update(self, memory: Memory, last: bool) -> None:
        due = last or time.monotonic() - self._reconciled_at >= RECONCILE_EVERY
        observe(memory, reconcile=due)
        if not due:
            return
        self._reconciled_at, config = time.monotonic(), self._config()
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


def _versions(database: Path) -> list[tuple[int, int]]:
    """Returns what changes with each write to the database, or nothing if one could still go unnoticed."""
    found = [each for each in map(file_version, (database, Path(f"{database}-wal"))) if each and each[0]]
    return [] if any(abs(time.time() - written / 1e9) < _CLOCK_TICK for _, written in found) else found
