"""Holds what the site's gallery has said of a camera's entities, and what is asserted of its appearances."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from percept.core.inputs import AppearanceSettings, Recognition

MAX_CLAIMED = 1000
NEAR_MATCH = 0.3
"""The confidence from which an alert says that its subject looks like a claimed one."""
NAME = "name"
"""The attribute that gathers several claimed appearances, such as "Sam's car"."""
_LOOK = re.compile(r"look-(?:([1-9]\d{0,11})-)?([1-9]\d{0,11})", re.ASCII)


def look_name(series: int, number: int) -> str:
    return f"look-{number}" if series <= 1 else f"look-{series}-{number}"


def parse_look(name: str) -> tuple[int, int] | None:
    """Returns the series and the number of an appearance's name."""
    found = _LOOK.fullmatch(name)
    return (int(found[1] or 1), int(found[2])) if found else None


class Recognitions(Struct):
    """One camera's part of the site's appearances. It holds no vectors."""

    settings: AppearanceSettings = AppearanceSettings(0.0)
    of: dict[str, Recognition] = {}
    """By the entity's symbol."""
    marks: dict[str, str | None] = {}
    """For each entity that has been checked, the incident that marks it as a false alarm."""
    claims: dict[str, dict[str, tuple[str, float]]] = {}
    """By appearance, each asserted value with the confidence that it needs."""

    @property
    def claimed(self) -> tuple[str, ...]:
        return tuple(self.claims)

    def matches(self, subject: str) -> Iterator[tuple[str, float]]:
        """Yields the claimed appearances that the entity is near, with its confidence, the nearest last."""
        if found := self.of.get(subject):
            near = found.matches | {found.own or "": 1.0}
            yield from sorted(
                (each for each in near.items() if each[0] in self.claims), key=lambda each: each[1]
            )

    def inherited(self, subject: str) -> dict[str, str]:
        return {
            name: value
            for look, confidence in self.matches(subject)
            for name, (value, floor) in self.claims[look].items()
            if confidence >= floor
        }

    def forget(self, subject: str) -> None:
        self.of.pop(subject, None)
        self.marks.pop(subject, None)
