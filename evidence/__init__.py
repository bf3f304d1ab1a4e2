"""Stores pictures and clips on disk within limits, and resolves each handle to an artifact or a failure."""

from evidence.handles import EvidenceHandle, handle_for
from evidence.reader import EvidenceReader
from evidence.records import (
    Artifact,
    Eviction,
    EvidenceError,
    EvidenceItem,
    EvidenceUsage,
    Failure,
    FailureKind,
    LossReason,
    Pin,
    PinError,
    PinRefusal,
)
from evidence.store import EvidenceStore

__all__ = [
    "Artifact",
    "Eviction",
    "EvidenceError",
    "EvidenceHandle",
    "EvidenceItem",
    "EvidenceReader",
    "EvidenceStore",
    "EvidenceUsage",
    "Failure",
    "FailureKind",
    "LossReason",
    "Pin",
    "PinError",
    "PinRefusal",
    "handle_for",
]
