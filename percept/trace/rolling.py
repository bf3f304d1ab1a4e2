"""The trace that a watch always keeps, in segment files of one camera each.

The oldest go under a size cap.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path

from percept.common.ids import derive_id
from percept.common.times import format_time
from percept.trace.entries import TraceChunk, TraceEntry, framed
from percept.trace.file_writer import TraceFile
from percept.trace.reader import Trace, TraceError

SEGMENT_SECONDS = 900.0
"""Each file begins with a snapshot, so this is the most that must be replayed to reach any moment."""
_SEGMENTS_IN_CAP = 20


def _segment_paths(folder: Path, camera: str | None = None) -> list[Path]:
    """Returns the segments in order of writing. A name holds that order, the start time and the camera."""
    return sorted(folder.glob(f"*_*_{derive_id('cam', camera) if camera else '*'}.trace"))


def _start_of(segment: Path) -> float:
    return float(segment.name.split("_")[1])


class _Segment(TraceFile):
    """A file that is open only during a write, since a fleet has more cameras than it may have open files."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.close()

    def add(self, entry: TraceEntry) -> None:
        data = framed(entry)
        with self.path.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(data)
        self.size += len(data)


class SegmentStore:
    """Creates and evicts all cameras' segments. Open ones count towards the cap, and are never deleted."""

    def __init__(self, folder: Path, max_size: int) -> None:
        self.max_size, self._folder = max_size, folder
        self._lock = threading.Lock()
        # Names, oldest first. There may be many thousands, and a Path takes ten times the memory.
        self._closed = deque((path.name, _on_disk(path.stat().st_size)) for path in _segment_paths(folder))
        self._used = sum(size for _, size in self._closed)
        self._open: list[TraceFile] = []
        self._number = max((int(name.split("_")[0]) for name, _ in self._closed), default=0)

    def is_full(self, segment: TraceFile) -> bool:
        return segment.size > self.max_size / _SEGMENTS_IN_CAP / max(len(self._open), 1)

    def begin(self, camera: str, epoch: float) -> TraceFile:
        with self._lock:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._number += 1
            name = f"{self._number:010}_{epoch:.3f}_{derive_id('cam', camera)}.trace"
            self._open.append(_Segment(self._folder / name))
            return self._open[-1]

    def end(self, segment: TraceFile) -> int:
        """Closes a segment, and returns how many old ones were evicted."""
        segment.close()
        with self._lock:
            self._open.remove(segment)
            self._closed.append((segment.path.name, _on_disk(segment.size)))
            self._used += _on_disk(segment.size)
            evicted = 0
            # Room is left for the open files to grow to their share.
            while self._closed and self._used > self.max_size * (1 - 2 / _SEGMENTS_IN_CAP):
                name, size = self._closed.popleft()
                self._used, evicted = self._used - size, evicted + 1
                with suppress(OSError):
                    (self._folder / name).unlink()
            return evicted


def _on_disk(size: int) -> int:
    return -(-size // 4096) * 4096


class RollingTrace:
    """Reads a state's rolling trace, also while the watch writes to it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.warnings: list[str] = []

    def coverage(self, tz: tzinfo) -> str:
        """Returns a sentence, for messages, on how far back the trace goes."""
        starts = [_start_of(path) for path in _segment_paths(self._folder)]
        return (
            f"It goes back to {format_time(min(starts), tz)}" if starts else "No watch has kept a trace here"
        )

    def chunks(
        self, camera: str | None = None, since: float | None = None, until: float | None = None
    ) -> Iterator[TraceChunk]:
        """Yields the chunks that touch the range of wall-clock time, from the last snapshot before it."""
        for path in _segment_paths(self._folder, camera):
            start = _start_of(path)
            if until is not None and start > until:
                continue
            if since is not None and start + SEGMENT_SECONDS < since:
                continue
            try:
                for chunk in Trace(path).chunks():
                    if until is not None and chunk.origin + chunk.began > until:
                        break
                    yield chunk
            except TraceError as error:
                # A file that was evicted meanwhile, or never got its header, is no fault.
                if path.exists() and path.stat().st_size:
                    self.warnings.append(str(error))
