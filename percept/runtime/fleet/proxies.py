"""Proxies through which a worker's cameras reach the writer's stores.

Together they make up a `CameraServices`, so the frame loop is the same on a worker as anywhere else.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from evidence import Artifact, EvidenceHandle, EvidenceItem, Failure, FailureKind, LossReason, handle_for
from percept.appearance.gallery import Sighted
from percept.config import EvidenceConfig
from percept.config.judge import JudgeConfig
from percept.core.funnel import Bound
from percept.core.inputs import Recognition
from percept.core.modes import SiteModes
from percept.core.questions import JudgeReplies, JudgeReply, MarkedEntity, UnknownReason
from percept.core.scene_relations import Occupancy
from percept.memory.entity_assertions import EntityAssertions
from percept.runtime.fleet import calls
from percept.runtime.fleet.call_queue import CallQueue, NoReplyError
from percept.runtime.services import CameraServices
from percept.sources.base import Image
from percept.store.history import CameraStatus
from percept.store.ledger import Batch
from percept.store.previews import Preview
from percept.store.questions import Question
from percept.trace.chunk_writer import is_segment_due
from percept.trace.entries import TraceChunk

TIMEOUT = 2.0
"""The seconds that a live camera waits for a reply that it can do without."""
REPEAT_COUNTS_EVERY = 10.0
"""Zone counts that have not changed are still sent now and then, since the writer may be a new one."""
_SURE_ROOM = 0.45
"""The share of an episode's budget that its pictures always leave free."""


def remote_services(
    queue: CallQueue,
    evidence: EvidenceConfig,
    assertions: Callable[[], EntityAssertions],
    previews_wanted: Callable[[], bool],
    modes: Callable[[], SiteModes],
) -> CameraServices:
    return CameraServices(
        ledger=_LedgerProxy(queue),
        writer=_WriterProxy(queue),
        evidence=_EvidenceProxy(queue, evidence),
        checkpoints=_CheckpointProxy(queue),
        previews=_PreviewProxy(queue, previews_wanted),
        questions=_QuestionProxy(queue),
        replies=_ReplyCacheProxy(queue),
        appearances=_AppearanceProxy(queue),
        traces=lambda: _TraceProxy(queue),
        judge=lambda config, live: _JudgeProxy(queue, config, live),
        assertions=assertions,
        modes=modes,
        occupancy=_OccupancyProxy(queue),
    )


class _Proxy:
    def __init__(self, queue: CallQueue) -> None:
        self._queue = queue


class _LedgerProxy(_Proxy):
    """A camera can't start without these replies, so it waits for as long as they take."""

    def origin_of(self, run: str, camera: str) -> float | None:
        return self._queue.request(calls.GetOrigin(run, camera))

    def progress_of(self, key: str) -> int:
        return self._queue.request(calls.GetProgress(key))

    def checkpoint_of(self, camera: str) -> tuple[CameraStatus, bytes] | None:
        return self._queue.request(calls.GetSnapshot(camera))

    def gaps_in(self, run: str, camera: str) -> list[tuple[float, float]]:
        return self._queue.request(calls.GetGaps(run, camera))

    def surprise_model_of(self, camera: str) -> bytes | None:
        return self._queue.request(calls.GetSurpriseModel(camera))


class _WriterProxy(_Proxy):
    def submit(self, batch: Batch) -> None:
        self._queue.send(calls.SubmitBatch(batch))

    def reached(self, camera: str, bound: Bound, times: int) -> None:
        self._queue.send(calls.CountBound(camera, bound, times))

    def wait_until_stored(self, *, until_read: bool = True) -> None:
        """Does nothing, since the queue's own bound holds a recording back."""


class _EvidenceProxy(_Proxy):
    """A handle follows from its episode, and the bytes are sent ahead of the records that name it."""

    def __init__(self, queue: CallQueue, limits: EvidenceConfig) -> None:
        super().__init__(queue)
        self.max_size, self.episode_budget = limits.max_size, limits.episode_budget

    def put(self, episode: str, kind: str, data: bytes, media_type: str, *, incident: bool) -> EvidenceHandle:
        return self.put_all(episode, [EvidenceItem(kind, data, media_type)], incident=incident)[0]

    def put_all(
        self, episode: str, items: Sequence[EvidenceItem], *, incident: bool
    ) -> tuple[EvidenceHandle, ...]:
        self._queue.send(calls.PutEvidence(episode, items, incident))
        return tuple(handle_for(episode, item.kind) for item in items)

    def refuse(self, episode: str, kind: str, reason: LossReason, *, incident: bool) -> None:
        self._queue.send(calls.RefuseEvidence(episode, kind, reason, incident))

    def set_importance(self, episode: str, importance: float) -> None:
        self._queue.send(calls.SetEvidenceImportance(episode, importance))

    def budget_left(self, episode: str) -> int:
        with suppress(NoReplyError):
            return self._queue.request(calls.GetEvidenceBudget(episode), TIMEOUT)
        return int(self.episode_budget * _SURE_ROOM)

    def get(self, handle: str) -> Artifact | Failure:
        try:
            return self._queue.request(calls.GetEvidence(handle), TIMEOUT)
        except NoReplyError as error:
            return Failure(EvidenceHandle(handle), FailureKind.UNAVAILABLE, str(error))


