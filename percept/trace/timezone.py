"""Finds the site's time zone in a trace, where each camera's plan holds the config's `timezone`."""

from __future__ import annotations

from contextlib import suppress
from datetime import tzinfo

import msgspec

from percept.common.times import MACHINE_TIMEZONE, timezone_of
from percept.core.inputs import Reconfigure
from percept.core.plan import CameraPlan
from percept.trace.reader import Trace


class _SnapshotPlan(msgspec.Struct):
    plan: CameraPlan


def trace_timezone(trace: Trace) -> tzinfo:
    """Returns the time zone that the trace begins with, else the machine's. It reads only the first chunk."""
    chunk = next(trace.chunks(), None)
    if chunk is None or chunk.start is None:
        return MACHINE_TIMEZONE
    # After a restart the snapshot holds the earlier watch's plan, and the present one follows as an input.
    if plans := [given.plan for given in chunk.inputs if isinstance(given, Reconfigure)]:
        return timezone_of(plans[-1].timezone)
    with suppress(msgspec.DecodeError, UnicodeDecodeError):  # Playing the trace reports a damaged snapshot.
        return timezone_of(msgspec.msgpack.decode(chunk.start, type=_SnapshotPlan).plan.timezone)
    return MACHINE_TIMEZONE
