"""A `CameraServices` on a worker. Each part passes its calls down the link to the real one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from evidence import Artifact, EvidenceHandle, EvidenceItem, Failure, FailureKind, LossReason, handle_for
from percept.config import EvidenceConfig
from percept.config.judge import JudgeConfig
from percept.core.funnel import Bound
from percept.core.questions import JudgeReplies, JudgeReply, MarkedEntity, UnknownReason
from percept.memory.entity_assertions import EntityAssertions
from percept.runtime.fleet.backlog import CallPriority
from percept.runtime.fleet.call_queue import CallQueue, NoReplyError
from percept.runtime.services import CameraServices, LedgerReader, QuestionStore, ReplyCache
from percept.sources.base import Image
from percept.store.ledger import Batch
from percept.store.previews import Preview
from percept.trace.chunk_writer import is_segment_due
from percept.trace.entries import TraceChunk

PATIENCE = 2.0
REPEAT_EVERY = 10.0
"""Counts that have not changed are still sent now and then, since the writer may be a new one."""
_INPUT_BYTES = 200


def home_over(
    link: CallQueue,
    evidence: EvidenceConfig,
    assertions: Callable[[], EntityAssertions],
    wanted: Callable[[], bool],
) -> CameraServices:
    return CameraServices(
        ledger=cast(LedgerReader, _Asked(link, "ledger", None)),
        writer=_Writer(link),
        evidence=_Evidence(link, evidence),
        checkpoints=_Keepsakes(link),
        previews=_Previews(link, wanted),
        questions=cast(QuestionStore, _Asked(link, "questions", PATIENCE)),
        replies=cast(ReplyCache, _Asked(link, "replies", None)),
        traces=lambda: _Traces(link),
        judge=lambda config, live: _Judge(link, config, live),
        assertions=assertions,
        occupancy=_Occupancy(link),
    )


class _Asked:
    """Every method waits for the real one's answer."""

    def __init__(self, link: CallQueue, part: str, patience: float | None) -> None:
        self._link, self._part, self._patience = link, part, patience

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args: self._link.ask(self._part, method, *args, patience=self._patience)


class _Writer:
    def __init__(self, link: CallQueue) -> None:
        self._link = link

    def submit(self, batch: Batch) -> None:
        urgent = self._link.live and batch.incidents
        self._link.tell(
            "writer", "submit", batch, worth=CallPriority.INCIDENT if urgent else CallPriority.PLAIN
        )

    def reached(self, camera: str, bound: Bound, times: int) -> None:
        self._link.tell("writer", "reached", camera, bound, times)

    def wait_until_stored(self, *, until_read: bool = True) -> None:
        """The link's own bound holds a recording back."""


class _Evidence:
    """Handles follow from the episode, and bytes travel ahead of the records that name them."""

    def __init__(self, link: CallQueue, limits: EvidenceConfig) -> None:
        self._link, self.max_size, self.episode_budget = link, limits.max_size, limits.episode_budget

    def put(self, episode: str, kind: str, data: bytes, media_type: str, *, incident: bool) -> EvidenceHandle:
        return self.put_all(episode, [EvidenceItem(kind, data, media_type)], incident=incident)[0]

    def put_all(
        self, episode: str, items: Sequence[EvidenceItem], *, incident: bool
    ) -> tuple[EvidenceHandle, ...]:
        size, worth = (
            sum(len(item.data) for item in items),
            CallPriority.EVIDENCE if incident else CallPriority.PLAIN,
        )
        self._link.tell("evidence", "put_all", episode, items, size=size, worth=worth, incident=incident)
        return tuple(handle_for(episode, item.kind) for item in items)

    def refuse(self, episode: str, kind: str, reason: LossReason, *, incident: bool) -> None:
        self._link.tell("evidence", "refuse", episode, kind, reason, incident=incident)

    def weigh(self, episode: str, importance: float) -> None:
        self._link.tell("evidence", "weigh", episode, importance)

    def room(self, episode: str) -> int:
        with suppress(NoReplyError):
            return int(self._link.ask("evidence", "room", episode, patience=PATIENCE))
        return int(self.episode_budget * 0.45)  # What the pictures always leave.

    def get(self, handle: str) -> Artifact | Failure:
        try:
            return cast(Artifact | Failure, self._link.ask("evidence", "get", handle, patience=PATIENCE))
        except NoReplyError as error:
            return Failure(EvidenceHandle(handle), FailureKind.UNAVAILABLE, str(error))


class _Keepsakes:
    def __init__(self, link: CallQueue) -> None:
        self._link = link

    def read(self, name: str) -> bytes:
        with suppress(NoReplyError):
            return bytes(self._link.ask("keepsakes", "read", name, patience=PATIENCE))
        return b""

    def write(self, name: str, data: bytes) -> None:
        self._link.show("keepsakes", "write", name, name, data)


class _Previews:
    def __init__(self, link: CallQueue, wanted: Callable[[], bool]) -> None:
        self._link, self.is_wanted = link, wanted

    def put(self, preview: Preview) -> None:
        self._link.show("previews", "put", preview.camera, preview)


class _Occupancy:
    def __init__(self, link: CallQueue) -> None:
        self._link, self._due = link, 0.0
        self._counts: Mapping[str, int] | None = None

    def __call__(self, camera: str, counts: Mapping[str, int]) -> None:
        if counts != self._counts or time.monotonic() >= self._due:
            self._counts, self._due = dict(counts), time.monotonic() + REPEAT_EVERY
            self._link.show("occupancy", "__call__", camera, camera, counts)


class _Traces:
    """The trace gives way long before records do, and takes up again with a snapshot."""

    def __init__(self, link: CallQueue) -> None:
        self._link, self._began, self._left_out = link, 0.0, 0

    def add(self, chunk: TraceChunk, counted: tuple[str, ...], next_t: float) -> bool:
        link = self._link
        if link.congested or (self._left_out and chunk.start is None):
            self._left_out += 1
            return not link.congested
        self.close(chunk.camera)
        size = _INPUT_BYTES * len(chunk.inputs) + len(chunk.start or b"")
        link.tell("traces", "add", chunk, counted, next_t, size=size, worth=CallPriority.EVIDENCE)
        if chunk.start is not None:
            self._began, link.retrace = chunk.began, False
        return link.retrace or not counted or is_segment_due(self._began, next_t)

    def close(self, camera: str) -> None:
        if left_out := self._left_out:
            self._left_out = 0
            self._link.tell("writer", "reached", camera, Bound.TRACE_UNWRITTEN, left_out)


class _Judge:
    """The writer makes the calls, so that the whole fleet keeps to one budget."""

    def __init__(self, link: CallQueue, config: JudgeConfig, live: bool) -> None:
        self._link, self.config, self._live = link, config, live
        self._allowed_at = 0.0

    def allowed(self) -> bool:
        return self.wait() == 0

    def wait(self) -> float:
        return max(self._allowed_at - time.monotonic(), 0.0)

    def ask(
        self, image: Image, questions: Sequence[str], entities: Iterable[MarkedEntity] = ()
    ) -> JudgeReplies:
        words = self.config, self._live, image, questions, entities
        try:
            replies, wait = self._link.ask("judge", "ask", *words, patience=2 * self.config.timeout)
        except NoReplyError as error:
            return JudgeReplies((JudgeReply.unknown(UnknownReason.UNREACHABLE, str(error)),) * len(questions))
        self._allowed_at = time.monotonic() + wait
        return cast(JudgeReplies, replies)
