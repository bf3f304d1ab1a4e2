"""Defines the error that validators and the parser raise."""

from __future__ import annotations

KeyPath = tuple[str | int, ...]


class ConfigError(ValueError):
    """A mistake in a config, which the loader turns into an `InputError` with the file and line.

    `at` is the path from the value being checked to the wrong key. `line` is for mistakes in the YAML itself.
    """

    def __init__(
        self, message: str, hint: str | None = None, *, at: KeyPath = (), line: int | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.hint, self.at, self.line = message, hint, at, line
