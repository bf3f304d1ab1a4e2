"""Opens a video file's container, and reads what it states about the video."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from percept.common.errors import InputError
from percept.sources.checks import MAX_PIXELS, check_size
from percept.sources.dating import VideoHeader, is_plausible
from percept.sources.decoding.containers import open_container
from percept.sources.file_reading import reading

_OPEN_OTHER_FILES = {"concat", "dash", "hls", "image2", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp", "vobsub"}
_RENDER_TEXT = {"adf", "bin", "idf", "tty", "xbin"}
_PLAYLIST_MARKS = (b"#EXTM3U", b"ffconcat", b"v=0", b"[playlist]")


def read_header(path: Path) -> VideoHeader:
    with opened_video(path, decoded=False) as (container, stream):
        return header_of(container, stream)


def header_of(container: InputContainer, stream: VideoStream) -> VideoHeader:
    stamped = stream.start_time is not None and stream.time_base is not None
    return VideoHeader(
        container=container.format.name,
        codec=stream.codec_context.name,
        size=(stream.codec_context.width, stream.codec_context.height),
        duration=_duration(container, stream),
        tag=_creation_time(container, stream),
        first_stamp=float((stream.start_time or 0) * (stream.time_base or 0)) if stamped else None,
    )


@cache
def _safe_formats() -> str:
    names = {part for name in av.formats_available for part in name.split(",")}
    return ",".join(sorted(names - _OPEN_OTHER_FILES - _RENDER_TEXT))


@contextmanager
def opened_video(path: Path, *, decoded: bool = True) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yields the container and its main video stream. Unless that is to be `decoded`, this is quicker."""
    # FFmpeg gets the open file and no protocol, so neither the name nor the content can lead elsewhere.
    options = {"protocol_whitelist": "none", "format_whitelist": _safe_formats()}
    with reading(path), path.open("rb") as file:
        head = file.read(1024)
        file.seek(0)
        if head[8:12] == b"AVI " and int.from_bytes(head[4:8], "little") + 8 == path.stat().st_size:
            # Read a finished AVI by its index. Otherwise frames are counted, and damage shifts later times.
            options["fflags"] = "+sortdts"
        codec_options = {"max_pixels": str(2 * MAX_PIXELS)}
        if not decoded and head[4:8] == b"ftyp":
            # An MP4's index says all that is needed, and FFmpeg would still decode a frame to be sure.
            codec_options["codec_whitelist"] = "none"
        try:
            container = open_container(file, options=codec_options, container_options=options)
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
    stream = max(streams, key=lambda s: (s.frames != 1, s.codec_context.width * s.codec_context.height))
    check_size(stream.codec_context.width, stream.codec_context.height, file=path)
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
    found = []
    for metadata in (container.metadata, stream.metadata):
        try:
            moment = datetime.fromisoformat(metadata.get("creation_time", ""))
        except ValueError:
            continue
        found.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return next(filter(is_plausible, found), found[0] if found else None)
