"""The argument types that the tools share, and the form in which agents get facts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from percept.common.errors import InputError
from percept.common.limits import LONGEST_NAME, LONGEST_TEXT
from percept.common.periods import parse_range
from percept.core.incidents import surprise_field
from percept.memory.facts import Fact
from percept.memory.memory import Memory, json_text
from percept.memory.search.read_log import Caller, log_read
from percept.memory.trust.confidence import Trust

MOST_RESULTS = 100
MOST_CHARACTERS = 40_000
"""The most characters of facts in one result, so that it fits in an agent's context."""
_TIME = "RFC 3339, '2026-03-01 08:15' in the site's time zone, or a duration such as 2h for that long ago."
_BOOKKEEPING = "closed", "affirmed", "used"

Result = dict[str, Any]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Text = Annotated[str, Field(min_length=1, max_length=LONGEST_TEXT, coerce_numbers_to_str=True)]
Entity = Annotated[Name, Field(description="A name or alias, such as car-3, porch or 'side gate'.")]
Camera = Annotated[Name | None, Field(description="Only this camera.")]
Zone = Annotated[Name | None, Field(description="Only this zone.")]
Predicate = Annotated[Name | None, Field(description="Only this predicate, such as at, visited or owner.")]
Since = Annotated[Name | None, Field(description=f"From this time: {_TIME}")]
Until = Annotated[Name | None, Field(description=f"Up to this time: {_TIME}")]
AsOf = Annotated[Name | None, Field(description=f"What was true at this time: {_TIME}")]
Limit = Annotated[int, Field(ge=1, le=MOST_RESULTS, description="At most so many.")]


def period(memory: Memory, since: str | None, until: str | None) -> tuple[float | None, float | None]:
    """Read the arguments `since` and `until` in the site's time zone."""
    start, end = parse_range(since, until, memory.clock(), memory.tz)
    if start is not None and end is not None and end < start:
        raise InputError(f"until ({until}) lies before since ({since})")
    return start, end


def compact_fact(trust: Trust, fact: Fact) -> Result:
    """Return a fact as JSON with its effective confidence, without bookkeeping or empty fields."""
    cells = (trust.to_json(fact) | surprise_field(fact.details.get("surprise"))).items()
    return {name: cell for name, cell in cells if name not in _BOOKKEEPING and cell not in (None, "", {})}


def within_budget(documents: Sequence[Result], limit: int) -> list[Result]:
    """Return the first documents that fit `limit` and `MOST_CHARACTERS`. There is always room for one."""
    size = 0
    for count, document in enumerate(documents[:limit]):
        size += len(json_text(document))
        if count and size > MOST_CHARACTERS:
            return list(documents[:count])
    return list(documents[:limit])


def facts_result(
    memory: Memory, query: str, facts: Sequence[Fact], limit: int, scores: Sequence[float] = ()
) -> Result:
    """Build a result from the facts that fit, and log those as read."""
    trust = Trust(memory)
    documents = within_budget([compact_fact(trust, fact) for fact in facts[:limit]], limit)
    for document, score in zip(documents, scores, strict=False):
        document["score"] = round(score, 4)
    log_read(memory, Caller.AGENT, query, facts[: len(documents)], scores[: len(documents)])
    return {"facts": documents, "more": len(facts) > len(documents)}
