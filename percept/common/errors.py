"""The base classes of every error that Percept raises on purpose."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike


class PerceptError(Exception):
    """A failure with a message fit for a user. The command line prints it and exits with `status`."""

    status = 1

    def __init__(
        self,
        message: str,
        *,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.file, self.line, self.hint = message, file, line, hint

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        text = f"{place}: {self.message}" if place else self.message
        return f"{text}. {self.hint}" if self.hint else text


class InputError(PerceptError):
    """The call, the config or a source is wrong."""

    status = 2


def suggest(typed: str, known: Iterable[str]) -> str | None:
    """Returns a hint that names the nearest known word, or all of them where they are few."""
    words = {word.casefold(): word for word in known}
    if close := get_close_matches(typed.casefold(), words, n=1):
        return f"Did you mean '{words[close[0]]}'?"
    return f"Choose from: {', '.join(words.values())}" if 0 < len(words) <= 16 else None
