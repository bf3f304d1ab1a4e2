"""Checks whether the memory supports each factual claim in a text. `claims` is the way in."""

from percept.memory.query.checking.claims import check
from percept.memory.query.checking.verdicts import CheckedClaim, ClaimStatus

__all__ = ["CheckedClaim", "ClaimStatus", "check"]
