"""Stores a scripted site through the real ledger and memory, without a watch."""

from contextlib import closing
from datetime import UTC
from typing import NamedTuple

from percept.core.inputs import BlindCause
from percept.core.records import BlindSpell, FramesTaken, PresenceChange
from percept.memory.camera_facts import observe
from percept.memory.memory import Memory
from percept.store.history import CameraStatus
from percept.store.ledger import Batch, Ledger
from percept.store.state import State
from tests.memory.support import START, Clock


class Caller(NamedTuple):
    """Its times are seconds after `START`, which is 08:00."""

    label: str
    since: float
    until: float
    zone: str | None = None
    appearance: str | None = None


def store(folder, callers, length, blind=(), *, camera="yard", run="run", start=START, **status):
    """Returns the memory after one more run. A camera sees nothing of a caller while it is blind."""

    def watched(t, *, later):
        return next((gap[later] for gap in blind if gap[0] < t < gap[1]), t)

    records = [FramesTaken(t) for t in (0.0, length, *(edge for gap in blind for edge in gap))]
    records += [BlindSpell(until - 0.001, since, BlindCause.NO_INPUT) for since, until in blind]
    for number, each in enumerate(callers, 1):
        since, until = watched(each.since, later=True), watched(each.until, later=False)
        if since < until:
            head = f"{each.label}-{number}", each.label, 0.9, each.appearance, since
            records.append(PresenceChange(since, *head, since, (each.zone,) if each.zone else ()))
            noticed = watched(each.until, later=True)
            records.append(PresenceChange(noticed, *head, until, ending="left_view"))
    status = {"detector": "", "live": False, "zones": ("porch",)} | status
    status = CameraStatus(
        camera=camera,
        source="script",
        resumable=False,
        run=run,
        t=length,
        origin=start,
        at=start,
        faults=(),
        **status,
    )
    memory = Memory(State.at(folder), clock=Clock(start + length), tz=UTC)
    with closing(Ledger(memory.state.database)) as ledger:
        ledger.commit([Batch(status, (), sorted(records, key=lambda record: record.t))])
    observe(memory)
    return memory
