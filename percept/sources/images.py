"""Reads a folder of images, or a single image, as frames."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext

from percept.common.errors import InputError
from percept.common.units import counted
from percept.core.inputs import Dropped, DropReason
from percept.sources.base import Image, Item, RecordingDate, Source, SourceInfo
from percept.sources.checks import MAX_PIXELS, check_size
from percept.sources.dating import date_recording, modified_at
from percept.sources.decoding.codec import limit_decoder, padded_packet
from percept.sources.decoding.frames import DecodedFrame, Orientation, orientation_of
from percept.sources.file_names import read_name
from percept.sources.file_reading import HASHED_BYTES, IMAGE_SUFFIXES, hash_file, natural_order
from percept.sources.mot import SeqInfo
from percept.sources.pacing import stride

DEFAULT_RATE = 1.0
MAX_IMAGE_BYTES = 256 * 2**20
_MIN_HASHED = 512 * 2**10
_CODECS = {
    b"\xff\xd8": "mjpeg",
    b"\x89P": "png",
    b"BM": "bmp",
    b"RI": "webp",
    b"II": "tiff",
    b"MM": "tiff",
    b"P2": "pgm",
    b"P3": "ppm",
    b"P5": "pgm",
    b"P6": "ppm",
}


class ImageSource(Source):
    """Yields images at a constant rate. One that can't be read keeps its place in time."""

    def __init__(
        self, name: Path, paths: list[Path], *, rate: float = DEFAULT_RATE, fps: float | None = None
    ) -> None:
        self._paths, self._rate, self._stride = paths, rate, stride(rate, fps)
        self._damaged: list[Path] = []
        first = next(filter(None, map(self._frame, range(len(paths)))), None)
        if first is None:
            hint = f"Images are JPEG, PNG, BMP, WebP, TIFF or PNM, up to {MAX_PIXELS // 10**6} megapixels."
            problem = "the image is" if len(paths) == 1 else "every image is"
            raise InputError(f"{problem} damaged, too large or of another format", file=name, hint=hint)
        self.info = SourceInfo(
            str(name),
            pixels=True,
            fingerprint=_fingerprint(paths, rate),
            size=first.size,
            rate=rate,
            span=(0.0, (len(paths) - 1) / rate),
        )

    def __iter__(self) -> Iterator[Item]:
        self._damaged = []
        for index in range(0, len(self._paths), self._stride):
            frame = self._frame(index)
            if frame is None:
                self._damaged.append(self._paths[index])
            yield frame or Dropped(index / self._rate, DropReason.DAMAGED)

    def read_date(self, tz: tzinfo) -> RecordingDate:
        first = self._paths[0]
        name = read_name(first)
        if first.stem.isdecimal() and int(first.stem) <= 1:  # A frame's number is no time of day.
            name = read_name(first.parent, folder=True)
        return date_recording(name, modified_at(self._paths[-1]), (len(self._paths) - 1) / self._rate, tz)

    def warnings(self) -> list[str]:
        if not self._damaged:
            return []
        count = counted(len(self._damaged), "damaged or oversized image")
        return [f"{self.info.name}: skipped {count}, first {self._damaged[0].name}"]

    def _frame(self, index: int) -> DecodedFrame | None:
        picture = _decode(self._paths[index])
        if picture is None:
            return None
        return DecodedFrame(index / self._rate, index, picture, orientation_of(picture) or Orientation())


def open_folder(folder: Path, *, fps: float | None = None) -> ImageSource:
    """Opens the folder's images, or those in the `imDir` that its seqinfo.ini names."""
    paths, rate = _images(folder), DEFAULT_RATE
    beside = folder.resolve().parent / "seqinfo.ini"
    if (folder / "seqinfo.ini").exists():
        settings = SeqInfo(folder / "seqinfo.ini")
        inner = folder / (settings.text("imDir") or "img1")
        paths, rate = paths or (_images(inner) if inner.is_dir() else []), settings.rate()
    elif beside.exists() and ((settings := SeqInfo(beside)).text("imDir") or "img1") == folder.resolve().name:
        rate = settings.rate()
    if not paths:
        names = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith("."))
        hint = f"Name one of the things in it, such as '{folder / names[0]}'." if names else None
        raise InputError("the folder has no recordings, no images and no det/det.txt", file=folder, hint=hint)
    return ImageSource(folder, paths, rate=rate, fps=fps)


def _images(folder: Path) -> list[Path]:
    named = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted((p for p in named if not p.name.startswith(".") and p.is_file()), key=natural_order)


def decode_image(data: bytes, longest: int | None = None, *, file: Path | None = None) -> Image | None:
    """Returns an image file's pixels, upright and in BGR, or None if it is damaged or of another format."""
    if (picture := _decode_bytes(data, file)) is None:
        return None
    return DecodedFrame(0.0, 0, picture, orientation_of(picture) or Orientation()).bgr(longest)


def _decode(path: Path) -> av.VideoFrame | None:
    try:
        return _decode_bytes(path.read_bytes() if path.stat().st_size <= MAX_IMAGE_BYTES else b"", path)
    except OSError:
        return None


def _decode_bytes(data: bytes, path: Path | None) -> av.VideoFrame | None:
    try:
        if data[:2] not in _CODECS:
            return None
        decoder = cast(VideoCodecContext, av.CodecContext.create(_CODECS[data[:2]], "r"))
        if decoder.name == "mjpeg":
            # Otherwise half a JPEG decodes without an error.
            decoder.options = {"err_detect": "explode"}
        limit_decoder(decoder)
        pictures = decoder.decode(padded_packet(data)) or decoder.decode(None)
    except (OSError, av.FFmpegError):
        return None
    if not pictures or pictures[0].is_corrupt:
        return None
    check_size(pictures[0].width, pictures[0].height, file=path)
    return pictures[0]


def _fingerprint(paths: list[Path], rate: float) -> str:
    digest = hashlib.sha256(repr(rate).encode())
    budget = max(HASHED_BYTES // len(paths), _MIN_HASHED)
    for path in paths:
        try:
            digest.update(hash_file(path, budget).encode())
        except OSError:
            digest.update(b"unreadable")
    return digest.hexdigest()
