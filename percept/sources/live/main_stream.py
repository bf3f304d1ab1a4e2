"""Holds a camera's main stream as packets, and decodes it only for evidence."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator

import av

from percept.sources.base import Frame, Packet
from percept.sources.decoding.codec import new_decoder, padded_packet
from percept.sources.decoding.frames import DecodedFrame, Orientation
from percept.sources.live.connection import ConnectionSettings, ReceivedPacket, ticks
from percept.sources.live.stream_reader import PacketQueue, StreamReader

PICTURE_WITHIN = 0.3
"""The most seconds spent on decoding a picture. After that, the sub-stream's is used."""
_NEAR = 0.3
"""A picture may be this many seconds from the time that was asked for."""
_QUIET_AFTER = 1.5
_KEPT_SECONDS = 3.0
_MAX_BYTES = 32_000_000


class MainStream:
    """Keeps the last seconds of the main stream. Apart from `close`, only the frame loop's thread uses it."""

    def __init__(self, settings: ConnectionSettings, now: Callable[[], float], fps: float) -> None:
        self._queue = PacketQueue()
        self._reader = StreamReader(settings, now, self._queue.put, fps)
        self._gops: deque[list[Packet]] = deque()
        """Each list starts with a keyframe, and lacks no packet."""
        self._bytes = 0
        self._unbroken = self._using_substream = False
        self._latest = -math.inf
        self._cached: tuple[float, Frame | None] | None = None

    def packets(self) -> Iterator[Packet]:
        """Yields the packets that have come since the last call. Call it often."""
        self._reader.supervise()
        while (entry := self._queue.get(0)) is not None:
            if not isinstance(entry, ReceivedPacket) or entry.damaged:
                self._unbroken = False
            elif self._unbroken or entry.packet.keyframe:
                self._using_substream &= not entry.packet.keyframe
                self._keep(entry.packet)
                if not self._using_substream:
                    yield entry.packet

    def needs(self, substitute: Packet) -> bool:
        """Tells whether a packet of the sub-stream has to go into clips, because the main stream is down."""
        if substitute.keyframe and (not self._unbroken or substitute.t - self._latest > _QUIET_AFTER):
            self._using_substream = True
        return self._using_substream

    def picture(self, t: float) -> Frame | None:
        """Returns the picture nearest to `t`, or None if none is near or decoding takes too long."""
        if self._cached is None or self._cached[0] != t:
            self._cached = t, self._decode(t)
        return self._cached[1]

    def close(self) -> None:
        self._reader.close()

    def _keep(self, packet: Packet) -> None:
        if packet.keyframe:
            self._gops.append([])
        self._gops[-1].append(packet)
        self._bytes, self._latest, gops = self._bytes + len(packet.data), packet.t, self._gops
        while self._bytes > _MAX_BYTES or (len(gops) > 1 and gops[1][0].t < packet.t - _KEPT_SECONDS):
            self._bytes -= sum(len(old.data) for old in gops.popleft())
        self._unbroken = bool(gops)
        if self._cached and packet.t - self._cached[0] > _KEPT_SECONDS:
            self._cached = None

    def _decode(self, t: float) -> Frame | None:
        places = ((gop, number) for gop in self._gops for number in range(len(gop)))
        gop, number = min(places, key=lambda place: abs(place[0][place[1]].t - t), default=([], 0))
        if not gop or abs(gop[number].t - t) > _NEAR:
            return None
        encoding, picture = gop[0].encoding, _last_picture(gop[: number + 1])
        if picture is None:
            return None
        orientation = Orientation(encoding.quarter_turns, encoding.mirrored)
        return DecodedFrame(t, 0, picture, orientation, encoding.pixel_aspect)


def _last_picture(packets: list[Packet]) -> av.VideoFrame | None:
    decoder, deadline = new_decoder(packets[0].encoding), time.monotonic() + PICTURE_WITHIN
    pictures: list[av.VideoFrame] = []
    try:
        for packet in packets:
            if time.monotonic() > deadline:
                return None
            coded = padded_packet(packet.data)
            coded.pts = ticks(packet.t)
            pictures = decoder.decode(coded)
            if any(picture.is_corrupt for picture in pictures):
                return None
        pictures += decoder.decode(None)
    except av.FFmpegError:
        return None
    return next((one for one in pictures if one.pts == ticks(packets[-1].t) and not one.is_corrupt), None)
