"""Receives the packets of one connection to a camera, gives them times, and explains why it ended."""

from __future__ import annotations

import errno
import logging
import math
import sys
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from fractions import Fraction

import av
import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

from percept.config.locations import Transport
from percept.sources.base import Encoding, Packet
from percept.sources.checks import MAX_PIXELS
from percept.sources.decoding.codec import encoding_of, new_decoder, padded_packet
from percept.sources.decoding.frames import Orientation, orientation_of
from percept.sources.live.address import DEVICE, Address


class StreamFailure(Enum):
    """Why a camera gives no picture, with a hint. FFmpeg's own errors are never shown: they quote the URL."""

    CONNECTING = "waiting for a first picture", ""
    NO_KEYFRAME = "no keyframe has come", "Set the camera's keyframe interval to 1 or 2 seconds."
    REFUSED = "connection refused", "Check the port, and that streaming is turned on in the camera."
    UNREACHABLE = "host unreachable", "Check the address, and that the camera has power and network."
    UNKNOWN_HOST = "unknown host name", "Check its spelling, or use the camera's IP address."
    TIMED_OUT = "timed out", "Check the address and the network. A firewall may block 'transport: udp'."
    NEEDS_LOGIN = "a user name and password are needed", "Put user:password@ before the host."
    WRONG_LOGIN = "wrong user name or password", "Some cameras have a separate account for streams."
    FORBIDDEN = "access denied", "Give this account the right to view the stream."
    NO_PATH = "no such path", "Look up the stream's path in the camera's manual."
    REJECTED = "the request was rejected", "Check the path, 'transport', and the camera's limit on viewers."
    ENDED = "the connection was closed", "The camera may have restarted, or have too many viewers."
    NOT_VIDEO = (
        "the answer is not a video stream",
        "Use the address of the stream, not of a page or a snapshot.",
    )
    RECORDING = "this is a recording, not a live stream", "Download it, and watch the file."
    NO_DECODER = "there is no decoder for its codec", "Set the camera to H.264 or H.265."
    TOO_LARGE = "the picture is too large", "Lower the camera's resolution."
    NO_DEVICE = "no such device", "Check that it is plugged in. In a container, pass it with --device."
    DEVICE_BUSY = "the device is in use", "Close the other program that uses it."
    DEVICE_DENIED = "no permission to use the device", "On Linux, add this user to the group 'video'."
    FAILED = "the stream could not be read", "Try the address in a player such as VLC."

    def __init__(self, message: str, hint: str) -> None:
        self.message, self.hint = message, hint


class StreamError(Exception):
    """Ends a connection, for the reason in `failure`."""

    def __init__(self, failure: StreamFailure) -> None:
        super().__init__(failure.message)
        self.failure = failure


_BY_TYPE: dict[type[Exception], StreamFailure] = {
    av.error.HTTPForbiddenError: StreamFailure.FORBIDDEN,
    av.error.HTTPNotFoundError: StreamFailure.NO_PATH,
    av.error.HTTPError: StreamFailure.REJECTED,
    av.error.ExitError: StreamFailure.TIMED_OUT,
    av.error.EOFError: StreamFailure.ENDED,
    av.error.InvalidDataError: StreamFailure.NOT_VIDEO,
}
_BY_ERRNO = {
    errno.ECONNREFUSED: StreamFailure.REFUSED,
    errno.ETIMEDOUT: StreamFailure.TIMED_OUT,
    errno.EPROTONOSUPPORT: StreamFailure.REJECTED,
    errno.EINVAL: StreamFailure.NOT_VIDEO,
    **dict.fromkeys((errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN), StreamFailure.UNREACHABLE),
    **dict.fromkeys((errno.ECONNRESET, errno.ECONNABORTED, errno.EPIPE), StreamFailure.ENDED),
}
_BY_DEVICE_ERRNO = {
    errno.EBUSY: StreamFailure.DEVICE_BUSY,
    **dict.fromkeys((errno.ENOENT, errno.ENODEV, errno.ENXIO), StreamFailure.NO_DEVICE),
    **dict.fromkeys((errno.EACCES, errno.EPERM), StreamFailure.DEVICE_DENIED),
}


