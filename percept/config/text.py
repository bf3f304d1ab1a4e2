"""The text of a config file, however an editor saved it."""

from __future__ import annotations

import re
from pathlib import Path

from percept.common.text import decode, without_code_fences
from percept.config import limits
from percept.config.problem import ConfigError
from percept.errors import suggest
from percept.units import format_size

_QUOTED = r"""(?<!\w)"(?:[^"\\\n]|\\.)*"|(?<!\w)'[^'\n]*'"""
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        raise ConfigError("there is no such config file", _neighbour(path)) from None
    except OSError as error:
        raise ConfigError(f"can't read the config: {error.strerror}") from None
    if len(raw) > limits.FILE_BYTES:
        raise ConfigError(f"the config is larger than the limit of {format_size(limits.FILE_BYTES)}")
    text = decode(raw)
    if found := _CONTROL.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ConfigError("this is not a text file: it holds a control character", line=line)
    return without_code_fences(text)


def _neighbour(path: Path) -> str | None:
    try:
        return suggest(path.name, sorted(other.name for other in path.parent.glob("*.[yY]*[lL]")))
    except OSError:
        return None


def plain_spaces(text: str) -> str:
    """Spaces in place of the tabs and no-break spaces that YAML refuses, except in quotes."""
    text = re.sub(rf"({_QUOTED})|(?<![^\s:,-])\xa0|\xa0(?!\w)", lambda found: found[1] or " ", text)
    if "\t" not in text:
        return text
    if not text.lstrip().startswith("{"):
        _refuse_mixed_indents(text)
    return re.sub(rf"({_QUOTED})|\t", lambda found: found[1] or "    ", text)


def _refuse_mixed_indents(text: str) -> None:
    """How such lines nest depends on the editor's tab width, so any reading would be a guess."""
    indents = [
        (number, found[0])
        for number, line in enumerate(text.split("\n"), 1)
        if (found := re.match(r"[ \t]+(?=[^\s#])", line))
    ]
    tabbed = [number for number, indent in indents if "\t" in indent]
    if tabbed and any(indent.startswith(" ") for _, indent in indents):
        raise ConfigError(
            "this line is indented with a tab and others with spaces", "Use spaces only", line=tabbed[0]
        )
