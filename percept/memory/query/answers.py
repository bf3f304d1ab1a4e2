"""An answer, and the wording that all kinds of answer share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from percept.memory.coverage import Coverage
from percept.memory.facts import Fact
from percept.times import rfc3339

MOST_LISTED = 6
MOST_CITED = 40


class AnswerKind(StrEnum):
    FOUND = "found"
    """Yes, or here is what was asked for."""
    NONE = "none"
    """No, and the cameras watched well enough to say so."""
    UNKNOWN = "unknown"
    SEARCHED = "searched"
    """The question was not understood. The facts are search hits."""


class QueryAnswer(Struct, frozen=True):
    finding: AnswerKind
    text: str
    facts: tuple[Fact, ...] = ()
    coverage: Coverage | None = None
    count: int | None = None
    between: tuple[float, float] | None = None
    """The earliest and latest that the time asked for can be. They are equal where it was seen."""
    seconds: float | None = None
    conflicts: tuple[str, ...] = ()
    """The ids of the open conflicts that its facts are in."""
    uncited: int = 0
    """How many more facts it rests on than it lists."""

    def to_json(self) -> dict[str, Any]:
        return {
            "finding": self.finding,
            "text": self.text,
            "count": self.count,
            "between": self.between and [rfc3339(moment) for moment in self.between],
            "seconds": self.seconds,
            "coverage": self.coverage and self.coverage.to_json(),
            "facts": [fact.to_json() for fact in self.facts],
            "uncited": self.uncited,
            "conflicts": list(self.conflicts),
        }


def at(moment: float, now: float) -> str:
    """`14:05 today`, `14:05 on Tue 3 Mar`."""
    then, present = datetime.fromtimestamp(moment), datetime.fromtimestamp(now)
    near = {0: "today", 1: "yesterday"}.get((present.date() - then.date()).days)
    year = "" if then.year == present.year else f" {then.year}"
    return f"{then:%H:%M} " + (near or f"on {then:%a} {then.day} {then:%b}{year}")


def span(since: float, until: float, now: float, joint: str = "\N{EN DASH}") -> str:
    first, last = at(since, now), at(until, now)
    if first == last:
        return last
    return f"{first[:5]}{joint}{last}" if first[5:] == last[5:] else f"{first} {joint.strip()} {last}"


def listed(items: Sequence[str], joint: str = ", ") -> str:
    """The last few."""
    more = len(items) - MOST_LISTED
    return joint.join(items[-MOST_LISTED:]) + (f"{joint}and {more:,} earlier" if more > 0 else "")


def sentences(*parts: str | None) -> str:
    return " ".join(_sentence(part.strip()) for part in parts if part)


def _sentence(text: str) -> str:
    # A symbol such as `cup-3` keeps its spelling, so that it can be copied.
    opening = text[0].upper() if text.split()[0].rstrip(",:.").isalpha() else text[0]
    return opening + text[1:] + ("" if text[-1] in ".?!" else ".")


def unique(facts: Iterable[Fact]) -> tuple[Fact, ...]:
    return tuple({fact.id: fact for fact in facts}.values())
