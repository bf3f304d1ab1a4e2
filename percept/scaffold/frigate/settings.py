"""Reads a Frigate config as a tree that remembers which keys were used, so that the rest can be listed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from percept.common.errors import InputError
from percept.config.document import Node, SizeGuard, check_tree_size
from percept.config.errors import ConfigError
from percept.config.syntax import parse_text, read_config_text
from percept.scaffold.base import LeftOut
from percept.scaffold.frigate.keys import advice_for, may_limit_alerts


@dataclass
class _Usage:
    """Which keys of the file have been used, and what was noted about them."""

    file: Path
    used: set[tuple[str, ...]] = field(default_factory=set)
    inherited: set[tuple[str, ...]] = field(default_factory=set)
    overridden: set[tuple[str, ...]] = field(default_factory=set)
    """Keys at the top level that a camera sets itself. One that no camera inherits has no effect."""
    notes: list[LeftOut] = field(default_factory=list)


@dataclass(frozen=True)
class FrigateSetting:
    """One key of a Frigate config. A key that the file lacks is a setting too, and is false."""

    node: Node
    path: tuple[str, ...]
    usage: _Usage

    @classmethod
    def load(cls, file: Path) -> FrigateSetting:
        try:
            text = re.sub(r"(?<!\$)\{FRIGATE_\w+\}", r"$\g<0>", read_config_text(file))
            root = parse_text(text)
            check_tree_size(root, SizeGuard())
        except ConfigError as error:
            raise InputError(error.message, file=file, line=error.line, hint=error.hint) from None
        return cls(root, (), _Usage(file))

    def __bool__(self) -> bool:
        return bool(self.node.value)

    def __getitem__(self, keys: str) -> FrigateSetting:
        """Returns the setting below this one. `keys` has dots between its steps."""
        key, _, rest = keys.partition(".")
        return self.child(key)[rest] if rest else self.child(key)

    def child(self, key: str) -> FrigateSetting:
        node = self.node.value.get(key) if isinstance(self.node.value, dict) else None
        return FrigateSetting(node or Node(None, self.node.line), (*self.path, key), self.usage)

    @property
    def name(self) -> str:
        return self.path[-1]

    def children(self) -> list[FrigateSetting]:
        value = self.node.value
        named = (
            value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        )
        return [FrigateSetting(node, (*self.path, str(key)), self.usage) for key, node in named]

    def use(self) -> FrigateSetting:
        """Marks the key as carried over."""
        if self.node.value is not None:
            self.usage.used.add(self.path)
        return self

    def text(self) -> str:
        if self.node.value and not isinstance(self.node.value, str):
            raise self.error("expected one value")
        return str(self.use().node.value or "").strip()

    def texts(self) -> list[str]:
        """Reads one value or a list of them."""
        items = self.use().children() if isinstance(self.node.value, list) else [self]
        return [text for item in items if (text := item.text())]

    def words(self) -> list[str]:
        return [word.strip() for text in self.texts() for word in text.split(",") if word.strip()]

    def number(self) -> float | None:
        try:
            number = float(text) if (text := self.text()) else None
        except ValueError:
            number = math.nan
        if number is not None and not 0 <= number < 1e9:
            raise self.error("expected a number that is not negative")
        return number

    @property
    def says_off(self) -> bool:
        """Whether the value is false. Asking does not mark the key as carried over."""
        return str(self.node.value).strip().casefold() in ("false", "no", "off", "0", "f", "n")

    def is_off(self) -> bool:
        return bool(self.text()) and self.says_off

    def note(self, why: str, *, adds_alerts: bool = False) -> None:
        """Records why the key was not carried over exactly."""
        self.usage.notes.append(LeftOut(".".join(self.path), self.node.line, why, adds_alerts))

    def leave_out(self, why: str, *, adds_alerts: bool = False) -> None:
        self.use().note(why, adds_alerts=adds_alerts)

    def error(self, message: str, hint: str | None = None) -> InputError:
        key = ".".join(self.path)
        return InputError(f"{key}: {message}", file=self.usage.file, line=self.node.line, hint=hint)

    def left_out(self) -> tuple[LeftOut, ...]:
        """Returns the notes, and every key that nothing has used, in the order of the file."""
        self.usage.used |= self.usage.overridden - self.usage.inherited
        entered = {path[:length] for path in self.usage.used for length in range(len(path))}
        everything = dict.fromkeys([*self.usage.notes, *self._unread(entered)])
        return tuple(sorted(everything, key=lambda each: each.line or 0))

    def _unread(self, entered: set[tuple[str, ...]]) -> Iterator[LeftOut]:
        """Names a section as a whole only if nothing in it may limit alerts."""
        for child in self.children():
            is_limit = child._may_limit_alerts()
            if child.path in self.usage.used or not (child or is_limit):
                continue
            is_section = isinstance(child.node.value, dict)
            if (child.path in entered and child.children()) or (is_limit and is_section):
                yield from child._unread(entered)
            else:
                why = advice_for(child.path, is_limit=is_limit)
                yield LeftOut(".".join(child.path), child.node.line, why, is_limit)

    def _may_limit_alerts(self) -> bool:
        if isinstance(self.node.value, dict):
            return any(child._may_limit_alerts() for child in self.children())
        if self.name == "enabled" and "mask" not in self.path and not self.says_off:
            return False
        # An empty list of labels lets nothing through.
        is_set = bool(self) or (self.name in ("track", "labels") and self.node.value is not None)
        return is_set and may_limit_alerts(self.path)


@dataclass(frozen=True)
class FrigateCamera:
    """One camera's settings, which fall back on those at the top level."""

    own: FrigateSetting
    root: FrigateSetting

    def __getitem__(self, keys: str) -> FrigateSetting:
        """Returns the camera's setting, or else the one at the top level."""
        own, shared = self.own[keys], self.root[keys]
        if own.node.value is None:
            self.root.usage.inherited.add(shared.path)
            return shared
        if shared:
            self.root.usage.overridden.add(shared.path)
        return own

    def detect(self, key: str) -> float | None:
        """Reads `width`, `height` or `fps`, which old configs have on the camera and not under `detect`."""
        return self.own[key].number() or self[f"detect.{key}"].number()
