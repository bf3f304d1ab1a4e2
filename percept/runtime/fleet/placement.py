"""Which worker a job goes to. A worker is one Python process, and so has about one core to give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from percept.runtime.fleet.backend import ClusterNode

ROOMY = 0.5
"""Up to this load, a worker takes more cameras rather than have another process started."""
CROWDED = 0.85


@dataclass(eq=False)
class WorkerSlot:
    """A worker, or a core on which one could be started."""

    node: ClusterNode
    started: bool = False
    load: float = 0.0
    """The cores that its live cameras cost."""
    has_recording: bool = False
    jobs: set[str] = field(default_factory=set)


def suits(node: ClusterNode, tied_to: Sequence[str]) -> bool:
    return not tied_to or "*" in node.tags or any(name.casefold() in node.tags for name in tied_to)


def seat_for_camera(seats: Sequence[WorkerSlot], cost: float) -> WorkerSlot | None:
    """On the node with the least load for its size."""
    loads: dict[str, float] = {}
    for seat in seats:
        loads[seat.node.id] = loads.get(seat.node.id, 0.0) + seat.load / seat.node.cores

    def rank(seat: WorkerSlot) -> tuple[float, bool, float]:
        roomy = seat.started and not seat.has_recording and seat.load + cost <= ROOMY
        return loads[seat.node.id] + cost / seat.node.cores, not roomy, seat.load + seat.has_recording

    return min(seats, key=rank, default=None)


def seat_for_recording(seats: Sequence[WorkerSlot]) -> WorkerSlot | None:
    """A recording takes all the CPU that it can get, so a worker has one at a time."""
    free = (seat for seat in seats if not seat.has_recording)
    return min(free, key=lambda seat: (seat.load, not seat.started), default=None)


def is_worth_moving(source: WorkerSlot, target: WorkerSlot, cost: float) -> bool:
    """A move costs a moment of blind time, so it must relieve a crowded worker and crowd no other."""
    return source.load > CROWDED and target.load + cost <= min(CROWDED * 0.9, source.load - cost / 2)
