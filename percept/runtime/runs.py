"""How a camera's run relates to earlier ones: a recording starts afresh, and a stream carries on."""

from __future__ import annotations

import logging
import time
import uuid
from abc import ABC, abstractmethod

from percept.common.errors import PerceptError
from percept.common.ids import derive_id
from percept.core.core import Core, NewerSnapshotError
from percept.core.inputs import Blind, BlindCause, ClockSync, Input, Reconfigure, SourceEnded
from percept.core.records import BlindSpell, FramesTaken, Record, episode_of, goal_of
from percept.runtime.camera import OpenCamera
from percept.runtime.services import LedgerReader
from percept.store.history import CameraStatus
from percept.store.ledger import Batch

log = logging.getLogger(__name__)

UNIX_TIME = 1e9
"""A source's `t` beyond this is no offset but a date."""
SNAPSHOT_EVERY = 60.0
TIMED_SNAPSHOT_EVERY = 3.0
"""Where a goal times a quiet scene, a crash costs it the watched time since the last snapshot."""
CLOCK_STEP = 1.0
OVERLAP = 300.0
"""How far before its last line a stream that is not dated may start again, and still be the same."""


class Run(ABC):
    core: Core
    since = 0.0
    resumable = False
    watched_before = False

    def __init__(self, camera: OpenCamera, start: float | None) -> None:
        self.camera, self._start = camera, start

    @abstractmethod
    def begin(self, first_t: float) -> list[Input]:
        """What the core must take before the first arrival. This may replace the core."""

    @abstractmethod
    def batch(self, status: CameraStatus, records: list[Record], *, last: bool = False) -> Batch | None: ...

    @property
    def counting(self) -> tuple[str, ...]:
        """The goals for which the next batch is new."""
        return self.camera.goals

    def covers(self, t: float) -> bool:
        """Whether an arrival at this time was taken before a restart."""
        return False

    def advance(self) -> bool:
        """Count an arrival. True if the records so far must be flushed first."""
        return False

    def admit(self, records: list[Record]) -> list[Record]:
        """Those that are not on record already."""
        return records

    def reopen(self, name: str) -> None:  # noqa: B027
        """A person's answer makes what follows new, for the goal or the incident of this name."""

    def corrections(self) -> list[Input]:
        return []

    def ending(self) -> list[Input]:
        """What the core must take when the source has run out."""
        return [] if self.resumable or self.core.t is None else [SourceEnded(self.core.t)]

    def _given_origin(self, first_t: float) -> float | None:
        dated = first_t >= UNIX_TIME
        if self._start is not None:
            return self._start - first_t if dated else self._start
        return 0.0 if dated else self.camera.source.info.started


class RecordingRun(Run):
    """Each goal's records are kept from the step at which an earlier watch of the recording stopped."""

    def __init__(
        self, camera: OpenCamera, start: float | None, ledger: LedgerReader, fingerprint: str
    ) -> None:
        super().__init__(camera, start)
        self.core = Core(fingerprint, camera.plan)
        self._stored_origin = ledger.origin_of(fingerprint, camera.plan.name)
        definitions = {goal.name: goal.definition() for goal in camera.plan.goals}
        self._keys = {
            goal: derive_id(
                "pass", fingerprint, camera.plan.name, camera.settings, definitions.get(goal, goal)
            )
            for goal in camera.goals
        }
        self._on_record = {goal: ledger.progress_of(key) for goal, key in self._keys.items()}
        self._steps = 0
        self._goals: tuple[str, ...] = ()
        self._batched: tuple[tuple[str, ...], int] | None = None
        self._reopened: set[str] = set()

    def begin(self, first_t: float) -> list[Input]:
        known = self._stored_origin, self._given_origin(first_t), time.time()
        return [ClockSync(first_t, first_t + next(origin for origin in known if origin is not None))]

    @property
    def counting(self) -> tuple[str, ...]:
        return self._batched[0] if self._batched else self._goals

    def advance(self) -> bool:
        before = self._goals, self._steps
        if len(self._goals) < len(self._keys):
            self._goals = tuple(goal for goal, steps in self._on_record.items() if self._steps >= steps)
            self.watched_before = not self._goals
        self._steps += 1
        self._batched = before if self._goals != before[0] and before[1] else None
        return self._batched is not None

    def admit(self, records: list[Record]) -> list[Record]:
        return records if len(self._goals) == len(self._keys) else list(filter(self._is_new, records))

    def batch(self, status: CameraStatus, records: list[Record], *, last: bool = False) -> Batch | None:
        (goals, steps), self._batched = self._batched or (self._goals, self._steps), None
        if not (records and (goals or self._reopened)):
            return None
        return Batch(status, goals, records, {self._keys[goal]: steps for goal in goals})

    def reopen(self, name: str) -> None:
        self._reopened.add(name)

    def _is_new(self, record: Record) -> bool:
        if (goal := goal_of(record)) is not None:
            reopened = self._reopened and self._reopened & {goal, derive_id("inc", episode_of(record))}
            return goal in self._goals or bool(reopened)
        return isinstance(record, FramesTaken) or self._steps > max(self._on_record.values())


