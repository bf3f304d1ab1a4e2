"""Reads a few seconds of a source, to measure what it sends and what decoding that costs."""

from __future__ import annotations

import os
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from percept.common.errors import InputError
from percept.config.locations import STDIN, Transport, is_live
from percept.sources.base import Detected, Frame, Packet, Source
from percept.sources.live.address import parse_address
from percept.sources.opening import open_source

if TYPE_CHECKING:
    from percept.sources.live.connection import ConnectionSettings

_KEYFRAME_WITHIN = 12.0
_MAX_BYTES = 128_000_000


@dataclass(frozen=True, slots=True)
class Probe:
    """What was measured of a source."""

    name: str
    live: bool
    seconds: float
    """How much of the source was read."""
    codec: str | None
    """This is None for images and detections."""
    size: tuple[int, int] | None
    """The size of the upright picture."""
    rate: float | None
    """The measured frames a second, or None for a single frame."""
    keyframe_interval: float | None
    """The seconds between keyframes. With a codec, None means longer than `seconds`."""
    decode_cost: float | None
    """The CPU seconds needed to decode every frame of one second."""
    frame: Frame | None
    """The last picture, or None for detections."""


def probe(
    spec: str | os.PathLike[str],
    *,
    seconds: float = 4.0,
    transport: str = Transport.TCP,
    hardware: str | None = None,
    timeout: float = 5.0,
) -> Probe:
    """Reads `seconds` of a source. A live camera is tried once, and an `InputError` says why that failed."""
    text = os.fspath(spec)
    if is_live(text):
        from percept.sources.live.connection import ConnectionSettings

        settings = ConnectionSettings(parse_address(text), Transport(transport), timeout)
        return _of_packets(settings.address.name, _receive_packets(settings, seconds), hardware, live=True)
    if text == STDIN or _is_pipe(text):
        raise InputError("a pipe can't be examined without using up its lines", file=text)
    with closing(open_source(text, packets=True)) as source:
        return _of_source(source, seconds, hardware)


def _is_pipe(path: str) -> bool:
    try:
        return Path(path).is_fifo()
    except OSError:
        return False


def _receive_packets(settings: ConnectionSettings, seconds: float) -> list[Packet]:
    from percept.sources.live.connection import MonotonicClock, StreamError, StreamFailure, receive

    now, failure, size = MonotonicClock(), StreamFailure.NO_KEYFRAME, 0
    packets: list[Packet] = []
    try:
        with closing(receive(settings, now, strict=True)) as stream:
            for received in stream:
                if received is not None:
                    packets.append(received.packet)
                    size += len(received.packet.data)
                    if received.packet.t - packets[0].t >= seconds or size > _MAX_BYTES:
                        return packets
                elif now() > _KEYFRAME_WITHIN:
                    break
    except StreamError as error:
        failure = error.failure
    raise InputError(failure.message, file=settings.address.name, hint=failure.hint)


def _of_source(source: Source, seconds: float, hardware: str | None) -> Probe:
    info, started = source.info, time.thread_time()
    packets: list[Packet] = []
    times: list[float] = []
    frame: Frame | None = None
    for item in source:
        if isinstance(item, Packet):
            packets.append(item)
        elif isinstance(item, Frame | Detected):
            frame = item if isinstance(item, Frame) else None
            times.append(item.t)
            if item.t - times[0] >= seconds:
                break
    if packets:
        return _of_packets(info.name, packets, hardware, live=info.live)
    span = times[-1] - times[0] if times else 0.0
    rate = (len(times) - 1) / span if span else None
    cost = (time.thread_time() - started) / span if span and frame else None
    return Probe(
        info.name, info.live, span, None, frame.size if frame else info.size, rate, None, cost, frame
    )


def _of_packets(name: str, packets: list[Packet], hardware: str | None, *, live: bool) -> Probe:
    times, keys = sorted(packet.t for packet in packets), [packet.t for packet in packets if packet.keyframe]
    span = times[-1] - times[0]
    frame, cost = _decode(name, packets, hardware)
    # The ends are left out: a connection starts with a burst, and reordered frames leave holes at the end.
    middle = times[len(times) // 4 : -len(times) // 8] if len(times) >= 16 else times
    rate = (len(middle) - 1) / (middle[-1] - middle[0]) if middle[-1] > middle[0] else None
    interval = len(keys) > 1 and (keys[-1] - keys[0]) / (len(keys) - 1)
    codec = "av1" if packets[0].encoding.codec == "libdav1d" else packets[0].encoding.codec
    each_second = cost / len(packets) * rate if rate else None
    return Probe(name, live, span, codec, frame.size, rate, interval or None, each_second, frame)


def _decode(name: str, packets: list[Packet], hardware: str | None) -> tuple[Frame, float]:
    """Returns the last undamaged picture, and the CPU seconds that decoding all the packets took."""
    import av

    from percept.sources.decoding.codec import HardwareDecoders, new_decoder, padded_packet
    from percept.sources.decoding.frames import DecodedFrame, Orientation

    frame, cost, device = None, 0.0, HardwareDecoders(hardware, name) if hardware else None
    for encoding, run in groupby(packets, key=lambda packet: packet.encoding):
        decoder = (device and device.decoder(encoding)) or new_decoder(encoding)
        orientation, started = Orientation(encoding.quarter_turns, encoding.mirrored), time.thread_time()
        for packet in (*run, None):
            try:
                pictures = decoder.decode(padded_packet(packet.data) if packet else None)
            except av.FFmpegError:
                continue
            for picture in pictures:
                if not picture.is_corrupt:
                    frame = DecodedFrame(0.0, 0, picture, orientation, encoding.pixel_aspect)
        cost += time.thread_time() - started
    if frame is None:
        raise InputError("no frame can be decoded", file=name, hint="On a camera, try 'transport: tcp'.")
    return frame, cost
