"""Writes one camera's chunks to the rolling trace, and to the file that `--record` names."""

from __future__ import annotations

import logging
from collections.abc import Callable

from msgspec.structs import replace

from percept.core.funnel import Bound
from percept.trace.entries import TraceChunk
from percept.trace.file_writer import TraceFile
from percept.trace.rolling import SEGMENT_SECONDS, SegmentStore

log = logging.getLogger(__name__)

LONGEST_CHUNK = SEGMENT_SECONDS / 10
"""The most seconds of footage in a chunk. A recording gets through far more between two flushes."""


def is_segment_due(began: float, next_t: float) -> bool:
    """Returns whether a segment must end before an input at `next_t`."""
    return next_t - began > SEGMENT_SECONDS - LONGEST_CHUNK


class ChunkWriter:
    """Writes one camera's chunks. A disk that fails costs a part of the trace and nothing else."""

    def __init__(
        self,
        segments: SegmentStore | None,
        record: TraceFile | None,
        reached: Callable[[str, Bound, int], None],
    ) -> None:
        self._segments, self._record, self._reached = segments, record, reached
        self._segment: TraceFile | None = None
        self._began = 0.0

    def add(self, chunk: TraceChunk, counted: tuple[str, ...], next_t: float) -> bool:
        """Writes a chunk, and returns whether the next one must begin with a snapshot.

        `counted` are the goals for which the chunk is new to the state.
        """
        self._to_record(chunk)
        if self._segments is None:
            return False
        if counted:
            self._to_segment(self._segments, replace(chunk, goals=counted))
        return (
            self._segment is None
            or is_segment_due(self._began, next_t)
            or self._segments.is_full(self._segment)
        )

    def close(self, camera: str) -> None:
        if self._segments is not None and self._segment is not None:
            segment, self._segment = self._segment, None
            if evicted := self._segments.end(segment):
                self._reached(camera, Bound.TRACE, evicted)

    def _to_record(self, chunk: TraceChunk) -> None:
        if self._record is None:
            return
        try:
            self._record.add(chunk)
        except OSError as error:
            log.error("%s ends here, since it cannot be written: %s", self._record.path, error.strerror)
            self._reached(chunk.camera, Bound.TRACE_UNWRITTEN, 1)
            self._record = None

    def _to_segment(self, segments: SegmentStore, chunk: TraceChunk) -> None:
        """Starts a new segment at each snapshot, so that every segment can be replayed alone."""
        try:
            if chunk.start is not None:
                self.close(chunk.camera)
                self._began = chunk.began
                self._segment = segments.begin(chunk.camera, chunk.origin + chunk.began)
            if self._segment is not None:
                self._segment.add(chunk)
                return
        except OSError:
            self.close(chunk.camera)
        self._reached(chunk.camera, Bound.TRACE_UNWRITTEN, 1)
