"""Keeps the values of a config's variables in a file beside it, which only its owner can read."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from percept.common.files import replacing
from percept.common.text import decode_verbatim
from percept.config import limits
from percept.config.errors import ConfigError


def secrets_path(config: Path) -> Path:
    """Returns the file for a config's secrets. A link to a config shares that config's file."""
    real = Path(os.path.realpath(config)) if os.path.islink(config) else config  # noqa: PTH114
    return real.with_name(f"{real.name}.secrets")


def read_secrets(config: Path) -> dict[str, str]:
    """Returns the secrets by name, and none where there is no file. An error never quotes the file."""
    path = secrets_path(config)
    try:
        with path.open("rb") as file:
            stored = json.loads(decode_verbatim(file.read(limits.FILE_BYTES))[0].strip() or "{}")
    except FileNotFoundError:
        return {}
    except OSError as error:
        hint = "Only its owner may read it, so run Percept as that user"
        raise ConfigError(
            f"{path.name} can't be read: {error.strerror}",
            hint if isinstance(error, PermissionError) else None,
        ) from None
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or not all(isinstance(value, str) for value in stored.values()):
        hint = 'It must be JSON like {"NAME": "value"}. Mend it, or delete it and give the passwords again'
        raise ConfigError(f"{path.name} is damaged", hint)
    return stored


def write_secrets(config: Path, secrets: Mapping[str, str]) -> None:
    """Replaces all the secrets. Without any, the file is deleted."""
    path = secrets_path(config)
    if not secrets and not path.is_symlink():
        path.unlink(missing_ok=True)
        return
    content = f"{json.dumps(dict(secrets), indent=2)}\n".encode()
    if len(content) > limits.FILE_BYTES:
        raise ConfigError("the passwords are too long to store")
    with replacing(path.resolve(), private=True) as temporary:
        temporary.write_bytes(content)
        # After a save by root, the user whose watch reads the file must still own it.
        with suppress(PermissionError, FileNotFoundError):
            owner = (path if path.exists() else config).stat()
            if hasattr(os, "chown"):
                os.chown(temporary, owner.st_uid, owner.st_gid)
