"""The file through which a watch tells other processes what is wrong with it."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from percept.common.units import format_duration
from percept.store.state import State
from percept.store.waiting import WaitReason, read_waiting
from percept.vision.networks.preparing import Preparing

SIZE = 32_768
"""The file always has this size and is written in place, so that a full disk can be reported too."""
SILENT_AFTER = 15.0
RECENT = 86_400.0
"""Seconds for which `/healthz` and the pages warn of a loss."""
MAX_LOSSES = 10


class DatabaseLoss(msgspec.Struct, frozen=True):
    """A database that was deleted, overwritten or damaged, and that the watch went on without."""

    at: float
    message: str


class WatchStatus(msgspec.Struct, frozen=True):
    """What a watch last said of itself."""

    running: bool = False
    problems: tuple[str, ...] = ()
    """What is wrong at present."""
    losses: tuple[DatabaseLoss, ...] = ()
    config_version: str | None = None
    """The version of the config file that it runs."""
    preparing: Preparing | None = None
    """For readers that have another cache folder than the watch."""

    def recent_losses(self) -> list[str]:
        return [loss.message for loss in self.losses if time.time() - loss.at < RECENT]


def status_path(state: State) -> Path:
    return state.folder / "status.json"


def write_status(state: State, status: WatchStatus) -> None:
    """Writes the file, with as many of the problems as fit. A disk error is ignored, and shows as silence."""
    while len(data := msgspec.json.encode(status)) > SIZE and status.problems:
        status = msgspec.structs.replace(status, problems=status.problems[: len(status.problems) // 2])
    with suppress(OSError):
        status_path(state).touch(mode=0o600)
        with status_path(state).open("r+b") as file:
            file.write(data.ljust(SIZE))


def read_status(state: State, *, watched: bool) -> WatchStatus:
    """Reads the file. A watch's silence is a problem, and so is a watch that `percept start` can't open."""
    status = _read(state, watched)
    waiting = None if watched else read_waiting(state)
    if waiting and waiting.reason is WaitReason.FAILED:
        return msgspec.structs.replace(status, problems=(waiting.words,))
    return status


def _read(state: State, watched: bool) -> WatchStatus:
    path = status_path(state)
    try:
        silent_for = time.time() - path.stat().st_mtime
        status = msgspec.json.decode(path.read_bytes(), type=WatchStatus)
    except (OSError, msgspec.DecodeError):
        return WatchStatus()
    if not (watched and status.running):
        return WatchStatus(losses=status.losses)
    if silent_for > SILENT_AFTER:
        silence = f"no word from the watch for {format_duration(round(silent_for))}"
        problem = f"{silence}: it hangs, or can't write to {state.folder}"
        return WatchStatus(True, (problem,), status.losses, status.config_version)
    return status
