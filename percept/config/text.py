"""The text of a config file, however an editor saved it."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from percept.config import limits
from percept.config.problem import ConfigError
from percept.errors import suggest
from percept.units import format_size

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
    # A config copied from Markdown may come with its code fence. Blank lines keep the numbering.
    return re.sub(r"^```\w*[ \t]*$", "", text, flags=re.MULTILINE)


def _neighbour(path: Path) -> str | None:
    try:
        return suggest(path.name, sorted(other.name for other in path.parent.glob("*.[yY]*[lL]")))
    except OSError:
        return None


def decode(raw: bytes) -> str:
    try:
        text = raw.decode(_encoding(raw))
    except UnicodeDecodeError:
        text = raw.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    # Joined files have marks in the middle, and old DOS tools end a file with Ctrl-Z.
    text = re.sub("[\ufeff\u200b]", "", text).rstrip("\x1a\x00")
    return re.sub(r"\r+\n|\r", "\n", text) if "\r\n" in text else text.replace("\r", "\n")


def _encoding(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    if raw[1:2] == b"\x00":
        return "utf-16-le"
    return "utf-16-be" if raw[:1] == b"\x00" else "utf-8"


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
