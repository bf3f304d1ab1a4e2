"""Eyes that first ask whether the picture can be trusted. A frozen or covered one shows no absence."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import msgspec

from percept.entities import EntityGraph
from percept.eyes import Eyes
from percept.inputs import Drop, Dropped, Fault, Input
from percept.plan import CameraPlan
from percept.sources.base import Frame
from percept.vision.health import PictureHealth

_BLINDING = {Fault.FROZEN: Drop.FROZEN, Fault.COVERED: Drop.COVERED}


class GuardedEyes(Eyes):
    def __init__(self, eyes: Eyes, plan: CameraPlan, *, live: bool) -> None:
        self._eyes, self._live, self._ignore = eyes, live, plan.ignore
        self._health = PictureHealth(live=live, ignore=plan.ignore)

    def see(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        changes = self._health.check(frame)
        for fault, reason in _BLINDING.items():
            if fault in self._health.faults:
                return [*changes, Dropped(frame.t, reason)]
        return [*changes, *self._eyes.see(frame, graph)]

    def spent(self) -> tuple[int, int]:
        return self._eyes.spent()

    def replan(self, plan: CameraPlan) -> None:
        self._eyes.replan(plan)

    @property
    def memory_changes(self) -> int:
        return self._eyes.memory_changes

    def memory(self) -> bytes:
        return msgspec.msgpack.encode((self._health.memory(), self._eyes.memory()))

    def recall(self, memory: bytes, faults: Collection[Fault]) -> None:
        try:
            view, inner = msgspec.msgpack.decode(memory, type=tuple[bytes, bytes])
        except msgspec.DecodeError:
            view = inner = b""
        of_picture = [fault for fault in faults if fault is not Fault.LOST]
        self._health = PictureHealth(live=self._live, ignore=self._ignore, faults=of_picture)
        self._health.recall(view)
        self._eyes.recall(inner, faults)
