"""What an H.264 or H.265 packet holds, read from the headers of its NAL units without decoding it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

_START = b"\0\0\1"


@dataclass(frozen=True, slots=True)
class Contents:
    picture_bytes: int
    """The slices alone, without padding and metadata."""
    restarts: bool
    """It is a whole picture that needs no earlier one, which the keyframe of an intra refresh is not."""
    parameters: bytes


@dataclass(frozen=True, slots=True)
class _Syntax:
    shift: int
    mask: int
    slices: range
    restarts: range
    parameters: range
    length_at: int
    """The byte of an MP4-style header that says how wide the length of a unit is."""


_SYNTAXES = {
    "h264": _Syntax(0, 0x1F, range(1, 6), range(5, 6), range(7, 9), 4),
    "hevc": _Syntax(1, 0x3F, range(32), range(16, 22), range(32, 35), 21),
}


class UnitReader:
    def __init__(self, codec: str, extradata: bytes | None) -> None:
        self._syntax = syntax = _SYNTAXES.get(codec)
        self._length_width = 0
        if syntax and extradata and extradata[0] == 1 and len(extradata) > syntax.length_at:
            self._length_width = (extradata[syntax.length_at] & 3) + 1

    def read(self, packet: bytes) -> Contents | None:
        """None for another codec, and for a packet that is malformed or holds no picture."""
        if (syntax := self._syntax) is None:
            return None
        picture_bytes, restarts, parameters = 0, False, b""
        for start, end in self._by_length(packet) if self._length_width else _by_start_code(packet):
            if not start < end <= len(packet):
                return None
            kind = packet[start] >> syntax.shift & syntax.mask
            if kind in syntax.slices:
                picture_bytes += end - start
                restarts |= kind in syntax.restarts
            elif kind in syntax.parameters:
                parameters += packet[start:end]
        return Contents(picture_bytes, restarts, parameters) if picture_bytes else None

    def _by_length(self, packet: bytes) -> Iterator[tuple[int, int]]:
        end = 0
        while end < len(packet):
            start = end + self._length_width
            end = start + int.from_bytes(packet[end:start])
            yield start, end


def _by_start_code(packet: bytes) -> Iterator[tuple[int, int]]:
    code = packet.find(_START)
    while code >= 0:
        start = code + len(_START)
        code = packet.find(_START, start)
        yield start, len(packet) if code < 0 else code
