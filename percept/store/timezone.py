"""Finds the site's time zone in a state folder.

The watch stores the config's `timezone` in each camera's status, so this needs neither the config file nor a
running watch.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable
from datetime import tzinfo

from percept.common.errors import PerceptError
from percept.common.times import MACHINE_TIMEZONE, timezone_of
from percept.store.history import CameraStatus, History
from percept.store.state import State

log = logging.getLogger(__name__)


def state_timezone(state: State, named: str | None = None) -> tzinfo:
    """Returns the time zone that a config at hand names, else the last one watched with, else the machine's.

    A database that cannot be read is only a warning, since the memory and the evidence work without it.
    """
    if named or not state.database.exists():
        return timezone_of(named)
    try:
        with History(state) as history:
            return latest_timezone(history.cameras())
    except PerceptError as error:
        log.warning("going on in this machine's time zone: %s", error)
        return MACHINE_TIMEZONE


def latest_timezone(statuses: Iterable[CameraStatus]) -> tzinfo:
    """Returns the time zone of the newest status that names one, else the machine's."""
    latest = max((each for each in statuses if each.timezone), key=lambda each: each.at, default=None)
    return timezone_of(latest.timezone if latest else None)
