"""One lease's line from a worker to the writer: calls go in order, and are kept until they are stored."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from percept.common.errors import PerceptError
from percept.runtime.fleet.backlog import CallBacklog, CallPriority
from percept.runtime.fleet.messages import CallReply, NumberedCall

AHEAD = 0.1
"""The share of the backlog by which a recording may run ahead of the writer."""


class NoReplyError(PerceptError):
    pass


class CallQueue:
    def __init__(
        self, camera: str, *, live: bool, hurry: Callable[[], None], heard: Callable[[], bool]
    ) -> None:
        """`hurry` asks for the calls to be fetched now. `heard` says whether the writer has called lately."""
        self.camera, self.live, self.retrace = camera, live, False
        self._hurry, self._heard = hurry, heard
        self._backlog, self._seq, self._cut = CallBacklog(), 0, False
        self._latest: dict[tuple[str, str], tuple[str, tuple[Any, ...]]] = {}
        self._replies: dict[int, CallReply | None] = {}
        self._changed = threading.Condition()

    @property
    def congested(self) -> bool:
        return self.live and self._backlog.fill() > 0.1

    def tell(
        self,
        part: str,
        method: str,
        *args: Any,
        size: int = 0,
        worth: CallPriority = CallPriority.PLAIN,
        **keywords: Any,
    ) -> None:
        """A live camera never waits, and sheds past the bound. A recording waits, and loses nothing."""
        with self._changed:
            while not (self.live or self._cut) and self._backlog.fill() > AHEAD:
                self._hurry()
                self._changed.wait()
            if not self._cut:
                self._backlog.add(self._call(part, method, args, keywords), size, worth)
                if self.live:
                    self._backlog.make_room()
        if worth is CallPriority.INCIDENT:
            self._hurry()

    def show(self, part: str, method: str, key: str, *args: Any) -> None:
        """For what the next call with the same key makes worthless."""
        with self._changed:
            self._latest[part, key] = method, args

    def ask(self, part: str, method: str, *args: Any, patience: float | None = None) -> Any:
        """A live camera waits `patience` seconds for the answer, and not at all while the writer is away."""
        deadline = None if patience is None or not self.live else time.monotonic() + patience * self._heard()
        with self._changed:
            call = self._call(part, method, args, {}, asks=True)
            self._backlog.add(call)
            self._replies[call.seq] = None
            self._hurry()
            left = None if deadline is None else deadline - time.monotonic()
            self._changed.wait_for(lambda: self._replies[call.seq] or self._cut, left)
            reply = self._replies.pop(call.seq)
            self._backlog.withdraw(call.seq)
        if reply is None or reply.error:
            raise NoReplyError(reply.error or "" if reply else "the writer does not answer")
        return reply.value

    def fetch(self) -> list[NumberedCall]:
        with self._changed:
            for (part, _), (method, args) in self._latest.items():
                self._backlog.add(self._call(part, method, args, {}))
            for bound, times in self._backlog.shed.items():
                self._backlog.add(self._call("writer", "reached", (self.camera, bound, times), {}))
            self._latest, self._backlog.shed = {}, {}
            return self._backlog.send()

    def acknowledge(self, seq: int) -> None:
        with self._changed:
            self._backlog.acknowledge(seq)
            self._changed.notify_all()

    def answer(self, reply: CallReply) -> None:
        with self._changed:
            if reply.seq in self._replies:
                self._replies[reply.seq] = reply
                self._changed.notify_all()

    def forget_questions(self) -> None:
        """A new writer knows nothing of what the old one was asked and had not yet answered."""
        with self._changed:
            waiting = {call.seq for call in self._backlog.send()}
            for seq in [seq for seq, reply in self._replies.items() if reply is None and seq not in waiting]:
                self._replies[seq] = CallReply("", seq, None, "the writer was restarted")
            self._changed.notify_all()

    def cut(self) -> None:
        with self._changed:
            self._cut = True
            self._changed.notify_all()

    def _call(
        self, part: str, method: str, args: tuple[Any, ...], keywords: dict[str, Any], *, asks: bool = False
    ) -> NumberedCall:
        self._seq += 1
        return NumberedCall(self._seq, part, method, args, keywords, asks)
