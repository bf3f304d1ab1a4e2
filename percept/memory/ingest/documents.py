"""Finds and reads the text and Markdown files that people write for the memory, however they were saved."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from markdown_it import MarkdownIt
from markdown_it.token import Token

from percept.common.errors import InputError
from percept.common.text import decode
from percept.common.units import format_size

MAX_FILES = 2000
FILE_BYTES = 1_000_000
MARKDOWN = (".md", ".markdown", ".mdx", ".mdown")
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\s*---\n((?:\w[\w -]*:.*\n|[ \t#-].*\n|\n)*?)(?:---|\.\.\.)(?:\n|\Z)")
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\f\v", "''\"\"--  ")


def files_in(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """Returns each named file, and the files with such a suffix in each folder, except hidden ones."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not os.path.lexists(path):
            raise InputError("there is no such file or folder", file=path)
        for file in _walk(path, suffixes) if path.is_dir() else [path]:
            found.setdefault(Path(os.path.realpath(file)), file)
            if len(found) > MAX_FILES:
                raise InputError(f"this holds more than the limit of {MAX_FILES:,} files", file=path)
    return list(found.values())


def _walk(top: Path, suffixes: Collection[str]) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(folder, name)
            if path.suffix.casefold() in suffixes and not name.startswith((".", "~$")) and path.is_file():
                yield path


def read_file(path: Path) -> str:
    """Reads a file as `read_stream` does."""
    try:
        with path.open("rb") as file:
            return read_stream(file, shown(path))
    except OSError as error:
        raise InputError(f"can't read this: {error.strerror}", file=path) from None


def read_stream(stream: BinaryIO, name: str) -> str:
    """Reads a document as text, with plain quotes and spaces and no blanks at the ends of lines."""
    raw = stream.read(FILE_BYTES + 1)
    if len(raw) > FILE_BYTES:
        raise InputError(f"this is larger than the limit of {format_size(FILE_BYTES)}", file=name)
    # A log that was copied from a terminal has colour codes.
    text = re.sub(r"\x1b\[[\d;]*m", "", decode(raw))
    if re.search(r"[\x00-\x08]", text) or text.startswith(("%PDF", "{\\rtf")):
        raise InputError("this is not a text file", file=name, hint="Save it as plain text or Markdown")
    text = re.sub("[\xa0\u2007\u2009\u202f]", " ", unicodedata.normalize("NFC", text).translate(_PLAIN))
    return "\n".join(line.rstrip() for line in text.split("\n"))


def shown(path: str | os.PathLike[str]) -> str:
    """Returns a path as text that can be stored, whatever bytes the file system allowed in it."""
    return os.fsencode(path).decode(errors="replace")


def split_front_matter(text: str) -> tuple[str, str]:
    """Returns the front matter and the body. Each is padded with newlines, and so keeps its line numbers."""
    if not (found := _FRONT_MATTER.match(text)):
        return "", text
    return "\n" * text.count("\n", 0, found.start(1)) + found[1], "\n" * found[0].count("\n") + text[
        found.end() :
    ]


def lines_of(inline: Token) -> list[tuple[str, tuple[str, ...]]]:
    """Returns each line's words, without markup or what is struck out, and the targets of its links."""
    lines: list[tuple[list[str], list[str]]] = [([], [])]
    struck = 0
    for child in inline.children or ():
        if child.type in ("softbreak", "hardbreak"):
            lines.append(([], []))
        elif child.tag == "s":
            struck += child.nesting
        elif child.type in ("text", "code_inline") and not struck:
            lines[-1][0].append(child.content)
        elif child.type == "link_open" and not struck:
            lines[-1][1].append(str(child.attrGet("href")))
    return [(" ".join("".join(words).split()), tuple(links)) for words, links in lines]
