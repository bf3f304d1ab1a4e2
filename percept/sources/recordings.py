"""Lists the recordings that a folder or a glob pattern stands for."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from percept.common.errors import InputError
from percept.sources.file_reading import IMAGE_SUFFIXES, natural_order, reading

MAX_RECORDINGS = 100_000
SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .ts .m2ts .mts .mpg .mpeg .flv .wmv .asf .3gp .dav"  # noqa: SIM905
    " .h264 .264 .h265 .265 .hevc .mjpeg .jsonl .ndjson".split()
)


def recordings_in(source: str) -> list[Path] | None:
    """Returns them in natural order, or None if the path is one source, such as a folder of images."""
    path = Path(source)
    with reading(path):
        if path.is_dir():
            found = [] if _is_mot_folder(path) else _sorted_within_limit(source, _recordings_under(path))
            return None if not found or _is_images(path, len(found)) else found
        if os.path.lexists(path) or not glob.has_magic(source):
            return None
        matches = [Path(name) for name in islice(glob.iglob(source, recursive=True), 10 * MAX_RECORDINGS)]  # noqa: PTH207
        # A bare star also catches thumbnails and notes, but a pattern that names a suffix means it.
        named = (
            bool(path.suffix)
            and not glob.has_magic(path.suffix)
            and path.suffix.lower() not in IMAGE_SUFFIXES
        )
        found = _sorted_within_limit(
            source, (each for each in matches if (named and each.is_file()) or _is_recording(each))
        )
    if not found:
        hint = "For images, name their folder" if matches else "Use ** for folders at any depth"
        raise InputError("no recording matches this pattern", file=source, hint=hint)
    return found


def is_video(path: Path) -> bool:
    """Tells a listed recording with pictures from one of detections."""
    return path.suffix.lower() not in (".jsonl", ".ndjson", ".json") and not path.is_dir()


def relative_names(paths: Sequence[Path]) -> list[str]:
    """Returns each path from the deepest folder that holds them all, as text that can be printed."""
    top = os.path.commonpath([path.parent for path in paths])
    within = (str(path)[len(top) :].lstrip(os.sep) for path in paths)
    return [os.fsencode(name).decode(errors="replace") for name in within]


def _recordings_under(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name.startswith("."):
            continue
        if _is_recording(entry):
            yield entry
        elif entry.is_dir() and not entry.is_symlink() and os.access(entry, os.R_OK):
            yield from _recordings_under(entry)


def _is_recording(path: Path) -> bool:
    return _is_mot_folder(path) if path.is_dir() else path.suffix.lower() in SUFFIXES and path.is_file()


def _is_mot_folder(folder: Path) -> bool:
    return (folder / "seqinfo.ini").exists() or (folder / "det" / "det.txt").exists()


def _is_images(folder: Path, recordings: int) -> bool:
    """Tells a folder of frames with a video made of them from one of videos with a thumbnail each."""
    return sum(entry.suffix.lower() in IMAGE_SUFFIXES for entry in folder.iterdir()) > 3 * recordings


def _sorted_within_limit(source: str, paths: Iterator[Path]) -> list[Path]:
    found = list(islice(paths, MAX_RECORDINGS + 1))
    if len(found) > MAX_RECORDINGS:
        raise InputError(f"this holds more than {MAX_RECORDINGS:,} recordings", file=source)
    return sorted(found, key=lambda path: (path.parts[:-1], natural_order(path)))
