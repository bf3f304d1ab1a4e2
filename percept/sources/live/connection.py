"""Receives the packets of one connection to a camera's stream, and gives them times."""

from __future__ import annotations

import logging
import math
import sys
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast

import av
import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

from percept.config.locations import Transport
from percept.sources.base import Encoding, Packet
from percept.sources.checks import MAX_PIXELS, is_too_large
from percept.sources.decoding.codec import encoding_of, new_decoder, padded_packet
from percept.sources.decoding.containers import open_container
from percept.sources.decoding.frames import Orientation, orientation_of
from percept.sources.live.address import DEVICE, Address
from percept.sources.live.failures import (
    FfmpegLog,
    NoVideoTrackError,
    StreamError,
    StreamFailure,
    classify_error,
    failure_in_log,
)
from percept.sources.live.loss import LossDetector, has_broken_slice
from percept.sources.live.tls import CameraTrust

_MAX_LEAD = 0.3
_MAX_LAG = 1.5
_MAX_REORDER = 1.0
_SLEW = 0.05
"""An interval may be lengthened or shortened by this share, to follow the times of arrival."""
_MIN_STEP = 0.001


class MonotonicClock:
    """Counts seconds from `now` on. No change of the date or the time zone moves it."""

    def __init__(self, now: float = 0.0) -> None:
        self._zero = time.monotonic() - now

    def __call__(self) -> float:
        return time.monotonic() - self._zero


class StreamClock:
    """Times one connection's packets: spaced as the camera says, but held to this machine's clock.

    A packet's time is lower than the last only if its frame is shown before an earlier packet's.
    """

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._t = -math.inf

    def time(self, stamp: float | None, arrival: float, *, keyframe: bool) -> float:
        step = None if stamp is None or self._stamp is None else stamp - self._stamp
        if step is not None and -_MAX_REORDER < step < 0 and not keyframe:
            return self._t + step
        t = arrival
        if step is not None and step > 0 and -_MAX_LAG < (lag := arrival - self._t - step) < _MAX_LAG:
            slew = max(min(lag, step), -step) * _SLEW
            t = min(self._t + step + slew, arrival + _MAX_LEAD)
        self._stamp, self._t = stamp, max(t, self._t + _MIN_STEP)
        return self._t


TIMEOUT = 5.0
KEYFRAME_WITHIN = 30.0
_NEARLY = 0.95
TIME_BASE = Fraction(1, 90_000)
_BARE_JPEG = ("mjpeg", "jpeg_pipe")
_UNTIMED = ("mpjpeg", *_BARE_JPEG, "h264", "hevc")
"""These formats have no timestamps, so FFmpeg makes them up."""
_HTTP_FORMATS = ",".join((*_UNTIMED, "mpegts", "flv", "mov", "matroska"))
QUICK_LOOK = 0.2
"""FFmpeg knows only of the tracks that it meets while opening a stream, usually in this many seconds."""
_VIDEO_WITHIN = 2
"""Video may start this many timeouts after a stream's sound."""
_MAY_BE_TIMEOUTS = (StreamFailure.ENDED, StreamFailure.NOT_VIDEO, StreamFailure.FAILED)
"""FFmpeg reports some timeouts as bad data, or as the end."""


@dataclass(frozen=True, slots=True)
class ReceivedPacket:
    """A packet with its time of `arrival`."""

    packet: Packet
    arrival: float
    first: bool = False
    """It starts a connection, and is a keyframe."""
    damaged: bool = False
    """Part of it, or something just before it, was lost on the way."""
    snapshot: bool = False
    """It was asked for, at the rate of `fps`. It has no data if the request failed."""


@dataclass(frozen=True, slots=True)
class ConnectionSettings:
    """How to reach a camera."""

    address: Address
    transport: Transport = Transport.TCP
    timeout: float = TIMEOUT
    trust: CameraTrust = CameraTrust()  # noqa: RUF009 - it is frozen

    @property
    def video_within(self) -> float:
        return _VIDEO_WITHIN * self.timeout