class StreamRun(Run):
    """A source without an end. If it is resumable, its core is checkpointed with its records."""

    def __init__(self, camera: OpenCamera, start: float | None, ledger: LedgerReader) -> None:
        super().__init__(camera, start)
        self.core, self.resumable = Core(uuid.uuid4().hex, camera.plan), camera.resumable
        self._last = _restored(camera, ledger) if self.resumable else None
        self._covered = self._snapshot_at = float("-inf")
        self._resumed = 0.0, 0.0
        self._clock_offset = 0.0

    def wind(self) -> None:
        """Set a live source's clock. Only the wall clock can say how long the watch was down."""
        now, last = time.time(), self._last and self._last[0]
        t = last.t + max(now - last.at, 0.0) if last else 0.0
        self._resumed, self._clock_offset = (t, now), now - time.monotonic()
        self.camera.source.resume(t)

    def begin(self, first_t: float) -> list[Input]:
        t = self.since = first_t
        inputs: list[Input] = []
        if self._last:
            status, core = self._last
            if _carries_on(status, first_t):
                self.core, self._covered, self.since = core, status.t, status.since
                t = max(first_t, status.t)
                inputs = [Reconfigure(t, self.camera.plan), Blind(t, BlindCause.WATCH_DOWN, since=status.t)]
        self._last = None
        return [ClockSync(t, t + self._origin(first_t)), *inputs]

    def covers(self, t: float) -> bool:
        return t <= self._covered

    def corrections(self) -> list[Input]:
        """A step of the wall clock moves `at`, and nothing else."""
        step = time.time() - time.monotonic() - self._clock_offset
        if abs(step) < CLOCK_STEP or not self.camera.source.info.live or not self.core.origin:
            return []
        self._clock_offset += step
        t = self.core.t or 0.0
        return [ClockSync(t, t + self.core.origin + step)]

    def batch(self, status: CameraStatus, records: list[Record], *, last: bool = False) -> Batch | None:
        if not (records or (last and self.core.t is not None)):
            return None
        snapshot = None
        if self.resumable and (
            last
            or status.t - self._snapshot_at
            >= (TIMED_SNAPSHOT_EVERY if self.core.has_running_timers else SNAPSHOT_EVERY)
            or any(entity.still_since is None for entity in self.core.graph.entities)
            or not all(isinstance(record, FramesTaken | BlindSpell) for record in records)
        ):
            snapshot, self._snapshot_at = self.core.snapshot(), status.t
        return Batch(status, self.camera.goals, records, snapshot=snapshot)

    def _origin(self, first_t: float) -> float:
        if (given := self._given_origin(first_t)) is not None:
            return given
        now, (resumed_t, resumed_at) = time.time(), self._resumed
        on_our_clock = (
            self.camera.source.info.live and 0 <= first_t - resumed_t <= now - resumed_at + CLOCK_STEP
        )
        return resumed_at - resumed_t if on_our_clock else now - first_t


def start_run(camera: OpenCamera, start: float | None, ledger: LedgerReader) -> Run:
    if fingerprint := camera.source.info.fingerprint:
        return RecordingRun(camera, start, ledger, fingerprint)
    return StreamRun(camera, start, ledger)


def _carries_on(last: CameraStatus, first_t: float) -> bool:
    """Dates say which lines were seen. Another clock that is nearer its start than its end has begun anew."""
    if first_t >= UNIX_TIME:
        return first_t >= last.since
    return first_t >= max(last.t - OVERLAP, (last.since + last.t) / 2)


def _restored(camera: OpenCamera, ledger: LedgerReader) -> tuple[CameraStatus, Core] | None:
    checkpoint = ledger.checkpoint_of(camera.plan.name)
    if checkpoint is None or checkpoint[0].source != camera.source.info.name:
        return None
    try:
        return checkpoint[0], Core.restore(checkpoint[1])
    except NewerSnapshotError:
        raise
    except PerceptError as error:
        log.warning("%s starts afresh, since %s", camera.plan.name, error)
        return None