class _CheckpointProxy(_Proxy):
    def read(self, name: str) -> bytes:
        with suppress(NoReplyError):
            return self._queue.request(calls.ReadCheckpoint(name), TIMEOUT)
        return b""

    def write(self, name: str, data: bytes) -> None:
        self._queue.send_latest(name, calls.WriteCheckpoint(name, data))


class _PreviewProxy(_Proxy):
    def __init__(self, queue: CallQueue, is_wanted: Callable[[], bool]) -> None:
        super().__init__(queue)
        self.is_wanted = is_wanted

    def put(self, preview: Preview) -> None:
        self._queue.send_latest(preview.camera, calls.PutPreview(preview))


class _OccupancyProxy(_Proxy):
    def __init__(self, queue: CallQueue) -> None:
        super().__init__(queue)
        self._counts: Occupancy | None = None
        self._repeat_at = 0.0

    def __call__(self, camera: str, counts: Occupancy) -> None:
        if counts != self._counts or time.monotonic() >= self._repeat_at:
            self._counts, self._repeat_at = counts, time.monotonic() + REPEAT_COUNTS_EVERY
            self._queue.send_latest(camera, calls.SetOccupancy(camera, counts))


class _TraceProxy(_Proxy):
    """Leaves chunks out long before the queue would shed records, and resumes with a snapshot."""

    def __init__(self, queue: CallQueue) -> None:
        super().__init__(queue)
        self._segment_began, self._left_out = 0.0, 0

    def add(self, chunk: TraceChunk, counted: tuple[str, ...], next_t: float) -> bool:
        """Returns whether the next chunk should begin with a snapshot."""
        queue = self._queue
        if queue.congested or (self._left_out and chunk.start is None):
            self._left_out += 1
            return not queue.congested
        self._report_left_out(chunk.camera)
        queue.send(calls.AddTraceChunk(chunk, counted, next_t))
        if chunk.start is not None:
            self._segment_began, queue.new_segment_wanted = chunk.began, False
        return queue.new_segment_wanted or not counted or is_segment_due(self._segment_began, next_t)

    def close(self, camera: str) -> None:
        self._report_left_out(camera)

    def _report_left_out(self, camera: str) -> None:
        if left_out := self._left_out:
            self._left_out = 0
            self._queue.send(calls.CountBound(camera, Bound.TRACE_UNWRITTEN, left_out))


class _JudgeProxy(_Proxy):
    """The writer calls the judge, so that the whole fleet keeps to one budget."""

    def __init__(self, queue: CallQueue, config: JudgeConfig, live: bool) -> None:
        super().__init__(queue)
        self.config, self._live, self._allowed_at = config, live, 0.0

    def allowed(self) -> bool:
        return self.wait() == 0

    def wait(self) -> float:
        return max(self._allowed_at - time.monotonic(), 0.0)

    def ask(
        self, image: Image, questions: Sequence[str], entities: Sequence[MarkedEntity] = ()
    ) -> JudgeReplies:
        call = calls.AskJudge(self.config, self._live, image, questions, entities)
        try:
            replies, wait = self._queue.request(call, 2 * self.config.timeout)
        except NoReplyError as error:
            return JudgeReplies((JudgeReply.unknown(UnknownReason.UNREACHABLE, str(error)),) * len(questions))
        self._allowed_at = time.monotonic() + wait
        return replies


class _AppearanceProxy(_Proxy):
    def series(self, owner: str) -> int:
        return self._queue.request(calls.GetSeries(owner))

    def identify(self, sighted: Sighted) -> Recognition:
        return self._queue.request(calls.Identify(sighted), TIMEOUT)


class _ReplyCacheProxy(_Proxy):
    def find(self, key: str) -> tuple[str, bytes] | None:
        return self._queue.request(calls.FindCachedReply(key))

    def keep(self, key: str, model: str, body: bytes) -> None:
        self._queue.request(calls.CacheReply(key, model, body))


class _QuestionProxy(_Proxy):
    def all(self, camera: str) -> list[Question]:
        return self._queue.request(calls.ListQuestions(camera), TIMEOUT)

    def put(self, question: Question) -> int:
        return self._queue.request(calls.PutQuestion(question), TIMEOUT)

    def close(self, ids: Iterable[str]) -> None:
        self._queue.request(calls.CloseQuestions(tuple(ids)), TIMEOUT)
