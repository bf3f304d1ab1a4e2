"""How large a fact, and the memory, may be."""

from __future__ import annotations

from percept.common.errors import InputError

MAX_FACTS = 200_000
"""The default of `memory.max_facts`, down to which the daily pass forgets."""
MAX_ALIASES = 10_000
MAX_CITATIONS = 16
MAX_ENDORSEMENTS = 16
LONGEST_NAME = 200
LONGEST_TEXT = 4000


def checked(what: str, text: str, longest: int) -> str:
    """Without the blanks around it."""
    text = text.strip()
    if not text:
        raise InputError(f"the {what} is empty")
    if len(text) > longest:
        raise InputError(f"the {what} is longer than the limit of {longest:,} characters")
    if "\0" in text or not (text.isascii() or text == text.encode(errors="replace").decode()):
        raise InputError(f"the {what} is not text: it holds a zero byte or bytes that are not UTF-8")
    return text
