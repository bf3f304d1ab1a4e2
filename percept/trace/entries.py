"""What a trace holds, and how it lies in a file.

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

VERSION = 1
HEADER_START = msgspec.msgpack.encode({"format": "percept-trace", "version": 0})[:-1]
HEADER = HEADER_START + msgspec.msgpack.encode(VERSION)
FRAME = struct.Struct(">BBIBI")
FRAME_MARKS = 0x92, 0xCE, 0xC6
"""msgpack's marks for a pair, a 32-bit number and a run of bytes."""
MAX_ENTRY = 64_000_000
"""Bytes, packed or unpacked."""


class TracedSource(msgspec.Struct, frozen=True):
    """How the camera was looked at, which no other config can change afterwards."""

    source: str
    """Its name, without folders or credentials."""
    detector: str
    """Empty for detections that were made elsewhere."""
    live: bool
    fps: float | None = None
    neural: bool = False
    """Whether a model named things, and so looked only where the goals needed it."""


class TraceChunk(msgspec.Struct, frozen=True, tag="Stretch", omit_defaults=True):
    """About a second of one camera's work."""

    camera: str
    run: str
    origin: float
    """The wall-clock time at which `t` was 0."""
    sight: TracedSource
    goals: tuple[str, ...]
    """Those that it counted for. A recording that is watched again counts only for new goals."""
    inputs: list[Input]
    records: list[Record]
    """Edges, episodes, evictions and blind spells. Replay makes them anew, apart from evidence handles."""
    start: bytes | None = None
    """The core's snapshot from just before. None where it follows on from the camera's previous stretch."""
    calls: int = 0
    """How often the neural detector ran in it."""

    @property
    def began(self) -> float:
        return self.inputs[0].t if self.inputs else 0.0


class Media(msgspec.Struct, frozen=True, tag="Media"):
    handle: str
    episode: str
    kind: str
    media_type: str
    data: bytes


TraceEntry = TraceChunk | Media


def length_check(length: int) -> int:
    return zlib.crc32(length.to_bytes(4, "big"))


def framed(entry: TraceEntry) -> bytes:
    body = zlib.compress(msgspec.msgpack.encode(entry), 1)
    pair, number, run = FRAME_MARKS
    return FRAME.pack(pair, number, length_check(len(body)), run, len(body)) + body
