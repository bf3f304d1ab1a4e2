"""Whether the memory supports each factual claim in a text."""

from percept.memory.query.checking.claims import check
from percept.memory.query.checking.verdicts import CheckedClaim, ClaimStatus

__all__ = ["CheckedClaim", "ClaimStatus", "check"]
