"""All that a camera needs of the place where the state is kept. On a worker, each part is a stand-in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from percept.capture.vault import EvidenceSink
    from percept.config.judge import JudgeConfig
    from percept.core.funnel import Bound
    from percept.core.questions import JudgeReplies, MarkedEntity
    from percept.memory.entity_assertions import EntityAssertions
    from percept.sources.base import Image
    from percept.store.history import CameraStatus
    from percept.store.ledger import Batch
    from percept.store.previews import PreviewSink
    from percept.store.questions import Question
    from percept.trace.entries import TraceChunk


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


class CheckpointStore(Protocol):
    def read(self, name: str) -> bytes: ...
    def write(self, name: str, data: bytes) -> None: ...


class QuestionStore(Protocol):
    def all(self, camera: str) -> list[Question]: ...
    def put(self, question: Question) -> int: ...
    def close(self, ids: Iterable[str]) -> None: ...


class ReplyCache(Protocol):
    def find(self, key: str) -> tuple[str, bytes] | None: ...
    def keep(self, key: str, model: str, body: bytes) -> None: ...


class JudgeClient(Protocol):
    """A `Judge`."""

    config: JudgeConfig

    def allowed(self) -> bool: ...
    def wait(self) -> float: ...
    def ask(
        self, image: Image, questions: Sequence[str], entities: Sequence[MarkedEntity] = ()
    ) -> JudgeReplies: ...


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
