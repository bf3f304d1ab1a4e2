"""Groups the files of a folder into recordings: those of one camera whose times abut become one."""

from __future__ import annotations

import logging
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path

import numpy as np

from percept.common.errors import InputError
from percept.common.times import UNIX_TIME
from percept.sources.base import RecordingDate
from percept.sources.dating import VideoHeader, date_recording
from percept.sources.file_names import NameReading, read_name
from percept.sources.file_reading import hash_file, reading
from percept.sources.recordings import is_video, relative_names

log = logging.getLogger(__name__)

TOLERANCE = 2.0
"""The most seconds between the end of one file and the start of the next, either way."""
_ROUNDING = 1.001
_STILL_WRITTEN = 60.0
"""A camera's last file that can't be read is unfinished, not damaged, if it changed this recently."""
_COMPARED_BYTES = 256 * 2**10
_SAME_VIEW = 12
"""The most that half of the pixels of one view differ, out of 255."""
_MANY_FILES = 2000


@dataclass(frozen=True, slots=True)
class SegmentFile:
    """One file of a recording."""

    path: str
    name: str
    """Its path within the folder that was named."""
    begins: float = 0.0
    """Seconds from the start of the recording, by the recorder's clock."""
    duration: float = 0.0
    repeats: bool = False
    """An earlier file has the same bytes, as rendered footage of an empty scene does."""


@dataclass(frozen=True, slots=True)
class Recording:
    """The files that are watched as one, in order."""

    files: tuple[SegmentFile, ...]
    date: RecordingDate | None = None
    """None for anything but readable video. That is one file, which is opened as if it had been named."""
    damage: str | None = None
    """Why its file can't be read, where the header shows that."""

    @property
    def name(self) -> str:
        first, last = self.files[0].name, self.files[-1].name
        return first if first == last else f"{first} to {os.path.relpath(last, Path(first).parent)}"


@dataclass(eq=False, slots=True)
class _Video:
    place: int
    path: Path
    name: str
    reading: NameReading
    header: VideoHeader | None = None
    damage: str | None = None
    size: int = 0
    modified: float = 0.0
    unreadable_before: int = 0
    """How many files of its series come before it by name, and can't be read."""

    @property
    def duration(self) -> float:
        return max((self.header and self.header.duration) or 0.0, 0.0)


_Clock = Callable[[_Video], float | None]
_Chain = list[tuple[_Video, float]]
"""Files in order, each with its start on the clock that joined them."""


def group_recordings(paths: Sequence[Path], tz: tzinfo, *, join: bool = True) -> list[Recording]:
    """Returns the recordings in the order of their first files. Only the containers' headers are read."""
    found: dict[int, Recording] = {}
    videos = []
    for place, (path, name) in enumerate(zip(paths, relative_names(paths), strict=True)):
        if join and is_video(path):
            videos.append(_Video(place, path, name, read_name(path)))
        else:
            found[place] = Recording((SegmentFile(str(path), name),))
    if len(videos) >= _MANY_FILES:
        log.info("Reading the times of %s files", f"{len(videos):,}")
    chains: list[_Chain] = []
    for series in _grouped(videos, lambda video: (video.reading.series, video.path.suffix.lower())):
        for video in _read_headers(series):
            found[video.place] = Recording((SegmentFile(str(video.path), video.name),), damage=video.damage)
        readable = [video for video in series if video.header]
        for alike in _grouped(
            readable, lambda video: video.header and (video.header.codec, video.header.size)
        ):
            chains += _chains_of_series(alike, tz)
    for chain, repeats in _without_copies(chains):
        found[chain[0][0].place] = _recording(chain, repeats, tz)
    return [found[place] for place in sorted(found)]


def _grouped(videos: Iterable[_Video], key: Callable[[_Video], Hashable]) -> list[list[_Video]]:
    groups = defaultdict(list)
    for video in videos:
        groups[key(video)].append(video)
    return list(groups.values())


def _read_headers(series: list[_Video]) -> list[_Video]:
    """Fills in the headers, and returns the damaged files."""
    from percept.sources.video_headers import read_header

    damaged: list[_Video] = []
    for video in series:
        video.unreadable_before = len(damaged)
        try:
            with reading(video.path):
                stat = video.path.stat()
            video.size, video.modified = stat.st_size, stat.st_mtime
            video.header = read_header(video.path)
        except InputError as error:
            video.damage = f"{error.file}: {error.message}"
            damaged.append(video)
    last = series[-1]
    follows = len(series) > len(damaged) and not last.reading.anonymous
    if not last.header and follows and abs(time.time() - last.modified) < _STILL_WRITTEN:
        log.warning("%s can't be read yet. It seems to be still recording, and is left out", last.name)
        damaged.pop()
    return damaged


def _chains_of_series(videos: list[_Video], tz: tzinfo) -> list[_Chain]:
    """Files that overlap are several cameras'. The numbers in their names may tell those apart."""
    _drop_copied_tags(videos, tz)
    whole = _best_chains(videos, tz)
    if len(whole) == 1:
        return whole
    groups = _grouped(videos, lambda video: video.reading.numbers)
    if not 1 < len(groups) < len(videos):
        return whole
    return min(whole, [chain for group in groups for chain in _best_chains(group, tz)], key=len)