def classify_error(error: Exception, address: Address) -> StreamFailure:
    """Returns the failure that an error from FFmpeg or the system stands for."""
    if isinstance(error, StreamError):
        return error.failure
    if isinstance(error, av.error.HTTPUnauthorizedError):
        return StreamFailure.WRONG_LOGIN if address.has_login else StreamFailure.NEEDS_LOGIN
    for kind, failure in _BY_TYPE.items():
        if isinstance(error, kind):
            return failure
    known = _BY_DEVICE_ERRNO if address.scheme == DEVICE else _BY_ERRNO
    return known.get(getattr(error, "errno", 0), StreamFailure.FAILED)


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
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
"""These formats have no timestamps, so FFmpeg makes them up."""
_HTTP_FORMATS = ",".join((*_UNTIMED, "mpegts", "flv", "mov", "matroska"))

_Logs = list[tuple[int, str, str]]


@dataclass(frozen=True, slots=True)
class ReceivedPacket:
    """A packet with its time of `arrival`."""

    packet: Packet
    arrival: float
    first: bool = False
    """It starts a connection, and is a keyframe."""
    damaged: bool = False
    """Part of it, or something just before it, was lost on the way."""


@dataclass(frozen=True, slots=True)
class ConnectionSettings:
    """How to reach a camera."""

    address: Address
    transport: Transport = Transport.TCP
    timeout: float = TIMEOUT


def receive(
    settings: ConnectionSettings, now: Callable[[], float], *, strict: bool
) -> Generator[ReceivedPacket | None, None, None]:
    """Yields the packets from the first keyframe on, and a None for each before. It ends by a `StreamError`.

    Unless it is `strict`, a read times out only on a silent socket. PyAV's own deadline takes the GIL
    several times for each network packet, so that any busy thread would hold the camera up.
    """
    _enable_ffmpeg_warnings()
    # FFmpeg's log on this thread is captured and never shown, since it may quote the URL.
    with av.logging.Capture() as logs:
        last_packet = time.monotonic()
        try:
            with _open(settings, strict) as container:
                for received in _packets(container, settings, now, logs):
                    last_packet = time.monotonic()
                    yield received
            failure = StreamFailure.ENDED
        except (av.FFmpegError, OSError, StreamError) as error:
            failure = classify_error(error, settings.address)
        if any("resolve hostname" in message for _, _, message in logs):
            failure = StreamFailure.UNKNOWN_HOST
        elif failure in (StreamFailure.ENDED, StreamFailure.NOT_VIDEO, StreamFailure.FAILED):
            # FFmpeg reports some timeouts as bad data, or as the end.
            failure = (
                StreamFailure.TIMED_OUT
                if time.monotonic() - last_packet >= _NEARLY * settings.timeout
                else failure
            )
    raise StreamError(failure)


def _enable_ffmpeg_warnings() -> None:
    """Turns on FFmpeg's log, which PyAV discards by default. Lost RTP packets are reported only there."""
    level = av.logging.get_level()
    if level is None:
        logging.getLogger("libav").propagate = False
        logging.getLogger("libav").addHandler(logging.NullHandler())
    if level is None or level < av.logging.WARNING:
        av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)


def _open(settings: ConnectionSettings, strict: bool) -> InputContainer:
    *others, last = settings.address.urls
    for url in others:
        try:
            return _open_as(url, settings, strict)
        except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
            continue
    return _open_as(last, settings, strict)


