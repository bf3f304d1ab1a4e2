"""Writes a trace file."""

from __future__ import annotations

import threading
from contextlib import suppress
from pathlib import Path

from evidence import Artifact, EvidenceReader
from percept.common.errors import InputError, PerceptError
from percept.core.records import episode_of
from percept.trace.entries import HEADER, Media, TraceEntry, framed
from percept.trace.reader import Trace, is_trace


class TraceFile:
    """A trace file that any thread may add to. Each entry is flushed, so a crash costs at most the last."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, len(HEADER)
        self._lock = threading.Lock()
        self._file = path.open("wb")
        try:
            self._file.write(HEADER)
            self._file.flush()
        except OSError:
            self.close()
            raise

    @classmethod
    def named_by_user(cls, path: Path) -> TraceFile:
        """Creates the file. It replaces an earlier trace, and no other kind of file."""
        if path.is_file() and path.stat().st_size and not is_trace(path):
            raise InputError("this exists and is not a trace, so it is not overwritten", file=path)
        try:
            return cls(path)
        except OSError as error:
            raise InputError(f"cannot write the trace: {error.strerror}", file=path) from None

    def add(self, entry: TraceEntry) -> None:
        data = framed(entry)
        with self._lock:
            self._file.write(data)
            self._file.flush()
            self.size += len(data)

    def add_media(self, store: EvidenceReader) -> None:
        """Adds the evidence of every episode that the trace mentions, as far as the store still has it."""
        records = (record for chunk in Trace(self.path).chunks() for record in chunk.records)
        episodes = dict.fromkeys(filter(None, map(episode_of, records)))
        try:
            for episode in episodes:
                for kind, handle in store.of_episode(episode).items():
                    if isinstance(found := store.get(handle), Artifact):
                        self.add(Media(handle, episode, kind, found.media_type, found.data))
        except OSError as error:
            raise PerceptError(f"cannot add the media: {error.strerror}", file=self.path) from None

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._file.close()
