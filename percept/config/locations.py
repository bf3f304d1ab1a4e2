"""One entry under `cameras`."""

from __future__ import annotations

import os
import re
from enum import StrEnum
from pathlib import Path

from pydantic import ValidationInfo

from percept.common.errors import InputError
from percept.config.errors import ConfigError
from percept.config.values import text

STDIN = "-"


def is_url(source: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", source) is not None


def absolute_path(typed: str, base: Path) -> str:
    if re.search(r"[\x00-\x1f]", typed):
        raise ConfigError("the path holds a control character", "Put Windows paths in single quotes")
    try:
        os.fsencode(typed)
    except UnicodeEncodeError:
        raise ConfigError("this system's locale can't spell the path", "Set PYTHONUTF8=1") from None
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\", typed):
        # No folder here can complete a drive's path, and the error about it should show it as typed.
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
    """A path made absolute. Stdin, a URL and a local camera's number stay as they are."""
    if (
        not is_url(typed)
        and not os.path.lexists(base / typed)
        and re.match(r"(rtsps?|rtmp|https?)[:;/]/|[^/\\:]+:[^\\]*@", typed, re.IGNORECASE)
    ):
        raise ConfigError("this looks like a URL with a broken start", "Start it like rtsp:// or http://")
    if typed == STDIN or is_url(typed) or (typed.isdecimal() and not os.path.lexists(base / typed)):
        return typed
    return absolute_path(typed, base)


def base_folder(info: ValidationInfo) -> Path:
    """The folder that the config's paths are relative to."""
    return Path(info.context["base"]) if info.context else Path.cwd()


LIVE_SCHEMES = ("rtsp", "rtsps", "http", "https")


class Transport(StrEnum):
    TCP = "tcp"
    UDP = "udp"


def is_device(spec: str) -> bool:
    if re.fullmatch(r"[0-9]{1,3}", spec):
        return not os.path.lexists(spec)
    return re.fullmatch(r"/dev/(video\d+|v4l/.+)", spec) is not None


_URL = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)


def is_live(spec: str) -> bool:
    """Whether it names a stream or a local camera that Percept reads by itself."""
    url = _URL.match(spec)
    return url[1].lower() in LIVE_SCHEMES if url else is_device(spec)


def resolve_ca_file(value: object, info: ValidationInfo) -> Path:
    base: Path = info.context["base"] if info.context else Path.cwd()
    return base / Path(text(value).replace("\\", "/")).expanduser()


def resolve_argument(source: str) -> str:
    """A source from the command line, where the shell has dealt with variables already."""
    if not source.strip():
        raise InputError("the source is empty", hint="Give a video file, a folder or a URL")
    try:
        return resolve_source(source, Path.cwd())
    except ConfigError as error:
        raise InputError(error.message) from None
