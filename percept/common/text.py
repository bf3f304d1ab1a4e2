"""Turns the bytes of a file that a user saved into text."""

from __future__ import annotations

import json
import logging
import re

from bs4 import UnicodeDammit

# It warns of undecodable characters even for an empty file, and does not say which file.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode_verbatim(raw: bytes) -> tuple[str, str]:
    """Returns the text without its byte order mark, and the encoding: UTF-8, -16, -32 or Windows-1252.

    Bytes that are valid in none of these get the library's best guess, which may garble what is not ASCII.
    """
    # The encodings are tried in order. Statistical detection misreads short files, such as one line with a €.
    decoded = UnicodeDammit(raw, user_encodings=[json.detect_encoding(raw), "cp1252"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def decode(raw: bytes) -> str:
    """Returns the text with line feeds for line endings, and without invisible marks."""
    # Joined files have byte order marks in the middle, and old DOS tools end a file with Ctrl-Z.
    text = re.sub("[\ufeff\u200b]", "", decode_verbatim(raw)[0]).rstrip("\x1a\x00")
    return re.sub(r"\r+\n|\r", "\n", text) if "\r\n" in text else text.replace("\r", "\n")


def without_code_fences(text: str) -> str:
    """Blanks the fences around text that was copied from Markdown. Line numbers stay as they were."""
    return re.sub(r"^```\w*[ \t]*$", "", text, flags=re.MULTILINE)
