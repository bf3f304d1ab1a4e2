"""One connection to a camera, from opening it to the error that ends it."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import av
import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

from percept.sources.base import Encoding, Packet
from percept.sources.checks import MAX_PIXELS
from percept.sources.live.address import DEVICE, Address, Transport
from percept.sources.live.clock import StreamClock
from percept.sources.live.trouble import LinkError, Trouble, trouble_of
from percept.sources.orientation import Orientation, orientation_of
from percept.sources.packets import encoding_of, new_decoder, padded

TIMEOUT = 5.0
KEYFRAME_WITHIN = 30.0
_NEARLY = 0.95
TIME_BASE = Fraction(1, 90_000)
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
"""Formats whose timestamps FFmpeg makes up."""
_OVER_HTTP = ",".join((*_UNTIMED, "mpegts", "flv", "mov", "matroska"))

_Logs = list[tuple[int, str, str]]


@dataclass(frozen=True, slots=True)
class Received:
    packet: Packet
    arrival: float
    first: bool = False
    """It starts a connection, and is a keyframe."""
    damaged: bool = False
    """Part of it, or something just before it, was lost on the way."""


@dataclass(frozen=True, slots=True)
class Dial:
    """How to reach a camera."""

    address: Address
    transport: Transport = Transport.TCP
    timeout: float = TIMEOUT


def receive(dial: Dial, now: Callable[[], float], *, strict: bool) -> Generator[Received | None, None, None]:
    """Packets from the first keyframe on, with a None for each before it. It ends only by a `LinkError`.

    Unless it is `strict`, a read times out only on a silent socket. PyAV's own deadline takes the GIL
    several times for each network packet, so that any busy thread would hold the camera up.
    """
    _hear_warnings()
    # What FFmpeg says on this thread stays here, since it may quote the URL.
    with av.logging.Capture() as logs:
        heard = time.monotonic()
        try:
            with _open(dial, strict) as container:
                for received in _packets(container, dial, now, logs):
                    heard = time.monotonic()
                    yield received
            trouble = Trouble.ENDED
        except (av.FFmpegError, OSError, LinkError) as error:
            trouble = trouble_of(error, dial.address)
        if any("resolve hostname" in message for _, _, message in logs):
            trouble = Trouble.UNKNOWN_HOST
        elif trouble in (Trouble.ENDED, Trouble.NOT_VIDEO, Trouble.FAILED):
            # FFmpeg reports some timeouts as bad data, or as the end.
            trouble = Trouble.TIMED_OUT if time.monotonic() - heard >= _NEARLY * dial.timeout else trouble
    raise LinkError(trouble)


def _hear_warnings() -> None:
    """FFmpeg tells of lost RTP packets only in its log, which PyAV discards unless asked."""
    level = av.logging.get_level()
    if level is None:
        logging.getLogger("libav").propagate = False
        logging.getLogger("libav").addHandler(logging.NullHandler())
    if level is None or level < av.logging.WARNING:
        av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)


def _open(dial: Dial, strict: bool) -> InputContainer:
    *others, last = dial.address.spellings
    for spelling in others:
        try:
            return _open_as(spelling, dial, strict)
        except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
            continue
    return _open_as(last, dial, strict)


def _open_as(target: str, dial: Dial, strict: bool) -> InputContainer:
    options = {"analyzeduration": "200000", "fpsprobesize": "0"}
    kind, patience = None, str(round(dial.timeout * 1e6))
    if dial.address.scheme == DEVICE:
        kind, target, extra = device_input(target, sys.platform)
        options |= extra
    elif dial.address.scheme.startswith("rtsp"):
        options |= {"rtsp_transport": dial.transport.value, "allowed_media_types": "video"}
        options |= {"timeout": patience, "buffer_size": "4000000", "max_delay": "200000"}
        if dial.transport is Transport.TCP:
            # Cameras drop packets on TCP too, and FFmpeg notices only if it has a queue.
            options["reorder_queue_size"] = "2"
    else:
        options |= {"rw_timeout": patience, "timeout": patience, "format_whitelist": _OVER_HTTP}
        options["protocol_whitelist"] = "http,https,tcp,tls,httpproxy"
    return av.open(
        target,
        "r",
        format=kind,
        options={"max_pixels": str(2 * MAX_PIXELS), "threads": "1"},
        container_options=options,
        timeout=(dial.timeout, dial.timeout if strict else None),
        metadata_errors="replace",
    )


def device_input(device: str, platform: str) -> tuple[str, str, dict[str, str]]:
    """FFmpeg's format, name and options for a local camera."""
    if platform == "darwin":
        return "avfoundation", f"{device}:none", {"framerate": "30"}
    if platform == "win32":
        return "vfwcap", device, {}
    return "v4l2", f"/dev/video{int(device)}" if device.isdecimal() else device, {}


def _packets(
    container: InputContainer, dial: Dial, now: Callable[[], float], logs: _Logs
) -> Iterator[Received | None]:
    stream = _video_of(container, dial.address)
    tick = None if container.format.name in _UNTIMED else stream.time_base
    clock, encoding, suspects = StreamClock(), None, 0
    opened = heard = now()
    for coded in container.demux():
        arrival = now()
        if any(message.startswith("RTP: missed") for _, _, message in logs):
            # The parser holds one frame back, so the loss is in this packet or in the next.
            suspects = 2
        logs.clear()
        if arrival - heard >= _NEARLY * dial.timeout:
            # On a timeout FFmpeg first hands over the stale frame that its parser held.
            raise LinkError(Trouble.TIMED_OUT)
        if not coded.size or coded.stream_index != stream.index:
            continue
        heard, damaged, suspects = arrival, coded.is_corrupt or suspects > 0, max(suspects - 1, 0)
        data, first = bytes(coded), encoding is None
        if encoding is None and coded.is_keyframe:
            encoding = _examine(stream, data)
        if encoding is None:
            if arrival - opened > KEYFRAME_WITHIN:
                raise LinkError(Trouble.NO_KEYFRAME)
            yield None
            continue
        stamp = None if coded.pts is None or tick is None else float(coded.pts * tick)
        t = clock.time(stamp, arrival, keyframe=coded.is_keyframe)
        yield Received(Packet(t, data, coded.is_keyframe, encoding), arrival, first, damaged)


def _video_of(container: InputContainer, address: Address) -> VideoStream:
    if not container.streams.video:
        raise LinkError(Trouble.NOT_VIDEO)
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise LinkError(Trouble.NO_DECODER)
    if stream.width * stream.height > MAX_PIXELS:
        raise LinkError(Trouble.TOO_LARGE)
    if address.scheme.startswith("http") and container.size and (container.duration or 0) > av.time_base:
        raise LinkError(Trouble.RECORDING)
    return stream


def _examine(stream: VideoStream, keyframe: bytes) -> Encoding | None:
    """The encoding, as a keyframe shows it: many cameras announce no size, or a wrong one."""
    announced = encoding_of(
        stream.codec_context, stream.codec_context.extradata, TIME_BASE, Orientation(), 1.0
    )
    decoder = new_decoder(announced)
    try:
        picture, *_ = decoder.decode(padded(keyframe)) + decoder.decode(None)
    except (av.FFmpegError, ValueError):
        return None
    orientation = orientation_of(picture) or Orientation()
    aspect = float(decoder.sample_aspect_ratio or 1)
    return replace(
        announced,
        size=(picture.width, picture.height),
        pixel_format=picture.format.name,
        quarter_turns=orientation.quarter_turns,
        mirrored=orientation.mirrored,
        pixel_aspect=aspect if 0.25 <= aspect <= 4 else 1.0,
    )
