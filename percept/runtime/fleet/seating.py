"""The seats of the nodes that are alive, and which of them each job takes."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from statistics import median

from msgspec.structs import replace

from percept.common.errors import InputError, suggest
from percept.config import Config
from percept.runtime.fleet import placement
from percept.runtime.fleet.backend import ClusterNode
from percept.runtime.fleet.messages import CameraJob
from percept.runtime.fleet.placement import WorkerSlot
from percept.runtime.fleet.roster import JobState
from percept.runtime.fleet.shift import NO_WAY

log = logging.getLogger("percept.fleet")

SHUN_FOR = 30.0
"""A node that lost a worker may be dead without the cluster knowing yet, so others are preferred."""


class Placement:
    def __init__(self) -> None:
        self._seats: dict[str, list[WorkerSlot]] = {}
        self._shunned: dict[str, float] = {}

    def update(self, nodes: Sequence[ClusterNode]) -> None:
        self._seats = {n.id: self._seats.get(n.id) or [WorkerSlot(n) for _ in range(n.cores)] for n in nodes}
        self._shunned = {node: until for node, until in self._shunned.items() if until > time.monotonic()}

    def check(self, config: Config, jobs: Sequence[CameraJob]) -> None:
        """A live camera can wait for its node, which may only be down."""
        if not self.suiting(()):
            raise InputError("no node of the cluster has a CPU for cameras", hint="Start one with --num-cpus")
        for camera, is_recording in {(job.camera, job.path is not None) for job in jobs}:
            if not self.suiting(tied := config.cameras[camera].nodes):
                tags = sorted({tag for seat in self.suiting(()) for tag in seat.node.tags})
                key, message = ("cameras", camera, "nodes"), f"the cluster has no node '{tied[0]}'"
                error = config.error(key, message, suggest(tied[0], tags))
                if is_recording:
                    raise error
                log.warning("%s counts as lost until its node joins: %s", camera, error)

    def suiting(self, tied_to: Sequence[str]) -> list[WorkerSlot]:
        return [s for seats in self._seats.values() for s in seats if placement.suits(s.node, tied_to)]

    def open_to(self, config: Config, duty: JobState) -> list[WorkerSlot]:
        return self.suiting(config.cameras[duty.job.camera].nodes)

    def free_on(self, node: str) -> WorkerSlot | None:
        return next((seat for seat in self._seats.get(node, ()) if not seat.started), None)

    def vacate(self, seat: WorkerSlot) -> None:
        seat.started, seat.load = False, 0.0
        self._shunned[seat.node.id] = time.monotonic() + SHUN_FOR

    def place(
        self, config: Config, duties: Collection[JobState], new_token: Callable[[], str]
    ) -> list[JobState]:
        """Assigns those that wait, as far as there are seats, and returns them."""
        now, placed = time.monotonic(), []
        waiting = [duty for duty in duties if not (duty.done or duty.token) and duty.not_before <= now]
        full: set[str] = set()
        if waiting and (costs := [duty.cost for duty in duties if duty.measured]):
            usual = median(costs)
            for duty in waiting:
                duty.cost = duty.cost if duty.measured else usual
        # The dearest first, which packs best. Recordings stay in their order.
        for duty in sorted(waiting, key=lambda duty: (duty.job.path is not None, -duty.cost)):
            if duty.job.camera in full:
                continue
            seat, job = self.choose(duty, config.cameras[duty.job.camera].nodes)
            if seat is None:
                full.add(duty.job.camera)
            else:
                duty.assign(seat, job, new_token())
                placed.append(duty)
        return placed

    def to_move(self, config: Config, running: Collection[JobState]) -> Iterator[tuple[WorkerSlot, JobState]]:
        """At most one camera of each crowded worker."""
        for seat in {duty.seat for duty in running if duty.seat and duty.seat.load > placement.CROWDED}:
            own = [duty for duty in running if duty.seat is seat and not duty.done]
            for duty in sorted(own, key=lambda duty: -duty.cost):
                target = placement.seat_for_camera(self.open_to(config, duty), duty.cost)
                if target and placement.is_worth_moving(seat, target, duty.cost):
                    yield seat, duty
                    break

    def choose(self, duty: JobState, tied_to: Sequence[str]) -> tuple[WorkerSlot | None, CameraJob]:
        """The seat, if one is free, and the job as it is to run there."""
        job, seats = duty.job, self.suiting(tied_to)
        if not seats:
            duty.trouble = NO_WAY
            if job.path is None:
                job, seats = replace(job, unreachable=True), self.suiting(())
        seats = [seat for seat in seats if seat.node.id not in self._shunned] or seats
        if job.path is None:
            return placement.seat_for_camera(seats, duty.cost), job
        return placement.seat_for_recording(seats), job
