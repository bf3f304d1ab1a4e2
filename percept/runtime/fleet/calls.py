"""Every call that a camera on a worker can make on the writer, as a typed message.

A message's fields are the call's arguments, and its one method is what the writer does with them. A
`OneWayCall` has no reply. A `WriterRequest[R]` is answered with an `R`, so mypy checks both ends.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from evidence import Artifact, EvidenceItem, Failure, LossReason
from percept.appearance.gallery import Sighted
from percept.config.judge import JudgeConfig
from percept.core.funnel import Bound
from percept.core.inputs import Recognition
from percept.core.questions import JudgeReplies, MarkedEntity
from percept.core.scene_relations import Occupancy
from percept.runtime.services import CameraServices
from percept.sources.base import Image
from percept.store.history import CameraStatus
from percept.store.ledger import Batch
from percept.store.previews import Preview
from percept.store.questions import Question
from percept.trace.entries import TraceChunk

R = TypeVar("R")

_RECORD_BYTES, _INPUT_BYTES = 100, 200


class CallPriority(IntEnum):
    """A full queue sheds the calls of the lowest priority first."""

    PLAIN = 0
    EVIDENCE = 1
    """An incident's evidence, or a chunk of the trace."""
    INCIDENT = 2


class CallTarget(Protocol):
    """The writer's side of one job, on which its calls act."""

    services: CameraServices

    def claim(self, fingerprint: str) -> bool: ...
    def add_trace(self, chunk: TraceChunk, counted: tuple[str, ...], next_t: float) -> None: ...


class OneWayCall(Struct, frozen=True):
    """A call that the camera does not wait for. The writer applies it once, however often it is sent."""

    @abstractmethod
    def apply(self, target: CallTarget) -> None: ...

    def size(self) -> int:
        """Estimates the bytes that it holds, for the queue's bound."""
        return 0

    def priority(self) -> CallPriority:
        return CallPriority.PLAIN


class WriterRequest(Struct, Generic[R], frozen=True):
    """A call whose reply the camera waits for. It is never shed, and is answered each time it is sent."""

    @abstractmethod
    def answer(self, target: CallTarget) -> R: ...


WriterCall = OneWayCall | WriterRequest[Any]


# Records


class SubmitBatch(OneWayCall, frozen=True):
    batch: Batch

    def apply(self, target: CallTarget) -> None:
        target.services.writer.submit(self.batch)

    def size(self) -> int:
        batch = self.batch
        states = len(batch.snapshot or b"") + len(batch.surprise_model or b"")
        return states + _RECORD_BYTES * len(batch.records)

    def priority(self) -> CallPriority:
        return CallPriority.INCIDENT if self.batch.incidents else CallPriority.PLAIN


class CountBound(OneWayCall, frozen=True):
    camera: str
    bound: Bound
    times: int

    def apply(self, target: CallTarget) -> None:
        target.services.writer.reached(self.camera, self.bound, self.times)


class AddTraceChunk(OneWayCall, frozen=True):
    chunk: TraceChunk
    counted: tuple[str, ...]
    next_t: float

    def apply(self, target: CallTarget) -> None:
        target.add_trace(self.chunk, self.counted, self.next_t)

    def size(self) -> int:
        return _INPUT_BYTES * len(self.chunk.inputs) + len(self.chunk.start or b"")

    def priority(self) -> CallPriority:
        return CallPriority.EVIDENCE


class ClaimRecording(WriterRequest[bool], frozen=True):
    """The reply is False if another job of the same camera is watching a copy of this recording."""

    fingerprint: str

    def answer(self, target: CallTarget) -> bool:
        return target.claim(self.fingerprint)


class GetOrigin(WriterRequest[float | None], frozen=True):
    run: str
    camera: str

    def answer(self, target: CallTarget) -> float | None:
        return target.services.ledger.origin_of(self.run, self.camera)


class GetProgress(WriterRequest[int], frozen=True):
    key: str

    def answer(self, target: CallTarget) -> int:
        return target.services.ledger.progress_of(self.key)


class GetGaps(WriterRequest[list[tuple[float, float]]], frozen=True):
    run: str
    camera: str

    def answer(self, target: CallTarget) -> list[tuple[float, float]]:
        return target.services.ledger.gaps_in(self.run, self.camera)


