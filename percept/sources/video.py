"""Reads a video file, and reports the damage found in it."""

from __future__ import annotations

import hashlib
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from percept.common.errors import InputError
from percept.common.units import counted
from percept.sources.base import Frame, Image, Item, RecordingDate, Source, SourceInfo
from percept.sources.dating import date_file, is_plausible
from percept.sources.decoding.codec import HardwareDecoders, encoding_of
from percept.sources.decoding.decoder import StreamDecoder, VideoTrack, constant_rate, video_track
from percept.sources.decoding.frames import Orientation
from percept.sources.file_reading import hash_file
from percept.sources.video_headers import header_of, opened_video

_MAX_READ_FAILURES = 100


class VideoSource(Source):
    """Yields the frames of a recording in any format that FFmpeg reads from a single file."""

    def __init__(
        self,
        path: Path,
        *,
        fps: float | None = None,
        packets: bool = False,
        hardware: str | None = None,
    ) -> None:
        self._hardware = HardwareDecoders(hardware, str(path)) if hardware else None
        self._path = path
        self._new_decoder = partial(StreamDecoder, fps=fps, packets=packets)
        self._warnings: list[str] = []
        self._read_failures = self._count = 0
        self._last_cut = False
        with opened_video(path) as (container, stream):
            header = self._header = header_of(container, stream)
            self._rate, self._duration = constant_rate(stream), header.duration
            self.interval = 1 / float(self._rate or stream.average_rate or 1)
            decoder = StreamDecoder(video_track(stream), str(path), fps=None, packets=False)
            coded = self._read(container, stream)
            self.can_grow = not (stream.frames and "mp4" in header.container)
            """False for an MP4 with a full index, which is written last."""
            head = list(islice(coded, 1))
            self.first_packet_hash = hashlib.sha256(b"".join(map(bytes, head))).hexdigest()
            items = decoder.items(chain(head, coded))
            first = next((item for item in items if isinstance(item, Frame)), None)
            if first is None:
                raise InputError("no frame of this video can be decoded", file=path)
            self._turned = decoder.orientation != Orientation()
            self.info = SourceInfo(
                str(path),
                pixels=True,
                fingerprint=hash_file(path),
                size=first.size,
                rate=self._rate,
                span=(0.0, max(self._duration - self.interval, 0.0)) if self._duration else None,
                started=header.tag if header.tag is not None and is_plausible(header.tag) else None,
            )

    def __iter__(self) -> Iterator[Item]:
        self._read_failures = 0
        with (
            opened_video(self._path) as (container, stream),
            closing(self._read(container, stream)) as packets,
        ):
            decoder = self._new_decoder(self._track(stream), self.info.name)
            yield from decoder.items(packets)
            self._warnings = [f"{self.info.name}: {text}" for text in self._damage(decoder, stream)]

    def read_date(self, tz: tzinfo) -> RecordingDate:
        return date_file(self._path, self._duration or 0.0, tz, self._header)

    def warnings(self) -> list[str]:
        return self._warnings

    def _track(self, stream: VideoStream) -> VideoTrack:
        track = video_track(stream)
        if self._hardware is None:
            return track
        encoding = encoding_of(track.decoder, track.decoder.extradata, track.time_base, Orientation(), 1.0)
        # The container's own decoder is the one that knows how the picture is turned.
        if self._turned or (decoder := self._hardware.decoder(encoding)) is None:
            return track
        return replace(track, decoder=decoder)

    def _read(
        self, container: InputContainer, stream: VideoStream
    ) -> Generator[av.Packet[VideoStream], None, None]:
        """Yields the stream's packets. It retries after an error, since many formats can resynchronise."""
        self._count = failures_in_a_row = 0
        self._last_cut = False
        while failures_in_a_row < _MAX_READ_FAILURES:
            try:
                for packet in container.demux(stream):
                    if packet.size:
                        failures_in_a_row, self._last_cut = 0, packet.is_corrupt
                        self._count += 1
                        yield packet
                return
            except av.FFmpegError:
                self._read_failures += not failures_in_a_row
                failures_in_a_row += 1

    def _damage(self, decoder: StreamDecoder, stream: VideoStream) -> Iterator[str]:
        """Yields a warning for each kind of damage that the pass has met."""
        if decoder.damaged:
            yield f"skipped {counted(decoder.damaged, 'damaged frame')} of {decoder.frames:,}"
        # With holes all over, the rate varies and the container does not say so.
        if 0 < decoder.holes <= max(decoder.frames // 10, 1):
            yield f"lacks {counted(decoder.missing, 'frame')} in {counted(decoder.holes, 'place')}"
        if self._read_failures:
            yield f"passed over {counted(self._read_failures, 'unreadable part')} of the file"
        expected = self._duration or 0.0
        if stream.container.format.name == "avi":
            expected = stream.frames * self.interval
        missing = expected - decoder.t - self.interval
        # A last frame may be shown for long, and sound may outlast the picture.
        if stream.frames:
            short = self._count < stream.frames and missing > self.interval / 2
        else:
            short = missing > max(2 * self.interval, 0.1 if len(stream.container.streams) == 1 else 1.0)
        if short:
            frames = counted(round(missing / self.interval), "frame")
            yield f"the video is cut short at {decoder.t:.1f} s of {expected:.1f} s: about {frames} missing"
        elif self._last_cut:
            yield f"the video is cut short in its last frame, after {counted(decoder.frames, 'frame')}"


def first_thumbnail(path: Path) -> Image:
    """Returns a small copy of a video's first picture, without reading the rest."""
    with opened_video(path) as (container, stream), suppress(av.FFmpegError):
        for picture in container.decode(stream):
            return np.asarray(picture.to_ndarray(width=32, height=18, format="gray"), np.uint8)
    raise InputError("no frame of this video can be decoded", file=path)
