"""Opens the right kind of source for what a user named."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from percept.common.errors import InputError, suggest
from percept.config.locations import STDIN, Transport, is_live, url_scheme
from percept.sources.base import Source
from percept.sources.file_reading import IMAGE_SUFFIXES, reading
from percept.sources.jsonl import JsonLinesFile, JsonLinesPipe
from percept.sources.live.address import parse_address
from percept.sources.mot import MotSource
from percept.sources.pacing import check_fps

ENTRY_POINTS = "percept.sources"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def open_source(
    spec: str | os.PathLike[str],
    *,
    fps: float | None = None,
    packets: bool = False,
    transport: str = Transport.TCP,
    main_stream: str | None = None,
    hardware: str | None = None,
    verify_tls: bool = False,
    ca_file: Path | None = None,
) -> Source:
    """Opens a live camera, a video, images, a MOTChallenge folder, a JSON Lines file, or `-` for stdin.

    `fps` is the most frames taken a second. With `packets`, a video also yields its compressed frames.
    A live camera is not contacted until it is iterated over. The rest are the camera keys of the same names.
    """
    check_fps(fps)
    text = os.fspath(spec)
    if text == STDIN:
        return JsonLinesPipe(None, fps=fps)
    if not text.strip() or "\0" in text:
        raise InputError("the source has no usable name", hint="Name a video, a folder or a .jsonl file.")
    if is_live(text):
        from percept.sources.live.connection import ConnectionSettings
        from percept.sources.live.source import LiveSource
        from percept.sources.live.tls import camera_trust

        trust = camera_trust(verify_tls, ca_file)
        settings = ConnectionSettings(parse_address(text), Transport(transport), trust=trust)
        main = replace(settings, address=parse_address(main_stream)) if main_stream else None
        return LiveSource(settings, fps=fps, packets=packets, main=main, hardware=hardware)
    if scheme := url_scheme(text):
        return _open_url(text, scheme, fps, packets)
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - Path.expanduser raises on a file named "~draft"
    with reading(path):
        if not path.exists():
            raise InputError("no such file or folder", file=path, hint=_suggest_name(path))
        if path.is_dir():
            return _open_folder(path, fps)
        if (source := _open_other_file(path, fps)) is not None:
            return source
        from percept.sources.video import VideoSource

        return VideoSource(path, fps=fps, packets=packets, hardware=hardware)


@cache
def _plugin(scheme: str) -> Callable[..., Source] | None:
    from importlib.metadata import entry_points

    return next((entry.load() for entry in entry_points(group=ENTRY_POINTS, name=scheme)), None)


def _open_url(url: str, scheme: str, fps: float | None, packets: bool) -> Source:
    if plugin := _plugin(scheme):
        source = plugin(url, fps=fps, packets=packets)
        source.info = replace(source.info, plugin=True)
        return source
    # Only the scheme is shown, because the rest may hold a password.
    raise InputError(
        f"{scheme}:// sources are not supported",
        hint="Give an rtsp:// or http:// address, or the path of a video, a folder or a .jsonl file.",
    )


def _open_folder(folder: Path, fps: float | None) -> Source:
    if (folder / "det" / "det.txt").exists():
        return MotSource(folder, fps=fps)
    from percept.sources.images import open_folder

    return open_folder(folder, fps=fps)


def _open_other_file(path: Path, fps: float | None) -> Source | None:
    """Opens a file that is not a video. Returns None for one that may be a video."""
    suffix = path.suffix.lower()
    if path.is_fifo() and suffix in (*_JSON_SUFFIXES, ""):
        return JsonLinesPipe(path, fps=fps)
    if not path.is_file():
        raise InputError("this is a device or a pipe, not a recording", file=path)
    if path.stat().st_size == 0:
        raise InputError("the file is empty", file=path)
    if suffix in _JSON_SUFFIXES:
        return JsonLinesFile(path, fps=fps)
    if path.name in ("seqinfo.ini", "det.txt"):
        hint = "Name the folder that holds seqinfo.ini and det/det.txt."
        raise InputError("this is only a part of a MOTChallenge folder", file=path, hint=hint)
    if suffix in IMAGE_SUFFIXES:
        from percept.sources.images import ImageSource

        return ImageSource(path, [path], fps=fps)
    return None


def _suggest_name(path: Path) -> str | None:
    try:
        names = sorted(entry.name for entry in path.parent.iterdir())
    except OSError:
        return f"There is no folder '{path.parent}' to look in."
    hint = suggest(path.name, names)
    return hint if hint and hint.startswith("Did you mean") else None
