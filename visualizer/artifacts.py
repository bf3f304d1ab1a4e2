"""Describes an incident's evidence for the pages and the report."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from evidence import Artifact, Failure, LossReason
from evidence.handles import handle_for
from percept.capture.storage import EvidenceKind
from percept.common.geometry import Box, Line, Polygon
from percept.core.headlines import headline_of
from percept.core.incidents import Incident, surprise_field
from visualizer.viewed_state import EvidenceLookup, ViewedState

MEDIA_TYPES = {"image/jpeg": "jpg", "video/mp4": "mp4", "application/json": "json"}
"""The types that are served, with their suffixes. A trace can claim any type, and a browser runs some."""
_ORDER = (
    EvidenceKind.PICTURE,
    EvidenceKind.PATH,
    EvidenceKind.CLIP,
    EvidenceKind.BEST_VIEW,
    EvidenceKind.CROP,
    EvidenceKind.OPENING_PICTURE,
    EvidenceKind.OPENING_PATH,
)


class PathStep(msgspec.Struct, frozen=True):
    """One position on an entity's path."""

    box: Box


class PathDrawing(msgspec.Struct, frozen=True):
    """An entity's path, which is the evidence where the source has no pixels."""

    box: Box | None = None
    zone: Polygon | None = None
    line: Line | None = None
    path: tuple[PathStep, ...] = ()


def evidence_handles(evidence: EvidenceLookup, incident: Incident) -> Iterator[tuple[EvidenceKind, str]]:
    """Yields the kind and handle of each of the incident's artifacts, the most informative first."""
    known = {*incident.evidence, *evidence.of_episode(incident.episode).values()}
    return ((kind, handle) for kind in _ORDER if (handle := handle_for(incident.episode, kind)) in known)


def drawing_of(found: Artifact | Failure) -> PathDrawing | None:
    """Returns the path that an artifact holds, or None if it is something else."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        if isinstance(found, Artifact) and found.media_type == "application/json":
            return msgspec.json.decode(found.data, type=PathDrawing)
    return None


def describe_artifacts(evidence: EvidenceLookup, incident: Incident) -> Iterator[dict[str, object]]:
    """Yields the JSON for each of the incident's artifacts, or for its failure."""
    for kind, handle in evidence_handles(evidence, incident):
        found = evidence.get(handle)
        pending = isinstance(found, Failure) and found.reason is LossReason.PENDING
        yield {"kind": kind, **found.to_json(), "drawing": drawing_of(found), "pending": pending}


def incident_card(viewed: ViewedState, incident: Incident) -> dict[str, object]:
    """Returns the incident as a card shows it, with its most informative artifact."""
    shown = next(describe_artifacts(viewed.evidence, incident), None)
    return {
        **incident.to_json(),
        **surprise_field(incident.surprise),
        "headline": headline_of(incident),
        "shown": shown,
    }
