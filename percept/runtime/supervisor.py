"""Keeps a watch running for a config file that may be missing, faulty or without a camera at any time."""

from __future__ import annotations

import logging
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from percept.common.errors import PerceptError
from percept.config import Config
from percept.runtime.config_file import config_version, is_blank, lacks_cameras
from percept.runtime.config_follower import ConfigFollower, Confirm, OvertakenError
from percept.runtime.opening import open_what_can_be
from percept.runtime.recordings import SeveralRecordingsError
from percept.runtime.watch import RunningWatch
from percept.store.ledger import Ledger
from percept.store.state import State
from percept.store.waiting import Waiting, WaitingFile, WaitReason

log = logging.getLogger(__name__)

_NO_CAMERA = Waiting(WaitReason.NO_CAMERA, "no camera is set up yet")
_OPENING = Waiting(WaitReason.OPENING, "the cameras are being opened")
_ENDED = Waiting(WaitReason.ENDED, "every recording has been watched to its end")


class Supervisor:
    """Opens and reloads watches in the background. The caller runs each, and reports its end."""

    def __init__(self, config: Path, state: State) -> None:
        """Raises if another watch has the state."""
        self._path, self._state = config, state
        self._file = WaitingFile(state)
        self._changed = threading.Condition()
        self._has_watch = threading.Event()
        self._running: RunningWatch | None = None
        self._is_replaced = self._stopped = False
        self._last: Config | None = None
        """The config of the last watch that has ended."""
        self._waiting: Waiting | None = None
        self._file.write(_NO_CAMERA if lacks_cameras(config) else _OPENING)
        self._follower = ConfigFollower(config, config_version(config), self._apply)

    @property
    def config(self) -> Config | None:
        """The config of the running watch."""
        return running.config if (running := self._running) else None

    def next_watch(self, timeout: float) -> RunningWatch | None:
        """Returns a watch to run, as soon as there is one."""
        # This takes no lock, since opening a large state holds that for long.
        return self._running if self._has_watch.wait(timeout) else None

    def watch_ended(self, error: Exception | None) -> None:
        """Takes the news that the watch is closed, and what it raised."""
        with self._changed:
            assert self._running is not None
            self._has_watch.clear()
            self._last, self._running = self._running.config, None
            if self._is_replaced:
                self._is_replaced = False
            elif error:
                self._wait(Waiting(WaitReason.FAILED, f"the watch has stopped: {error}"))
                self._follower.retry_later()
            elif not self._stopped:
                self._wait(_ENDED)
            self._changed.notify_all()

    def reload(self) -> None:
        """Applies the file as it is, changed or not. The first call opens the first watch."""
        self._follower.request()

    def stop(self) -> None:
        """Asks the watch to end, and opens no other. Safe in a signal handler."""
        self._stopped = True
        if running := self._running:
            running.stop()

    def problems(self) -> list[str]:
        """Returns what is wrong at present. To have no camera, or only ended recordings, is not wrong."""
        if running := self._running:
            return running.problems()
        waiting = self._waiting
        return [waiting.words] if waiting and waiting.reason is WaitReason.FAILED else []

    def recent_losses(self) -> list[str]:
        return running.recent_losses() if (running := self._running) else []

    def close(self) -> None:
        self._follower.close()
        with self._changed:
            self.stop()
            if self._running:
                self._running.close()
            self._file.close()

    def _apply(self, confirm: Confirm) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_replaced)
            running = self._running
        if running:
            if self._reloaded(running, confirm):
                return
            with self._changed:
                confirm()
                if self._running is running:
                    self._is_replaced = True
                    running.stop()
                self._changed.wait_for(lambda: self._running is not running)
        try:
            self._open(confirm)
        except OvertakenError:
            raise
        except Exception as error:
            confirm()
            self._wait(Waiting(WaitReason.FAILED, f"nothing is being watched: {error}"))
            raise

    def _reloaded(self, running: RunningWatch, confirm: Confirm) -> bool:
        """Returns False where the file needs another watch, or none."""
        # A file that is lost or wiped is likelier an accident than a wish to stop watching.
        if lacks_cameras(self._path) and not is_blank(self._path):
            return False
        try:
            return running.reload(confirm)
        except SeveralRecordingsError:
            log.info("A new watch begins, with worker processes for the folder's recordings.")
            return False

    def _open(self, confirm: Confirm) -> None:
        if lacks_cameras(self._path):
            with self._changed:
                confirm()
                self._forget_cameras()
                self._wait(_NO_CAMERA)
            return
        if not self.problems():
            self._wait(_OPENING)

        def before_opening() -> None:
            # Held until the watch is handed over, so that two attempts never both get this far.
            self._changed.acquire()
            held.callback(self._changed.release)
            confirm()
            if self._running or self._stopped:
                raise OvertakenError("another watch came first")

        with ExitStack() as held:
            running, is_whole = open_what_can_be(self._path, self._state, before_opening)
            running.forget_cameras(self._last.cameras if self._last else ())
            self._running, self._last = running, None
            self._wait(None)
            self._has_watch.set()
        if not is_whole:
            self._follower.retry_later()

    def _forget_cameras(self) -> None:
        if last := self._last:
            with suppress(PerceptError), ExitStack() as stack:
                stack.callback(self._state.claim().release)
                ledger = stack.enter_context(closing(Ledger(self._state.database)))
                ledger.apply_config((), last.timezone, last.cameras)
        self._last = None

    def _wait(self, waiting: Waiting | None) -> None:
        before, self._waiting = self._waiting, waiting
        if not self._stopped:
            self._file.write(waiting)
        if waiting and waiting != before and waiting.reason is WaitReason.FAILED:
            log.error("%s", waiting.words)
        elif waiting and waiting != before and waiting is not _OPENING:
            log.info("%s. The pages go on, and an edit starts the watch.", waiting.words.capitalize())
