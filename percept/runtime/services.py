"""All that a camera needs of the place where the state is kept. On a worker, each part is a stand-in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from percept.judge.protocols import CheckpointStore, JudgeClient, QuestionStore, ReplyCache

if TYPE_CHECKING:
    from percept.capture.vault import EvidenceSink
    from percept.config.judge import JudgeConfig
    from percept.core.funnel import Bound
    from percept.memory.entity_assertions import EntityAssertions
    from percept.store.history import CameraStatus
    from percept.store.ledger import Batch
    from percept.store.previews import Preview
    from percept.trace.entries import TraceChunk


__all__ = [
    "BatchSink",
    "CameraServices",
    "CheckpointStore",
    "JudgeClient",
    "LedgerReader",
    "PreviewSink",
    "QuestionStore",
    "ReplyCache",
    "TraceSink",
]


class LedgerReader(Protocol):
    def origin_of(self, run: str, camera: str) -> float | None: ...
    def progress_of(self, key: str) -> int: ...
    def checkpoint_of(self, camera: str) -> tuple[CameraStatus, bytes] | None: ...
    def habits_of(self, camera: str) -> bytes | None: ...


class BatchSink(Protocol):
    def submit(self, batch: Batch) -> None: ...
    def reached(self, camera: str, bound: Bound, times: int) -> None: ...
    def wait_until_stored(self, *, until_read: bool = True) -> None: ...


class TraceSink(Protocol):
    def add(self, chunk: TraceChunk, counted: tuple[str, ...], next_t: float) -> bool: ...
    def close(self, camera: str) -> None: ...


class PreviewSink(Protocol):
    def is_wanted(self) -> bool: ...
    def put(self, preview: Preview) -> None: ...


@dataclass(frozen=True)
class CameraServices:
    ledger: LedgerReader
    writer: BatchSink
    evidence: EvidenceSink
    checkpoints: CheckpointStore
    previews: PreviewSink
    questions: QuestionStore
    replies: ReplyCache
    traces: Callable[[], TraceSink]
    """A new one for each run of a camera."""
    judge: Callable[[JudgeConfig, bool], JudgeClient]
    """For a live camera, or for a recording."""
    assertions: Callable[[], EntityAssertions]
    occupancy: Callable[[str, Mapping[str, int]], None]
