"""Holds what both kinds of scaffold share: the result, writing YAML, and moving passwords into variables."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from percept.common.errors import InputError
from percept.config.variables import VARIABLE

NOTIFY_EXAMPLE = """\
# Incidents are printed and stored. To be told of them as well:
# notify:
#   - webhook: https://example.com/hook
#   - mqtt: mqtt://broker.example
#   - apprise: ntfy://example-topic
#     pictures: true    # without this, no picture leaves the machine
"""
_NEEDS_NO_QUOTES = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[^\W\d][\w./-]*|\d+s")


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A Frigate setting that was not carried over, or not exactly."""

    key: str
    line: int | None
    why: str
    adds_alerts: bool = False
    """Whether Percept may alert where Frigate did not, for lack of it."""


@dataclass(frozen=True, slots=True)
class Scaffold:
    """The text of a new config, with what its user has to be told about it."""

    text: str
    variables: Mapping[str, str]
    """This says in words what each variable that the config reads must hold."""
    left_out: tuple[LeftOut, ...] = ()


def by_heading(left_out: Sequence[LeftOut]) -> dict[str, list[LeftOut]]:
    """Groups the settings for a reader, with those that matter most at the end."""
    headings = "Not carried over as it was:", "Not carried over, so Percept may alert where Frigate did not:"
    groups = {heading: [it for it in left_out if it.adds_alerts == at] for at, heading in enumerate(headings)}
    return {heading: group for heading, group in groups.items() if group}


def inline_yaml(value: object) -> str:
    """Returns the value as YAML on one line."""
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{inline_yaml(key)}: {inline_yaml(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline_yaml, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


def save(scaffold: Scaffold, path: Path, *, replace: bool = False) -> None:
    """Writes the config. An existing file is an error, unless `replace` is set."""
    try:
        content = scaffold.text.encode()
    except UnicodeEncodeError:
        raise InputError("the source's name is not valid UTF-8", hint="Rename it") from None
    if path.is_dir():
        raise InputError(
            "this is a folder", file=path, hint=f"Name a file, as in --out {path / 'watch.yaml'}"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb" if replace else "xb") as file:
            file.write(content)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.exists():
            hint = "Choose another with --out, or replace it with --force"
            raise InputError("this file exists already", file=path, hint=hint) from None
        raise InputError(f"cannot write here: {error.strerror}", file=path) from None


_PARAMETER = re.compile(r"(?<=[?&;_/])(password|passwd|pass|pwd|token|key|auth)=([^&;]+)", re.IGNORECASE)
# A password may hold any character, so it runs to the last @ that a host follows.
_LOGIN = re.compile(r"\w+://[^:/?]*:(?!\d+[/?])(.+)@(?=[\w\[$])")
_DIGITS_FIRST = re.compile(r"\w+://(?!localhost)[^:/?.]*:(.+)@(?=[\w\[$])")


class SecretVariables:
    """Takes passwords and tokens out of URLs, so that a config can be shared."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        self._names: dict[tuple[str, str], str] = {}

    def hide(self, url: str, camera: str) -> str:
        """Returns the URL with a variable in place of each secret."""
        if login := _LOGIN.match(url) or _DIGITS_FIRST.match(url):
            variable = self._variable(login[1], camera, "password")
            url = url[: login.start(1)] + variable + url[login.end(1) :]

        def parameter(found: re.Match[str]) -> str:
            kind = "password" if found[1].casefold().startswith("p") else "token"
            return f"{found[1]}={self._variable(found[2], camera, kind)}"

        url = _PARAMETER.sub(parameter, url) if "://" in url else url
        for found in VARIABLE.finditer(url):
            self.variables.setdefault(found["name"], "what the address needs there")
        return url

    def _variable(self, secret: str, camera: str, kind: str) -> str:
        if VARIABLE.fullmatch(secret):
            return secret
        if (camera, secret) not in self._names:
            word = re.sub(r"[^A-Z0-9]+", "_", camera.upper()).strip("_")
            stem = f"{word if word[:1].isalpha() else f'CAMERA_{word}'.rstrip('_')}_{kind.upper()}"
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            name = self._names[camera, secret] = next(name for name in names if name not in self.variables)
            escaped = ", without its %XX escapes" if re.search(r"%[0-9A-Fa-f]{2}", secret) else ""
            self.variables[name] = f"the {kind} of {camera}{escaped}"
        return f"${{{self._names[camera, secret]}}}"
