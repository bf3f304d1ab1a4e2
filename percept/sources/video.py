"""Reads a video file, and reports the damage found in it."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from percept.common.errors import InputError
from percept.common.units import counted
from percept.sources.base import Frame, Item, Source, SourceInfo
from percept.sources.checks import MAX_PIXELS, check_size
from percept.sources.decoding.codec import HardwareDecoders, encoding_of
from percept.sources.decoding.decoder import StreamDecoder, VideoTrack, constant_rate, video_track
from percept.sources.decoding.frames import Orientation
from percept.sources.file_reading import hash_file, reading

_OPEN_OTHER_FILES = {"concat", "dash", "hls", "image2", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp", "vobsub"}
_RENDER_TEXT = {"adf", "bin", "idf", "tty", "xbin"}
_PLAYLIST_MARKS = (b"#EXTM3U", b"ffconcat", b"v=0", b"[playlist]")
_EARLIEST = datetime(2001, 1, 2, tzinfo=UTC).timestamp()
"""Clocks that were never set start in 1904, 1970, 2000 or on the first day of 2001."""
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
        with _opened(path) as (container, stream):
            self._rate, self._duration = constant_rate(stream), _duration(container, stream)
            self._interval = 1 / float(self._rate or stream.average_rate or 1)
            decoder = StreamDecoder(video_track(stream), str(path), fps=None, packets=False)
            items = decoder.items(self._read(container, stream))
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
                span=(0.0, max(self._duration - self._interval, 0.0)) if self._duration else None,
                started=_creation_time(container, stream),
            )

    def __iter__(self) -> Iterator[Item]:
        self._read_failures = 0
        with _opened(self._path) as (container, stream), closing(self._read(container, stream)) as packets:
            decoder = self._new_decoder(self._track(stream), self.info.name)
            yield from decoder.items(packets)
            self._warnings = [f"{self.info.name}: {text}" for text in self._damage(decoder, stream)]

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
            expected = stream.frames * self._interval
        missing = expected - decoder.t - self._interval
        # A last frame may be shown for long, and sound may outlast the picture.
        if stream.frames:
            short = self._count < stream.frames and missing > self._interval / 2
        else:
            short = missing > max(2 * self._interval, 0.1 if len(stream.container.streams) == 1 else 1.0)
        if short:
            frames = counted(round(missing / self._interval), "frame")
            yield f"the video is cut short at {decoder.t:.1f} s of {expected:.1f} s: about {frames} missing"
        elif self._last_cut:
            yield f"the video is cut short in its last frame, after {counted(decoder.frames, 'frame')}"


@cache
def _safe_formats() -> str:
    names = {part for name in av.formats_available for part in name.split(",")}
    return ",".join(sorted(names - _OPEN_OTHER_FILES - _RENDER_TEXT))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    # FFmpeg gets the open file and no protocol, so neither the name nor the content can lead elsewhere.
    options = {"protocol_whitelist": "none", "format_whitelist": _safe_formats()}
    with reading(path), path.open("rb") as file:
        head = file.read(1024)
        file.seek(0)
        if head[8:12] == b"AVI " and int.from_bytes(head[4:8], "little") + 8 == path.stat().st_size:
            # Read a finished AVI by its index. Otherwise frames are counted, and damage shifts later times.
            options["fflags"] = "+sortdts"
        try:
            container = av.open(
                file,
                "r",
                options={"max_pixels": str(2 * MAX_PIXELS)},
                container_options=options,
                metadata_errors="replace",
            )
        except (av.FFmpegError, OSError):
            raise _not_a_video(path, head) from None
        with container:
            yield container, _video_stream(container, path)


def _not_a_video(path: Path, head: bytes) -> InputError:
    start = head.lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.startswith(_PLAYLIST_MARKS) or b"<MPD" in head:
        message = "this is a playlist, and a video may not open other files or the network"
        return InputError(message, file=path, hint="Name the recording itself.")
    if head[4:8] == b"ftyp":
        hint = "An MP4 or MOV file can't be read until its recording or download has finished."
        return InputError("the video's index is missing or damaged", file=path, hint=hint)
    hint = "If it holds detections, give it a name that ends in .jsonl." if start.startswith(b"{") else ""
    return InputError("this is not a video in any known format", file=path, hint=hint or None)


def _video_stream(container: InputContainer, path: Path) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        message = "this file has sound but no video" if container.streams.audio else "this file has no video"
        raise InputError(message, file=path)
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise InputError("there is no decoder for this video's codec", file=path, hint="Convert it to H.264.")
    stream = max(streams, key=lambda s: (s.frames != 1, s.width * s.height))
    check_size(stream.width, stream.height, file=path)
    return stream


def _duration(container: InputContainer, stream: VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.format.name.startswith("matroska"):
        # Matroska states where a track ends, in a tag or else for the whole file.
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        try:
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            return hours * 3600 + minutes * 60 + seconds - start
        except (KeyError, ValueError):
            return container.duration / av.time_base - start if container.duration else None
    return container.duration / av.time_base if container.duration else None


def _creation_time(container: InputContainer, stream: VideoStream) -> float | None:
    for metadata in (container.metadata, stream.metadata):
        try:
            moment = datetime.fromisoformat(metadata.get("creation_time", ""))
        except ValueError:
            continue
        started = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if _EARLIEST <= started <= time.time() + 86_400:
            return started
    return None
