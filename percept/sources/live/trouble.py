"""Why a camera gives no picture, in plain words. FFmpeg's own errors are never shown: they quote the URL."""

from __future__ import annotations

import errno
from enum import Enum

import av

from percept.sources.live.address import DEVICE, Address


class Trouble(Enum):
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

    def __init__(self, words: str, hint: str) -> None:
        self.words, self.hint = words, hint


class LinkError(Exception):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.words)
        self.trouble = trouble


_BY_TYPE: dict[type[Exception], Trouble] = {
    av.error.HTTPForbiddenError: Trouble.FORBIDDEN,
    av.error.HTTPNotFoundError: Trouble.NO_PATH,
    av.error.HTTPError: Trouble.REJECTED,
    av.error.ExitError: Trouble.TIMED_OUT,
    av.error.EOFError: Trouble.ENDED,
    av.error.InvalidDataError: Trouble.NOT_VIDEO,
}
_BY_NUMBER = {
    errno.ECONNREFUSED: Trouble.REFUSED,
    errno.ETIMEDOUT: Trouble.TIMED_OUT,
    errno.EPROTONOSUPPORT: Trouble.REJECTED,
    errno.EINVAL: Trouble.NOT_VIDEO,
    **dict.fromkeys((errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN), Trouble.UNREACHABLE),
    **dict.fromkeys((errno.ECONNRESET, errno.ECONNABORTED, errno.EPIPE), Trouble.ENDED),
}
_OF_DEVICES = {
    errno.EBUSY: Trouble.DEVICE_BUSY,
    **dict.fromkeys((errno.ENOENT, errno.ENODEV, errno.ENXIO), Trouble.NO_DEVICE),
    **dict.fromkeys((errno.EACCES, errno.EPERM), Trouble.DEVICE_DENIED),
}


def trouble_of(error: Exception, address: Address) -> Trouble:
    if isinstance(error, LinkError):
        return error.trouble
    if isinstance(error, av.error.HTTPUnauthorizedError):
        return Trouble.WRONG_LOGIN if address.has_login else Trouble.NEEDS_LOGIN
    for kind, trouble in _BY_TYPE.items():
        if isinstance(error, kind):
            return trouble
    known = _OF_DEVICES if address.scheme == DEVICE else _BY_NUMBER
    return known.get(getattr(error, "errno", 0), Trouble.FAILED)
