"""A pass over the files of a joined recording, which stores of each file what no earlier watch has."""

from __future__ import annotations

from collections import deque

from msgspec.structs import replace

from percept.core.core import Core
from percept.core.inputs import Input
from percept.core.records import Fired, Record
from percept.runtime.camera import OpenCamera
from percept.runtime.runs import RecordingRun, Run
from percept.runtime.services import LedgerReader
from percept.sources.segments import JoinedSource
from percept.store.history import CameraStatus
from percept.store.ledger import Batch

_RECENT = 64
"""An incident that waited for the judge lies in one of this many latest files."""


class JoinedRun(Run):
    """One core runs through all the files. Progress is kept for each file, as if it were watched alone.

    So a file counts once, whichever files stood before and after it in an earlier watch.
    """

    def __init__(
        self, camera: OpenCamera, start: float | None, ledger: LedgerReader, source: JoinedSource
    ) -> None:
        super().__init__(camera, start)
        self.core = Core(source.info.fingerprint or "", camera.plan)
        self._ledger, self._source = ledger, source
        origins = (
            ledger.origin_of(run, camera.plan.name) for run in (self.core.run, source.start_fingerprint)
        )
        self._stored_origin = next((origin for origin in origins if origin is not None), None)
        self._segments = deque([source.segment], maxlen=_RECENT)
        self._reopened: set[str] = set()
        self._file = self._file_run()
        self._unflushed: RecordingRun | None = None
        """The file before, until its last records are flushed."""
        self._earlier_files_were_watched = True
        self._own_t = 0.0

    def begin(self, first_t: float) -> list[Input]:
        return [self._recording_clock(first_t, self._stored_origin)]

    @property
    def counting(self) -> tuple[str, ...]:
        return (self._unflushed or self._file).counting

    def count_step(self, t: float) -> bool:
        if self._source.segment.name != self._segments[-1].name:
            self._file.count_step(self._own_t)  # Watched alone, a file ends with a step of its own.
            self._segments.append(self._source.segment)
            self._earlier_files_were_watched = self.watched_before
            self._unflushed, self._file = self._file, self._file_run()
        self._own_t = self._segments[-1].own_t(t)
        must_flush = self._file.count_step(self._own_t)
        self.watched_before = self._earlier_files_were_watched and self._file.watched_before
        return must_flush or self._unflushed is not None

    def new_records(self, records: list[Record]) -> list[Record]:
        return self._file.new_records(records)

    def make_batch(self, status: CameraStatus, records: list[Record], *, last: bool = False) -> Batch | None:
        last = last or self._unflushed is not None
        file, self._unflushed = self._unflushed or self._file, None
        return file.make_batch(status, [self._with_file(record) for record in records], last=last)

    def reopen(self, name: str) -> None:
        self._reopened.add(name)
        self._file.reopen(name)

    def _file_run(self) -> RecordingRun:
        run = RecordingRun(self.camera, None, self._ledger, *self._segments[-1].fingerprints)
        for name in self._reopened:
            run.reopen(name)
        return run

    def _with_file(self, record: Record) -> Record:
        if not isinstance(record, Fired):
            return record
        t = record.incident.t
        segment = next((each for each in reversed(self._segments) if each.offset <= t), self._segments[0])
        own_t = round(max(segment.own_t(t), 0.0), 3)
        return Fired(record.t, replace(record.incident, recording=segment.name, recording_t=own_t))


def joined_run(camera: OpenCamera, start: float | None, ledger: LedgerReader) -> Run | None:
    """Returns None unless the camera's source is made of files from a folder."""
    return (
        JoinedRun(camera, start, ledger, camera.source) if isinstance(camera.source, JoinedSource) else None
    )
