"""Polls a camera's snapshot address, and passes each picture on as a packet."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from percept.sources.base import Encoding, Packet
from percept.sources.live.connection import (
    TIME_BASE,
    ConnectionSettings,
    ReceivedPacket,
    enable_ffmpeg_warnings,
    encoding_from_keyframe,
)
from percept.sources.live.failures import StreamError, StreamFailure
from percept.sources.live.snapshot_client import JPEG, SnapshotClient

MOST_FAILURES = 3
"""This many failed requests in a row are an outage. Fewer count as damaged frames."""
_PASSING = (StreamFailure.ENDED, StreamFailure.REJECTED, StreamFailure.NOT_VIDEO, StreamFailure.UNDECODABLE)
"""Cameras answer so now and then, when they are busy or are just writing the picture."""
_RETRY_PAUSE = 0.5
_WAKE_EVERY = 0.1
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"


def snapshot_kind(codec: str) -> str:
    return "JPEG snapshots" if codec == "mjpeg" else "PNG snapshots"


def poll_snapshots(
    settings: ConnectionSettings, now: Callable[[], float], fps: float
) -> Generator[ReceivedPacket | None, None, None]:
    """Yields up to `fps` pictures a second, and Nones in between. It ends by a `StreamError`."""
    enable_ffmpeg_warnings()
    encoding: Encoding | None = None
    failures = 0
    with closing(SnapshotClient(settings)) as client:
        while True:
            due, before = time.monotonic() + 1 / fps, encoding
            try:
                data = client.fetch()
                encoding, failures = _encoding_of(data, encoding), 0
            except StreamError as error:
                data, failures = b"", failures + 1
                if encoding is None or error.failure not in _PASSING or failures >= MOST_FAILURES:
                    raise
                due = time.monotonic() + _RETRY_PAUSE
            packet = Packet(now(), data, True, encoding)
            yield ReceivedPacket(packet, packet.t, encoding is not before, damaged=not data, snapshot=True)
            yield from _wait_until(due)


def _wait_until(due: float) -> Iterator[None]:
    while (left := due - time.monotonic()) > 0:
        time.sleep(min(left, _WAKE_EVERY))
        yield None


def _encoding_of(data: bytes, known: Encoding | None) -> Encoding:
    codec = "mjpeg" if data.startswith(JPEG) else "png"
    # FFmpeg decodes half a JPEG without an error.
    if codec == "mjpeg" and data.rfind(_END_OF_IMAGE) <= data.rfind(_START_OF_SCAN):
        raise StreamError(StreamFailure.UNDECODABLE)
    if known is not None and known.codec == codec:
        return known
    if encoding := encoding_from_keyframe(Encoding(codec, None, (0, 0), None, TIME_BASE), data):
        return encoding
    raise StreamError(StreamFailure.UNDECODABLE)
