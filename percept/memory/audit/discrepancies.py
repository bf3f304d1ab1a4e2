"""What an audit reports."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct


class DiscrepancyKind(StrEnum):
    """What a note disagrees with."""

    REJECTED_OPTION = "rejected_option"
    OUTDATED_RULE = "outdated_rule"
    RULE = "rule"
    """The note goes against a commitment."""
    CONFIG = "config"
    CAMERAS = "cameras"


class Discrepancy(Struct, frozen=True):
    """One way in which a sentence is wrong, with the ids of the facts that show it."""

    kind: DiscrepancyKind
    message: str
    facts: tuple[str, ...] = ()


class QuotedDiscrepancy(Discrepancy, frozen=True, kw_only=True):
    """A discrepancy with the sentence in which it was found."""

    file: str
    line: int
    quote: str


class AuditReport(Struct, frozen=True):
    """The result of auditing a folder."""

    files: int
    findings: list[QuotedDiscrepancy]
    skipped: list[str]
    """What could not be read or was beyond a limit, and why."""
