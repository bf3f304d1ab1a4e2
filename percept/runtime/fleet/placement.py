"""Decides which worker runs each job. A worker is one Python process, so it has about one core to give."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

from msgspec.structs import replace

from percept.common.errors import InputError, suggest
from percept.config import Config
from percept.runtime.executor import Progress
from percept.runtime.fleet.backend import ANY_NAME, ClusterNode
from percept.runtime.fleet.jobs import NO_NODE, CameraJob

log = logging.getLogger("percept.fleet")

UNMEASURED_COST = 0.05
"""The cores that a camera is taken to use while no camera has been measured."""
SHARED_LOAD = 0.5
"""Up to this load, a worker takes more cameras rather than have another process started."""
CROWDED_LOAD = 0.85
"""Above this load, a worker gives up a camera if another worker has room."""
AVOID_FOR = 30.0
"""A node that lost a worker may be dead without the cluster knowing yet, so others are preferred."""


@dataclass(eq=False)
class WorkerSlot:
    """A core of a node, on which a worker runs or could be started."""

    node: ClusterNode
    started: bool = False
    load: float = 0.0
    """The cores that its live cameras use."""
    has_recording: bool = False
    job_keys: set[str] = field(default_factory=set)


@dataclass(eq=False)
class JobState:
    """The coordinator's record of a job: where it runs, under which lease, and how it is getting on."""

    job: CameraJob
    """The job as the current config has it."""
    progress: Progress
    cost: float = UNMEASURED_COST
    """The cores that it uses."""
    measured: bool = False
    slot: WorkerSlot | None = None
    running: CameraJob | None = None
    """The job as it was given to its worker."""
    token: str | None = None
    """The token of its lease, while a worker has it."""
    stopping: bool = False
    done: bool = False
    not_before: float = 0.0
    """After a failure, it is not placed again before this monotonic time."""
    workers_lost: int = 0
    problem: str | None = None

    @classmethod
    def of(cls, job: CameraJob) -> JobState:
        return cls(job, Progress(job.camera, job.name, not job.live))

    def assign(self, slot: WorkerSlot, job: CameraJob, token: str) -> None:
        self.slot, self.running, self.token, self.stopping = slot, job, token, False
        slot.job_keys.add(job.key)
        if job.live:
            slot.load += self.cost
        else:
            slot.has_recording = True

    def release(self) -> None:
        if slot := self.slot:
            slot.job_keys.discard(self.job.key)
            if self.job.live:
                slot.load = max(slot.load - self.cost, 0.0)
            else:
                slot.has_recording = False
        self.slot = self.running = self.token = None

    def finish(self) -> None:
        self.done, self.progress = True, replace(self.progress, ended=True)

    def update_cost(self, cost: float) -> None:
        """Moves halfway to each new measurement, so that one busy moment moves no camera."""
        change = (cost - self.cost) * (0.5 if self.measured else 1.0)
        if self.slot and self.job.live:
            self.cost, self.measured = self.cost + change, True
            self.slot.load += change


