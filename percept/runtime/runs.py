"""How a camera's run continues earlier ones, and how its records are batched for the writer.

A recording always starts from a new core, and stores only what an earlier watch of it did not.
A stream restores its core from the last checkpoint.
"""

from __future__ import annotations

import logging
import time
import uuid
from abc import ABC, abstractmethod

from msgspec.structs import replace

from percept.common.errors import PerceptError
from percept.common.ids import derive_id
from percept.common.times import UNIX_TIME
from percept.core.core import Core
from percept.core.funnel import Bound
from percept.core.inputs import Blind, BlindCause, ClockSync, Input, Reconfigure, SourceEnded
from percept.core.records import BlindSpell, FramesTaken, Record, episode_of, goal_of
from percept.core.snapshot import NewerSnapshotError
from percept.memory.novelty import NoveltyRater
from percept.runtime.camera import OpenCamera
from percept.runtime.services import BatchSink, LedgerReader
from percept.sources.base import DateBasis, RecordingDate
from percept.store.history import CameraStatus, outline_of
from percept.store.ledger import Batch

log = logging.getLogger(__name__)

FLUSH_EVERY = 1.0
MAX_BATCH = 2000
"""Records after which a batch is flushed early."""
SNAPSHOT_EVERY = 60.0
TIMED_SNAPSHOT_EVERY = 3.0
"""Shorter while a goal times a quiet scene, since a crash loses the time watched since the last snapshot."""
CLOCK_STEP = 1.0
"""The smallest jump of the wall clock, in seconds, that is corrected for."""
OVERLAP = 300.0
"""How many seconds before its last line a stream without Unix times may restart and still be the same run.

It is also the most input that one wrongly dated line can cause a later watch to pass over.
"""
_ROUNDING = 0.001
_TICKS = 1_000_000
"""A recording's progress in time is stored as a whole number, with this many to the second."""


class Run(ABC):
    """One core's life: a pass over a recording, or a stream over all of its restarts."""

    core: Core
    since = 0.0
    """A stream's first `t`, over all of its restarts."""
    resumable = False
    """Whether a later watch restores this core."""
    watched_before = False
    """Whether an earlier watch has stored all that this one has found so far."""
    passed_over = 0
    """How many frames were not taken, since an earlier watch of the stream had."""
    date: RecordingDate | None = None
    """The date that a recording has been given, once it has begun."""

    def __init__(self, camera: OpenCamera, start: float | None) -> None:
        self.camera, self._start = camera, start

    def start_clock(self) -> None:  # noqa: B027
        """Tells the source, before it is read, at which `t` to continue."""

    @abstractmethod
    def begin(self, first_t: float) -> list[Input]:
        """Returns the inputs that come before the first item. It may replace `core` with a restored one."""

    @abstractmethod
    def make_batch(self, status: CameraStatus, records: list[Record], *, last: bool = False) -> Batch | None:
        """Returns the batch that stores these records, or None if there is nothing to store."""

    @property
    def counting(self) -> tuple[str, ...]:
        """The goals for which no earlier watch has stored the next batch."""
        return self.camera.goals

    def was_processed(self, t: float) -> bool:
        """Returns whether an item with this time was processed before a restart. Ask until one was not."""
        return False

    def count_step(self, t: float) -> bool:
        """Counts the next item, and returns whether the records so far must be flushed before it."""
        return False

    def new_records(self, records: list[Record]) -> list[Record]:
        """Returns the records that an earlier watch has not stored."""
        return records

    def reopen(self, name: str) -> None:  # noqa: B027
        """Treats the later records of this goal or incident as new, since a person's answer changes them."""

    def clock_corrections(self) -> list[Input]:
        """Returns the input that follows a jump of the wall clock, which moves `at` and nothing else."""
        return []

    def final_inputs(self) -> list[Input]:
        """Returns the inputs that close the core's episodes when the source has run out."""
        return [] if self.resumable or self.core.t is None else [SourceEnded(self.core.t)]

    def _recording_clock(self, first_t: float, stored_origin: float | None) -> ClockSync:
        """Returns the input that dates a recording, and notes in `date` what it goes by."""
        origin = next(
            each for each in (stored_origin, self._given_origin(first_t), time.time()) if each is not None
        )
        self.date = self.camera.source.info.date
        if self._start is not None:
            self.date = RecordingDate(origin, DateBasis.GIVEN)
        if self.date and stored_origin is not None and stored_origin != self._given_origin(first_t):
            self.date = RecordingDate(origin, DateBasis.STORED)
        return ClockSync(first_t, first_t + origin)

    def _given_origin(self, first_t: float) -> float | None:
        """Returns the wall-clock time at which `t` was 0, if `--start` or the source says so."""
        dated = first_t >= UNIX_TIME
        if self._start is not None:
            return self._start - first_t if dated else self._start
        return 0.0 if dated else self.camera.source.info.started


