"""The foreman's record of each job: who has it, under which lease, and how it is getting on."""

from __future__ import annotations

from dataclasses import dataclass

from percept.runtime.executor import Progress
from percept.runtime.fleet.messages import CameraJob
from percept.runtime.fleet.placement import WorkerSlot

UNMEASURED = 0.05
"""The cores that a camera is taken to cost while no camera has been measured."""


@dataclass(eq=False)
class JobState:
    job: CameraJob
    """As the config now wants it."""
    progress: Progress
    cost: float = UNMEASURED
    measured: bool = False
    seat: WorkerSlot | None = None
    running: CameraJob | None = None
    """As its worker has it."""
    token: str | None = None
    stopping: bool = False
    done: bool = False
    not_before: float = 0.0
    deaths: int = 0
    """Of workers that had it."""
    trouble: str | None = None

    @classmethod
    def of(cls, job: CameraJob) -> JobState:
        return cls(job, Progress(job.camera, job.name, job.path is not None))

    def assign(self, seat: WorkerSlot, job: CameraJob, token: str) -> None:
        self.seat, self.running, self.token, self.stopping = seat, job, token, False
        seat.jobs.add(job.key)
        if job.path is None:
            seat.load += self.cost
        else:
            seat.has_recording = True

    def release(self) -> None:
        if seat := self.seat:
            seat.jobs.discard(self.job.key)
            if self.job.path is None:
                seat.load = max(seat.load - self.cost, 0.0)
            else:
                seat.has_recording = False
        self.seat = self.running = self.token = None

    def measure(self, cost: float) -> None:
        """Half of each reading, so that one busy moment moves no camera."""
        change = (cost - self.cost) * (0.5 if self.measured else 1.0)
        if self.seat and self.job.path is None:
            self.cost, self.measured = self.cost + change, True
            self.seat.load += change
