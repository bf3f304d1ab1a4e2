"""Opaque handles, and a bounded store on disk that answers each with an artifact or a typed failure."""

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
