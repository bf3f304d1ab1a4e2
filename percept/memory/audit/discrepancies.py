"""What an audit reports."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct


class DiscrepancyKind(StrEnum):
    REJECTED_OPTION = "rejected_option"
    OUTDATED_RULE = "outdated_rule"
    RULE = "rule"
    """It goes against a commitment."""
    CONFIG = "config"
    CAMERAS = "cameras"


class Discrepancy(Struct, frozen=True):
    kind: DiscrepancyKind
    message: str
    facts: tuple[str, ...] = ()


class QuotedDiscrepancy(Discrepancy, frozen=True, kw_only=True):
    file: str
    line: int
    quote: str


class AuditReport(Struct, frozen=True):
    files: int
    findings: list[QuotedDiscrepancy]
    skipped: list[str]
    """What could not be read or was beyond a limit, and why."""