class Placement:
    """Keeps the slots of the nodes that are alive, and assigns jobs to them."""

    def __init__(self) -> None:
        self._slots: dict[str, list[WorkerSlot]] = {}
        self._avoided_until: dict[str, float] = {}

    def update_nodes(self, nodes: Sequence[ClusterNode]) -> None:
        self._slots = {
            node.id: self._slots.get(node.id) or [WorkerSlot(node) for _ in range(node.cores)]
            for node in nodes
        }
        now = time.monotonic()
        self._avoided_until = {node: until for node, until in self._avoided_until.items() if until > now}

    def check_nodes(self, config: Config, jobs: Sequence[CameraJob]) -> None:
        """Refuses a recording that has no node. A live camera only warns, as its node may just be down."""
        if not self.slots_on(()):
            raise InputError("no node of the cluster has a CPU for cameras", hint="Start one with --num-cpus")
        for camera, live in {(job.camera, job.live) for job in jobs}:
            if not self.slots_on(names := config.cameras[camera].nodes):
                tags = sorted({tag for slot in self.slots_on(()) for tag in slot.node.tags})
                key, message = ("cameras", camera, "nodes"), f"the cluster has no node '{names[0]}'"
                error = config.error(key, message, suggest(names[0], tags))
                if not live:
                    raise error
                log.warning("%s counts as lost until its node joins: %s", camera, error)

    def slots_on(self, names: Sequence[str]) -> list[WorkerSlot]:
        """Returns the slots of the nodes that have any of these names, or all slots if there are no names."""
        return [slot for slots in self._slots.values() for slot in slots if _is_named(slot.node, names)]

    def slots_for(self, config: Config, job: CameraJob) -> list[WorkerSlot]:
        return self.slots_on(config.cameras[job.camera].nodes)

    def unused_slot(self, node_id: str) -> WorkerSlot | None:
        return next((slot for slot in self._slots.get(node_id, ()) if not slot.started), None)

    def worker_lost(self, slot: WorkerSlot) -> None:
        slot.started, slot.load = False, 0.0
        self._avoided_until[slot.node.id] = time.monotonic() + AVOID_FOR

    def assign_waiting(
        self, config: Config, states: Collection[JobState], new_token: Callable[[], str]
    ) -> list[JobState]:
        """Assigns the jobs that are waiting, as far as there are slots, and returns those."""
        now, assigned = time.monotonic(), []
        waiting = [state for state in states if not (state.done or state.token) and state.not_before <= now]
        if waiting and (costs := [state.cost for state in states if state.measured]):
            usual = median(costs)
            for state in waiting:
                state.cost = state.cost if state.measured else usual
        without_slot: set[str] = set()
        # The costliest cameras go first, which packs best. Recordings stay in their order.
        for state in sorted(waiting, key=lambda state: (not state.job.live, -state.cost)):
            if state.job.camera in without_slot:
                continue
            slot, job = self.choose(state, config.cameras[state.job.camera].nodes)
            if slot is None:
                without_slot.add(state.job.camera)
            else:
                state.assign(slot, job, new_token())
                assigned.append(state)
        return assigned

    def choose(self, state: JobState, names: Sequence[str]) -> tuple[WorkerSlot | None, CameraJob]:
        """Returns a slot on one of the named nodes, if one is free, and the job as it is to run there."""
        job, slots = state.job, self.slots_on(names)
        if not slots:
            state.problem = NO_NODE
            if job.live:
                job, slots = replace(job, unreachable=True), self.slots_on(())
        slots = [slot for slot in slots if slot.node.id not in self._avoided_until] or slots
        return _slot_for_camera(slots, state.cost) if job.live else _slot_for_recording(slots), job

    def jobs_to_move(
        self, config: Config, running: Collection[JobState]
    ) -> Iterator[tuple[WorkerSlot, JobState]]:
        """Yields at most one camera of each crowded worker, with that worker's slot."""
        for slot in {state.slot for state in running if state.slot and state.slot.load > CROWDED_LOAD}:
            on_slot = [state for state in running if state.slot is slot and not state.done]
            for state in sorted(on_slot, key=lambda state: -state.cost):
                target = _slot_for_camera(self.slots_for(config, state.job), state.cost)
                if target and is_worth_moving(slot, target, state.cost):
                    yield slot, state
                    break


def is_worth_moving(source: WorkerSlot, target: WorkerSlot, cost: float) -> bool:
    """A move costs a moment of blind time, so it must relieve a crowded worker and crowd no other."""
    most = min(CROWDED_LOAD * 0.9, source.load - cost / 2)
    return source.load > CROWDED_LOAD and target.load + cost <= most


def _is_named(node: ClusterNode, names: Sequence[str]) -> bool:
    return not names or ANY_NAME in node.tags or any(name.casefold() in node.tags for name in names)


def _slot_for_camera(slots: Sequence[WorkerSlot], cost: float) -> WorkerSlot | None:
    """Picks the node with the least load for its size, and there prefers a started worker that has room."""
    loads: dict[str, float] = {}
    for slot in slots:
        loads[slot.node.id] = loads.get(slot.node.id, 0.0) + slot.load / slot.node.cores

    def rank(slot: WorkerSlot) -> tuple[float, bool, float]:
        has_room = slot.started and not slot.has_recording and slot.load + cost <= SHARED_LOAD
        return loads[slot.node.id] + cost / slot.node.cores, not has_room, slot.load + slot.has_recording

    return min(slots, key=rank, default=None)


def _slot_for_recording(slots: Sequence[WorkerSlot]) -> WorkerSlot | None:
    """A recording takes all the CPU that it can get, so a worker runs one at a time."""
    free = (slot for slot in slots if not slot.has_recording)
    return min(free, key=lambda slot: (slot.load, not slot.started), default=None)