def _open_as(target: str, settings: ConnectionSettings, strict: bool) -> InputContainer:
    options = {"analyzeduration": "200000", "fpsprobesize": "0"}
    kind, microseconds = None, str(round(settings.timeout * 1e6))
    if settings.address.scheme == DEVICE:
        kind, target, extra = device_input(target, sys.platform)
        options |= extra
    elif settings.address.scheme.startswith("rtsp"):
        options |= {"rtsp_transport": settings.transport.value, "allowed_media_types": "video"}
        options |= {"timeout": microseconds, "buffer_size": "4000000", "max_delay": "200000"}
        if settings.transport is Transport.TCP:
            # Cameras drop packets on TCP too, and FFmpeg notices only if it has a queue.
            options["reorder_queue_size"] = "2"
    else:
        options |= {"rw_timeout": microseconds, "timeout": microseconds, "format_whitelist": _HTTP_FORMATS}
        options["protocol_whitelist"] = "http,https,tcp,tls,httpproxy"
    return av.open(
        target,
        "r",
        format=kind,
        options={"max_pixels": str(2 * MAX_PIXELS), "threads": "1"},
        container_options=options,
        timeout=(settings.timeout, settings.timeout if strict else None),
        metadata_errors="replace",
    )


def device_input(device: str, platform: str) -> tuple[str, str, dict[str, str]]:
    """Returns FFmpeg's format, name and options for a local camera."""
    if platform == "darwin":
        return "avfoundation", f"{device}:none", {"framerate": "30"}
    if platform == "win32":
        return "vfwcap", device, {}
    return "v4l2", f"/dev/video{int(device)}" if device.isdecimal() else device, {}


def _packets(
    container: InputContainer, settings: ConnectionSettings, now: Callable[[], float], logs: _Logs
) -> Iterator[ReceivedPacket | None]:
    stream = _video_of(container, settings.address)
    tick = None if container.format.name in _UNTIMED else stream.time_base
    clock, encoding, suspects = StreamClock(), None, 0
    opened = last_packet = now()
    for coded in container.demux():
        arrival = now()
        if any(message.startswith("RTP: missed") for _, _, message in logs):
            # The parser holds one frame back, so the loss is in this packet or in the next.
            suspects = 2
        logs.clear()
        if arrival - last_packet >= _NEARLY * settings.timeout:
            # On a timeout FFmpeg first hands over the stale frame that its parser held.
            raise StreamError(StreamFailure.TIMED_OUT)
        if not coded.size or coded.stream_index != stream.index:
            continue
        last_packet, damaged, suspects = arrival, coded.is_corrupt or suspects > 0, max(suspects - 1, 0)
        data, first = bytes(coded), encoding is None
        if encoding is None and coded.is_keyframe:
            encoding = _encoding_from_keyframe(stream, data)
        if encoding is None:
            if arrival - opened > KEYFRAME_WITHIN:
                raise StreamError(StreamFailure.NO_KEYFRAME)
            yield None
            continue
        stamp = None if coded.pts is None or tick is None else float(coded.pts * tick)
        t = clock.time(stamp, arrival, keyframe=coded.is_keyframe)
        yield ReceivedPacket(Packet(t, data, coded.is_keyframe, encoding), arrival, first, damaged)


def _video_of(container: InputContainer, address: Address) -> VideoStream:
    if not container.streams.video:
        raise StreamError(StreamFailure.NOT_VIDEO)
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise StreamError(StreamFailure.NO_DECODER)
    if stream.width * stream.height > MAX_PIXELS:
        raise StreamError(StreamFailure.TOO_LARGE)
    if address.scheme.startswith("http") and container.size and (container.duration or 0) > av.time_base:
        raise StreamError(StreamFailure.RECORDING)
    return stream


def _encoding_from_keyframe(stream: VideoStream, keyframe: bytes) -> Encoding | None:
    """Decodes a keyframe to learn the encoding, since many cameras announce no size, or a wrong one."""
    announced = encoding_of(
        stream.codec_context, stream.codec_context.extradata, TIME_BASE, Orientation(), 1.0
    )
    decoder = new_decoder(announced)
    try:
        picture, *_ = decoder.decode(padded_packet(keyframe)) + decoder.decode(None)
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


def ticks(t: float) -> int:
    """Converts seconds to units of `TIME_BASE`."""
    return round(t * TIME_BASE.denominator)
