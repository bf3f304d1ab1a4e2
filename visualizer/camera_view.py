"""Works out which cameras there are, and whether what each one last showed is still true."""

from __future__ import annotations

import time
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from percept.common.errors import InputError
from percept.config.document import child, entries_of
from percept.config.errors import ConfigError
from percept.config.syntax import parse_text, read_config_text
from percept.core.inputs import CameraFault
from percept.store.history import CameraStatus
from percept.store.previews import Preview
from percept.store.state import State
from percept.store.status import read_status, status_path

HUNG_AFTER = 9.0
"""Seconds. A running watch touches its status file about every five."""
OLD_AFTER = 5.0
"""Seconds after which a preview or a heartbeat no longer tells of the present."""


class CameraCondition(StrEnum):
    """How a camera is doing at present."""

    LIVE = "live"
    BLIND = "blind"
    """The watch is running it, and sees nothing through it."""
    STALLED = "stalled"
    """Nothing has come from it for a while, and no fault says why."""
    HUNG = "hung"
    """The watch as a whole is silent."""
    STARTING = "starting"
    """It is in the config, and has given the running watch nothing yet."""
    UNWATCHED = "unwatched"


def hung_for(state: State, *, watched: bool) -> float | None:
    """Returns for how many seconds a watch has held the state without a sign of life, if that is too long."""
    with suppress(OSError):
        silence = time.time() - status_path(state).stat().st_mtime
        if silence > HUNG_AFTER and read_status(state, watched=watched).running:
            return silence
    return None


def condition_of(
    status: CameraStatus | None, preview: Preview | None, *, watching: bool, hung: bool, sees: bool | None
) -> CameraCondition:
    """`sees` is None while its run has seen nothing yet."""
    if not watching or (status and preview and preview.ended):
        return CameraCondition.UNWATCHED
    if hung:
        return CameraCondition.HUNG
    if status is None or (sees is None and not status.faults):
        return CameraCondition.STARTING
    # A live camera's loop writes previews with or without input, and a recording's may write no heartbeat.
    last = status.at if status.live or preview is None else max(status.at, preview.written)
    if set(status.faults) - {CameraFault.MOVED} or not sees:
        return CameraCondition.BLIND
    return CameraCondition.STALLED if time.time() - last > OLD_AFTER else CameraCondition.LIVE


def configured_cameras(config: Path | None) -> tuple[str, ...] | None:
    """Returns the names in the config, or None if they can't be told. It needs none of its variables."""
    if config is None:
        return None
    try:
        found = config.stat()
    except OSError:
        return None
    return _names_in(config, (found.st_ino, found.st_mtime_ns, found.st_size))


@lru_cache(maxsize=1)
def _names_in(config: Path, _version: object) -> tuple[str, ...] | None:
    try:
        cameras = child(parse_text(read_config_text(config)), "cameras")
    except (ConfigError, InputError):
        return None
    names = tuple(name.strip() for name in entries_of(cameras))
    if any("${" in name for name in names) or (cameras and cameras.value and not names):
        return None
    return names
