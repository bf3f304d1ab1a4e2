"""Saves CPU by leaving packets undecoded while the scene is still.

Such packets are put aside, and decoded late if a large packet or a changed keyframe suggests a change. A GOP
is the packets from one keyframe up to the next. No clock is read, and only the next timestamp is needed, so a
live stream is handled like a file.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np
from av import VideoFrame
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import Interpolation, VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from percept.common.geometry import Polygon
from percept.sources.base import fit_size
from percept.sources.decoding.frames import Orientation
from percept.sources.pacing import GAP_SECONDS

_START = b"\0\0\1"


@dataclass(frozen=True, slots=True)
class PacketContents:
    """What an H.264 or H.265 packet holds."""

    picture_bytes: int
    """The size of the slices alone, without padding and metadata."""
    restarts: bool
    """It is a whole picture that needs no earlier one, unlike the keyframe of an intra refresh."""
    parameters: bytes


@dataclass(frozen=True, slots=True)
class _Syntax:
    """Where a codec's NAL unit header holds the unit's type, and what the types mean."""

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


class NalReader:
    """Reads the headers of a packet's NAL units, without decoding it."""

    def __init__(self, codec: str, extradata: bytes | None) -> None:
        self._syntax = syntax = _SYNTAXES.get(codec)
        self._length_width = 0
        if syntax and extradata and extradata[0] == 1 and len(extradata) > syntax.length_at:
            self._length_width = (extradata[syntax.length_at] & 3) + 1

    def read(self, packet: bytes) -> PacketContents | None:
        """Returns None for another codec, and for a packet that is malformed or holds no picture."""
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
        return PacketContents(picture_bytes, restarts, parameters) if picture_bytes else None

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


_SIZES_KEPT = 120
_MIN_SIZES = 8
_CELLS = 96
_SAMPLES = 4
"""The pixels that are sampled along each side of a cell."""
_MIN_CHANGE = 0.04
"""As a share of a cell's brightness, this is half of what the motion detector takes for a change."""
_DARK = 40
"""This is added to every brightness, so that noise in the dark is no large share of it."""


