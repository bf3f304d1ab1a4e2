"""Dates a recording by what it says of itself."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from percept.common.times import UNIX_TIME, day_bounds, format_time
from percept.sources.base import DateBasis, RecordingDate
from percept.sources.file_names import NameReading, read_name

_EARLIEST = datetime(2001, 1, 2, tzinfo=UTC).timestamp()
"""Clocks that were never set start in 1904, 1970, 1980, 2000 or on the first day of 2001."""
_AHEAD = 60.0
"""The seconds by which a recorder's clock may be ahead of this machine's."""
_SAME_CLOCK = 60.0


@dataclass(frozen=True, slots=True)
class VideoHeader:
    """What a container states, before any of its video is decoded."""

    container: str
    codec: str
    size: tuple[int, int]
    duration: float | None
    tag: float | None
    """Its creation time, as Unix time."""
    first_stamp: float | None
    """The first frame's timestamp in seconds."""


def is_plausible(epoch: float) -> bool:
    return _EARLIEST <= epoch <= time.time() + _AHEAD


def modified_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return time.time()


def date_file(path: Path, length: float, tz: tzinfo, header: VideoHeader | None = None) -> RecordingDate:
    return date_recording(read_name(path), modified_at(path), length, tz, header)


def date_recording(
    name: NameReading, modified: float, length: float, tz: tzinfo, header: VideoHeader | None = None
) -> RecordingDate:
    """Returns the best date that can be right. `modified` marks the end, `length` seconds after `t` is 0."""
    doubt = None
    for basis, started in _candidates(name, modified - length, tz, header):
        if is_plausible(started) and is_plausible(started + length):
            return RecordingDate(started, basis, doubt)
        fault = "the clock was never set" if started < _EARLIEST else "it would end in the future"
        what = DateBasis.NAME if basis is DateBasis.DAY else basis
        doubt = doubt or f"by {what} it began at {format_time(started, tz)}, so {fault}"
    return RecordingDate(time.time() - length, DateBasis.WATCHED, doubt)


def _candidates(
    name: NameReading, by_modified: float, tz: tzinfo, header: VideoHeader | None
) -> Iterator[tuple[DateBasis, float]]:
    if header and header.tag is not None:
        yield DateBasis.TAG, header.tag
    if header and header.first_stamp and header.first_stamp >= UNIX_TIME:
        yield DateBasis.TIMESTAMPS, _stamped_start(header, header.first_stamp, name, tz)
    if name.moment and name.whole_day:
        midnight, next_midnight = day_bounds(name.moment.date(), tz)
        if not midnight <= by_modified < next_midnight:
            yield DateBasis.DAY, midnight
    elif (named := name.epoch(tz, by_modified)) is not None:
        yield DateBasis.NAME, named
    yield DateBasis.MODIFIED, by_modified


def _stamped_start(header: VideoHeader, stamp: float, name: NameReading, tz: tzinfo) -> float:
    """FFmpeg reads a Dahua recorder's wall clock as UTC. The same reading in the name is local time."""
    as_utc, local = name.epoch(UTC, stamp), name.epoch(tz, stamp)
    if header.container == "dhav" and as_utc and local and abs(as_utc - stamp) <= _SAME_CLOCK:
        return stamp + local - as_utc
    return stamp
