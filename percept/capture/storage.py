"""What evidence points at, and the kinds in which it is stored."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import msgspec

from percept.common.geometry import Box, Line, Polygon

_PATH_FORMAT = 1


class EvidenceKind(StrEnum):
    """The plain kinds show the moment at which an episode fired, the `opening` kinds its start."""

    PICTURE = "picture"
    CROP = "crop"
    PATH = "path"
    CLIP = "clip"
    OPENING_PICTURE = "opening_picture"
    OPENING_CROP = "opening_crop"
    OPENING_PATH = "opening_path"


@dataclass(frozen=True, slots=True)
class Annotation:
    caption: str
    box: Box | None = None
    polygon: Polygon | None = None
    segment: Line | None = None
    path: tuple[tuple[float, Box], ...] = ()
    """The subject's recent times and boxes, oldest first."""


def path_json(t: float, annotation: Annotation, limit: int) -> bytes:
    """The evidence of a source without pixels. A path over `limit` bytes is thinned, newest step kept."""
    steps = [{"t": round(when, 3), "box": _rounded(box)} for when, box in annotation.path]
    while True:
        data = msgspec.json.encode(
            {
                "format": _PATH_FORMAT,
                "t": round(t, 3),
                "caption": annotation.caption.encode(errors="replace").decode(),
                "box": _rounded(annotation.box) if annotation.box else None,
                "zone": annotation.polygon,
                "line": annotation.segment,
                "path": steps,
            },
            enc_hook=float,
        )
        if len(data) <= limit or len(steps) <= 1:
            return data
        steps = steps[::-2][::-1]


def _rounded(box: Box) -> list[float]:
    return [round(float(side), 4) for side in box]
