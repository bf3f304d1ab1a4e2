"""The answer to a question, and the wording that all kinds of answer share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

from msgspec import Struct, structs

from percept.common.times import local_datetime, rfc3339
from percept.memory.coverage import Coverage
from percept.memory.facts import Fact, FactSource
from percept.memory.memory import Memory
from percept.memory.query.typed import SiteQuery

MAX_LISTED = 6
MAX_CITED = 40


class AnswerKind(StrEnum):
    """What an answer found. In JSON it is the field `finding`."""

    FOUND = "found"
    """The answer is yes, or is what was asked for. A question with a "not" counts as the one without."""
    NONE = "none"
    """The answer is no, and the cameras watched well enough to say so."""
    UNKNOWN = "unknown"
    SEARCHED = "searched"
    """The question was not understood. The facts are search hits."""


class LikelyMatch(Struct, frozen=True):
    """A sighting that may be what was asked about. Only its picture can tell."""

    fact: str
    subject: str
    by: str
    """`description` or `appearance`."""
    picture: str | None
    score: float | None = None


class QueryAnswer(Struct, frozen=True):
    """An answer in words, with the facts and figures behind it."""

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
    answer: bool | None = None
    """The yes or no, where one was asked for and can be given."""
    exact: bool = True
    """False where its count or duration is only what was seen, and there may have been more."""
    reading: str = ""
    """How the question was taken."""
    query: SiteQuery | None = None
    moments: dict[str, float] = {}
    """For a fact's id, the time within it that the answer is about."""
    table: dict[str, int] = {}
    """The counts of each hour or day."""
    matches: tuple[LikelyMatch, ...] = ()
    suggestions: tuple[str, ...] = ()
    """The nearest questions that are understood, for one that was not."""

    def to_json(self) -> dict[str, Any]:
        return {
            "finding": self.finding,
            "text": self.text,
            "reading": self.reading,
            **({} if self.answer is None else {"answer": "yes" if self.answer else "no"}),
            "count": self.count,
            "between": self.between and [rfc3339(moment) for moment in self.between],
            "seconds": self.seconds,
            "coverage": self.coverage and self.coverage.to_json(),
            "facts": [fact.to_json() for fact in self.facts],
            "uncited": self.uncited,
            "conflicts": list(self.conflicts),
            "exact": self.exact,
            "query": self.query and self.query.to_json(),
            "moments": {fact: rfc3339(moment) for fact, moment in self.moments.items()},
            "table": self.table,
            "matches": [structs.asdict(match) for match in self.matches],
            "suggestions": list(self.suggestions),
        }


class SiteClock:
    """Formats times for an answer: in the site's time zone, and relative to the present."""

    def __init__(self, memory: Memory) -> None:
        self.now, self.tz = memory.clock(), memory.tz

    def at(self, moment: float) -> str:
        """Returns a time such as `14:05 today` or `14:05 on Tue 3 Mar`."""
        then, present = local_datetime(moment, self.tz), local_datetime(self.now, self.tz)
        near = {0: "today", 1: "yesterday"}.get((present.date() - then.date()).days)
        year = "" if then.year == present.year else f" {then.year}"
        return f"{then:%H:%M} " + (near or f"on {then:%a} {then.day} {then:%b}{year}")

    def span(self, since: float, until: float, separator: str = "\N{EN DASH}") -> str:
        """Returns a range of times. A day that both ends share is named once."""
        first, last = self.at(since), self.at(until)
        if first == last:
            return last
        if first[5:] == last[5:]:
            return f"{first[:5]}{separator}{last}"
        return f"{first} {separator.strip()} {last}"


def listed(items: Sequence[str], separator: str = ", ") -> str:
    """Joins the last few items, and says how many more there are."""
    more = len(items) - MAX_LISTED
    return separator.join(items[-MAX_LISTED:]) + (f"{separator}and {more:,} earlier" if more > 0 else "")


def sentences(*parts: str | None) -> str:
    """Joins the parts that aren't empty, each with a capital and a full stop."""
    return " ".join(_sentence(part.strip()) for part in parts if part)


def _sentence(text: str) -> str:
    # A symbol such as `cup-3` keeps its spelling, so that it can be copied.
    opening = text[0].upper() if text.split()[0].rstrip(",:.").isalpha() else text[0]
    return opening + text[1:] + ("" if text[-1] in ".?!" else ".")


def unique(facts: Iterable[Fact]) -> tuple[Fact, ...]:
    """Returns the facts in order, without repeats."""
    return tuple({fact.id: fact for fact in facts}.values())


def with_and(parts: Sequence[str]) -> str:
    return "".join(parts) if len(parts) < 2 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def quoted(fact: Fact) -> str:
    """Returns the fact in quotes, with who says so unless that is a camera."""
    attribution = "" if fact.source is FactSource.CAMERA else f", says {fact.actor}"
    return f"'{fact.subject} {fact.predicate} {' '.join(fact.object.split())}'{attribution}"
