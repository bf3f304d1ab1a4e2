"""A fault in a config, raised where its file and line are not known yet."""

from __future__ import annotations

KeyPath = tuple[str | int, ...]


class ConfigError(ValueError):
    """`at` leads from the value being checked to the key at fault. `line` is for faults in the text."""

    def __init__(
        self, message: str, hint: str | None = None, *, at: KeyPath = (), line: int | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.hint, self.at, self.line = message, hint, at, line
