"""Where a config's values came from, so that an error can point at a line and hide the secrets."""

from __future__ import annotations

import re
from pathlib import Path

from percept.config.environment import substitute
from percept.config.problem import KeyPath
from percept.config.section import key_of
from percept.config.tree import Allowance, Node
from percept.errors import InputError

_LONGEST_MESSAGE = 400
_SHORTEST_BARE_SECRET = 8


class Document:
    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self._root = Node(None)
        self._templates: dict[str, str] = {}

    def fill(self, root: Node) -> object:
        """Takes the tree, and returns it as plain values with the variables filled in."""
        if isinstance(root.value, dict):
            # Keys that start with x- only hold anchors.
            root = Node(
                {key: node for key, node in root.value.items() if not key.startswith("x-")}, root.line
            )
        self._root = root
        return self._plain(root, Allowance(), 0)

    def _plain(self, node: Node, allowance: Allowance, depth: int) -> object:
        allowance.spend(depth, node.line)
        if isinstance(node.value, dict):
            return {key: self._plain(child, allowance, depth + 1) for key, child in node.value.items()}
        if isinstance(node.value, list):
            return [self._plain(child, allowance, depth + 1) for child in node.value]
        if node.value is None:
            return None
        value = substitute(node.value, node.line)
        if value != node.value:
            self._templates[value.strip()] = node.value
        return value

    def line(self, path: KeyPath) -> int | None:
        """The line of the key, or of the nearest one above it that the file has."""
        node = self._root
        for step in path:
            child = _child(node, step)
            if child is None:
                break
            node = child
        return node.line

    def error(
        self, path: KeyPath, message: str, hint: str | None = None, line: int | None = None
    ) -> InputError:
        keys = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
        message = f"{self._scrub(keys)}: {self._scrub(message)}" if keys else self._scrub(message)
        return InputError(
            message, file=self.file, line=line or self.line(path), hint=hint and self._scrub(hint)
        )

    def _scrub(self, text: str) -> str:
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


def _child(node: Node, step: str | int) -> Node | None:
    if isinstance(node.value, list):
        return node.value[step] if isinstance(step, int) and step < len(node.value) else None
    if isinstance(node.value, dict) and isinstance(step, str):
        spelled_otherwise = (child for key, child in node.value.items() if key_of(key) == key_of(step))
        return node.value.get(step) or next(spelled_otherwise, None)
    return None
