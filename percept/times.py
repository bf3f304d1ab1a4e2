"""Wall-clock times: seconds past 1970 inside, RFC 3339 in UTC outside."""

from __future__ import annotations

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo

from percept.common.errors import InputError
from percept.common.units import parse_duration

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAYS_AGO = {"today": 0, "yesterday": 1}
LAST_TIME = 2e11
"""Seconds. No clock reads more, and this can still be written as a date."""


def writable(epoch: float) -> float:
    """Within the years that can be written, whatever a source's clock says."""
    return min(max(epoch, -3e10), LAST_TIME)


def rfc3339(epoch: float) -> str:
    moment = _EPOCH + timedelta(milliseconds=round(writable(epoch) * 1000))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def local(epoch: float) -> str:
    """For people: in this machine's time zone, to the second."""
    return datetime.fromtimestamp(writable(epoch)).strftime("%Y-%m-%d %H:%M:%S")


def parse_time(text: str, zone: tzinfo | None = None) -> float:
    """A date and time, in `zone` or this machine's unless it names one, Unix time, or a duration ago."""
    word = text.strip().casefold()
    if re.fullmatch(r"1\d{9}(\.\d*)?", word):
        return float(word)
    if word in _DAYS_AGO:
        day = datetime.now(zone).date() - timedelta(_DAYS_AGO[word])
        return datetime.combine(day, datetime.min.time(), zone).timestamp()
    if word == "now":
        return time.time()
    try:
        typed = datetime.fromisoformat(text.strip().upper())
        return typed.replace(tzinfo=typed.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        pass
    try:
        return time.time() - parse_duration(text.strip().removesuffix("ago"))
    except ValueError:
        raise InputError(
            f"'{text}' is not a time",
            hint="Write it as 2026-03-01T08:15:00Z, as '2026-03-01 08:15', or as 2h for two hours ago",
        ) from None