def receive_stream(
    settings: ConnectionSettings, now: Callable[[], float], *, strict: bool, look: float = QUICK_LOOK
) -> Generator[ReceivedPacket | None, None, None]:
    """Yields the packets from the first keyframe on, and a None for each before. It ends by a `StreamError`.

    Unless it is `strict`, a read times out only on a silent socket. PyAV's own deadline takes the GIL
    several times for each network packet, so that any busy thread would hold the camera up.
    The video track must show within the first `look` seconds of the stream.
    """
    enable_ffmpeg_warnings()
    # FFmpeg's log on this thread is captured and never shown, since it may quote the URL.
    with av.logging.Capture() as logs:
        last_packet = time.monotonic()
        try:
            with _open(settings, strict, look) as container:
                for received in _packets(container, settings, now, logs):
                    last_packet = time.monotonic()
                    yield received
            failure = StreamFailure.ENDED
        except NoVideoTrackError:
            raise
        except (av.FFmpegError, OSError, StreamError) as error:
            failure = classify_error(error, settings.address)
        if failure is StreamFailure.FAILED and (logged := failure_in_log(logs)):
            failure = logged
        elif failure in _MAY_BE_TIMEOUTS and time.monotonic() - last_packet >= _NEARLY * settings.timeout:
            failure = StreamFailure.TIMED_OUT
    raise StreamError(failure)


def enable_ffmpeg_warnings() -> None:
    """Turns on FFmpeg's log, which PyAV discards by default. Some losses are reported only there."""
    level = av.logging.get_level()
    if level is None:
        logging.getLogger("libav").propagate = False
        logging.getLogger("libav").addHandler(logging.NullHandler())
    if level is None or level < av.logging.WARNING:
        av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)


def _open(settings: ConnectionSettings, strict: bool, look: float) -> InputContainer:
    *others, last = settings.address.urls
    for url in others:
        try:
            return _open_as(url, settings, strict, look)
        except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
            continue
    return _open_as(last, settings, strict, look)


def _open_as(target: str, settings: ConnectionSettings, strict: bool, look: float) -> InputContainer:
    options = {"analyzeduration": str(round(look * 1e6)), "fpsprobesize": "0"}
    # A plain address may redirect to one with TLS.
    options |= settings.trust.ffmpeg_options()
    kind, microseconds = None, str(round(settings.timeout * 1e6))
    if settings.address.scheme == DEVICE:
        kind, target, extra = device_input(target, sys.platform)
        options |= extra
    elif settings.address.is_rtsp:
        options |= {"rtsp_transport": settings.transport.value, "allowed_media_types": "video"}
        options |= {"timeout": microseconds, "buffer_size": "4000000", "max_delay": "200000"}
    else:
        options |= {"rw_timeout": microseconds, "timeout": microseconds, "format_whitelist": _HTTP_FORMATS}
        options["protocol_whitelist"] = "http,https,tcp,tls,httpproxy"
    if look > QUICK_LOOK:
        # Otherwise the look at an MPEG-TS stream ends with its first list of tracks.
        options["scan_all_pmts"] = "1"
    return open_container(
        target,
        format=kind,
        options={"max_pixels": str(2 * MAX_PIXELS), "threads": "1"},
        container_options=options,
        timeout=(settings.timeout + look, settings.timeout if strict else None),
    )


def device_input(device: str, platform: str) -> tuple[str, str, dict[str, str]]:
    """Returns FFmpeg's format, name and options for a local camera."""
    if platform == "darwin":
        return "avfoundation", f"{device}:none", {"framerate": "30"}
    if platform == "win32":
        return "vfwcap", device, {}
    return "v4l2", f"/dev/video{int(device)}" if device.isdecimal() else device, {}


