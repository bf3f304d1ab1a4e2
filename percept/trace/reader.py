"""Dereferencing handles against a trace, in place of a state's evidence store."""

from __future__ import annotations

from hashlib import sha256

from evidence import Artifact, EvidenceHandle, Failure, FailureKind
from percept.core.records import Fired
from percept.trace.entries import Media
from percept.trace.reading import Trace


def dereference(trace: Trace, handle: str) -> Artifact | Failure:
    """A trace without media denies every handle that it names."""
    named = has_media = False
    for entry in trace:
        if not isinstance(entry, Media):
            named |= any(isinstance(r, Fired) and handle in r.incident.evidence for r in entry.records)
        elif entry.handle == handle:
            return Artifact(
                EvidenceHandle(handle), entry.media_type, entry.data, sha256(entry.data).hexdigest()
            )
        else:
            has_media = True
    if named and not has_media:
        return Failure(
            EvidenceHandle(handle), FailureKind.DENIED, "the trace was written without --with-media"
        )
    return Failure(EvidenceHandle(handle), FailureKind.UNAVAILABLE, "the trace does not hold it")
