"""Queues one camera's calls to the judge. A live camera never waits for them, and a recording does."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from percept.common.errors import PerceptError
from percept.common.ids import derive_id
from percept.config.judge import JudgeConfig
from percept.core.gate import Answer
from percept.core.inputs import JudgeVerdict
from percept.core.questions import JudgeReplies, JudgeReply, UnknownReason
from percept.judge.budget import JudgeBudget, JudgeUsage
from percept.judge.protocols import JudgeClient, ReplyCache
from percept.judge.scheduling.crops import JudgePicture

log = logging.getLogger("percept.judge")

LONGEST_PAUSE, TRIES = 120.0, 3
"""How long a recording waits out a server's rate limit, and how often."""


@dataclass(eq=False)
class JudgeCall:
    """One picture with its questions, and what to do with the replies."""

    picture: JudgePicture
    questions: Sequence[str]
    key: str
    """The key of its cached replies, which is the same whenever a recording comes to the same call."""
    on_replies: Callable[[JudgeReplies], list[JudgeVerdict]]
    """Turns the replies into verdicts. It is called on the camera's thread."""
    episode: str | None = None
    """The episode of the candidate that it would confirm. Such calls go first."""
    on_record: bool = False
    """Whether an earlier watch of the recording has stored what came of it."""


class JudgeCallQueue:
    """Makes one call at a time, on a thread that lives only while there are any."""

    waits_for_replies = False
    """Whether the frame loop stands still during a call."""

    def __init__(self, camera: str, judge: JudgeClient) -> None:
        self.judge, self._camera = judge, camera
        self._calls: deque[JudgeCall] = deque()
        self._done: deque[tuple[JudgeCall, JudgeReplies]] = deque()
        self._lock, self._idle = threading.Lock(), threading.Event()
        self._idle.set()
        self._failing: UnknownReason | None = None

    def allowed(self, t: float) -> bool:
        return self.judge.allowed()

    def submit(self, call: JudgeCall, t: float) -> None:
        with self._lock:
            self._calls.append(call)
            if self._idle.is_set():
                self._idle.clear()
                threading.Thread(target=self._work, name="percept-judge", daemon=True).start()

    def finished(self) -> Iterator[tuple[JudgeCall, JudgeReplies]]:
        while self._done:
            yield self._done.popleft()

    def wait(self, stop: threading.Event) -> None:
        while not self._idle.wait(0.05) and not stop.is_set():
            pass

    def cancel(self, episode: str) -> None:
        """Drops the call of a candidate that was decided without it.

        So no more calls wait than candidates.
        """
        with self._lock:
            self._calls = deque(call for call in self._calls if call.episode != episode)

    def close(self) -> None:
        with self._lock:
            self._calls.clear()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._calls:
                    self._idle.set()
                    return
                call = max(self._calls, key=lambda each: each.episode is not None)
                self._calls.remove(call)
            self._finish(call, self._ask(call))

    def _ask(self, call: JudgeCall) -> JudgeReplies:
        return self.judge.ask(call.picture.image, call.questions, call.picture.marked)

    def _finish(self, call: JudgeCall, replies: JudgeReplies) -> None:
        first = replies.replies[0]
        failing = None if first.doubt is UnknownReason.UNSURE else first.doubt
        if failing and failing is not self._failing:
            log.warning("%s: the judge gave no answer (%s): %s", self._camera, failing, first.text)
        self._failing = failing
        self._done.append((call, replies))


class RecordingCallQueue(JudgeCallQueue):
    """The queue of a recording, which gives the same verdicts each time that it is watched.

    It counts `per_hour` by the footage's time and caches the replies. `judge` has no cap on calls of its own.
    """

    waits_for_replies = True

    def __init__(self, camera: str, judge: JudgeClient, config: JudgeConfig, cache: ReplyCache) -> None:
        super().__init__(camera, judge)
        self._cache, self._t, self._closed = cache, 0.0, threading.Event()
        calls_only = config.model_copy(update={"tokens_per_day": None, "spend_per_day": None})
        self._budget = JudgeBudget(calls_only, None, lambda: self._t)

    def allowed(self, t: float) -> bool:
        self._t = t
        return not self._budget.wait()[0]

    def submit(self, call: JudgeCall, t: float) -> None:
        self._t = t
        if (charged := self._budget.reserve()) is None:
            reply = JudgeReply.unknown(
                UnknownReason.OVER_BUDGET, "'per_hour' is used up at this point of the recording"
            )
            self._finish(call, JudgeReplies((reply,) * len(call.questions)))
        else:
            self._budget.settle(charged, JudgeUsage())
            super().submit(call, t)

    def close(self) -> None:
        super().close()
        self._closed.set()

    def _ask(self, call: JudgeCall) -> JudgeReplies:
        model = derive_id("judge", self.judge.config.host, self.judge.config.model)
        if cached := self._cached(call, model):
            return cached
        for _ in range(TRIES):
            replies = super()._ask(call)
            limited, pause = replies.replies[0].doubt is UnknownReason.RATE_LIMITED, self.judge.wait()
            if not limited or pause > LONGEST_PAUSE or self._closed.wait(pause):
                break
        if not self._closed.is_set():
            self._store(call, model, replies)
        return replies

    def _cached(self, call: JudgeCall, model: str) -> JudgeReplies | None:
        """Returns the cached replies, if they may be used again.

        A call that is on record must repeat exactly. For any other, only this model's yes or no counts.
        """
        with suppress(PerceptError, msgspec.DecodeError):
            if found := self._cache.find(call.key):
                replies = msgspec.json.decode(found[1], type=tuple[JudgeReply, ...])
                definite = all(reply.answer is not Answer.UNKNOWN for reply in replies)
                if call.on_record or (definite and found[0] == model):
                    return JudgeReplies(replies)
        return None

    def _store(self, call: JudgeCall, model: str, replies: JudgeReplies) -> None:
        with suppress(PerceptError):
            self._cache.keep(call.key, model, msgspec.json.encode(replies.replies))
