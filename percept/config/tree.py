"""A config as a bounded tree of text, before any value has a meaning."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from percept.config import limits
from percept.config.problem import ConfigError


@dataclass(frozen=True, slots=True)
class Node:
    """Every scalar stays text, so the schema alone decides what `no`, `1` or `12:30` means."""

    value: str | list[Node] | dict[str, Node] | None
    line: int | None = None


class Allowance:
    """Counts the values of one walk through a config."""

    def __init__(self) -> None:
        self._values = 0

    def spend(self, depth: int, line: int | None = None, values: int = 1) -> None:
        self._values += values
        if depth > limits.DEPTH:
            raise ConfigError(f"the config is nested deeper than the limit of {limits.DEPTH}", line=line)
        if self._values > limits.VALUES:
            raise ConfigError(
                f"the config has more than the limit of {limits.VALUES} values, with aliases expanded",
                line=line,
            )


def tree_of(data: object, allowance: Allowance, depth: int = 0) -> Node:
    """The tree of a config given as Python values."""
    allowance.spend(depth)
    if data is None:
        return Node(None)
    if isinstance(data, Mapping):
        return Node({str(key): tree_of(value, allowance, depth + 1) for key, value in data.items()})
    if isinstance(data, Iterable) and not isinstance(data, str | bytes):
        return Node([tree_of(item, allowance, depth + 1) for item in data])
    return Node(str(data.total_seconds() if isinstance(data, timedelta) else data))
