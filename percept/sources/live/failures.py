"""Names the reasons for which a camera gives no picture, and finds the one that an error stands for."""

from __future__ import annotations

import errno
import socket
import ssl
from enum import Enum

import av

from percept.sources.live.address import DEVICE, Address


class StreamFailure(Enum):
    """Why a camera gives no picture, with a hint. A library's error is never shown: it quotes the URL."""

    CONNECTING = "waiting for a first picture", ""
    NO_KEYFRAME = "no keyframe has come", "Set the camera's keyframe interval to 1 or 2 seconds."
    UNDECODABLE = (
        "video comes, but no frame of it is whole",
        "Use 'transport: tcp' and a cable, lower the bit rate, and turn off the camera's stream encryption.",
    )
    REFUSED = "connection refused", "Check the port, and that streaming is turned on in the camera."
    UNREACHABLE = "host unreachable", "Check the address, and that the camera has power and network."
    UNKNOWN_HOST = "unknown host name", "Check its spelling, or use the camera's IP address."
    TIMED_OUT = "timed out", "Check the address and the network. A firewall may block 'transport: udp'."
    NEEDS_LOGIN = "a user name and password are needed", "Put user:password@ before the host."
    WRONG_LOGIN = "wrong user name or password", "Some cameras have a separate account for streams."
    DIGEST_ALGORITHM = (
        "the camera asks for a Digest login with SHA-256 or another algorithm that can't be used here",
        "In the camera's security settings, set the Digest algorithm for RTSP and the web to MD5 alone. "
        "SHA-256 needs PyAV 19.1 or later.",
    )
    UNTRUSTED = (
        "its certificate is not trusted",
        "Put its certificate or its authority's in 'ca_file', and use a host name that the certificate has.",
    )
    NO_TLS = "no TLS connection could be made", "Check the port, or use rtsp:// or http:// without the s."
    FORBIDDEN = "access denied", "Give this account the right to view the stream."
    NO_PATH = "no such path", "Look up the stream's path in the camera's manual."
    REJECTED = "the request was rejected", "Check the path, 'transport', and the camera's limit on viewers."
    ENDED = "the connection was closed", "The camera may have restarted, or have too many viewers."
    NOT_VIDEO = (
        "the answer is not a video stream or a picture",
        "Use the address of the stream or of a JPEG or PNG snapshot, not of a page.",
    )
    NO_VIDEO = "the stream has no video", "It may be sound only. Check the path, and that video is turned on."
    ONLY_SOUND = "the stream's video track sends nothing", "Restart the camera, or what relays it."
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


class NoVideoTrackError(StreamError):
    """No video track showed while a stream of this `format` was opened."""

    def __init__(self, format: str) -> None:
        super().__init__(StreamFailure.NO_VIDEO)
        self.format = format


_BY_TYPE: dict[type[BaseException], StreamFailure] = {
    ssl.SSLCertVerificationError: StreamFailure.UNTRUSTED,
    ssl.SSLError: StreamFailure.NO_TLS,
    socket.gaierror: StreamFailure.UNKNOWN_HOST,
    TimeoutError: StreamFailure.TIMED_OUT,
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


def login_failure(address: Address) -> StreamFailure:
    return StreamFailure.WRONG_LOGIN if address.has_login else StreamFailure.NEEDS_LOGIN


def classify_error(error: BaseException, address: Address) -> StreamFailure:
    """Returns the failure that an error from FFmpeg or the system stands for."""
    if isinstance(error, StreamError):
        return error.failure
    if isinstance(error, av.error.HTTPUnauthorizedError):
        return login_failure(address)
    for kind, failure in _BY_TYPE.items():
        if isinstance(error, kind):
            return failure
    known = _BY_DEVICE_ERRNO if address.scheme == DEVICE else _BY_ERRNO
    return known.get(getattr(error, "errno", 0), StreamFailure.FAILED)


FfmpegLog = list[tuple[int, str, str]]
_BY_LOG = {
    "resolve hostname": StreamFailure.UNKNOWN_HOST,
    "certificate": StreamFailure.UNTRUSTED,
    "TLS": StreamFailure.NO_TLS,
}


def failure_in_log(log: FfmpegLog) -> StreamFailure | None:
    """Returns a failure to connect that FFmpeg names only in its log."""
    lines = [message for _, part, message in log if part in ("tcp", "tls")]
    return next((failure for words, failure in _BY_LOG.items() if any(words in line for line in lines)), None)
