"""Tells what a `source` names (stdin, a URL, a local camera or a file), and resolves the config's paths."""

from __future__ import annotations

import os
import re
from enum import StrEnum
from pathlib import Path

from pydantic import ValidationInfo

from percept.common.errors import InputError
from percept.config.errors import ConfigError
from percept.config.fields import text

STDIN = "-"
LIVE_SCHEMES = ("rtsp", "rtsps", "http", "https")
TLS_SCHEMES = ("rtsps", "https")


# How RTSP sends its packets.
class Transport(StrEnum):
    TCP = "tcp"
    UDP = "udp"


def url_scheme(source: str) -> str | None:
    """Returns a URL's scheme in lower case, and None for anything but a URL."""
    found = re.match(r"([A-Za-z][A-Za-z0-9+.-]+)://", source)
    return found[1].lower() if found else None


def is_url(source: str) -> bool:
    return url_scheme(source) is not None


def is_device(source: str) -> bool:
    """Tells whether the source is a local camera. A number is one unless a file has that name."""
    if re.fullmatch(r"[0-9]{1,3}", source):
        return not os.path.lexists(source)
    return re.fullmatch(r"/dev/(video\d+|v4l/.+)", source) is not None


def is_live(source: str) -> bool:
    """Tells whether the source is a stream or a local camera that Percept reads without a plug-in."""
    return url_scheme(source) in LIVE_SCHEMES or is_device(source)


def base_folder(info: ValidationInfo) -> Path:
    """Returns the folder that the config's paths are relative to."""
    return Path(info.context["base"]) if info.context else Path.cwd()


def absolute_path(typed: str, base: Path) -> str:
    """Resolves a path against `base`. It may start with `~`, and may be written with backslashes."""
    if re.search(r"[\x00-\x1f]", typed):
        raise ConfigError("the path holds a control character", "Put Windows paths in single quotes")
    try:
        os.fsencode(typed)
    except UnicodeEncodeError:
        raise ConfigError("this system's locale can't spell the path", "Set PYTHONUTF8=1") from None
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\", typed):
        # A Windows drive or share can't be resolved here, and the error about it should show it as typed.
        return typed
    if "\\" in typed and not os.path.lexists(base / typed):
        typed = typed.replace("\\", "/")
    # Unlike Path.expanduser, this leaves a file named ~draft.mp4 alone.
    path = base / os.path.expanduser(typed)  # noqa: PTH111
    if path.name == "..":
        return os.path.realpath(path)
    # The last part stays as typed, since a link's own name and suffix are the ones that count.
    return str(Path(os.path.realpath(path.parent)) / path.name)


def resolve_source(typed: str, base: Path) -> str:
    """Makes a source's path absolute. Stdin, a URL and a local camera's number stay as they are."""
    if (
        not is_url(typed)
        and not os.path.lexists(base / typed)
        and re.match(r"(rtsps?|rtmp|https?)[:;/]/|[^/\\:]+:[^\\]*@", typed, re.IGNORECASE)
    ):
        raise ConfigError("this looks like a URL with a broken start", "Start it like rtsp:// or http://")
    if typed == STDIN or is_url(typed) or (typed.isdecimal() and not os.path.lexists(base / typed)):
        return typed
    return absolute_path(typed, base)


def resolve_argument(source: str) -> str:
    """Resolves a source from the command line, where the shell has already filled in any variables."""
    if not source.strip():
        raise InputError("the source is empty", hint="Give a video file, a folder or a URL")
    try:
        return resolve_source(source, Path.cwd())
    except ConfigError as error:
        raise InputError(error.message) from None


def resolve_ca_file(value: object, info: ValidationInfo) -> Path:
    """Validates a `ca_file` key, whose path is relative to the config."""
    return base_folder(info) / Path(text(value).replace("\\", "/")).expanduser()
