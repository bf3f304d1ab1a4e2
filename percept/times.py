"""Times in the machine's time zone, for callers that do not pass the site's yet."""

from __future__ import annotations

import time
from datetime import tzinfo

from percept.common import periods
from percept.common.times import LAST_TIME, MACHINE_TIMEZONE, format_time, rfc3339, writable

__all__ = ["LAST_TIME", "local", "parse_time", "rfc3339", "writable"]


def local(epoch: float) -> str:
    return format_time(epoch, MACHINE_TIMEZONE)


def parse_time(text: str, zone: tzinfo | None = None) -> float:
    return periods.parse_time(text, time.time(), zone or MACHINE_TIMEZONE)
