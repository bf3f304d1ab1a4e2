"""Edits the user's own config file, and changes nothing in it but what was asked for."""

from __future__ import annotations

import hashlib
import os
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any

from percept.common.errors import InputError, PerceptError, suggest
from percept.common.units import format_size
from percept.config import limits
from percept.config.config import Config
from percept.config.document import Document, Node, SizeGuard, check_tree_size, plain_value, with_lines
from percept.config.errors import ConfigError
from percept.config.fields import find_name
from percept.config.forms import regular_config, typed_config
from percept.config.loader import build_config
from percept.config.partial import build_partly
from percept.config.saving import current_bytes, write_config
from percept.config.shape_editor import Areas, Shapes, set_ignored, set_shapes
from percept.config.syntax import config_text, parse_text, read_config_bytes
from percept.config.text_editor import edit_text
from percept.config.variables import Variables, literal

__all__ = ["ConfigDraft", "literal", "save_shapes", "with_shapes"]

_drawing = threading.Lock()
"""Two saves of shapes take turns, so that neither finds the file changed by the other."""


class ConfigDraft:
    """A config file's values, to be changed in place and saved. A missing file is an empty draft.

    `data` holds dicts, lists and text, with variables as typed, aliases followed, the schema's keys
    normalised and shorthands expanded. It always has `cameras`, `goals` and `notify`. Numbers and booleans
    may be put in. `version` is a hash of the file as it was read or last saved.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tree = Node(None)
        self._unsaved: dict[str, str] = {}
        with self._explained():
            self._raw = current_bytes(path)
            self._tree = _parse(self._raw)
            self.data: dict[str, Any] = regular_config(plain_value(self._tree))
        self.version = _version(self._raw)

    def secret(self, purpose: str, value: str) -> str:
        """Returns a new `${NAME}` that stands for the value. `save` stores it if the config then uses it."""
        letters = unicodedata.normalize("NFKD", purpose).encode("ascii", "ignore").decode().upper()
        stem = "_".join(re.findall(r"[A-Z0-9]+", letters))[-40:].lstrip("_")
        stem = stem if stem[:1].isalpha() else f"SECRET_{stem}".rstrip("_")
        variables, text = self._variables(), config_text(self._raw)
        while variables.get(name := f"{stem}_{token_hex(2).upper()}") is not None or name in text:
            pass
        self._unsaved[name] = value
        return f"${{{name}}}"

    def config(self) -> Config | None:
        """Validates the edited config, and returns it, or None while it has no camera.

        If this process lacks some of its variables, the result is without the parts that need them.
        """
        variables, base = self._variables(), self.path.absolute().parent

        def build(data: dict[str, Any]) -> Config:
            return build_config(lambda: with_lines(data, self._tree), Document(self.path), base, variables)

        with self._explained():
            return build_partly(regular_config(self._typed()), variables, build)

    def save(self) -> None:
        """Validates the edited config and writes it. If that fails, the file stays as it is."""
        self.config()
        with self._explained():
            raw, tree = self._edited()
            try:
                write_config(self.path, self._raw, raw, self._unsaved)
            except OSError as error:
                raise PerceptError(f"cannot save the config: {error.strerror}", file=self.path) from None
        self._raw, self._tree, self.version = raw, tree, _version(raw)

    def _variables(self) -> Variables:
        return Variables(self.path, self._unsaved)

    def _typed(self) -> object:
        return typed_config(plain_value(self._tree), self.data)

    def _edited(self) -> tuple[bytes, Node]:
        wanted = self._typed()
        if wanted == (plain_value(self._tree) or {}):
            return self._raw, self._tree
        with suppress(ConfigError, UnicodeError):
            raw = edit_text(self._raw, wanted, named_json=self.path.suffix.casefold() == ".json")
            if len(raw) > limits.FILE_BYTES:
                message = f"the config would be larger than the limit of {format_size(limits.FILE_BYTES)}"
                raise InputError(message, file=self.path)
            tree = _parse(raw)
            if regular_config(plain_value(tree)) == regular_config(wanted):
                return raw, tree
        hint = "The file's layout is in the way, or a text holds a broken character. Edit the file by hand"
        raise ConfigError("this change cannot be saved without changing more", hint)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            document = Document(self.path, self._tree)
            line = error.line or (document.line(error.at) if error.at else None)
            raise Document(self.path).error(error.at, error.message, error.hint, line) from None


def _parse(raw: bytes) -> Node:
    tree = parse_text(config_text(raw))
    check_tree_size(tree, SizeGuard())
    return tree


def _version(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:16]


def with_shapes(path: str | os.PathLike[str], camera: str, zones: Shapes, lines: Shapes) -> Config:
    """Returns the config as `save_shapes` would leave it, without the parts that need unset variables."""
    config = _draft_with_shapes(Path(path), camera, zones, lines).config()
    assert config is not None
    return config


def save_shapes(
    path: str | os.PathLike[str], camera: str, zones: Shapes, lines: Shapes, ignore: Areas | None = None
) -> None:
    """Replaces the camera's shapes, if the result loads. Otherwise the file stays as it is."""
    with _drawing:
        _draft_with_shapes(Path(path), camera, zones, lines, ignore).save()


def _draft_with_shapes(
    path: Path, camera: str, zones: Shapes, lines: Shapes, ignore: Areas | None = None
) -> ConfigDraft:
    draft = ConfigDraft(path)
    cameras = draft.data["cameras"]
    try:
        if (name := find_name(camera, cameras)) is None:
            read_config_bytes(path)  # A missing file is the better explanation.
            raise ConfigError(f"there is no camera '{camera}'", suggest(camera, cameras))
        for kind, shapes in ("zones", zones), ("lines", lines):
            set_shapes(cameras[name], kind, shapes, Variables(path))
        if ignore is not None:
            set_ignored(cameras[name], ignore, Variables(path))
    except ConfigError as error:
        raise Document(path).error(error.at, error.message, error.hint) from None
    return draft