class RecordingRun(Run):
    """A pass over a recording. Each goal's records are stored from the step where an earlier pass stopped."""

    def __init__(
        self, camera: OpenCamera, start: float | None, ledger: LedgerReader, fingerprint: str, *aliases: str
    ) -> None:
        """Progress is also read and kept under the `aliases`, which are other fingerprints of the file."""
        super().__init__(camera, start)
        self.core = Core(fingerprint, camera.plan)
        self._stored_origin = ledger.origin_of(fingerprint, camera.plan.name)
        definitions = {goal.name: goal.definition() for goal in camera.plan.goals}

        def keys(goal: str, *settings: object) -> set[str]:
            what = camera.plan.name, settings, definitions.get(goal, goal)
            return {derive_id("pass", each, *what) for each in (fingerprint, *aliases)}

        def stored(keys: set[str]) -> int:
            return max(map(ledger.progress_of, keys))

        self._progress_keys: dict[str, set[str]] = {}
        self._time_keys: dict[str, set[str]] = {}
        self._stored_steps: dict[str, int] = {}
        self._stored_times: dict[str, int] = {}
        """How far a pass at another `fps` got, if further. It has other steps, so that is kept as a time."""
        for goal in camera.goals:
            steps = self._progress_keys[goal] = keys(goal, camera.fps, *camera.settings)
            self._stored_steps[goal] = stored(steps | keys(goal, camera.fps, *camera.released_settings))
            at_this_fps = keys(goal, "time", camera.fps, *camera.settings)
            at_any_fps = keys(goal, "time", *camera.settings)
            self._time_keys[goal] = at_this_fps | at_any_fps
            furthest = stored(at_any_fps)
            self._stored_times[goal] = furthest if furthest > stored(at_this_fps) else 0
        self._steps = self._time = 0
        self._first_t = 0.0
        self._goals: tuple[str, ...] = ()
        """The goals for which this pass has got beyond what is stored."""
        self._unflushed: tuple[tuple[str, ...], int, int] | None = None
        """The goals, the step count and the time of records that must be flushed before the goals change."""
        self._reopened: set[str] = set()

    def begin(self, first_t: float) -> list[Input]:
        self._first_t = first_t
        return [self._recording_clock(first_t, self._stored_origin)]

    @property
    def counting(self) -> tuple[str, ...]:
        return self._unflushed[0] if self._unflushed else self._goals

    def count_step(self, t: float) -> bool:
        before = self._goals, self._steps, self._time
        self._time = round((t - self._first_t) * _TICKS) + 1
        if len(self._goals) < len(self._progress_keys):
            self._goals = tuple(
                goal
                for goal, steps in self._stored_steps.items()
                if self._steps >= steps and self._time > self._stored_times[goal]
            )
            self.watched_before = not self._goals
        self._steps += 1
        self._unflushed = before if self._goals != before[0] and before[1] else None
        return self._unflushed is not None

    def new_records(self, records: list[Record]) -> list[Record]:
        if len(self._goals) == len(self._progress_keys):
            return records
        return list(filter(self._is_new, records))

    def make_batch(self, status: CameraStatus, records: list[Record], *, last: bool = False) -> Batch | None:
        goals, steps, reached = self._unflushed or (self._goals, self._steps, self._time)
        self._unflushed = None
        if not ((records and (goals or self._reopened)) or (last and goals)):
            return None
        if last and self.camera.fps:
            reached += round(2 * _TICKS / self.camera.fps)  # The frames left out after the last one taken.
        progress = {key: steps for goal in goals for key in self._progress_keys[goal]}
        progress |= {key: reached for goal in goals for key in self._time_keys[goal]}
        return Batch(status, goals, records, progress)

    def reopen(self, name: str) -> None:
        self._reopened.add(name)

    def _is_new(self, record: Record) -> bool:
        if (goal := goal_of(record)) is not None:
            reopened = self._reopened and self._reopened & {goal, derive_id("inc", episode_of(record))}
            return goal in self._goals or bool(reopened)
        return isinstance(record, FramesTaken)


