"""The frame loop: one camera's frames go through its processor and core, and the records to the writer."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from percept.capture import Capture
from percept.common.errors import InputError
from percept.common.units import counted, format_duration
from percept.config import EvidenceConfig
from percept.core.core import Core
from percept.core.episodes import EndReason, EpisodeEnded
from percept.core.funnel import Bound
from percept.core.inputs import Assertion, Input, ModeChange, Reconfigure
from percept.core.modes import ModeTracker
from percept.core.presence import PresenceReporter
from percept.core.records import Asserted, Fired, HeldEdge, Record, Refused, episode_of
from percept.core.sparse import SparseFrames, sparse_warning
from percept.memory.entity_assertions import EntityAssertions
from percept.memory.novelty import NoveltyRater
from percept.runtime.appearances import recogniser_for
from percept.runtime.camera import OpenCamera
from percept.runtime.executor import Progress
from percept.runtime.joined_run import joined_run
from percept.runtime.judges import question_scheduler
from percept.runtime.recorders import EvidenceRecorder, PreviewRecorder, ProcessorCheckpoints, TraceRecorder
from percept.runtime.runs import Batcher, start_run
from percept.runtime.services import CameraServices
from percept.sources.base import Detected, Frame
from percept.sources.feed import FeedItem, feed
from percept.vision.processor import FrameProcessor

if TYPE_CHECKING:
    from percept.judge.scheduling.scheduler import QuestionScheduler

log = logging.getLogger(__name__)

STALLED_AFTER = 60.0
_PASSING_OVER = "passing over input that is dated in time that an earlier watch took"


@dataclass(frozen=True, slots=True)
class Step:
    """The inputs that the core was given for one item, and the records that it returned."""

    inputs: list[Input]
    records: list[Record]
    frame: Frame | None = None


def process_item(item: FeedItem, processor: FrameProcessor | None, core: Core) -> Step:
    """Gives the core one item from a source. `processor` is None for a source without pixels."""
    if not isinstance(item, Frame):
        return apply_input(item.observation if isinstance(item, Detected) else item, core)
    assert processor is not None
    step = Step([], [], item)
    for given in processor.process(item, core.graph):
        step.inputs.append(given)
        step.records.extend(core.step(given))
    return step


def apply_input(given: Input, core: Core) -> Step:
    return Step([given], core.step(given))


class FrameLoop:
    """Watches one camera, continuing from what is stored when the loop is made.

    `watch` runs on the camera's own thread. Any thread may call the other public methods.
    """

    _presence: PresenceReporter
    """Made in `_begin`, since the first item decides whether the core is a new or a restored one."""

    def __init__(
        self, camera: OpenCamera, services: CameraServices, start: float | None, evidence: EvidenceConfig
    ) -> None:
        services.writer.wait_until_stored(until_read=False)
        self.info = camera.source.info
        self.stop = threading.Event()
        self.ran_out = False
        """Whether the source came to its end."""
        self.busy = 0.0
        """The CPU seconds that the loop has used."""

        name, live = camera.plan.name, self.info.live
        self._services = services
        self._run = joined_run(camera, start, services.ledger) or start_run(camera, start, services.ledger)
        self._capture = Capture(services.evidence, evidence, live=live)
        self._evidence = EvidenceRecorder(self._capture)
        self._novelty = NoveltyRater(services.ledger.surprise_model_of(name), self._capture.set_importance)
        self._trace = TraceRecorder(services.traces())
        self._preview = PreviewRecorder(services.previews, live=live)
        self._checkpoints = ProcessorCheckpoints(services.checkpoints, name)
        self._batcher = Batcher(self._run, self._novelty, services.writer)
        self._recogniser = recogniser_for(camera, services)
        self._sparse_frames = SparseFrames()
        self._modes = ModeTracker(recorded=bool(self.info.fingerprint))
        self._questions: QuestionScheduler | None = None
        """None unless a goal asks the judge."""

        self._lock = threading.Lock()
        self._said: EntityAssertions | None = None
        self._assertions: tuple[Assertion, ...] = ()
        self._first_t: float | None = None
        self._ticked_at = time.monotonic()
        self._fired = self._ended = False

    def watch(self) -> None:
        """Runs the loop until the source has run out or `stop` is set."""
        self._run.start_clock()
        try:
            self._loop()
        except InputError:
            self._finish()
            raise
        else:
            # After any other error the core may be in mid-step, so its last checkpoint stands.
            self._finish()
        finally:
            self._close()

    def _loop(self) -> None:
        with closing(feed(self.camera.source, self._capture.add_packet)) as items:
            for item in items:  # A live source that has nothing to give yields None.
                if self.stop.is_set():
                    return
                with self._lock:
                    if item is not None:
                        self._process(item)
                    self._tick()
                if self._fired and not self.info.live:
                    # A recording waits for its reader, whose assertions then apply at the next frame.
                    self._fired = False
                    self._services.writer.wait_until_stored()
        self.ran_out = True

    def _process(self, item: FeedItem) -> None:
        if self._first_t is None:
            if self._run.was_processed(item.t):
                self._pass_over(item)
                return
            self._begin(item.t)
        if isinstance(item, Frame | Detected) and (apart := self._sparse_frames.add(item.t)):
            log.warning("%s: %s", self.core.plan.name, sparse_warning(apart))
        if self._trace.is_due(item.t):
            self._flush()
        self._start_step(item.t)
        step = process_item(item, self.camera.processor, self.core)
        of_the_item = list(step.inputs)
        self._recognise(step)
        self._record(step)
        if self._questions:
            self._questions.observe(Step(of_the_item, step.records, step.frame), self.stop)

    def _recognise(self, step: Step) -> None:
        """Adds to a frame's step what is found out about its entities in time."""
        self._recogniser.observe(step.frame, step.records, self.core)
        for given in self._recogniser.results(self.core):
            records = self.core.step(given)
            self._recogniser.note(records, self.core)
            decided = {episode_of(each) for each in records if isinstance(each, Fired | Refused)}
            step.records[:] = [
                each
                for each in step.records
                if not (isinstance(each, HeldEdge) and episode_of(each) in decided)
            ]
            step.inputs.append(given)
            step.records.extend(records)

    def _pass_over(self, item: FeedItem) -> None:
        if isinstance(item, Frame | Detected):
            if not self._run.passed_over:
                log.info("%s: %s", self.core.plan.name, _PASSING_OVER)
            self._run.passed_over += 1

    def _record(self, step: Step) -> None:
        records = self._run.new_records(step.records)
        records = self._evidence.attach(records, step.frame, self.core)
        records = self._novelty.rate(records, self.core)
        presence = self._run.new_records(self._presence.changes(step.records))
        self._batcher.add(records + presence)
        self._trace.add(step.inputs, records)
        self._preview.add(step.frame)
        _log_recoveries(self.core.plan.name, records)
        if any(isinstance(record, Fired) for record in records):
            self._fired = True
            self._flush()

    def _tick(self) -> None:
        """Does the periodic work. It runs several times a second, with frames or without."""
        # A recording's verdict belongs to its next step, so one that is stopped while it waits loses none.
        if not self.info.fingerprint:
            self._apply_assertions_and_verdicts()
            self._apply(self._recogniser.results(self.core))
        self._ticked_at = time.monotonic()
        self._preview.update(self.core, self._ticked_at)
        if self._batcher.is_due(self._ticked_at):
            self._flush()
            self._apply(self._run.clock_corrections())
            self._publish_counts_and_checkpoint()
            self.busy = time.thread_time()

    def _begin(self, first_t: float) -> None:
        self._first_t, new_core = first_t, self.core
        inputs = self._run.begin(first_t)
        self._presence = PresenceReporter(self.core)
        self._batcher.begin()
        self._trace.snapshot(self.core)
        if self.core is not new_core and self.camera.processor is not None:
            self._checkpoints.restore(self.camera.processor, self.core.health.faults)
        self._apply(inputs)
        self._questions = question_scheduler(self._run, None, self._services)

    def _start_step(self, t: float) -> None:
        if self._run.count_step(t):
            self._flush()
        self._apply_mode(t)
        self._apply_assertions_and_verdicts()

    def _apply_mode(self, t: float) -> None:
        epoch = self.core.origin + t if self.info.fingerprint else time.time()
        if (mode := self._modes.mode(self._services.modes(), epoch)) != self.core.mode:
            self._apply([ModeChange(t, mode)])

    def _apply_assertions_and_verdicts(self) -> None:
        core = self.core
        if (said := self._services.assertions()) is not self._said and self._first_t is not None:
            t = self._first_t if core.t is None else core.t
            self._apply(self._recogniser.settings(core, said.marked.get(core.plan.name, ()), t))
            if core.t is not None:
                assertions = said.of(core.plan.name, core.run, resumed=self._run.resumable)
                applied, self._assertions, self._said = set(self._assertions), assertions, said
                self._apply(replace(each, t=core.t) for each in assertions if each not in applied)
        if self._questions:
            self._apply(self._questions.verdicts())

    def _apply(self, inputs: Iterable[Input]) -> None:
        for given in inputs:
            step = apply_input(given, self.core)
            self._recogniser.note(step.records, self.core)
            self._record(step)

    def _flush(self, *, last: bool = False) -> None:
        self._trace.flush(self.camera, self.core, self._run.counting)
        self._batcher.flush(last=last)

    def _publish_counts_and_checkpoint(self, *, last: bool = False) -> None:
        core = self.core
        if core.t is None:
            return
        if skipped := self._recogniser.take_skipped():
            self._services.writer.reached(core.plan.name, Bound.UNRECOGNISED, skipped)
        occupancy = core.occupancy()
        self._services.occupancy(core.plan.name, replace(occupancy, sees=False) if last else occupancy)
        if self._run.resumable and self.camera.processor is not None:
            self._checkpoints.save(self.camera.processor, core.t, force=last)

    def _finish(self) -> None:
        with self._lock:
            self._ended = True
            self._recogniser.finish(self.core, ended=self.ran_out and not self._run.resumable)
            self._release_held()
            if self._questions and self.ran_out:
                self._questions.wait(self.stop)
            if self.ran_out and (inputs := self._run.final_inputs()):
                self._start_step(inputs[0].t)
                self._apply(inputs)
                self._batcher.add(self._run.new_records(self._presence.ending()))
            elif self._questions and not self.info.fingerprint:
                self._apply(self._questions.last_verdicts())
                self._release_held()  # An edge that has its verdict waits to be recognised next.
            self._flush(last=True)
            self._publish_counts_and_checkpoint(last=True)
            self._preview.end(self.core)

    def _release_held(self) -> None:
        """A recording that is stopped keeps its edges, since its next watch comes to them again."""
        if self.ran_out or not self.info.fingerprint:
            self._apply(self._recogniser.last_results(self.core))

    def _close(self) -> None:
        self._ended = True
        if self._questions:
            self._questions.close()
        self._recogniser.close()
        self._trace.close(self.core.plan.name)
        self._capture.close(wait=self.ran_out)
        self.camera.source.close()

    @property
    def camera(self) -> OpenCamera:
        return self._run.camera

    @property
    def core(self) -> Core:
        return self._run.core

    @property
    def stalled(self) -> bool:
        return self.info.live and not self.ran_out and time.monotonic() - self._ticked_at > STALLED_AFTER

    def progress(self, name: str | None = None) -> Progress:
        camera, ended = self.core.plan.name, self._ended
        problems = [str(fault) for fault in self.core.health.faults]
        if self._recogniser.problem:
            problems.append(self._recogniser.problem)
        if self.stalled:
            problems.append("the frame loop has stalled")
        warnings = list(self.camera.source.warnings()) if ended else []
        if self._run.passed_over and ended:
            warnings.append(f"{camera}: passed over {counted(self._run.passed_over, 'frame')}, as sent again")
        elif self._run.passed_over and self._first_t is None:
            problems.append(_PASSING_OVER)
        return Progress(
            camera=camera,
            name=name or camera,
            recording=self.info.fingerprint is not None,
            info=self.info,
            first_t=self._first_t,
            t=self.core.t,
            frames=self._batcher.frames,
            problems=tuple(problems),
            warnings=tuple(warnings),
            watched_before=self._run.watched_before,
            ended=ended and self.ran_out,
            date=self._run.date,
        )

    @contextmanager
    def paused(self) -> Iterator[Core]:
        """Holds the loop between two frames, and yields its core."""
        with self._lock:
            yield self.core

    def apply_assertion(self, assertion: Assertion) -> bool:
        """Gives the core an assertion as of its latest frame, and returns whether it took effect."""
        with self._lock:
            if self._ended or self.core.t is None:
                return False
            step = apply_input(replace(assertion, t=self.core.t), self.core)
            self._record(step)
            return any(isinstance(record, Asserted) for record in step.records)

    def replan(self, camera: OpenCamera) -> None:
        """Switches to other zones and goals. The source and the processor stay the same."""
        with self._lock:
            self._flush()
            self._run.camera = camera
            if camera.processor is not None:
                camera.processor.replan(camera.plan)
            if self.core.t is None:
                self.core.step(Reconfigure(0.0, camera.plan))
            else:
                self._apply([Reconfigure(self.core.t, camera.plan)])
                self._questions = question_scheduler(self._run, self._questions, self._services)
                self._flush(last=True)


def _log_recoveries(camera: str, records: list[Record]) -> None:
    for record in records:
        if isinstance(record, EpisodeEnded) and record.episode.ending is EndReason.RECOVERED:
            lasted = format_duration(round(record.episode.duration))
            log.info("%s: recovered from %s after %s", camera, record.episode.condition, lasted)
