"""The kinds in which evidence is stored, and what a camera needs of the store."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

from evidence import Artifact, EvidenceHandle, EvidenceItem, Failure, LossReason


class EvidenceKind(StrEnum):
    """The `opening` kinds show an episode's start, and the first three the moment at which it fired."""

    PICTURE = "picture"
    CROP = "crop"
    PATH = "path"
    CLIP = "clip"
    BEST_VIEW = "best_view"
    OPENING_PICTURE = "opening_picture"
    OPENING_CROP = "opening_crop"
    OPENING_PATH = "opening_path"


class EvidenceSink(Protocol):
    """The part of `EvidenceStore` that a camera uses. On a fleet's worker it is a proxy."""

    max_size: int
    episode_budget: int

    def put(self, episode: str, kind: str, data: bytes, media_type: str, *, incident: bool) -> str: ...
    def put_all(
        self, episode: str, items: Sequence[EvidenceItem], *, incident: bool
    ) -> tuple[EvidenceHandle, ...]: ...
    def refuse(self, episode: str, kind: str, reason: LossReason, *, incident: bool) -> object: ...
    def set_importance(self, episode: str, importance: float) -> None: ...
    def budget_left(self, episode: str) -> int: ...
    def get(self, handle: str) -> Artifact | Failure: ...