class StreamRun(Run):
    """A source without an end. If it is resumable, its core is checkpointed with its records."""

    def __init__(self, camera: OpenCamera, start: float | None, ledger: LedgerReader) -> None:
        super().__init__(camera, start)
        self.core, self.resumable = Core(uuid.uuid4().hex, camera.plan), camera.resumable
        self._checkpoint = _load_checkpoint(camera, ledger) if self.resumable else None
        self._snapshot_at = float("-inf")
        self._gaps: list[tuple[float, float]] = []
        """The long stretches of `t` before the checkpoint that the run did not watch."""
        if self._checkpoint and not camera.source.info.live:
            last = self._checkpoint[0]
            self._gaps = [
                (since - last.origin, until - last.origin)
                for since, until in ledger.gaps_in(last.run, last.camera)
                if until - since > OVERLAP
            ]
        self._resumed = 0.0, 0.0
        """The `t` at which the source was told to continue, and the wall-clock time then."""
        self._clock_offset = 0.0

    def start_clock(self) -> None:
        # Only the wall clock can say how long the watch was down.
        now, last = time.time(), self._checkpoint and self._checkpoint[0]
        t = last.t + max(now - last.at, 0.0) if last else 0.0
        self._resumed, self._clock_offset = (t, now), now - time.monotonic()
        self.camera.source.resume(t)

    def begin(self, first_t: float) -> list[Input]:
        t = self.since = first_t
        inputs: list[Input] = []
        if self._checkpoint and not self._is_in_gap(first_t):
            status, core = self._checkpoint
            if _continues(status, first_t):
                self.core, self.since = core, status.since
                t = status.t if self.passed_over else max(first_t, status.t)
                inputs = [Reconfigure(t, self.camera.plan), Blind(t, BlindCause.WATCH_DOWN, since=status.t)]
        self._checkpoint = None
        return [ClockSync(t, t + self._origin(first_t)), *inputs]

    def was_processed(self, t: float) -> bool:
        last = self._checkpoint[0] if self._checkpoint else None
        return last is not None and t <= last.t and _continues(last, t) and not self._is_in_gap(t)

    def _is_in_gap(self, t: float) -> bool:
        """Whether `t` lies in time that the run jumped over, as after a line that was dated far ahead.

        The core can't go back to it, so a new run begins.
        """
        return any(since + _ROUNDING < t < until - OVERLAP for since, until in self._gaps)

    def clock_corrections(self) -> list[Input]:
        step = time.time() - time.monotonic() - self._clock_offset
        if abs(step) < CLOCK_STEP or not self.camera.source.info.live or not self.core.origin:
            return []
        self._clock_offset += step
        t = self.core.t or 0.0
        return [ClockSync(t, t + self.core.origin + step)]

    def make_batch(self, status: CameraStatus, records: list[Record], *, last: bool = False) -> Batch | None:
        if not (records or (last and self.core.t is not None)):
            return None
        snapshot = None
        if self.resumable and (last or self._needs_snapshot(status.t, records)):
            snapshot, self._snapshot_at = self.core.snapshot(), status.t
        return Batch(status, self.camera.goals, records, snapshot=snapshot)

    def _needs_snapshot(self, t: float, records: list[Record]) -> bool:
        every = TIMED_SNAPSHOT_EVERY if self.core.has_running_timers else SNAPSHOT_EVERY
        return (
            t - self._snapshot_at >= every
            or any(entity.still_since is None for entity in self.core.graph.entities)
            or not all(isinstance(record, FramesTaken | BlindSpell) for record in records)
        )

    def _origin(self, first_t: float) -> float:
        if (given := self._given_origin(first_t)) is not None:
            return given
        now, (resumed_t, resumed_at) = time.time(), self._resumed
        on_our_clock = (
            self.camera.source.info.live and 0 <= first_t - resumed_t <= now - resumed_at + CLOCK_STEP
        )
        return resumed_at - resumed_t if on_our_clock else now - first_t


