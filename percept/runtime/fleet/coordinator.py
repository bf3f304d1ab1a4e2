"""Gives jobs to workers, and to others when those are lost. A lease says whose records count."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from percept.common.errors import InputError, PerceptError
from percept.config import Config
from percept.runtime.executor import ExecutorContext, Progress
from percept.runtime.fleet.backend import WorkerBackend, WorkerHandle, WorkerLostError
from percept.runtime.fleet.connection import LOST_AFTER, WorkerConnection
from percept.runtime.fleet.jobs import jobs_of
from percept.runtime.fleet.messages import JobReport, JobResult, WorkerSettings
from percept.runtime.fleet.placement import WorkerSlot
from percept.runtime.fleet.roster import UNMEASURED, JobState
from percept.runtime.fleet.seating import Placement
from percept.runtime.thread_executor import RESTART_AFTER
from percept.store.database import StoreError
from percept.store.leases import Leases

log = logging.getLogger("percept.fleet")

ROUND = 1.0
BALANCE_EVERY = 30.0
DRAIN_WITHIN = 20.0
MOST_DEATHS = 3
"""A recording that has ended so many workers is given up."""


class Coordinator:
    def __init__(self, config: Config, start: float | None, connect: Callable[[str], WorkerBackend]) -> None:
        """`connect` takes the state's identity."""
        self._config, self._start, self._connect = config, start, connect
        self._duties = {key: JobState.of(job) for key, job in jobs_of(config).items()}
        self._seating, self._lock, self._wake = Placement(), threading.RLock(), threading.Event()
        self._liaisons: dict[WorkerSlot, WorkerConnection] = {}
        self._claims: dict[tuple[str, str], str] = {}
        self._judging = ThreadPoolExecutor(8, "percept-judge")
        self._stopped_at: float | None = None
        self._hosts: WorkerBackend | None = None

    def prepare(self, place: ExecutorContext) -> None:
        self._place, self._leases = place, Leases(place.ledger)
        self._earlier = self._leases.all()
        for key, duty in self._duties.items():
            if key in self._earlier and self._earlier[key].cost not in (0, UNMEASURED):
                duty.cost, duty.measured = self._earlier[key].cost, True
            if duty.job.path is not None and place.ledger.progress_of(key):
                duty.done, duty.progress = True, replace(duty.progress, watched_before=True, ended=True)
        self._hosts = self._connect(self._leases.site())
        self._seating.update(self._hosts.nodes())
        self._seating.check(self._config, [duty.job for duty in self._duties.values()])
        self._settings = WorkerSettings(self._config, self._start, self._hosts.detectors(self._config))

    def work(self) -> None:
        assert self._hosts is not None
        self._take_over(self._hosts.survivors())
        surveyed = balanced = time.monotonic()
        while not self._is_over():
            self._wake.clear()
            if (now := time.monotonic()) - surveyed >= ROUND:
                surveyed, nodes = now, self._hosts.nodes()
                with self._lock:
                    self._seating.update(nodes)
            with self._lock:
                self._recall_outdated()
                if self._stopped_at is None:
                    self._place_waiting()
                if now - balanced >= BALANCE_EVERY:
                    balanced = now
                    self._balance()
            self._wake.wait(ROUND)
        self._dismiss_all()

    def stop(self) -> None:
        self._stopped_at = self._stopped_at or time.monotonic()

    def reconfigure(self, config: Config, also: Callable[[], None]) -> None:
        """A camera that has changed stops, and starts again from its checkpoint."""
        assert self._hosts is not None
        streams = {key: job for key, job in jobs_of(config).items() if job.path is None}
        self._seating.check(config, list(streams.values()))
        if any(duty.job.path and not duty.done for duty in self._duties.values()):
            raise InputError("recordings are still being watched", hint="Stop the watch, and start it again")
        settings = WorkerSettings(config, self._start, self._hosts.detectors(config))
        also()
        with self._lock:
            self._config, self._settings = config, settings
            for liaison in self._liaisons.values():
                liaison.order(lambda orders: setattr(orders, "settings", settings))
            for key, duty in self._duties.items():
                duty.done, duty.job = key not in streams, streams.get(key, duty.job)
            self._duties = {key: JobState.of(job) for key, job in streams.items()} | self._duties
        self._wake.set()

    def progress(self) -> list[Progress]:
        duties = [duty for duty in self._duties.values() if duty.job.camera in self._config.cameras]
        return [replace(d.progress, problems=(d.trouble,)) if d.trouble else d.progress for d in duties]

    def is_responsive(self) -> bool:
        return True

    def close(self) -> None:
        self._judging.shutdown(wait=False, cancel_futures=True)
        if self._hosts is not None:
            self._hosts.close()

    def honours(self, liaison: WorkerConnection, report: JobReport) -> int | None:
        with self._lock:
            duty, lease = self._duties.get(report.job.key), self._earlier.get(report.job.key)
            if duty and lease and lease.token == report.token and report.job.path is None and not duty.token:
                seat = next(seat for seat, each in self._liaisons.items() if each is liaison)
                duty.assign(seat, report.job, report.token)
            if duty is None or duty.token != report.token:
                return None
            self._earlier.pop(report.job.key, None)
            return lease.seq if lease and lease.token == report.token else 0

    def claim(self, report: JobReport, fingerprint: str) -> bool:
        """Two copies of one recording, watched at once, would both be counted."""
        with self._lock:
            return self._claims.setdefault((report.job.camera, fingerprint), report.job.key) == report.job.key

    def hear(self, liaison: WorkerConnection, reports: list[JobReport]) -> None:
        with self._lock:
            for report in reports:
                duty = self._duties[report.job.key]
                duty.progress = report.progress or duty.progress
                if duty.progress.frames:
                    duty.trouble = None
                if report.cost is not None:
                    duty.measure(report.cost)
                if report.ending:
                    self._ended(duty, report.ending)

    def lose(self, liaison: WorkerConnection, error: Exception) -> None:
        if not isinstance(error, WorkerLostError):
            self._place.on_failure(error)
            self.stop()
        with self._lock:
            seat = next(seat for seat, each in self._liaisons.items() if each is liaison)
            duties = [self._duties[key] for key in seat.jobs]
            log.warning("a worker on %s was lost (%s), with %d to move", liaison.node, error, len(duties))
            for duty in duties:
                duty.release()
                duty.deaths, duty.trouble = duty.deaths + 1, f"its worker on {liaison.node} was lost"
                if duty.job.path is not None and duty.deaths >= MOST_DEATHS:
                    self._give_up(duty, PerceptError(f"{duty.job.name}: {MOST_DEATHS} workers died on it"))
            del self._liaisons[seat]
            self._seating.vacate(seat)
        self._wake.set()

    def _take_over(self, survivors: list[WorkerHandle]) -> None:
        """Live cameras of an earlier writer go on undisturbed, and deliver what they held meanwhile."""
        with self._lock:
            liaisons = []
            for hand in survivors:
                if seat := self._seating.free_on(hand.node):
                    liaisons.append(self._engage(seat, hand, LOST_AFTER))
                else:
                    hand.dismiss()
        for liaison in liaisons:
            liaison.has_answered.wait()
        with self._lock:
            self._earlier = {}
            if taken := sum(duty.token is not None for duty in self._duties.values()):
                log.info("cameras taken over from the last watch, still running: %d", taken)

    def _engage(
        self, seat: WorkerSlot, hand: WorkerHandle, start_within: float | None = None
    ) -> WorkerConnection:
        liaison = self._liaisons[seat] = WorkerConnection(
            hand, seat.node.name, self, self._place, self._judging
        )
        seat.started, liaison.start_within = True, start_within or liaison.start_within
        liaison.order(lambda orders: setattr(orders, "settings", self._settings))
        liaison.start()
        return liaison

    def _place_waiting(self) -> None:
        placed = self._seating.place(self._config, self._duties.values(), self._leases.new_token)
        try:
            self._leases.grant({duty.job.key: (duty.token, duty.cost) for duty in placed})
        except StoreError as error:
            for duty in placed:
                duty.release()
                duty.trouble = str(error)
            return
        for duty in placed:
            self._hand_over(duty)

    def _hand_over(self, duty: JobState) -> None:
        assert self._hosts and duty.seat and duty.token and duty.running
        begin = {duty.token: duty.running}
        liaison = self._liaisons.get(duty.seat) or self._engage(duty.seat, self._hosts.hire(duty.seat.node))
        liaison.order(lambda orders: orders.begin.update(begin))

    def _recall_outdated(self) -> None:
        for duty in self._duties.values():
            if (job := duty.running) and not duty.stopping:
                unwanted = self._stopped_at is not None or duty.done or job.terms != duty.job.terms
                if unwanted or (job.unreachable and self._seating.open_to(self._config, duty)):
                    self._recall(duty)

    def _recall(self, duty: JobState) -> None:
        assert duty.seat and duty.token
        duty.stopping, token = True, duty.token
        self._liaisons[duty.seat].order(lambda orders: orders.stop.append(token))

    def _balance(self) -> None:
        """A camera that is recalled is placed again as any other is."""
        running = [duty for duty in self._duties.values() if duty.seat and duty.job.path is None]
        self._leases.note_costs({duty.job.key: duty.cost for duty in running})
        for seat, duty in self._seating.to_move(self._config, running):
            log.info("%s moves from a crowded worker on %s", duty.job.name, seat.node.name)
            self._recall(duty)

    def _ended(self, duty: JobState, ending: JobResult) -> None:
        job, recalled = duty.job, duty.stopping
        duty.release()
        self._wake.set()
        if ending.error and (ending.input_is_wrong or job.path is not None):
            self._give_up(duty, (InputError if ending.input_is_wrong else PerceptError)(ending.error))
        elif ending.error:
            log.error("%s failed (%s), and starts again from its checkpoint", job.name, ending.error)
            duty.trouble, duty.not_before = ending.error, time.monotonic() + RESTART_AFTER
        elif ending.ran_out or not recalled:
            duty.done, duty.progress = True, replace(duty.progress, ended=True)
            if ending.ran_out and job.path is not None and self._place.writer.is_storing:
                self._leases.finish(job.key)

    def _give_up(self, duty: JobState, error: PerceptError) -> None:
        duty.done, duty.trouble, duty.progress = True, str(error), replace(duty.progress, ended=True)
        if len(self._duties) > 1:
            log.error("%s has stopped, and the others go on: %s", duty.job.name, error)
        self._place.on_failure(error)

    def _is_over(self) -> bool:
        with self._lock:
            running = any(duty.token for duty in self._duties.values())
            if self._stopped_at is not None:
                return not running or time.monotonic() - self._stopped_at > DRAIN_WITHIN
            return not running and all(duty.done for duty in self._duties.values())

    def _dismiss_all(self) -> None:
        with self._lock:
            liaisons = list(self._liaisons.values())
        for liaison in liaisons:
            liaison.dismiss()
        for liaison in liaisons:
            liaison.join()
