"""What a frame loop needs from the process that holds the state. On a worker, each part is a proxy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from percept.appearance.gallery import AppearanceService
    from percept.capture.storage import EvidenceSink
    from percept.config.judge import JudgeConfig
    from percept.core.funnel import Bound
    from percept.core.modes import SiteModes
    from percept.core.scene_relations import Occupancy
    from percept.judge.protocols import CheckpointStore, JudgeClient, QuestionStore, ReplyCache
    from percept.memory.entity_assertions import EntityAssertions
    from percept.store.history import CameraStatus
    from percept.store.ledger import Batch
    from percept.store.previews import Preview
    from percept.trace.entries import TraceChunk


class LedgerReader(Protocol):
    """The reads of `Ledger` with which a camera continues from earlier watches."""

    def origin_of(self, run: str, camera: str) -> float | None: ...
    def progress_of(self, key: str) -> int: ...
    def checkpoint_of(self, camera: str) -> tuple[CameraStatus, bytes] | None: ...
    def gaps_in(self, run: str, camera: str) -> list[tuple[float, float]]: ...
    def surprise_model_of(self, camera: str) -> bytes | None: ...


class BatchSink(Protocol):
    """The part of `Writer` that takes a camera's records."""

    def submit(self, batch: Batch) -> None: ...
    def reached(self, camera: str, bound: Bound, times: int) -> None: ...
    def wait_until_stored(self, *, until_read: bool = True) -> None: ...


class TraceSink(Protocol):
    """A `ChunkWriter`, which takes a camera's trace."""

    def add(self, chunk: TraceChunk, counted: tuple[str, ...], next_t: float) -> bool: ...
    def close(self, camera: str) -> None: ...


class PreviewSink(Protocol):
    """The part of `Previews` that takes a camera's previews."""

    def is_wanted(self) -> bool: ...
    def put(self, preview: Preview) -> None: ...


@dataclass(frozen=True)
class CameraServices:
    """Everything outside a camera that its frame loop calls."""

    ledger: LedgerReader
    writer: BatchSink
    evidence: EvidenceSink
    checkpoints: CheckpointStore
    previews: PreviewSink
    questions: QuestionStore
    replies: ReplyCache
    appearances: AppearanceService
    traces: Callable[[], TraceSink]
    """Makes a new sink for each run of a camera."""
    judge: Callable[[JudgeConfig, bool], JudgeClient]
    """Returns the judge for a live camera (True) or for a recording (False)."""
    assertions: Callable[[], EntityAssertions]
    """Returns what people have asserted of entities. It is the same object until that changes."""
    modes: Callable[[], SiteModes]
    """Returns what decides the site's mode. It is the same object until that changes."""
    occupancy: Callable[[str, Occupancy], None]
    """Takes a camera's name and what its zones hold."""