def start_run(camera: OpenCamera, start: float | None, ledger: LedgerReader) -> Run:
    """Returns the kind of run that the camera's source needs. `start` is when a recording began."""
    if fingerprint := camera.source.info.fingerprint:
        return RecordingRun(camera, start, ledger, fingerprint)
    return StreamRun(camera, start, ledger)


def _continues(last: CameraStatus, first_t: float) -> bool:
    """Returns whether a stream that starts at `first_t` continues the last run.

    Unix times say which lines were seen. Any other clock that is nearer to the run's start than to its end
    has been reset.
    """
    if first_t >= UNIX_TIME:
        return first_t >= last.since
    return first_t >= max(last.t - OVERLAP, (last.since + last.t) / 2)


def _load_checkpoint(camera: OpenCamera, ledger: LedgerReader) -> tuple[CameraStatus, Core] | None:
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


class Batcher:
    """Collects a run's records, and submits them to the writer in batches."""

    def __init__(self, run: Run, novelty: NoveltyRater, writer: BatchSink) -> None:
        self.frames = 0
        """How many frames the records so far stand for."""
        self._run, self._novelty, self._writer = run, novelty, writer
        self._records: list[Record] = []
        self._flushed_at = time.monotonic()
        self._evicted = self._passed_over = 0

    def begin(self) -> None:
        """Call it once the run has its core. What a restored core evicted earlier is counted already."""
        self._evicted = self._run.core.graph.appearances_evicted

    def add(self, records: list[Record]) -> None:
        self.frames += sum(record.frames for record in records if isinstance(record, FramesTaken))
        self._records += records

    def is_due(self, now: float) -> bool:
        return len(self._records) >= MAX_BATCH or now - self._flushed_at >= FLUSH_EVERY

    def flush(self, *, last: bool = False) -> None:
        """Submits the records. With `last`, a resumable run's batch always has a snapshot of the core."""
        run, records = self._run, self._records
        self._records, self._flushed_at = [], time.monotonic()
        if batch := run.make_batch(self._status(), records, last=last):
            self._writer.submit(replace(batch, surprise_model=self._novelty.unsaved()))
        if passed_over := run.passed_over - self._passed_over:
            self._passed_over += passed_over
            self._writer.reached(run.core.plan.name, Bound.RESENT, passed_over)
        before, self._evicted = self._evicted, run.core.graph.appearances_evicted
        if self._evicted > before and run.counting:
            self._writer.reached(run.core.plan.name, Bound.APPEARANCES, self._evicted - before)

    def _status(self) -> CameraStatus:
        core, camera = self._run.core, self._run.camera
        return CameraStatus(
            camera=core.plan.name,
            source=camera.source.info.name,
            detector=camera.detector,
            live=camera.source.info.live,
            resumable=self._run.resumable,
            run=core.run,
            t=core.t or 0.0,
            origin=core.origin,
            at=time.time(),
            faults=core.health.faults,
            since=self._run.since,
            zones=tuple(core.plan.zones),
            timezone=core.plan.timezone,
            plan=outline_of(core.plan),
        )