class GetSnapshot(WriterRequest[tuple[CameraStatus, bytes] | None], frozen=True):
    camera: str

    def answer(self, target: CallTarget) -> tuple[CameraStatus, bytes] | None:
        return target.services.ledger.checkpoint_of(self.camera)


class GetSurpriseModel(WriterRequest[bytes | None], frozen=True):
    camera: str

    def answer(self, target: CallTarget) -> bytes | None:
        return target.services.ledger.surprise_model_of(self.camera)


# Evidence


class PutEvidence(OneWayCall, frozen=True):
    episode: str
    items: Sequence[EvidenceItem]
    incident: bool

    def apply(self, target: CallTarget) -> None:
        target.services.evidence.put_all(self.episode, self.items, incident=self.incident)

    def size(self) -> int:
        return sum(len(item.data) for item in self.items)

    def priority(self) -> CallPriority:
        return CallPriority.EVIDENCE if self.incident else CallPriority.PLAIN


class RefuseEvidence(OneWayCall, frozen=True):
    episode: str
    kind: str
    reason: LossReason
    incident: bool

    def apply(self, target: CallTarget) -> None:
        target.services.evidence.refuse(self.episode, self.kind, self.reason, incident=self.incident)


class SetEvidenceImportance(OneWayCall, frozen=True):
    episode: str
    importance: float

    def apply(self, target: CallTarget) -> None:
        target.services.evidence.set_importance(self.episode, self.importance)


class GetEvidenceBudget(WriterRequest[int], frozen=True):
    episode: str

    def answer(self, target: CallTarget) -> int:
        return target.services.evidence.budget_left(self.episode)


class GetEvidence(WriterRequest[Artifact | Failure], frozen=True):
    handle: str

    def answer(self, target: CallTarget) -> Artifact | Failure:
        return target.services.evidence.get(self.handle)


# Checkpoints, previews and zone counts


class ReadCheckpoint(WriterRequest[bytes], frozen=True):
    name: str

    def answer(self, target: CallTarget) -> bytes:
        return target.services.checkpoints.read(self.name)


class WriteCheckpoint(OneWayCall, frozen=True):
    name: str
    data: bytes

    def apply(self, target: CallTarget) -> None:
        target.services.checkpoints.write(self.name, self.data)


class PutPreview(OneWayCall, frozen=True):
    preview: Preview

    def apply(self, target: CallTarget) -> None:
        target.services.previews.put(self.preview)


class SetOccupancy(OneWayCall, frozen=True):
    camera: str
    counts: Occupancy

    def apply(self, target: CallTarget) -> None:
        target.services.occupancy(self.camera, self.counts)


# Appearances


class GetSeries(WriterRequest[int], frozen=True):
    owner: str

    def answer(self, target: CallTarget) -> int:
        return target.services.appearances.series(self.owner)


class Identify(WriterRequest[Recognition], frozen=True):
    sighted: Sighted

    def answer(self, target: CallTarget) -> Recognition:
        return target.services.appearances.identify(self.sighted)


# The judge, its cached replies, and questions for people


class AskJudge(WriterRequest[tuple[JudgeReplies, float]], frozen=True):
    """The reply includes the seconds until the judge's budget allows another call."""

    config: JudgeConfig
    live: bool
    image: Image
    questions: Sequence[str]
    entities: Sequence[MarkedEntity]

    def answer(self, target: CallTarget) -> tuple[JudgeReplies, float]:
        judge = target.services.judge(self.config, self.live)
        return judge.ask(self.image, self.questions, self.entities), judge.wait()


class FindCachedReply(WriterRequest[tuple[str, bytes] | None], frozen=True):
    key: str

    def answer(self, target: CallTarget) -> tuple[str, bytes] | None:
        return target.services.replies.find(self.key)


class CacheReply(WriterRequest[None], frozen=True):
    key: str
    model: str
    body: bytes

    def answer(self, target: CallTarget) -> None:
        target.services.replies.keep(self.key, self.model, self.body)


class ListQuestions(WriterRequest[list[Question]], frozen=True):
    camera: str

    def answer(self, target: CallTarget) -> list[Question]:
        return target.services.questions.all(self.camera)


class PutQuestion(WriterRequest[int], frozen=True):
    question: Question

    def answer(self, target: CallTarget) -> int:
        return target.services.questions.put(self.question)


class CloseQuestions(WriterRequest[None], frozen=True):
    ids: tuple[str, ...]

    def answer(self, target: CallTarget) -> None:
        target.services.questions.close(self.ids)
