"""The size limits of the site's memory and of the text in one fact."""

from __future__ import annotations

from percept.common.errors import InputError

MAX_FACTS = 200_000
"""The default of `memory.max_facts`. Consolidation forgets facts beyond this number."""
MAX_ALIASES = 10_000
MAX_CITATIONS = 16
MAX_ENDORSEMENTS = 16
LONGEST_NAME = 200
LONGEST_TEXT = 4000


def checked(what: str, text: str, longest: int) -> str:
    """Return the text without surrounding blanks, or raise InputError if it is empty, too long or binary."""
    text = text.strip()
    if not text:
        raise InputError(f"the {what} is empty")
    if len(text) > longest:
        raise InputError(f"the {what} is longer than the limit of {longest:,} characters")
    if "\0" in text or not (text.isascii() or text == text.encode(errors="replace").decode()):
        raise InputError(f"the {what} is not text: it holds a zero byte or bytes that are not UTF-8")
    return text
