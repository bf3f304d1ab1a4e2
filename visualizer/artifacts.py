"""An incident's evidence, as the pages and the report describe it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from evidence import Artifact, Failure
from evidence.handles import handle_for
from percept.capture.storage import EvidenceKind
from percept.common.geometry import Box, Line, Polygon
from percept.core.incidents import Incident
from percept.core.surprise import remark_field
from visualizer.viewed_state import EvidenceLookup, ViewedState

MEDIA_TYPES = {"image/jpeg": "jpg", "video/mp4": "mp4", "application/json": "json"}
"""With their suffixes. A trace can claim any type, and a browser would run some."""
_ORDER = (
    EvidenceKind.PICTURE,
    EvidenceKind.PATH,
    EvidenceKind.CLIP,
    EvidenceKind.CROP,
    EvidenceKind.OPENING_PICTURE,
    EvidenceKind.OPENING_PATH,
)


class PathStep(msgspec.Struct, frozen=True):
    box: Box


class PathDrawing(msgspec.Struct, frozen=True):
    """The path that stands in for a picture where the source has no pixels."""

    box: Box | None = None
    zone: Polygon | None = None
    line: Line | None = None
    path: tuple[PathStep, ...] = ()


def evidence_handles(evidence: EvidenceLookup, incident: Incident) -> Iterator[tuple[EvidenceKind, str]]:
    """The most telling first."""
    known = {*incident.evidence, *evidence.of_episode(incident.episode).values()}
    return ((kind, handle) for kind in _ORDER if (handle := handle_for(incident.episode, kind)) in known)


def drawing_of(found: Artifact | Failure) -> PathDrawing | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        if isinstance(found, Artifact) and found.media_type == "application/json":
            return msgspec.json.decode(found.data, type=PathDrawing)
    return None


def describe_artifacts(evidence: EvidenceLookup, incident: Incident) -> Iterator[dict[str, object]]:
    for kind, handle in evidence_handles(evidence, incident):
        found = evidence.get(handle)
        yield {"kind": kind, **found.to_json(), "drawing": drawing_of(found)}


def incident_card(viewed: ViewedState, incident: Incident) -> dict[str, object]:
    """The incident as a card shows it, with its most telling piece."""
    shown = next(describe_artifacts(viewed.evidence, incident), None)
    return {**incident.to_json(), **remark_field(incident.surprise), "shown": shown}
