"""`${NAME}` in a value."""

from __future__ import annotations

import os
import re
from difflib import get_close_matches
from urllib.parse import quote

from percept.config.problem import ConfigError

VARIABLE = re.compile(r"\$(?P<escape>\$)?\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}\n]*))?\}")
_CREDENTIALS = re.compile(r"[^/]*://([^/]*)@")


def substitute(template: str, line: int | None) -> str:
    """The value with its variables filled in. What they hold is never searched for more."""
    if "${" not in template:
        return template
    if "${" in VARIABLE.sub("", template).replace("$${", ""):
        hint = "Write ${NAME} or ${NAME:-default}, or $${NAME} for the text itself"
        raise ConfigError("'${' does not start a variable here", hint, line=line)
    credentials = _CREDENTIALS.match(template)

    def fill(found: re.Match[str]) -> str:
        if found["escape"]:
            return found[0][1:]
        value = _read(found["name"], found["default"], line)
        if not credentials or not credentials.start(1) <= found.start() < credentials.end(1):
            return value
        # A variable that stands alone before the @ holds user:password, and keeps that colon.
        parts = value.split(":", 1) if found[0] == credentials[1] else [value]
        return ":".join(quote(part, safe="", errors="surrogateescape") for part in parts)

    return VARIABLE.sub(fill, template)


def _read(name: str, default: str | None, line: int | None) -> str:
    value = os.environ.get(name)
    if default is not None and not value:
        return default
    if value is None:
        close = get_close_matches(name.upper(), os.environ, n=1, cutoff=0.85)
        hint = f"Did you mean ${{{close[0]}}}?" if close else f"Set it first: export {name}=..."
        raise ConfigError(f"the environment variable {name} is not set", hint, line=line)
    # A value from an env file with Windows line ends, or from a secret file, ends in one.
    return value.rstrip("\r\n")
