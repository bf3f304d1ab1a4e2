"""One camera's thread: the frame loop, with its evidence taken and its records sent to the writer."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from percept.capture import Capture
from percept.common.errors import InputError
from percept.common.units import format_duration
from percept.core.core import Core
from percept.core.episodes import EndReason, EpisodeEnded
from percept.core.funnel import Bound
from percept.core.inputs import Assertion, Input, Reconfigure
from percept.core.presence import PresenceReporter
from percept.core.records import Asserted, Fired, FramesTaken, Record
from percept.memory.novelty_rater import NoveltyRater
from percept.runtime.camera import OpenCamera
from percept.runtime.executor import Progress
from percept.runtime.judges import fit_asker
from percept.runtime.loop import Step, apply_input, process_arrival
from percept.runtime.memories import ProcessorCheckpoints
from percept.runtime.recorders import EvidenceRecorder
from percept.runtime.runs import StreamRun, start_run
from percept.runtime.services import CameraServices
from percept.runtime.tracing import TraceRecorder
from percept.sources.feed import FeedItem, feed
from percept.store.history import CameraStatus
from percept.store.previews import PreviewRecorder

if TYPE_CHECKING:
    from percept.judge.scheduling.scheduler import QuestionScheduler

log = logging.getLogger(__name__)

FLUSH_EVERY = 1.0
MAX_BATCH = 2000
STALLED_AFTER = 60.0


class FrameLoop:
    def __init__(
        self, camera: OpenCamera, services: CameraServices, start: float | None, *, clips: bool
    ) -> None:
        """It carries on from all that is stored by now."""
        services.writer.wait_until_stored(until_read=False)
        self.run, self.info = start_run(camera, start, services.ledger), camera.source.info
        self.busy = 0.0
        """The CPU seconds that its loop has used."""
        self.frames = 0
        self.first_t: float | None = None
        self.ran_out = False
        self.stop = threading.Event()
        self.turned_at = time.monotonic()
        """When the loop last came round. It does so several times a second, with frames or without."""
        self._services, self._writer, name = services, services.writer, camera.plan.name
        self._capture = Capture(services.evidence, clips=clips, live=self.info.live)
        self._witness, self._presence = (
            EvidenceRecorder(self._capture, self.core),
            PresenceReporter(self.core),
        )
        self._memories, self._tracing = (
            ProcessorCheckpoints(services.checkpoints, name),
            TraceRecorder(services.traces()),
        )
        self._previewer = PreviewRecorder(services.previews, live=self.info.live)
        self._novelty = NoveltyRater(services.ledger.habits_of(name), self._capture.weigh)
        self._told: tuple[Assertion, ...] = ()
        self._scheduler: QuestionScheduler | None = None
        self._records: list[Record] = []
        self._flushed_at = time.monotonic()
        self._lock = threading.Lock()
        self._unsettled = self._ended = False
        self._evicted = self.core.graph.appearances_evicted

    @property
    def camera(self) -> OpenCamera:
        return self.run.camera

    @property
    def core(self) -> Core:
        return self.run.core

    @property
    def stalled(self) -> bool:
        return self.info.live and not self.ran_out and time.monotonic() - self.turned_at > STALLED_AFTER

    def progress(self, name: str | None = None) -> Progress:
        """From any thread."""
        camera, ended = self.core.plan.name, self._ended
        problems = [*map(str, self.core.health.faults), *["the frame loop has stalled"] * self.stalled]
        return Progress(
            *(camera, name or camera, self.info.fingerprint is not None, self.info),
            *(self.first_t, self.core.t, self.frames, tuple(problems)),
            warnings=tuple(self.camera.source.warnings()) if ended else (),
            watched_before=self.run.watched_before,
            ended=ended and self.ran_out,
        )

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
            step = apply_input(replace(assertion, t=self.core.t), self.core)
            self._keep(step)
            return any(isinstance(record, Asserted) for record in step.records)

    def replan(self, camera: OpenCamera) -> None:
        """From any thread: other zones and goals, on the same source with the same eyes."""
        with self._lock:
            self._flush()
            self.run.camera = camera
            if camera.processor is not None:
                camera.processor.replan(camera.plan)
            if self.core.t is None:
                self.core.step(Reconfigure(0.0, camera.plan))
            else:
                self._give([Reconfigure(self.core.t, camera.plan)])
                self._scheduler = fit_asker(self.run, self._scheduler, self._services)
                self._flush(last=True)

    def watch(self) -> None:
        """Returns when the source has run out, or on `stop`."""
        if isinstance(self.run, StreamRun):
            self.run.wind()
        try:
            with closing(feed(self.camera.source, self._capture.add_packet)) as arrivals:
                for arrival in arrivals:
                    if self.stop.is_set():
                        break
                    with self._lock:
                        self._turn(arrival)
                    if self._unsettled:
                        self._unsettled = False
                        self._writer.wait_until_stored()
                else:
                    self.ran_out = True
        except InputError:
            self._finish()
            raise
        else:
            # After any other error the core may be in mid-step, so its last checkpoint stands.
            self._finish()
        finally:
            self._ended = True
            if self._scheduler:
                self._scheduler.calls.close()
            self._tracing.close(self.core.plan.name)
            self._capture.close(wait=self.ran_out)
            self.camera.source.close()

    def _turn(self, arrival: FeedItem | None) -> None:
        if arrival is not None:
            if self.first_t is None:
                self._begin(arrival.t)
            if not self.run.covers(arrival.t):
                if self._tracing.is_due(arrival.t):
                    self._flush()
                self._advance()
                self._hear()
                self._keep(step := process_arrival(arrival, self.camera.processor, self.core))
                if self._scheduler:
                    self._scheduler.observe(step, self.stop)
        # A recording's verdict belongs to its next step, so one that is stopped while it waits loses none.
        if not self.info.fingerprint:
            self._hear()
        self.turned_at = time.monotonic()
        self._previewer.turn(self.core, self.turned_at)
        if len(self._records) >= MAX_BATCH or self.turned_at - self._flushed_at >= FLUSH_EVERY:
            self._flush()
            self._give(self.run.corrections())
            self._housekeep()
            self.busy = time.thread_time()

    def _begin(self, first_t: float) -> None:
        self.first_t, fresh = first_t, self.core
        inputs = self.run.begin(first_t)
        self._witness, self._presence = (
            EvidenceRecorder(self._capture, self.core),
            PresenceReporter(self.core),
        )
        self._evicted = self.core.graph.appearances_evicted
        self._tracing.mark(self.core)
        if self.core is not fresh and self.camera.processor is not None:
            self._memories.restore(self.camera.processor, self.core.health.faults)
        self._give(inputs)
        self._scheduler = fit_asker(self.run, None, self._services)

    def _hear(self) -> None:
        core = self.core
        told = self._services.assertions().of(core.plan.name, core.run, resumed=self.run.resumable)
        if told is not self._told and core.t is not None:
            known, self._told = set(self._told), told
            self._give(replace(said, t=core.t) for said in told if said not in known)
        if self._scheduler:
            self._give(self._scheduler.verdicts())

    def _finish(self) -> None:
        with self._lock:
            self._ended = True
            if self._scheduler and self.ran_out:
                self._scheduler.calls.wait(self.stop)
            if self.ran_out and (inputs := self.run.ending()):
                self._advance()
                self._hear()
                self._give(inputs)
                self._records += self.run.admit(self._presence.ending())
            elif self._scheduler and not self.info.fingerprint:
                self._give(self._scheduler.last_verdicts())
            self._flush(last=True)
            self._housekeep(last=True)
            self._previewer.end(self.core)

    def _advance(self) -> None:
        if self.run.advance():
            self._flush()

    def _give(self, inputs: Iterable[Input]) -> None:
        for given in inputs:
            self._keep(apply_input(given, self.core))

    def _keep(self, step: Step) -> None:
        self.frames += sum(record.frames for record in step.records if isinstance(record, FramesTaken))
        records = self._witness.attach(self.run.admit(step.records), step.frame)
        records = self._novelty.rate(records, self.core)
        self._records += records + self.run.admit(self._presence.changes(step.records))
        self._tracing.add(step, records)
        self._previewer.see(step.frame)
        for record in records:
            if isinstance(record, Fired):
                self._unsettled = not self.info.live
            elif isinstance(record, EpisodeEnded) and record.episode.ending is EndReason.RECOVERED:
                lasted = format_duration(round(record.episode.duration))
                log.info(
                    "%s: recovered from %s after %s", self.core.plan.name, record.episode.condition, lasted
                )
        if any(isinstance(record, Fired) for record in records):
            self._flush()

    def _flush(self, *, last: bool = False) -> None:
        self._flushed_at = time.monotonic()
        records, self._records, core = self._records, [], self.core
        status = CameraStatus(
            camera=core.plan.name,
            source=self.info.name,
            detector=self.camera.detector,
            live=self.info.live,
            resumable=self.run.resumable,
            run=core.run,
            t=core.t or 0.0,
            origin=core.origin,
            at=time.time(),
            faults=core.health.faults,
            since=self.run.since,
            zones=tuple(core.plan.zones),
            timezone=core.plan.timezone,
        )
        self._tracing.flush(self.camera, core, self.run.counting)
        if batch := self.run.batch(status, records, last=last):
            self._writer.submit(replace(batch, habits=self._novelty.unsaved()))
        before, self._evicted = self._evicted, core.graph.appearances_evicted
        if self._evicted > before and self.run.counting:
            self._writer.reached(core.plan.name, Bound.APPEARANCES, self._evicted - before)

    def _housekeep(self, *, last: bool = False) -> None:
        core = self.core
        if core.t is None:
            return
        if core.plan.zones:
            self._services.occupancy(core.plan.name, core.scene_relations.occupancy())
        if self.run.resumable and self.camera.processor is not None:
            self._memories.keep(self.camera.processor, core.t, now=last)
