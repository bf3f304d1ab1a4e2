"""Reads the files of a joined recording as one video."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from percept.common.errors import InputError
from percept.common.units import counted
from percept.core.inputs import Dropped
from percept.sources.base import Frame, Item, Packet, Source
from percept.sources.file_reading import hash_file
from percept.sources.joining import TOLERANCE, Recording, SegmentFile
from percept.sources.pacing import Pacer

if TYPE_CHECKING:
    from percept.sources.video import VideoSource

MOST_WARNINGS = 20
_MOST_SQUEEZE = 0.5


@dataclass(frozen=True, slots=True)
class Segment:
    """A file that is being read, and its place on the recording's clock."""

    name: str
    fingerprints: tuple[str, ...]
    """The first is its content's. A format that is readable unfinished has another, which outlasts growth."""
    offset: float
    scale: float = 1.0

    def joined_t(self, t: float) -> float:
        # Rounded, so that the times are those of the same frames in one file.
        return round(self.offset + t * self.scale, 9) if self.offset else t

    def own_t(self, t: float) -> float:
        return round((t - self.offset) / self.scale, 9) if self.offset else t


class JoinedSource(Source):
    """Yields the frames of one file after another, with one file open at a time.

    Each file starts one frame after the last has ended, while that stays near the recorder's clock. Where
    that clock is further on, there is a gap. Where it is behind, the file is played slightly faster.
    """

    def __init__(
        self,
        recording: Recording,
        *,
        skip: int = 0,
        fps: float | None = None,
        packets: bool = False,
        hardware: str | None = None,
    ) -> None:
        """`skip` leaves out that many files at the start. The others keep their times."""
        from percept.sources.video import VideoSource

        self._new_video = partial(VideoSource, packets=packets, hardware=hardware)
        self._fps = fps
        self._warnings: list[str] = []
        self._files, first = self._from_first_readable(recording.files[skip:])
        self._first: VideoSource | None = first
        self.segment = self._segment(self._files[0], first, self._files[0].begins)
        """The file that the latest item came from."""
        self.start_fingerprint = fingerprint = self.segment.fingerprints[0]
        """That of the file at whose start `t` is 0."""
        if begins := self._files[0].begins:
            fingerprint = _hashed(fingerprint, round(begins))
            with suppress(OSError):
                self.start_fingerprint = hash_file(Path(recording.files[0].path))
        last, paths = self._files[-1], [file.path for file in recording.files]
        self.info = replace(
            first.info,
            name=os.path.commonpath(paths),
            fingerprint=fingerprint,
            span=(begins, last.begins + last.duration) if len(paths) > 1 else first.info.span,
            started=recording.date.started if recording.date else None,
            date=recording.date,
        )

    def __iter__(self) -> Iterator[Item]:
        pacer, offset, frames = Pacer(self._fps, self.info.rate), self._files[0].begins, 0
        for file in self._files:
            try:
                video, self._first = self._first or self._new_video(Path(file.path)), None
                self.segment = self._segment(file, video, offset)
                count, end = yield from self._items(video, pacer, frames)
            except InputError as error:
                if len(self._files) == 1:
                    raise
                self._warnings.append(f"passed over {error}")
                continue
            offset, frames = end, frames + count
            self._warnings += video.warnings()

    def warnings(self) -> list[str]:
        more = len(self._warnings) - MOST_WARNINGS
        rest = [f"{self.info.name}: {counted(more, 'more warning')} like these"] if more > 0 else []
        return self._warnings[:MOST_WARNINGS] + rest

    def _items(
        self, video: VideoSource, pacer: Pacer, frames: int
    ) -> Generator[Item, None, tuple[int, float]]:
        """Yields a file's items on the recording's clock. Returns its count of frames, and when it ends."""
        segment, count, last = self.segment, 0, 0.0
        for item in video:
            if isinstance(item, Packet):
                yield replace(item, t=segment.joined_t(item.t))
            elif isinstance(item, Frame | Dropped):
                last, t = item.t, segment.joined_t(item.t)
                blind, taken = pacer.step(t)
                if blind:
                    yield blind
                if taken and isinstance(item, Frame):
                    item.t, item.index = t, frames + count
                    yield item
                elif taken and isinstance(item, Dropped):
                    yield msgspec.structs.replace(item, t=t)
                count += 1
        return count, segment.joined_t(last + video.interval)

    def _from_first_readable(
        self, files: tuple[SegmentFile, ...]
    ) -> tuple[tuple[SegmentFile, ...], VideoSource]:
        for place, file in enumerate(files[:-1]):
            try:
                return files[place:], self._new_video(Path(file.path))
            except InputError as error:
                self._warnings.append(f"passed over {error}")
        return files[-1:], self._new_video(Path(files[-1].path))

    def _segment(self, file: SegmentFile, video: VideoSource, offset: float) -> Segment:
        """`offset` is where the file before it has ended."""
        late, scale = offset - file.begins, 1.0
        if late < -TOLERANCE:
            offset = file.begins
        elif late > TOLERANCE and file.duration:
            scale = max(1 - (late - TOLERANCE) / file.duration, _MOST_SQUEEZE)
        fingerprint = video.info.fingerprint or ""
        content = _hashed(fingerprint, file.name) if file.repeats else fingerprint
        growing = [_hashed(file.path, video.first_packet_hash)] if video.can_grow else []
        return Segment(file.name, (content, *growing), offset, scale)


def _hashed(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