def _drop_copied_tags(videos: list[_Video], tz: tzinfo) -> None:
    """A tool that cuts a video up may copy its tag to each piece, and put the right time in the names."""
    tags = {video.header and video.header.tag for video in videos}
    if len(tags) == 1 and len({_named(video, tz) for video in videos} - {None}) > 1:
        for video in videos:
            video.header = video.header and replace(video.header, tag=None)


def _named(video: _Video, tz: tzinfo) -> float | None:
    return None if video.reading.whole_day else video.reading.epoch(tz, video.modified - video.duration)


def _best_chains(videos: list[_Video], tz: tzinfo) -> list[_Chain]:
    """Joins by the clock that joins most. A copy may change modification times, so those come last."""

    def stamp(video: _Video) -> float | None:
        return video.header.first_stamp if video.header else None

    def named(video: _Video) -> float | None:
        return _named(video, tz)

    def tells_apart(clock: _Clock) -> bool:
        starts = {start for video in videos if (start := clock(video)) is not None}
        if clock is named and len(starts) > 1 and videos[0].duration > 2 * TOLERANCE:
            # Names that are a second apart, as 000001 and 000002 are, count the files.
            return max(starts) - min(starts) > len(starts) - 1
        return len(starts) > 1

    stated: list[_Clock] = [
        lambda video: video.header.tag if video.header else None,
        lambda video: at if (at := stamp(video)) and at >= UNIX_TIME else None,
        named,
    ]
    tried = [_chains(videos, clock, _ROUNDING) for clock in stated if tells_apart(clock)]
    if not tried and not videos[0].reading.anonymous:
        tried = [
            _chains(videos, clock, 0.0) for clock in (stamp, lambda video: video.modified - video.duration)
        ]
    return min(tried, key=len, default=[[(video, 0.0)] for video in videos])


def _chains(videos: list[_Video], clock: _Clock, rounding: float) -> list[_Chain]:
    starts = [(video, clock(video)) for video in videos]
    chains = [[(video, 0.0)] for video, start in starts if start is None]
    timed = sorted(((video, start) for video, start in starts if start is not None), key=lambda pair: pair[1])

    def tolerance(video: _Video) -> float:
        return min(TOLERANCE, max(video.duration / 2, rounding))

    overlapping: set[_Video] = set()
    latest, latest_end, before = None, float("-inf"), None
    for video, start in timed:
        if latest and (start < latest_end - tolerance(latest) or start == before):
            overlapping |= {video, latest}
        if start + video.duration >= latest_end:
            latest, latest_end = video, start + video.duration
        before = start
    chain: _Chain = []
    for video, start in timed:
        last = chain[-1][0] if chain else None
        if not last or overlapping & {video, last} or not _follows(chain, video, start, tolerance(last)):
            chains.append(chain := [])
        chain.append((video, start))
    return chains


def _follows(chain: _Chain, video: _Video, start: float, tolerance: float) -> bool:
    """Tells whether a file carries a chain on, either directly or after files that are damaged."""
    last, last_start = chain[-1]
    gap = start - last_start - last.duration
    usual = max(last.duration, video.duration)
    if video.reading.anonymous:
        return gap <= tolerance and _same_view(last.path, video.path)
    if gap <= tolerance + max(video.unreadable_before - last.unreadable_before, 0) * (usual + tolerance):
        return True
    # A file that was cut short still has its whole slot in the recorder's rhythm.
    return len(chain) > 1 and abs(start - last_start - chain[-2][0].duration) <= TOLERANCE


def _same_view(one: Path, other: Path) -> bool:
    """Compares the first pictures of two files whose names don't say whether they are one camera's."""
    from percept.sources.video import first_thumbnail

    try:
        pair = [first_thumbnail(path).astype(float) for path in (one, other)]
    except InputError:
        return False
    return float(np.median(abs(pair[0] - pair[1]))) <= _SAME_VIEW


def _without_copies(chains: list[_Chain]) -> Iterator[tuple[_Chain, list[bool]]]:
    """Leaves out a chain whose files all are in others. Says of each file whether its bytes came before."""
    sizes = Counter(video.size for chain in chains for video, _ in chain)

    def content(video: _Video) -> Hashable:
        with suppress(OSError):
            if sizes[video.size] > 1:
                return hash_file(video.path, _COMPARED_BYTES)
        return video.place

    seen: set[Hashable] = set()
    copies: list[str] = []
    for chain in sorted(chains, key=lambda chain: (-len(chain), chain[0][0].place)):
        repeats = []
        for key in (content(video) for video, _ in chain):
            repeats.append(key in seen)
            seen.add(key)
        if all(repeats):
            copies += (video.name for video, _ in chain)
        else:
            yield chain, repeats
    if len(copies) == 1:
        log.info("Skipping %s, which is a copy of another file", copies[0])
    elif copies:
        log.info("Skipping %s files that are copies of others, such as %s", f"{len(copies):,}", copies[0])


def _recording(chain: _Chain, repeats: list[bool], tz: tzinfo) -> Recording:
    first, origin = chain[0]
    files = (
        SegmentFile(str(video.path), video.name, start - origin, video.duration, repeated)
        for (video, start), repeated in zip(chain, repeats, strict=True)
    )
    last, last_start = chain[-1]
    length = last_start - origin + last.duration
    return Recording(tuple(files), date_recording(first.reading, last.modified, length, tz, first.header))
