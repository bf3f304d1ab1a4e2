"""Checks each second that the state folder is still the watch's own, and publishes the watch's problems."""

from __future__ import annotations

import logging
import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from evidence import sqlite
from evidence.database_files import DELETION_TAKES, file_version
from percept.common.errors import PerceptError
from percept.store.database import StoreError, explained, is_damage, set_aside_if_damaged
from percept.store.site import SiteDatabase
from percept.store.state import State
from percept.store.status import MAX_LOSSES, DatabaseLoss, WatchStatus, read_status, status_path, write_status
from percept.vision.networks.preparing import being_prepared

log = logging.getLogger(__name__)

CHECK_EVERY = 1.0
TOUCH_EVERY = 5.0
"""Seconds between signs of life while the status is unchanged."""


class StateMonitor:
    """Holds the state's lock for a watch, and takes it again if the folder is deleted.

    It also stands in for the connections to the databases that nothing keeps open, such as `memory.db`.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._claim()
        self._losses = read_status(state, watched=False).losses
        self._problem: str | None = None
        self._shared = [_SharedDatabase(path) for path in (state.site, state.memory, state.appearances)]
        self._published: WatchStatus | None = None
        self._published_at = -math.inf
        self._changing = threading.RLock()
        self._describe: Callable[[], WatchStatus] = WatchStatus
        self._publishing = threading.Lock()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        write_status(state, WatchStatus(losses=self._losses))

    def replace_damaged(self, *, indexes: bool = False) -> None:
        """Reads the shared databases to their ends, and sets aside one that is damaged."""
        for database in self._shared:
            if moved := database.set_aside_if_damaged(indexes=indexes):
                self._note_shared_loss(database, moved)

    def start(
        self,
        check_others: Callable[[], None],
        problems: Callable[[], list[str]],
        config_version: Callable[[], str | None],
        on_displaced: Callable[[Exception], None],
    ) -> None:
        """Starts the checks. `on_displaced` is called if another watch takes the state over."""

        self._describe = lambda: WatchStatus(
            True, tuple(problems()), self._losses, config_version(), being_prepared()
        )

        def run() -> None:
            while True:
                try:
                    self._keep_claim(on_displaced)
                    self.check_shared()
                    check_others()
                    self._problem = None
                except Exception as error:
                    if (problem := f"the state cannot be kept: {error}") != self._problem:
                        log.error("%s", problem)
                    self._problem = problem
                self.publish()
                if self._stop.wait(CHECK_EVERY):
                    return

        self._thread = threading.Thread(target=run, name="percept-state", daemon=True)
        self._thread.start()

    def publish(self) -> None:
        """Writes the status now, unless the watch has ended. Any thread may call it."""
        with self._publishing:
            if self._holds_lock() and not self._stop.is_set():
                self._publish(self._describe())

    def note_loss(self, message: str) -> None:
        """Logs the loss of a database, and keeps it for the doctor and the pages. Any thread may call it."""
        log.error("%s", message)
        with self._changing:
            self._losses = (*self._losses, DatabaseLoss(time.time(), message))[-MAX_LOSSES:]

    def check_shared(self) -> None:
        """Notes the loss of a shared database. Call it before a write, which would make a new one."""
        with self._changing:
            for database in self._shared:
                if loss := database.loss():
                    self._note_shared_loss(database, loss)

    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    def recent_losses(self) -> list[str]:
        return WatchStatus(losses=self._losses).recent_losses()

    def stop(self) -> None:
        with self._publishing:
            self._stop.set()
        if self._thread is not None:
            self._thread.join()

    def close(self) -> None:
        """Stops, and releases the state."""
        self.stop()
        if self._holds_lock():
            write_status(self._state, WatchStatus(losses=self._losses))
        self._lock.release()

    def _note_shared_loss(self, database: _SharedDatabase, message: str) -> None:
        if database.path == self._state.site:
            with suppress(PerceptError):
                arming = SiteDatabase(self._state).stored_arming()
                kept = (
                    f"Alarms stay {arming.mode(time.time())}"
                    if arming
                    else "Check that alarms are armed as meant"
                )
                message += f". {kept}"
        elif database.path == self._state.appearances:
            message += ". Claimed things alert until they are claimed again"
        self.note_loss(message)

    def _claim(self) -> None:
        self._lock = self._state.claim()
        self._lock_file = self._state.lock.stat()

    def _holds_lock(self) -> bool:
        with suppress(OSError):
            return self._lock.is_locked and os.path.samestat(self._lock_file, self._state.lock.stat())
        return False

    def _keep_claim(self, on_displaced: Callable[[Exception], None]) -> None:
        if self._holds_lock():
            return
        time.sleep(DELETION_TAKES)
        self._lock.release()
        try:
            self._claim()
        except PerceptError:
            if self._state.is_watched():
                self._stop.set()
                on_displaced(PerceptError("another watch has taken this state over", file=self._state.folder))
            raise

    def _publish(self, status: WatchStatus) -> None:
        now = time.monotonic()
        with suppress(OSError):
            if status == self._published and status_path(self._state).stat().st_size:
                if now - self._published_at >= TOUCH_EVERY:
                    self._published_at = now
                    os.utime(status_path(self._state))
                return
        write_status(self._state, status)
        self._published, self._published_at = status, now


class _SharedDatabase:
    """A database that several processes open for a moment at a time. Whoever writes next makes a new one."""

    def __init__(self, path: Path) -> None:
        self.path, self._version = path, file_version(path)

    def loss(self) -> str | None:
        """Returns what has become of the file since the last call, if it is gone or can't be opened."""
        before, self._version = self._version, file_version(self.path)
        if self._version == before:
            return None
        if before and before[0] and not (self._version and self._version[0]):
            time.sleep(DELETION_TAKES)
            return f"{self.path} is gone or empty, and a new one begins"
        try:
            with explained(self.path), closing(sqlite.connect(self.path, "read", timeout=1)) as db:
                db.execute("SELECT count(*) FROM sqlite_schema").fetchone()
        except StoreError as error:
            return self.set_aside_if_damaged() if is_damage(error) else None
        return None

    def set_aside_if_damaged(self, *, indexes: bool = False) -> str | None:
        if moved := set_aside_if_damaged(self.path, indexes=indexes):
            self._version = None
        return moved