class EmptyPacketSize:
    """Learns the size of a packet that only repeats the previous picture."""

    def __init__(self) -> None:
        self._sizes: deque[int] = deque(maxlen=_SIZES_KEPT)

    def add(self, size: int) -> None:
        self._sizes.append(size)

    def limit(self, pixels: int) -> float:
        """Returns the size up to which a packet holds no change, or 0 if noise or padding fills them all."""
        if len(self._sizes) < _MIN_SIZES:
            return 0.0
        # A quarter of what x264 spends on a frame of the smallest, faintest thing that motion finds.
        # The headers of empty P- and B-frames differ by up to 5 bytes.
        margin = max(math.sqrt(pixels) / 80, 6.0)
        sizes = sorted(self._sizes)
        usual = sizes[len(sizes) // 4]
        is_empty = usual - sizes[0] <= margin and usual <= 48 + pixels / 10_000
        return usual + margin if is_empty else 0.0


class ChangeGrid:
    """Reduces pictures to a coarse grid for comparing, and blanks the areas to `ignore`."""

    def __init__(self, ignore: Sequence[Polygon]) -> None:
        self.orientation = Orientation()
        self._ignore = ignore
        self._scaler = VideoReformatter()

    def cells(self, picture: VideoFrame) -> NDArray[np.float32]:
        width, height = (_SAMPLES * side for side in fit_size((picture.width, picture.height), _CELLS))
        sampled = self._scaler.reformat(
            picture, width, height, "bgr24", interpolation=Interpolation.POINT, threads=1
        )
        image = self.orientation.apply(np.array(sampled.to_ndarray(), np.uint8))
        for polygon in self._ignore:
            corners = np.round(np.array(polygon) * image.shape[1::-1]).astype(np.int32)
            cv2.fillPoly(image, [corners], (0, 0, 0))
        cells = cv2.resize(image, None, fx=1 / _SAMPLES, fy=1 / _SAMPLES, interpolation=cv2.INTER_AREA)
        return np.log(cells.astype(np.float32) + _DARK)


def _cells_differ(a: NDArray[np.float32], b: NDArray[np.float32]) -> bool:
    return a.shape != b.shape or bool(np.abs(a - b).max() > _MIN_CHANGE)


SETTLED_SECONDS = 1.25
"""The frame processor must have skipped every frame for this long. In doubt it takes one a second."""
MAX_GOP_SECONDS = 20.0
MAX_GOP_PACKETS = 1200
MAX_GOP_BYTES = 8_000_000
AUDIT_EVERY = 60
"""One in this many GOPs that could stay undecoded is decoded, to check that small packets hide nothing."""
DISTRUST_SECONDS = 3600.0
"""After an audit has found a change, everything is decoded for this long."""

Pictures = list[av.VideoFrame] | None
"""What the decoder returned for one packet, or None if the packet is damaged."""


@dataclass(frozen=True, slots=True)
class DecodedLate:
    """A packet that was put aside, and has now been decoded."""

    stamp: int
    pictures: Pictures


@dataclass(frozen=True, slots=True)
class NeverDecoded:
    """A packet that was put aside, and need never be decoded."""

    stamp: int


class LazyDecoder:
    """Decides for each packet whether to decode it or put it aside.

    For each packet, exhaust `examine`, and then call `decode`. A packet's `pts` is its stamp, in ticks.

    Nothing is put aside until `report` says that the decoded frames show no change. With `hold`, a packet
    that has been aside for that many seconds is called unchanged without waiting for a keyframe.
    """

    def __init__(
        self,
        decoder: VideoCodecContext,
        decode: Callable[[av.Packet[VideoStream] | None], Pictures],
        time_base: Fraction,
        ignore: Sequence[Polygon],
        hold: float | None = None,
    ) -> None:
        self._hold = hold
        self.grid = ChangeGrid(ignore)
        self._decoder, self._decode, self._second = decoder, decode, float(1 / time_base)
        self._units, self._empty = NalReader(decoder.name, decoder.extradata), EmptyPacketSize()
        self._limit = 0.0
        self._gop: dict[int, av.Packet[VideoStream]] = {}
        """The packets since the last keyframe, by stamp. It is empty if they could not be decoded again."""
        self._gop_start = self._gop_bytes = self._fed = 0
        self._parameters = b""
        self._highest: int | None = None
        self._shown = self._suspect = self._last_change = self._distrusted = -math.inf
        """The latest stamp that may hold a change. The scene is not still until that frame is reported."""
        self._reported: tuple[float, av.VideoFrame | None] = -math.inf, None
        self._last_cells: tuple[av.VideoFrame, NDArray[np.float32]] | None = None
        self._repeats: set[int] = set()
        self._unchanged_gops = 0
        self._ready: Pictures = None

    def report(self, stamp: int, picture: av.VideoFrame, unchanged: bool) -> None:
        """Takes the frame processor's report on whether a decoded frame showed a change."""
        if not unchanged:
            self._last_change = stamp
        self._reported = stamp, picture

    def examine(
        self, packet: av.Packet[VideoStream], following: int | None, *, timed: bool
    ) -> Iterator[DecodedLate | NeverDecoded]:
        """Yields the outcome of each packet put aside that this one decides, singly to hold few pictures.

        `following` is the next packet's stamp. Without `timed`, stamps only count packets.
        """
        stamp, contents = packet.pts or 0, self._units.read(bytes(packet))
        if packet.is_corrupt or packet.is_discard or packet.has_sidedata("new_extradata") or not timed:
            contents = None
        self._ready = None
        if contents and contents.restarts and (following is None or following > stamp):
            yield from self._end_gop(packet, stamp, contents)
            self._start_gop(packet, stamp, contents)
        elif contents and self._fits_gop(packet, stamp, contents):
            if contents.picture_bytes > self._limit or self._is_gap(stamp):
                self._suspect = max(self._suspect, stamp)
            if self._is_still():
                self._ready = []
                yield from self._overdue(stamp)
            else:
                yield from self.catch_up()
            self._gop[stamp] = packet
            self._gop_bytes += packet.size
        else:
            yield from self.catch_up()
            self._gop, self._fed = {}, 0
        if contents and not contents.restarts:
            self._empty.add(contents.picture_bytes)
        self._highest = stamp if self._highest is None else max(self._highest, stamp)

    def decode(self, packet: av.Packet[VideoStream] | None) -> Pictures:
        """Returns the pictures that are due. None in place of a packet empties the decoder."""
        pictures, self._ready = self._ready, None
        if pictures is None or packet is None:
            pictures, self._fed = self._decode(packet), len(self._gop)
        return self._without_repeats(pictures)

    def catch_up(self) -> Iterator[DecodedLate]:
        """Decodes all that was put aside. Call it when the stream ends, too."""
        if self._fed == len(self._gop):
            return
        if not self._fed or self._hold is not None:
            self._repeats = {stamp for stamp in self._gop if stamp <= self._shown}
        for stamp, packet in list(self._gop.items())[self._fed :]:
            yield DecodedLate(stamp, self._without_repeats(self._decode(packet)))
        self._fed = len(self._gop)

    def forget(self) -> None:
        """Notes that the decoder was emptied, and starts again at a keyframe."""
        self._gop, self._fed = {}, 0
        self._repeats.clear()

    def _overdue(self, stamp: int) -> Iterator[NeverDecoded]:
        if self._hold is not None:
            due = stamp - self._hold * self._second
            for aside in sorted(one for one in self._gop if self._shown < one <= due):
                self._shown = aside
                yield NeverDecoded(aside)

    def _is_still(self) -> bool:
        reported = self._reported[0]
        settled = reported - self._last_change >= SETTLED_SECONDS * self._second
        return settled and reported >= self._suspect

    def _is_gap(self, stamp: int) -> bool:
        return self._highest is not None and stamp - self._highest > GAP_SECONDS * self._second

    def _fits_gop(self, packet: av.Packet[VideoStream], stamp: int, contents: PacketContents) -> bool:
        return (
            0 < len(self._gop) < MAX_GOP_PACKETS
            and self._gop_bytes + packet.size <= MAX_GOP_BYTES
            and max(self._gop_start, self._shown) < stamp <= self._gop_start + MAX_GOP_SECONDS * self._second
            and stamp not in self._gop
            and not (packet.is_keyframe or contents.restarts)
            and contents.parameters in self._parameters
        )

    def _start_gop(self, keyframe: av.Packet[VideoStream], stamp: int, contents: PacketContents) -> None:
        if self._ready is None:
            self._suspect, self._shown = stamp, min(self._shown, stamp - 1)
        self._gop, self._gop_start, self._gop_bytes = {stamp: keyframe}, stamp, keyframe.size
        self._parameters = contents.parameters
        trusted = stamp - self._distrusted > DISTRUST_SECONDS * self._second
        self._limit = self._empty.limit(self._decoder.width * self._decoder.height) if trusted else 0.0

    def _end_gop(
        self, keyframe: av.Packet[VideoStream], stamp: int, contents: PacketContents
    ) -> Iterator[DecodedLate | NeverDecoded]:
        """Decodes the next keyframe, and then the packets put aside only if it differs or an audit is due."""
        before = self._reported[1]
        if self._fed == len(self._gop):
            return
        # New parameters would replace those that the packets put aside need.
        same_stream = contents.parameters == self._parameters and stamp > max(self._gop)
        if before is None or not same_stream or self._is_gap(stamp) or not self._is_still():
            yield from self.catch_up()
            return
        reference = self._cells(before)
        picture, drained = self._peek(keyframe)
        unchanged = picture is not None and not _cells_differ(reference, self._cells(picture))
        self._unchanged_gops += unchanged
        if picture is not None and unchanged and self._unchanged_gops % AUDIT_EVERY:
            yield from (NeverDecoded(aside) for aside in sorted(self._gop) if aside > self._shown)
            self._ready, self._fed = [picture], 0 if drained else 1
            return
        self._decoder.flush_buffers()
        self._fed = 0
        for late in self.catch_up():
            if unchanged and any(_cells_differ(reference, self.grid.cells(p)) for p in late.pictures or ()):
                self._distrusted = stamp
            yield late

    def _peek(self, keyframe: av.Packet[VideoStream]) -> tuple[av.VideoFrame | None, bool]:
        """Returns the keyframe's picture, and whether the decoder had to be emptied to get it."""
        self._decoder.flush_buffers()
        self._repeats.clear()
        pictures = self._decode(keyframe)
        if drained := pictures == []:
            pictures = self._decode(None)
            self._decoder.flush_buffers()
        whole = pictures and len(pictures) == 1 and not pictures[0].is_corrupt
        return pictures[0] if pictures and whole else None, drained

    def _cells(self, picture: av.VideoFrame) -> NDArray[np.float32]:
        if self._last_cells is None or self._last_cells[0] is not picture:
            self._last_cells = picture, self.grid.cells(picture)
        return self._last_cells[1]

    def _without_repeats(self, pictures: Pictures) -> Pictures:
        """Leaves out the pictures that were returned before their GOP was decoded again."""
        # Two packets may make one interlaced picture, so packets can't be counted as frames.
        if pictures is None or any(p.is_corrupt or p.interlaced_frame for p in pictures):
            self._suspect = math.inf
        if not pictures:
            return pictures
        fresh = [picture for picture in pictures if picture.pts not in self._repeats]
        self._repeats -= {picture.pts for picture in pictures}
        self._shown = max([self._shown, *(p.pts or 0 for p in fresh if p.pts in self._gop)])
        return fresh
