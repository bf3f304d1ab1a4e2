"""A decoder that puts packets aside while the scene is still, and decodes them once it may not be.

It reads no clock and looks one timestamp ahead, so it serves a live stream as it does a file.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream
from numpy.typing import NDArray

from percept.geometry import Polygon
from percept.sources.change import EmptySize, Glance, differ
from percept.sources.nal import Contents, UnitReader
from percept.sources.pacing import GAP_SECONDS

SETTLED_SECONDS = 1.25
"""For how long the eyes must have skipped every frame. While in doubt, they look once a second."""
MOST_SECONDS = 20.0
MOST_PACKETS = 1200
MOST_BYTES = 8_000_000
AUDIT_EVERY = 60
"""One in this many runs that could stay undecoded is decoded, to see that sizes tell the truth."""
DISTRUST_SECONDS = 3600.0

Pictures = list[av.VideoFrame] | None
"""What came out of the decoder for one packet. None if the packet is damaged."""


@dataclass(frozen=True, slots=True)
class Late:
    """A packet that was put aside, and has now been decoded."""

    stamp: int
    pictures: Pictures


@dataclass(frozen=True, slots=True)
class Unchanged:
    """A packet that was put aside, and need never be decoded."""

    stamp: int


class LazyDecoder:
    """For each packet, use up `settle`, then call `decode`. A packet's `pts` is its stamp, in ticks.

    Nothing is put aside until `heed` says that the frames handed on show no change. With `hold`,
    a packet that has lain aside for that many seconds is called unchanged without waiting for a keyframe.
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
        self.glance = Glance(ignore)
        self._decoder, self._decode, self._second = decoder, decode, float(1 / time_base)
        self._units, self._empty = UnitReader(decoder.name, decoder.extradata), EmptySize()
        self._limit = 0.0
        self._run: dict[int, av.Packet[VideoStream]] = {}
        """The packets since the last keyframe, by stamp. Empty where they could not be decoded again."""
        self._run_start = self._run_bytes = self._fed = 0
        self._parameters = b""
        self._highest: int | None = None
        self._shown = self._doubt = self._looked = self._distrusted = -math.inf
        self._heeded: tuple[float, av.VideoFrame | None] = -math.inf, None
        self._glanced: tuple[av.VideoFrame, NDArray[np.float32]] | None = None
        self._repeats: set[int] = set()
        self._rests = 0
        self._ready: Pictures = None

    def heed(self, stamp: int, picture: av.VideoFrame, unchanged: bool) -> None:
        """Take the word of whoever looks at the frames."""
        if not unchanged:
            self._looked = stamp
        self._heeded = stamp, picture

    def settle(
        self, packet: av.Packet[VideoStream], following: int | None, *, timed: bool
    ) -> Iterator[Late | Unchanged]:
        """What this packet tells of those put aside, one at a time, so that few pictures are in memory.

        `following` is the next packet's stamp. Without `timed`, stamps only count packets.
        """
        stamp, contents = packet.pts or 0, self._units.read(bytes(packet))
        if packet.is_corrupt or packet.is_discard or packet.has_sidedata("new_extradata") or not timed:
            contents = None
        self._ready = None
        if contents and contents.restarts and (following is None or following > stamp):
            yield from self._end_run(packet, stamp, contents)
            self._start_run(packet, stamp, contents)
        elif contents and self._fits_run(packet, stamp, contents):
            if contents.picture_bytes > self._limit or self._is_gap(stamp):
                self._doubt = max(self._doubt, stamp)
            if self._is_still():
                self._ready = []
                yield from self._overdue(stamp)
            else:
                yield from self.catch_up()
            self._run[stamp] = packet
            self._run_bytes += packet.size
        else:
            yield from self.catch_up()
            self._run, self._fed = {}, 0
        if contents and not contents.restarts:
            self._empty.add(contents.picture_bytes)
        self._highest = stamp if self._highest is None else max(self._highest, stamp)

    def decode(self, packet: av.Packet[VideoStream] | None) -> Pictures:
        """The pictures that are due now. None empties the decoder."""
        pictures, self._ready = self._ready, None
        if pictures is None or packet is None:
            pictures, self._fed = self._decode(packet), len(self._run)
        return self._hand_on(pictures)

    def catch_up(self) -> Iterator[Late]:
        """Decode all that was put aside. Call it when the stream ends, too."""
        if self._fed == len(self._run):
            return
        if not self._fed or self._hold is not None:
            self._repeats = {stamp for stamp in self._run if stamp <= self._shown}
        for stamp, packet in list(self._run.items())[self._fed :]:
            yield Late(stamp, self._hand_on(self._decode(packet)))
        self._fed = len(self._run)

    def forget(self) -> None:
        """The decoder was emptied, and starts again at a keyframe."""
        self._run, self._fed = {}, 0
        self._repeats.clear()

    def _overdue(self, stamp: int) -> Iterator[Unchanged]:
        if self._hold is not None:
            due = stamp - self._hold * self._second
            for aside in sorted(one for one in self._run if self._shown < one <= due):
                self._shown = aside
                yield Unchanged(aside)

    def _is_still(self) -> bool:
        heeded = self._heeded[0]
        settled = heeded - self._looked >= SETTLED_SECONDS * self._second
        return settled and heeded >= self._doubt

    def _is_gap(self, stamp: int) -> bool:
        return self._highest is not None and stamp - self._highest > GAP_SECONDS * self._second

    def _fits_run(self, packet: av.Packet[VideoStream], stamp: int, contents: Contents) -> bool:
        return (
            0 < len(self._run) < MOST_PACKETS
            and self._run_bytes + packet.size <= MOST_BYTES
            and max(self._run_start, self._shown) < stamp <= self._run_start + MOST_SECONDS * self._second
            and stamp not in self._run
            and not (packet.is_keyframe or contents.restarts)
            and contents.parameters in self._parameters
        )

    def _start_run(self, keyframe: av.Packet[VideoStream], stamp: int, contents: Contents) -> None:
        if self._ready is None:
            self._doubt, self._shown = stamp, min(self._shown, stamp - 1)
        self._run, self._run_start, self._run_bytes = {stamp: keyframe}, stamp, keyframe.size
        self._parameters = contents.parameters
        trusted = stamp - self._distrusted > DISTRUST_SECONDS * self._second
        self._limit = self._empty.limit(self._decoder.width * self._decoder.height) if trusted else 0.0

    def _end_run(
        self, keyframe: av.Packet[VideoStream], stamp: int, contents: Contents
    ) -> Iterator[Late | Unchanged]:
        before = self._heeded[1]
        if self._fed == len(self._run):
            return
        # New parameters would replace those that the packets put aside need.
        same_stream = contents.parameters == self._parameters and stamp > max(self._run)
        if before is None or not same_stream or self._is_gap(stamp) or not self._is_still():
            yield from self.catch_up()
            return
        reference = self._cells(before)
        picture, drained = self._peek(keyframe)
        unchanged = picture is not None and not differ(reference, self._cells(picture))
        self._rests += unchanged
        if picture is not None and unchanged and self._rests % AUDIT_EVERY:
            yield from (Unchanged(aside) for aside in sorted(self._run) if aside > self._shown)
            self._ready, self._fed = [picture], 0 if drained else 1
            return
        self._decoder.flush_buffers()
        self._fed = 0
        for late in self.catch_up():
            if unchanged and any(differ(reference, self.glance.cells(p)) for p in late.pictures or ()):
                self._distrusted = stamp
            yield late

    def _peek(self, keyframe: av.Packet[VideoStream]) -> tuple[av.VideoFrame | None, bool]:
        """The keyframe's picture, and whether the decoder had to be emptied to get it."""
        self._decoder.flush_buffers()
        self._repeats.clear()
        pictures = self._decode(keyframe)
        if drained := pictures == []:
            pictures = self._decode(None)
            self._decoder.flush_buffers()
        whole = pictures and len(pictures) == 1 and not pictures[0].is_corrupt
        return pictures[0] if pictures and whole else None, drained

    def _cells(self, picture: av.VideoFrame) -> NDArray[np.float32]:
        if self._glanced is None or self._glanced[0] is not picture:
            self._glanced = picture, self.glance.cells(picture)
        return self._glanced[1]

    def _hand_on(self, pictures: Pictures) -> Pictures:
        """Without those that were handed on before the run was decoded again."""
        # Two packets may make one interlaced picture, so packets can't be counted as frames.
        if pictures is None or any(p.is_corrupt or p.interlaced_frame for p in pictures):
            self._doubt = math.inf
        if not pictures:
            return pictures
        fresh = [picture for picture in pictures if picture.pts not in self._repeats]
        self._repeats -= {picture.pts for picture in pictures}
        self._shown = max([self._shown, *(p.pts or 0 for p in fresh if p.pts in self._run)])
        return fresh
