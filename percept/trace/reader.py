"""Reads a trace file, in bounded memory and whatever it holds."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

import msgspec

from evidence import Artifact, EvidenceHandle, Failure, FailureKind
from percept.common.errors import InputError
from percept.common.times import LAST_TIME
from percept.common.units import format_size
from percept.core.inputs import Dropped
from percept.core.records import Fired
from percept.trace.entries import (
    FRAME,
    FRAME_MARKS,
    HEADER_START,
    MAX_ENTRY,
    VERSION,
    Media,
    TraceChunk,
    TraceEntry,
    length_check,
)

_DECODER: msgspec.msgpack.Decoder[TraceEntry] = msgspec.msgpack.Decoder(TraceEntry)


class TraceError(InputError):
    """A trace cannot be read or played."""


def is_trace(path: str | os.PathLike[str]) -> bool:
    try:
        with Path(path).open("rb") as file:
            return file.read(len(HEADER_START)) == HEADER_START
    except OSError:
        return False


class Trace:
    """A trace file to read.

    Opening checks the header. Iterating gives the entries, and raises TraceError at any damage.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.warnings: list[str] = []
        """What the reader should be told, which is complete once the entries have ended."""
        self._open().close()

    def __iter__(self) -> Iterator[TraceEntry]:
        self.warnings = []
        with self._open() as file:
            while body := self._next_body(file):
                yield self._entry(body, file.tell() - len(body))

    def chunks(self) -> Iterator[TraceChunk]:
        return (entry for entry in self if isinstance(entry, TraceChunk))

    def media(self) -> Iterator[Media]:
        return (entry for entry in self if isinstance(entry, Media))

    def _open(self) -> BinaryIO:
        try:
            file = self.path.open("rb")
            head = file.read(len(HEADER_START) + 1)
        except OSError as error:
            raise TraceError(f"cannot read the trace: {error.strerror}", file=self.path) from None
        if head[:-1] == HEADER_START and 0 < head[-1] <= VERSION:
            return file
        file.close()
        if head[:-1] == HEADER_START and head[-1]:
            problem = f"a newer Percept wrote this trace; this one reads up to format {VERSION}"
            raise TraceError(problem, file=self.path, hint="Upgrade Percept")
        hint = "Make one with 'percept watch --record' or 'percept export'"
        raise TraceError("this is not a trace" if head else "the file is empty", file=self.path, hint=hint)

    def _next_body(self, file: BinaryIO) -> bytes | None:
        offset, head = file.tell(), file.read(FRAME.size)
        if not head:
            return None
        # A power cut can leave zeros where the last bytes should be.
        if len(head) == FRAME.size and any(head):
            pair, number, check, run, length = FRAME.unpack(head)
            if (pair, number, run) != FRAME_MARKS or check != length_check(length) or not length:
                raise self._damaged(offset, "an entry has no valid start")
            if length > MAX_ENTRY:
                raise self._oversized(offset)
            if len(body := file.read(length)) == length:
                return body
        elif any(any(block) for block in iter(lambda: file.read(1 << 16), b"")):
            raise self._damaged(offset, "a part of it is blank")
        self.warnings.append(f"{self.path}: the trace was cut short, and is read up to byte {offset:,}")
        return None

    def _entry(self, body: bytes, offset: int) -> TraceEntry:
        unpacker = zlib.decompressobj()
        try:
            plain = unpacker.decompress(body, MAX_ENTRY)
            if unpacker.unconsumed_tail:
                raise self._oversized(offset)
            if not unpacker.eof:
                raise self._damaged(offset, "an entry is incomplete")
            entry = _DECODER.decode(plain)
        except (zlib.error, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self._damaged(offset, str(error)) from None
        if isinstance(entry, TraceChunk):
            self._check(entry, offset)
        return entry

    def _check(self, chunk: TraceChunk, offset: int) -> None:
        times = (chunk.origin, *(given.t for given in chunk.inputs))
        if not all(abs(t) < LAST_TIME for t in times):
            raise self._damaged(offset, "it holds an impossible time")
        if any(isinstance(given, Dropped) and given.frames < 0 for given in chunk.inputs):
            raise self._damaged(offset, "it holds a negative count")

    def _damaged(self, offset: int, why: str) -> TraceError:
        return TraceError(f"the trace is damaged at byte {offset:,}: {why}", file=self.path)

    def _oversized(self, offset: int) -> TraceError:
        limit = format_size(MAX_ENTRY)
        return TraceError(f"the entry at byte {offset:,} is larger than the limit of {limit}", file=self.path)


def dereference(trace: Trace, handle: str) -> Artifact | Failure:
    """Looks a handle up in a trace, in place of a state's evidence store.

    A trace without media denies every handle that it names.
    """
    named = has_media = False
    for entry in trace:
        if not isinstance(entry, Media):
            named |= any(isinstance(r, Fired) and handle in r.incident.evidence for r in entry.records)
        elif entry.handle == handle:
            return Artifact(
                EvidenceHandle(handle), entry.media_type, entry.data, sha256(entry.data).hexdigest()
            )
        else:
            has_media = True
    if named and not has_media:
        return Failure(
            EvidenceHandle(handle), FailureKind.DENIED, "the trace was written without --with-media"
        )
    return Failure(EvidenceHandle(handle), FailureKind.UNAVAILABLE, "the trace does not hold it")
