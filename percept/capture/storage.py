"""What evidence points at, and the kinds in which it is stored."""

from __future__ import annotations

from enum import StrEnum


class EvidenceKind(StrEnum):
    """The plain kinds show the moment at which an episode fired, the `opening` kinds its start."""

    PICTURE = "picture"
    CROP = "crop"
    PATH = "path"
    CLIP = "clip"
    OPENING_PICTURE = "opening_picture"
    OPENING_CROP = "opening_crop"
    OPENING_PATH = "opening_path"
