"""Looks at a config file from outside: which version it is, and whether it is ready to be loaded."""

from __future__ import annotations

import hashlib
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from percept.config import Config, limits
from percept.config.document import child, entries_of
from percept.config.errors import ConfigError
from percept.config.fields import normalize_key
from percept.config.syntax import parse_text, read_config_text


def _files_of(config: Path) -> list[Path]:
    """Returns the config and its secrets, which lie beside a symlink or beside its target."""
    places = dict.fromkeys((config, Path(os.path.realpath(config))))
    return [config, *(each.with_name(f"{each.name}.secrets") for each in places)]


def _content(path: Path) -> bytes | None:
    # Reading a pipe would take data from whoever opens it next.
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(limits.FILE_BYTES + 1)
    return None


def config_version(config: Path) -> str:
    """Returns a text that changes whenever the content of the config or of its secrets does."""
    digest = hashlib.sha256()
    for content in dict.fromkeys(map(_content, _files_of(config))):
        digest.update(b"" if content is None else hashlib.sha256(content).digest())
    return digest.hexdigest()[:32]


def is_being_written(config: Path) -> bool:
    """Returns whether a program has the config or its secrets open for writing, where the system tells."""
    if sys.platform != "linux":
        return False
    import fcntl

    for path in _files_of(config):
        with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            # A writer who comes during the lease causes a signal, and the default one would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


def is_blank(config: Path) -> bool:
    """Returns whether the file is missing, or has nothing in it."""
    content = _content(config)
    return not os.path.exists(config) if content is None else not content.strip()  # noqa: PTH110


def lacks_cameras(config: Path) -> bool:
    """Returns whether the file is blank or names no camera. A misspelt `cameras` is a fault instead."""
    if is_blank(config):
        return True
    try:
        root = parse_text(read_config_text(config))
    except ConfigError:
        return False
    keys = {normalize_key(key) for key in entries_of(root) if not key.startswith("x-")}
    cameras = child(root, "cameras")
    is_mapping = isinstance(root.value, dict | None) and keys <= Config.model_fields.keys()
    return is_mapping and not (cameras and cameras.value)
