"""Reads a few seconds of a source, to measure what it sends and what decoding that costs."""

from __future__ import annotations

import math
import os
import time
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from percept.common.errors import InputError
from percept.config.locations import STDIN, Transport, is_live
from percept.core.inputs import Dropped
from percept.sources.base import Detected, Frame, Packet, Source
from percept.sources.live.address import parse_address
from percept.sources.opening import open_source

if TYPE_CHECKING:
    from percept.sources.live.connection import ConnectionSettings, ReceivedPacket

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
    damaged: float = 0.0
    """The share of a live camera's frames that were damaged, or depended on one that was."""
    snapshots: bool = False
    """The camera is asked for each picture."""
    distinct: int = 0
    """How many of its snapshots differed from the one before, counting the first."""


def probe(
    spec: str | os.PathLike[str],
    *,
    seconds: float = 4.0,
    transport: str = Transport.TCP,
    hardware: str | None = None,
    timeout: float = 5.0,
    fps: float | None = None,
    verify_tls: bool = False,
    ca_file: Path | None = None,
) -> Probe:
    """Reads `seconds` of a source. A live camera is tried once, and an `InputError` says why that failed.

    `fps` is how often snapshots are asked for. A stream is measured whole.
    """
    text = os.fspath(spec)
    if is_live(text):
        from percept.sources.live.connection import ConnectionSettings
        from percept.sources.live.tls import camera_trust

        trust = camera_trust(verify_tls, ca_file)
        settings = ConnectionSettings(parse_address(text), Transport(transport), timeout, trust)
        return _of_camera(settings.address.name, _receive(settings, seconds, fps), hardware)
    if text == STDIN or _is_pipe(text):
        raise InputError("a pipe can't be examined without using up its lines", file=text)
    with closing(open_source(text, packets=True)) as source:
        return _of_source(source, seconds, hardware)


def _is_pipe(path: str) -> bool:
    try:
        return Path(path).is_fifo()
    except OSError:
        return False


def _receive(settings: ConnectionSettings, seconds: float, fps: float | None) -> list[ReceivedPacket]:
    from percept.sources.live.connection import MonotonicClock
    from percept.sources.live.failures import StreamError, StreamFailure
    from percept.sources.live.receiver import CameraReceiver
    from percept.sources.live.source import DEFAULT_FPS

    now, failure, size, opened = MonotonicClock(), StreamFailure.NO_KEYFRAME, 0, math.inf
    receiver = CameraReceiver(settings, now, max(fps or DEFAULT_FPS, 1 / max(seconds, 1)))
    packets: list[ReceivedPacket] = []
    try:
        with closing(receiver.receive(strict=True)) as stream:
            for received in stream:
                opened = min(opened, now())
                if received is not None:
                    packets.append(received)
                    size += len(received.packet.data)
                    if received.packet.t - packets[0].packet.t >= seconds or size > _MAX_BYTES:
                        return packets
                elif not packets and now() - opened > _KEYFRAME_WITHIN:
                    break
    except StreamError as error:
        failure = error.failure
    raise InputError(failure.message, file=settings.address.name, hint=failure.hint)


def _of_camera(name: str, received: list[ReceivedPacket], hardware: str | None) -> Probe:
    """Decodes the packets as a watch would, so that both agree on which frames are usable."""
    from percept.sources.decoding.codec import HardwareDecoders
    from percept.sources.live.failures import StreamFailure
    from percept.sources.live.source import LiveDecoder, stream_decoder_for

    device, started = HardwareDecoders(hardware, name) if hardware else None, time.thread_time()
    frame, whole, damaged = None, 0, 0
    for _, group in groupby(received, key=lambda one: one.packet.encoding):
        run = list(group)
        decoder = LiveDecoder(stream_decoder_for(run[0], name, None, device), lambda: 0.0)
        for item in chain(chain.from_iterable(map(decoder.take, run)), decoder.finish()):
            if isinstance(item, Frame):
                frame, whole = item, whole + 1
            damaged += isinstance(item, Dropped)
    if frame is None:
        raise InputError(StreamFailure.UNDECODABLE.message, file=name, hint=StreamFailure.UNDECODABLE.hint)
    packets = [one.packet for one in received]
    found = _measure(name, packets, frame, time.thread_time() - started, live=True)
    found = replace(found, damaged=damaged / (whole + damaged))
    if not received[0].snapshot:
        return found
    pictures = groupby(one.packet.data for one in received if not one.damaged)
    return replace(found, keyframe_interval=None, snapshots=True, distinct=sum(1 for _ in pictures))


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
        return _measure(info.name, packets, *_decode(info.name, packets, hardware), live=info.live)
    span = times[-1] - times[0] if times else 0.0
    rate = (len(times) - 1) / span if span else None
    cost = (time.thread_time() - started) / span if span and frame else None
    return Probe(
        info.name, info.live, span, None, frame.size if frame else info.size, rate, None, cost, frame
    )


def _measure(name: str, packets: list[Packet], frame: Frame, cost: float, *, live: bool) -> Probe:
    times, keys = sorted(packet.t for packet in packets), [packet.t for packet in packets if packet.keyframe]
    span = times[-1] - times[0]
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
        raise InputError("no frame can be decoded", file=name)
    return frame, cost
