"""Defines the entries of a trace, and how they lie in a file.

The file is a msgpack stream. A header map comes first. Each entry after it is `[check, bytes]`, where the
bytes are the entry's own msgpack under zlib, and `check` is the CRC-32 of their length. So damage to either
is told apart from a file that was cut short.
"""

from __future__ import annotations

import struct
import zlib

import msgspec

from percept.core.inputs import Input
from percept.core.records import Record

VERSION = 2
"""From 2, an observation may come from a frame in which the detector did not run."""
HEADER_START = msgspec.msgpack.encode({"format": "percept-trace", "version": 0})[:-1]
HEADER = HEADER_START + msgspec.msgpack.encode(VERSION)
FRAME = struct.Struct(">BBIBI")
FRAME_MARKS = 0x92, 0xCE, 0xC6
"""msgpack's type bytes for an array of two, a 32-bit number and a byte string."""
MAX_ENTRY = 64_000_000
"""The most bytes of one entry, compressed or not."""


class TracedSource(msgspec.Struct, frozen=True):
    """The source and detector that made the inputs, which a replay under another config cannot change."""

    source: str
    """The source's name, without folders or credentials."""
    detector: str
    """The detector's name, which is empty for detections that were made elsewhere."""
    live: bool
    fps: float | None = None
    neural: bool = False
    """Whether a neural detector gave the labels, and so ran only where the goals needed it."""


class TraceChunk(msgspec.Struct, frozen=True, tag="Stretch", omit_defaults=True):
    """The inputs and records of about a second of one camera's work."""

    camera: str
    run: str
    origin: float
    """The wall-clock time at which `t` was 0."""
    source_info: TracedSource = msgspec.field(name="sight")
    goals: tuple[str, ...]
    """The goals that it counted for. A recording that is watched again counts only for new goals."""
    inputs: list[Input]
    records: list[Record]
    """Edges, episodes, evictions and blind spells. Replay makes them anew, apart from evidence handles."""
    start: bytes | None = None
    """The core's snapshot from just before, or None where it follows on from the camera's previous chunk."""
    calls: int = 0
    """How often the neural detector ran in it."""

    @property
    def began(self) -> float:
        return self.inputs[0].t if self.inputs else 0.0


class Media(msgspec.Struct, frozen=True, tag="Media"):
    """One picture, path or clip, copied from the evidence store."""

    handle: str
    episode: str
    kind: str
    media_type: str
    data: bytes


TraceEntry = TraceChunk | Media


def length_check(length: int) -> int:
    return zlib.crc32(length.to_bytes(4, "big"))


def framed(entry: TraceEntry) -> bytes:
    """Returns the entry as it lies in the file."""
    body = zlib.compress(msgspec.msgpack.encode(entry), 1)
    pair, number, run = FRAME_MARKS
    return FRAME.pack(pair, number, length_check(len(body)), run, len(body)) + body
