"""Fills in a config's `${NAME}` variables, from its secrets file or else from the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import quote

from percept.config.errors import ConfigError
from percept.config.secrets import read_secrets, secrets_path

_BRACED = r"\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}\n]*))?\}"
VARIABLE = re.compile(rf"\$(?P<escape>\$)?{_BRACED}")
_TOKEN = re.compile(rf"(?P<escape>\$\$\{{)|\${_BRACED}|\$\{{")
_CREDENTIALS = re.compile(r"[^/]*://([^/]*)@")


def literal(text: str) -> str:
    """Escapes a person's text, so that it loads as that text and never as a variable."""
    return text.replace("${", "$${")


def variable_names(text: str) -> set[str]:
    return {found["name"] for found in _TOKEN.finditer(text) if found["name"]}


class Variables:
    """The variables of one config file, with any secrets that are not saved yet."""

    def __init__(self, config: Path | None = None, unsaved: Mapping[str, str] | None = None) -> None:
        self._config = config
        self._secrets = dict(unsaved or {})
        self._unreadable: ConfigError | None = None
        try:
            self._secrets = (read_secrets(config) if config else {}) | self._secrets
        except ConfigError as error:
            self._unreadable = error

    def get(self, name: str) -> str | None:
        if name in self._secrets:
            return self._secrets[name]
        # A value from an env file with Windows line ends, or from a secret file, ends in one.
        return os.environ[name].rstrip("\r\n") if name in os.environ else None

    def lacks(self, template: str) -> bool:
        """Tells whether the value needs a variable that this process does not have."""
        return any(
            found["name"] and found["default"] is None and self.get(found["name"]) is None
            for found in _TOKEN.finditer(template)
        )

    def substitute(self, template: str, line: int | None = None) -> str:
        """Fills in the variables of one value. What they hold is never searched for more variables."""
        if "${" not in template:
            return template
        credentials = _CREDENTIALS.match(template)

        def fill(found: re.Match[str]) -> str:
            if found["escape"]:
                return "${"
            if not found["name"]:
                hint = "Write ${NAME} or ${NAME:-default}, or $${NAME} for the text itself"
                raise ConfigError("'${' does not start a variable here", hint, line=line)
            value = self._value(found["name"], found["default"], line)
            if not credentials or not credentials.start(1) <= found.start() < credentials.end(1):
                return value
            # A variable that stands alone before the @ holds user:password, and keeps that colon.
            parts = value.split(":", 1) if found[0] == credentials[1] else [value]
            return ":".join(quote(part, safe="", errors="surrogateescape") for part in parts)

        return _TOKEN.sub(fill, template)

    def _value(self, name: str, default: str | None, line: int | None) -> str:
        value = self.get(name)
        if default is not None and not value:
            return default
        if value is not None:
            return value
        message = f"the environment variable {name} is not set"
        if self._unreadable:
            raise ConfigError(f"{message}, and {self._unreadable.message}", self._unreadable.hint, line=line)
        hint = f"Set it first: export {name}=..."
        if close := get_close_matches(name.upper(), [*self._secrets, *os.environ], n=1, cutoff=0.85):
            hint = f"Did you mean ${{{close[0]}}}?"
        elif self._config and (self._secrets or re.search(r"_[0-9A-F]{4}$", name)):
            hint = f"Nor is it in {secrets_path(self._config).name}, which must stay beside the config"
        raise ConfigError(message, hint, line=line)
