"""Builds a `Config` from a file, from Python values, or from a bare source."""

from __future__ import annotations

import glob
import re
from collections.abc import Callable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from percept.common.text import decode
from percept.config import limits
from percept.config.config import Config
from percept.config.document import Document, Node, SizeGuard, to_tree
from percept.config.errors import ConfigError
from percept.config.locations import STDIN, is_url, resolve_argument
from percept.config.syntax import parse_text, read_config_text
from percept.config.variables import Variables

_SUFFIXES = (".yaml", ".yml", ".json")
_HEAD_BYTES = 16_384


def load_config(path: str | PathLike[str]) -> Config:
    """Reads a YAML or JSON file. Anything wrong in it raises one `InputError` with the line."""
    file = Path(path)
    return build_config(lambda: parse_text(read_config_text(file)), Document(file), file.absolute().parent)


def parse_config(data: Mapping[str, Any], base: Path | None = None) -> Config:
    """Reads what a config file would hold. Paths are relative to `base`, else the working directory."""
    return build_config(lambda: to_tree(data, SizeGuard()), Document(), Path(base or ".").absolute())


def config_for_source(source: str) -> Config:
    """Returns a config with one camera, named after the file, and one goal named `appears`."""
    resolved = resolve_argument(source)
    path = Path(resolved)
    while glob.has_magic(str(path)) and not path.exists():  # A pattern is named after its folder.
        path = path.parent
    stem = "" if resolved == STDIN or is_url(resolved) else path.stem
    name = "".join(letter for letter in stem if letter.isprintable())[: limits.NAME_LENGTH].strip()
    # The source goes in afterwards, so that a ${ in a file's name is not taken for a variable.
    cameras = {name or "camera": {"source": STDIN}}
    return parse_config({"cameras": cameras, "goals": {"appears": "appears"}}).override(source=source)


def is_config(path: str | PathLike[str]) -> bool:
    """Tells a config from a source by its suffix, or else by a `cameras` or `goals` key in it."""
    name = fspath(path)
    if name == STDIN or is_url(name):
        return False
    file = Path(name)
    if file.suffix.casefold() in _SUFFIXES:
        return True
    try:
        # Reading a pipe or a device would take data from whoever opens it next.
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            start = decode(stream.read(_HEAD_BYTES))
    except (OSError, ValueError):
        return False
    keys = re.compile(r"""^\{? *["']?(cameras|goals)["']? *:""", re.IGNORECASE | re.MULTILINE)
    return "\x00" not in start and keys.search(start) is not None


def build_config(
    read: Callable[[], Node], document: Document, base: Path, variables: Variables | None = None
) -> Config:
    """Validates the tree that `read` returns. Of several mistakes, the first in the file is raised."""
    try:
        data = document.fill(read(), variables or Variables(document.file))
        if data is None:
            raise ConfigError("the config is empty", "Start with 'cameras: {yard: {source: yard.mp4}}'")
        return Config.model_validate(data, context={"base": base, "document": document})
    except ConfigError as error:
        raise document.error(error.at, error.message, error.hint, error.line) from None
    except ValidationError as invalid:
        first = min(invalid.errors(), key=lambda found: document.line(found["loc"]) or 0)
        cause = first.get("ctx", {}).get("error", first["msg"])
        problem = cause if isinstance(cause, ConfigError) else ConfigError(str(cause))
        raise document.error(first["loc"] + problem.at, problem.message, problem.hint) from None
