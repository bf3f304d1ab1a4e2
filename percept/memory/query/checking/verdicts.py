"""What the memory says to one claim."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from percept.memory.facts import Fact
from percept.memory.query.answers import unique

MOST_CITED = 10


class ClaimStatus(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNKNOWN = "unknown"


class CheckedClaim(Struct, frozen=True):
    status: ClaimStatus
    reason: str
    facts: tuple[Fact, ...] = ()
    text: str = ""

    def denied(self) -> CheckedClaim:
        """The verdict on the opposite claim."""
        other = {
            ClaimStatus.SUPPORTED: ClaimStatus.CONTRADICTED,
            ClaimStatus.CONTRADICTED: ClaimStatus.SUPPORTED,
        }
        return replace(self, status=other.get(self.status, self.status))

    def to_json(self) -> dict[str, Any]:
        facts = [fact.to_json() for fact in self.facts]
        return {"text": self.text, "status": self.status, "facts": facts, "reason": self.reason}


def verdict(status: ClaimStatus, reason: str, facts: Iterable[Fact] = ()) -> CheckedClaim:
    return CheckedClaim(status, reason, unique(facts)[-MOST_CITED:])
