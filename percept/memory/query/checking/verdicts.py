"""The result of checking one claim."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from percept.memory.facts import Fact
from percept.memory.query.answers import unique

MAX_CITED = 10


class ClaimStatus(StrEnum):
    """Whether the memory agrees with a claim."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNKNOWN = "unknown"


class CheckedClaim(Struct, frozen=True):
    """A claim with its status, the reason for that, and the facts behind it."""

    status: ClaimStatus
    reason: str
    facts: tuple[Fact, ...] = ()
    text: str = ""

    def negated(self) -> CheckedClaim:
        """Returns the result for the opposite claim."""
        other = {
            ClaimStatus.SUPPORTED: ClaimStatus.CONTRADICTED,
            ClaimStatus.CONTRADICTED: ClaimStatus.SUPPORTED,
        }
        return replace(self, status=other.get(self.status, self.status))

    def to_json(self) -> dict[str, Any]:
        facts = [fact.to_json() for fact in self.facts]
        return {"text": self.text, "status": self.status, "facts": facts, "reason": self.reason}


def checked_claim(status: ClaimStatus, reason: str, facts: Iterable[Fact] = ()) -> CheckedClaim:
    """Builds a result that cites the last few of the facts."""
    return CheckedClaim(status, reason, unique(facts)[-MAX_CITED:])
