"""What a camera needs of the evidence store, which may be on another machine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from evidence import Artifact, EvidenceHandle, EvidenceItem, Failure, LossReason


class EvidenceSink(Protocol):
    """The part of `EvidenceStore` that a camera uses. On a fleet's worker it is a proxy."""

    max_size: int
    episode_budget: int

    def put(self, episode: str, kind: str, data: bytes, media_type: str, *, incident: bool) -> str: ...
    def put_all(
        self, episode: str, items: Sequence[EvidenceItem], *, incident: bool
    ) -> tuple[EvidenceHandle, ...]: ...
    def refuse(self, episode: str, kind: str, reason: LossReason, *, incident: bool) -> object: ...
    def weigh(self, episode: str, importance: float) -> None: ...
    def room(self, episode: str) -> int: ...
    def get(self, handle: str) -> Artifact | Failure: ...