def _packets(
    container: InputContainer, settings: ConnectionSettings, now: Callable[[], float], logs: FfmpegLog
) -> Iterator[ReceivedPacket | None]:
    stream = _video_of(container, settings.address)
    tick = None if container.format.name in _UNTIMED else stream.time_base
    announced = encoding_of(stream.codec_context, stream.codec_context.extradata, TIME_BASE, Orientation(), 1)
    clock, losses = StreamClock(), LossDetector(announced, rtp=settings.address.is_rtsp)
    encoding: Encoding | None = None
    waiting_since, cause = now(), StreamFailure.NO_KEYFRAME
    for coded in _video_packets(container, stream, settings):
        if coded is None:
            logs.clear()
            yield None
            continue
        arrival, data = now(), bytes(coded)
        stamp = None if coded.pts is None or tick is None else float(coded.pts * tick)
        damaged = losses.follows_loss(data, stamp, logs) or coded.is_corrupt
        logs.clear()
        header = bytes(coded.get_sidedata("new_extradata")) if coded.has_sidedata("new_extradata") else None
        if header and header != announced.extradata:
            announced, encoding, waiting_since = replace(announced, extradata=header), None, arrival
        first = encoding is None
        if first and coded.is_keyframe:
            encoding, cause = encoding_from_keyframe(announced, data), StreamFailure.UNDECODABLE
        if encoding is not None:
            t = clock.time(stamp, arrival, keyframe=coded.is_keyframe)
            yield ReceivedPacket(Packet(t, data, coded.is_keyframe, encoding), arrival, first, damaged)
        elif arrival - waiting_since > (settings.timeout if coded.is_keyframe else KEYFRAME_WITHIN):
            raise StreamError(cause)
        else:
            yield None


def _video_packets(
    container: InputContainer, stream: VideoStream, settings: ConnectionSettings
) -> Iterator[av.Packet[VideoStream] | None]:
    """Yields the stream's packets, and a None for each other packet before the first."""
    # One JPEG is a snapshot. Only a second shows that they are a stream.
    passes_over = container.format.name in _BARE_JPEG
    last_packet, started = time.monotonic(), False
    for coded in container.demux():
        silent = time.monotonic() - last_packet
        if started and silent >= _NEARLY * settings.timeout:
            # On a timeout FFmpeg first hands over the stale frame that its parser held.
            raise StreamError(StreamFailure.TIMED_OUT)
        if coded.size and coded.stream_index == stream.index:
            last_packet, started = time.monotonic(), True
            yield None if passes_over else cast("av.Packet[VideoStream]", coded)
            passes_over = False
        elif coded.size and not started:
            if silent > settings.video_within:
                raise StreamError(StreamFailure.ONLY_SOUND)
            yield None


def _video_of(container: InputContainer, address: Address) -> VideoStream:
    is_download = address.is_http and container.size
    if is_download and container.format.name in _BARE_JPEG:
        raise StreamError(StreamFailure.NOT_VIDEO)
    if is_download and (container.duration or 0) > av.time_base:
        raise StreamError(StreamFailure.RECORDING)
    if not container.streams.video:
        raise NoVideoTrackError(container.format.name)
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise StreamError(StreamFailure.NO_DECODER)
    if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
        raise StreamError(StreamFailure.TOO_LARGE)
    return stream


def encoding_from_keyframe(announced: Encoding, keyframe: bytes) -> Encoding | None:
    """Decodes a keyframe to learn the encoding, since many cameras announce no size, or a wrong one.

    Returns None unless the picture is whole.
    """
    decoder = new_decoder(announced)
    with av.logging.Capture() as logs:
        try:
            picture, *_ = decoder.decode(padded_packet(keyframe)) + decoder.decode(None)
        except (av.FFmpegError, ValueError):
            if any("exceeds specified max pixel count" in message for _, _, message in logs):
                raise StreamError(StreamFailure.TOO_LARGE) from None
            return None
    if picture.is_corrupt or has_broken_slice(logs):
        return None
    if is_too_large(picture.width, picture.height):
        raise StreamError(StreamFailure.TOO_LARGE)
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


def ticks(t: float) -> int:
    """Converts seconds to units of `TIME_BASE`."""
    return round(t * TIME_BASE.denominator)
