"""Finds out how a camera gives its pictures, as a stream or as snapshots, and receives them that way."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from contextlib import closing

from percept.sources.live.connection import QUICK_LOOK, ConnectionSettings, ReceivedPacket, receive_stream
from percept.sources.live.digest import asks_for_unknown_digest
from percept.sources.live.failures import NoVideoTrackError, StreamError, StreamFailure
from percept.sources.live.snapshots import poll_snapshots

_LIKELY_SNAPSHOT = re.compile(
    r"//[^/]*/.*(\.jpe?g|\.png|snap|picture|image|still|capture|shot)", re.IGNORECASE
)
"""The name only decides what is tried first, which spares a slow camera one request."""
_UNREADABLE = (StreamFailure.NOT_VIDEO, StreamFailure.ENDED, StreamFailure.FAILED)
"""These may mean no more than that the camera was asked in the wrong way."""

Packets = Generator[ReceivedPacket | None, None, None]


class CameraReceiver:
    """Connects to one camera, and remembers for the next time what worked."""

    def __init__(self, settings: ConnectionSettings, now: Callable[[], float], fps: float) -> None:
        self._settings, self._now, self._fps = settings, now, fps
        self._snapshots_first = bool(_LIKELY_SNAPSHOT.search(settings.address.name))
        self._look = QUICK_LOOK

    def receive(self, *, strict: bool) -> Packets:
        """Yields the packets of one connection, and a None now and then. It ends by a `StreamError`."""
        ways = (
            (self._snapshots_first, not self._snapshots_first) if self._settings.address.is_http else (False,)
        )
        failures: list[StreamFailure] = []
        for snapshots in ways:
            packets = (
                poll_snapshots(self._settings, self._now, self._fps) if snapshots else self._stream(strict)
            )
            error, worked = yield from _until_failure(packets)
            if worked:
                self._snapshots_first = snapshots
            # Snapshots are fetched without FFmpeg, and so with more kinds of login.
            if worked or error.failure not in (*_UNREADABLE, StreamFailure.DIGEST_ALGORITHM):
                raise error
            failures.append(error.failure)
        raise StreamError(next((one for one in failures if one not in _UNREADABLE), failures[0]))

    def _stream(self, strict: bool) -> Packets:
        """Receives the stream. Where its video starts late, it is opened again for a longer look."""
        settings, look = self._settings, self._look
        while True:
            packets = receive_stream(settings, self._now, strict=strict, look=look)
            error, worked = yield from _until_failure(packets)
            if worked:
                self._look = look
            may_be_late = settings.address.is_http and look < settings.video_within
            if not (may_be_late and isinstance(error, NoVideoTrackError)):
                break
            # A look at FLV ends when the video shows. Others take their whole length, so they grow in steps.
            look = settings.video_within if error.format == "flv" else min(look * 10, settings.video_within)
        if error.failure is StreamFailure.WRONG_LOGIN and asks_for_unknown_digest(settings):
            raise StreamError(StreamFailure.DIGEST_ALGORITHM)
        raise error


def _until_failure(packets: Packets) -> Generator[ReceivedPacket | None, None, tuple[StreamError, bool]]:
    """Passes the packets on, and returns why they ended and whether there were any."""
    worked = False
    try:
        with closing(packets):
            for received in packets:
                worked |= received is not None
                yield received
    except StreamError as error:
        return error, worked
    return StreamError(StreamFailure.ENDED), worked
