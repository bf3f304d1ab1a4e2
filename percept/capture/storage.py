"""The kinds in which evidence is stored, and what a camera needs of the store."""

from __future__ import annotations

from enum import StrEnum


class EvidenceKind(StrEnum):
    """The `opening` kinds show an episode's start, and the others the moment at which it fired."""

    PICTURE = "picture"
    CROP = "crop"
    PATH = "path"
    CLIP = "clip"
    OPENING_PICTURE = "opening_picture"
    OPENING_CROP = "opening_crop"
    OPENING_PATH = "opening_path"
