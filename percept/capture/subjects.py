"""Reads an incident's pixels back from its stored evidence."""

from __future__ import annotations

from typing import Protocol, cast

import cv2
import numpy as np

from evidence import Artifact, Failure, handle_for
from percept.capture.stills import MARGIN, crop_area
from percept.capture.storage import EvidenceKind
from percept.common.geometry import clamp
from percept.core.incidents import Incident
from percept.sources.base import Image


class ArtifactSource(Protocol):
    """An evidence store, or the media of a trace."""

    def get(self, handle: str) -> Artifact | Failure: ...


def stored_image(incident: Incident, kind: EvidenceKind, evidence: ArtifactSource) -> Image | None:
    """Returns the incident's picture or crop in BGR, or None if it is not stored."""
    found = evidence.get(handle_for(incident.episode, kind))
    if isinstance(found, Failure) or not found.data:
        return None
    return cast(Image | None, cv2.imdecode(np.frombuffer(found.data, np.uint8), cv2.IMREAD_COLOR))


def shown_image(incident: Incident, evidence: ArtifactSource) -> Image | None:
    """Returns the subject's crop, or the picture where the goal is about a place."""
    return stored_image(
        incident, EvidenceKind.PICTURE if incident.box is None else EvidenceKind.CROP, evidence
    )


def without_margin(crop: Image) -> Image:
    """Returns the middle of a crop whose box is not known."""
    rows, columns = (round(side * MARGIN / (1 + 2 * MARGIN)) for side in crop.shape[:2])
    return crop[rows : crop.shape[0] - rows, columns : crop.shape[1] - columns]


def subject_of(incident: Incident, evidence: ArtifactSource) -> Image | None:
    """Returns what lies in the incident's box, in BGR: its crop, without the margin.

    It is None for a goal about a place, and without the crop or the picture, whose shape sets the margin.
    """
    if incident.box is None:
        return None
    picture = stored_image(incident, EvidenceKind.PICTURE, evidence)
    crop = stored_image(incident, EvidenceKind.CROP, evidence)
    if picture is None or crop is None:
        return None
    height, width = picture.shape[:2]
    rows, columns = crop_area(width, height, incident.box)
    x1, y1, x2, y2 = clamp(incident.box)
    return crop[
        _within(y1 * height, y2 * height, rows, crop.shape[0]),
        _within(x1 * width, x2 * width, columns, crop.shape[1]),
    ]


def _within(low: float, high: float, shown: slice, length: int) -> slice:
    """Converts a span of the picture to one of a crop of this length, which shows the span `shown`."""
    scale = length / (shown.stop - shown.start)
    start = min(max(round((low - shown.start) * scale), 0), length - 1)
    return slice(start, max(round((high - shown.start) * scale), start + 1))
