"""Holds a config as a tree of text with line numbers, and has its `${NAME}` variables filled in.

Errors are built from the tree, so that they point at a line and hide what the variables hold.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from percept.common.errors import InputError
from percept.config import limits
from percept.config.errors import ConfigError, KeyPath
from percept.config.fields import normalize_key
from percept.config.variables import Variables


@dataclass(frozen=True, slots=True)
class Node:
    """One value with its line. Scalars stay text, so only the schema decides what `no` or `12:30` means."""

    value: str | list[Node] | dict[str, Node] | None
    line: int | None = None


class SizeGuard:
    """Counts the values on one walk through a config, and raises at the limits of size and depth."""

    def __init__(self) -> None:
        self._values = 0

    def count(self, depth: int, line: int | None = None, values: int = 1) -> None:
        self._values += values
        if depth > limits.DEPTH:
            raise ConfigError(f"the config is nested deeper than the limit of {limits.DEPTH}", line=line)
        if self._values > limits.VALUES:
            raise ConfigError(
                f"the config has more than the limit of {limits.VALUES} values, with aliases expanded",
                line=line,
            )


def check_tree_size(node: Node, guard: SizeGuard, depth: int = 0) -> None:
    """Refuses a tree whose aliases expand beyond the limits. Call it before anything else walks the tree."""
    guard.count(depth, node.line)
    for part in children(node):
        check_tree_size(part, guard, depth + 1)


def entries_of(node: Node | None) -> dict[str, Node]:
    """Returns a mapping's entries, and none for any other node."""
    return node.value if node and isinstance(node.value, dict) else {}


def children(node: Node) -> Iterable[Node]:
    return node.value if isinstance(node.value, list) else entries_of(node).values()


def child(node: Node | None, key: str) -> Node | None:
    """Returns the value under one of the schema's keys, however that is spelled in the file."""
    return next((value for typed, value in entries_of(node).items() if normalize_key(typed) == key), None)


def plain_value(node: Node) -> object:
    """Returns the tree as dicts, lists and text, with its variables left as typed."""
    if isinstance(node.value, dict):
        return {key: plain_value(value) for key, value in node.value.items()}
    return [plain_value(item) for item in node.value] if isinstance(node.value, list) else node.value


def to_tree(data: object, guard: SizeGuard, depth: int = 0) -> Node:
    """Builds the tree of a config that is given as Python values."""
    guard.count(depth)
    if data is None:
        return Node(None)
    if isinstance(data, Mapping):
        return Node({str(key): to_tree(value, guard, depth + 1) for key, value in data.items()})
    if isinstance(data, Iterable) and not isinstance(data, str | bytes):
        return Node([to_tree(item, guard, depth + 1) for item in data])
    return Node(str(data.total_seconds() if isinstance(data, timedelta) else data))


def with_lines(data: object, old: Node | None, line: int | None = None) -> Node:
    """Builds the tree of edited values. Each has the line in `old` of its key, or of the nearest above."""
    line = old.line if old else line
    if isinstance(data, dict):
        return Node(
            {key: with_lines(part, old and _step_into(old, key), line) for key, part in data.items()}, line
        )
    if isinstance(data, list):
        # Where items were added or removed, an index no longer says which line is meant.
        items = old.value if old and isinstance(old.value, list) and len(old.value) == len(data) else None
        return Node(
            [with_lines(part, items[at] if items else None, line) for at, part in enumerate(data)], line
        )
    return Node(None if data is None else str(data), line)


_LONGEST_MESSAGE = 400
_SHORTEST_BARE_SECRET = 8


class Document:
    """Remembers where a config's values came from, to build errors that show the line and no secrets."""

    def __init__(self, file: Path | None = None, root: Node | None = None) -> None:
        self.file = file
        self._root = root or Node(None)
        self._templates: dict[str, str] = {}

    def fill(self, root: Node, variables: Variables) -> object:
        """Keeps the tree, and returns it as plain values with the variables filled in."""
        if isinstance(root.value, dict):
            # Keys that start with x- only hold anchors.
            root = Node(
                {key: node for key, node in root.value.items() if not key.startswith("x-")}, root.line
            )
        self._root = root
        return self._filled(root, variables, SizeGuard(), 0)

    def _filled(self, node: Node, variables: Variables, guard: SizeGuard, depth: int) -> object:
        guard.count(depth, node.line)
        if isinstance(node.value, dict):
            return {key: self._filled(part, variables, guard, depth + 1) for key, part in node.value.items()}
        if isinstance(node.value, list):
            return [self._filled(part, variables, guard, depth + 1) for part in node.value]
        if node.value is None:
            return None
        value = variables.substitute(node.value, node.line)
        if value != node.value:
            self._templates[value.strip()] = node.value
        return value

    def line(self, path: KeyPath) -> int | None:
        """Returns the line of the key, or of the nearest key above it that the file has."""
        node = self._root
        for step in path:
            below = _step_into(node, step)
            if below is None:
                break
            node = below
        return node.line

    def error(
        self, path: KeyPath, message: str, hint: str | None = None, line: int | None = None
    ) -> InputError:
        """Returns an error about the key at `path`, with secrets removed from its text."""
        keys = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
        message = f"{self._scrub(keys)}: {self._scrub(message)}" if keys else self._scrub(message)
        return InputError(
            message, file=self.file, line=line or self.line(path), hint=hint and self._scrub(hint)
        )

    def _scrub(self, text: str) -> str:
        """Puts `${NAME}` back in place of a variable's value, and removes the secret parts of URLs."""
        for value in sorted(self._templates, key=len, reverse=True):
            # A short value such as 5 is only looked for in quotes, since it may be any part of a message.
            bare = len(value) >= _SHORTEST_BARE_SECRET
            pattern = re.escape(value) if bare else rf"(?<=')\s*{re.escape(value)}\s*(?=')"
            text = self._templates[value].join(re.split(pattern, text, flags=re.IGNORECASE))
        if len(text) > _LONGEST_MESSAGE:
            # Whole words go, so that no half of a URL is left for the patterns below to miss.
            text = re.sub(r"\S{200,}", "...", text)
            text = text[: _LONGEST_MESSAGE * 4]
        text = re.sub(r"(://).*@|(?<![^\s'])[^\s':]+:(?!//)\S*@", lambda found: f"{found[1] or ''}***@", text)
        # Tokens travel in paths and queries too.
        text = re.sub(r"(://[^\s/?']+)[/?][^\s']+", r"\1/...", text)
        return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}..."


def _step_into(node: Node, step: str | int) -> Node | None:
    if isinstance(node.value, list):
        return node.value[step] if isinstance(step, int) and step < len(node.value) else None
    if isinstance(node.value, dict) and isinstance(step, str):
        spelled_otherwise = (
            part for key, part in node.value.items() if normalize_key(key) == normalize_key(step)
        )
        return node.value.get(step) or next(spelled_otherwise, None)
    return None
