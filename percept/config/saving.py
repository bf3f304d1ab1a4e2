"""Writes a config file and its secrets, in an order that keeps the config loadable at every moment."""

from __future__ import annotations

import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from percept.common.errors import InputError
from percept.common.files import replacing
from percept.common.text import decode
from percept.config.errors import ConfigError
from percept.config.secrets import read_secrets, write_secrets
from percept.config.syntax import read_config_bytes
from percept.config.variables import variable_names

_saving = threading.Lock()


def current_bytes(path: Path) -> bytes:
    """Returns what the file holds, and nothing if there is none."""
    try:
        path.stat()
    except FileNotFoundError:
        return b""
    except OSError:
        pass  # Reading it names the cause.
    return read_config_bytes(path)


def write_config(path: Path, before: bytes, after: bytes, unsaved: Mapping[str, str]) -> None:
    """Replaces `before` with `after`, and stores those of the unsaved secrets that `after` names."""
    file, named = path.resolve(), variable_names(decode(after))
    file.parent.mkdir(parents=True, exist_ok=True)
    with _saving, _locked(file.parent):
        _check_unchanged(path, before)
        if after == before and file.exists():
            return
        if file.exists() and not os.access(file, os.W_OK):
            raise InputError("the config is read-only", file=path)
        if new := {name: value for name, value in unsaved.items() if name in named}:
            write_secrets(path, read_secrets(path) | new)
        try:
            _replace(path, before, after)
        except BaseException:
            _forget_secrets(path, lambda name: name in new)
            raise
        _forget_secrets(path, lambda name: name not in named)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps other processes from saving in the folder meanwhile, where its file system has locks."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _check_unchanged(path: Path, before: bytes) -> None:
    if current_bytes(path) != before:
        raise InputError("the config was changed meanwhile", file=path, hint="Make the change again")


def _replace(path: Path, before: bytes, after: bytes) -> None:
    """Writes the file atomically, with the owner and the mode that it had."""
    status = path.stat() if path.exists() else None
    with replacing(path.resolve(), private=status is not None) as temporary:
        temporary.write_bytes(after)
        if status:
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(temporary, status.st_uid, status.st_gid)
            temporary.chmod(stat.S_IMODE(status.st_mode))
        # An editor takes no lock.
        _check_unchanged(path, before)


def _forget_secrets(path: Path, is_unused: Callable[[str], bool]) -> None:
    # A secret too many harms no config, and the next save tries again.
    with suppress(ConfigError, OSError):
        stored = read_secrets(path)
        if any(map(is_unused, stored)):
            write_secrets(path, {name: value for name, value in stored.items() if not is_unused(name)})
