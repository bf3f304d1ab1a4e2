"""One camera's thread: the frame loop, with its evidence taken and its records sent to the writer."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec.structs import replace

from percept.capture import Capture
from percept.core import Core
from percept.feed import Arrival, feed
from percept.ids import derive
from percept.inputs import Assertion, Clock, End
from percept.loop import Step, give, take
from percept.records import Asserted, Fired, FramesTaken, Record, goal_of
from percept.runtime.setup import Camera
from percept.runtime.witness import Witness
from percept.runtime.writer import Writer
from percept.store.ledger import Batch, Ledger

FLUSH_EVERY = 1.0
MAX_BATCH = 5000
UNIX_TIME = 1e9
"""A source's `t` beyond this is no offset but a date."""


class CameraRun:
    def __init__(self, camera: Camera, capture: Capture, ledger: Ledger, start: float | None) -> None:
        self.camera, self.info = camera, camera.source.info
        self.core = Core(self.info.fingerprint or uuid.uuid4().hex, camera.plan)
        self.frames = 0
        self.first_t: float | None = None
        self._capture, self._witness = capture, Witness(capture, self.core)
        self._start, self._stored_origin = start, ledger.origin_of(self.core.run, camera.plan.name)
        self._keys = {
            goal.name: derive("pass", self.core.run, camera.plan.name, camera.settings, goal.definition())
            for goal in camera.plan.goals
        }
        self._on_record = {goal: ledger.progress_of(key) for goal, key in self._keys.items()}
        self._steps = 0
        self._goals: tuple[str, ...] = ()
        self._records: list[Record] = []
        self._flushed_at = time.monotonic()
        self._lock = threading.Lock()
        self._unsettled = self._ended = False

    @property
    def watched_before(self) -> bool:
        """All that was read was on record already."""
        return bool(self._on_record) and 0 < self._steps <= min(self._on_record.values())

    @contextmanager
    def paused(self) -> Iterator[Core]:
        """From any thread: the core, between two frames."""
        with self._lock:
            yield self.core

    def tell(self, assertion: Assertion) -> bool:
        """From any thread: give the core an assertion, as of its latest frame."""
        with self._lock:
            if self._ended or self.core.t is None:
                return False
            step = give(replace(assertion, t=self.core.t), self.core)
            self._keep(step)
            return any(isinstance(record, Asserted) for record in step.records)

    def run(self, writer: Writer, stop: threading.Event) -> None:
        self._writer = writer
        try:
            with closing(feed(self.camera.source, self._capture.add_packet)) as arrivals:
                for arrival in arrivals:
                    if stop.is_set():
                        break
                    with self._lock:
                        self._turn(arrival)
                    if self._unsettled:
                        self._unsettled = False
                        writer.settle()
        finally:
            with self._lock:
                self._ended = True
                if self.core.t is not None:
                    # Not a step: if the recording is run again, its episodes go on from here.
                    self._keep(give(End(self.core.t), self.core))
                self._flush()
            self._capture.close(wait=not stop.is_set())
            self.camera.source.close()

    def _turn(self, arrival: Arrival | None) -> None:
        if arrival is not None:
            if self.first_t is None:
                self.first_t = arrival.t
                self._keep(give(Clock(0.0, self._origin(arrival.t)), self.core))
            step = take(arrival, self.camera.eyes, self.core)
            self._count_step()
            self._keep(step)
        if len(self._records) >= MAX_BATCH or time.monotonic() - self._flushed_at >= FLUSH_EVERY:
            self._flush()

    def _origin(self, first_t: float) -> float:
        if self._stored_origin is not None:
            return self._stored_origin
        dated = first_t >= UNIX_TIME
        if self._start is not None:
            return self._start - first_t if dated else self._start
        if dated:
            return 0.0
        if self.info.started is not None:
            return self.info.started
        return time.time() - (0.0 if self.info.fingerprint else first_t)

    def _count_step(self) -> None:
        """A goal's records are kept from the step at which an earlier watch of this recording stopped."""
        if len(self._goals) < len(self._keys):
            goals = tuple(goal for goal, steps in self._on_record.items() if self._steps >= steps)
            if goals != self._goals:
                self._flush()
                self._goals = goals
        self._steps += 1

    def _keep(self, step: Step) -> None:
        records = step.records
        self.frames += sum(record.frames for record in records if isinstance(record, FramesTaken))
        if len(self._goals) < len(self._keys):
            records = [record for record in records if self._is_new(record)]
        self._records += self._witness.attach(records, step.frame)
        if any(isinstance(record, Fired) for record in records):
            self._flush()
            self._unsettled = not self.info.live

    def _is_new(self, record: Record) -> bool:
        goal = goal_of(record)
        if goal is not None:
            return goal in self._goals
        return isinstance(record, FramesTaken) or self._steps > max(self._on_record.values())

    def _flush(self) -> None:
        self._flushed_at = time.monotonic()
        records, self._records = self._records, []
        if records and (self._goals or not self._keys):
            progress = (
                {self._keys[goal]: self._steps for goal in self._goals} if self.info.fingerprint else {}
            )
            about = self.camera.plan.name, self.core.run, self.info.name, self.core.origin
            self._writer.submit(Batch(*about, self._goals, records, progress))
