"""Gives jobs to workers, and moves them when a worker is lost or crowded.

Each assignment has a lease in the database. Only the records sent under a job's current lease are stored.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import tzinfo

from msgspec.structs import replace

from percept.common.errors import InputError, PerceptError
from percept.config import Config
from percept.config.locations import is_live
from percept.core.scene_relations import UNSEEN
from percept.runtime.executor import ExecutorContext, Progress, Switch, WatchEndedError
from percept.runtime.fleet.backend import ProcessBackend, WorkerBackend, WorkerHandle, WorkerLostError
from percept.runtime.fleet.connection import EXCHANGE_TIMEOUT, START_TIMEOUT, WorkerConnection
from percept.runtime.fleet.jobs import CameraJob, Collections, find_collections, jobs_of, remaining
from percept.runtime.fleet.messages import JobReport, JobResult, WorkerSettings
from percept.runtime.fleet.placement import UNMEASURED_COST, JobState, Placement, WorkerSlot
from percept.runtime.processors import check_known_labels
from percept.runtime.thread_executor import RESTART_AFTER
from percept.store.database import StoreError
from percept.store.leases import Leases

log = logging.getLogger("percept.fleet")

ROUND_EVERY = 1.0
BALANCE_EVERY = 30.0
STOP_TIMEOUT = 20.0
"""The seconds that a stopping watch waits for its jobs to end."""
MOST_WORKERS_LOST = 3
"""A recording is given up once this many workers have died while they had it."""
JUDGE_THREADS = 8


def open_fleet(
    config: Config,
    start: float | None,
    cluster: str | None,
    collections: Collections,
    *,
    recorded: bool,
    tz: tzinfo | None = None,
) -> Coordinator:
    """Without a `cluster`, the workers are child processes. `recorded` says that --record was given."""

    def connect(site: str) -> WorkerBackend:
        if cluster is None:
            return ProcessBackend()
        from percept.runtime.fleet.ray.backend import RayBackend

        return RayBackend(cluster, site, config)

    jobs = jobs_of(config, collections, tz)
    readable = [job.camera for job in jobs.values() if not (job.recording and job.recording.damage)]
    if len(readable) > len(set(readable)):
        if start is not None:
            hint = "Each is dated by its tag, its name or its modification time"
            raise InputError("--start can't apply to several recordings of one camera", hint=hint)
        if recorded:
            hint = "Cut one out afterwards with: percept export"
            raise InputError("one trace can't hold several recordings of one camera", hint=hint)
    return Coordinator(config, jobs, start, connect, tz)


class Coordinator:
    """The `Executor` whose cameras run on workers."""

    def __init__(
        self,
        config: Config,
        jobs: dict[str, CameraJob],
        start: float | None,
        connect: Callable[[str], WorkerBackend],
        tz: tzinfo | None = None,
    ) -> None:
        """`connect` is given the state's id, which keeps its workers apart from those of other states."""
        self._config, self._start, self._connect, self._tz = config, start, connect, tz
        self._states = {key: JobState.of(job) for key, job in jobs.items()}
        self._placement, self._lock, self._wake = Placement(), threading.RLock(), threading.Event()
        self._connections: dict[WorkerSlot, WorkerConnection] = {}
        self._outdated: set[str] = set()
        """The keys of the jobs that the config no longer has."""
        self._after_switch: list[Callable[[], None]] = []
        self._claims: dict[tuple[str, str], str] = {}
        self._judge_threads = ThreadPoolExecutor(JUDGE_THREADS, "percept-judge")
        self._stopped_at: float | None = None
        self._backend: WorkerBackend | None = None

    def prepare(self, context: ExecutorContext) -> None:
        self._context, self._leases = context, Leases(context.ledger.database)
        self._earlier_leases = self._leases.all()
        for key, state in self._states.items():
            if (lease := self._earlier_leases.get(key)) and lease.cost not in (0, UNMEASURED_COST):
                state.cost, state.measured = lease.cost, True
            self._skip_finished(state, self._config)
        self._backend = self._connect(self._leases.site())
        self._placement.update_nodes(self._backend.nodes())
        self._placement.check_nodes(self._config, [state.job for state in self._states.values()])
        make_pool = self._backend.pool_factory(self._config)
        self._settings = WorkerSettings(self._config, self._start, make_pool, self._tz)

    def _skip_finished(self, state: JobState, config: Config) -> None:
        if state.job.live:
            return
        if job := remaining(state.job, config, lambda key: bool(self._context.ledger.progress_of(key))):
            state.job = job
        else:
            state.progress = replace(state.progress, watched_before=True)
            state.finish()

    def work(self) -> None:
        assert self._backend is not None
        self._take_over(self._backend.surviving_workers())
        listed_at = balanced_at = time.monotonic()
        while not self._is_over():
            self._wake.clear()
            if (now := time.monotonic()) - listed_at >= ROUND_EVERY:
                listed_at, nodes = now, self._backend.nodes()
                with self._lock:
                    self._placement.update_nodes(nodes)
            with self._lock:
                self._stop_outdated_jobs()
                self._finish_switches()
                if self._stopped_at is None and not self._outdated:
                    self._start_waiting_jobs()
                if now - balanced_at >= BALANCE_EVERY:
                    balanced_at = now
                    self._balance()
            self._wake.wait(ROUND_EVERY)
        self._close_connections()

    def stop(self) -> None:
        self._stopped_at = self._stopped_at or time.monotonic()

    def reconfigure(self, config: Config, switch: Switch) -> None:
        """A job whose settings have changed stops. A camera continues, and a recording begins again."""
        assert self._backend is not None
        jobs = jobs_of(config, find_collections(config), self._tz)
        self._placement.check_nodes(config, list(jobs.values()))
        # A worker would find these faults only once it has stopped the camera.
        for name in (name for name, camera in config.cameras.items() if is_live(camera.source)):
            config.judge_for(name)
            check_known_labels(config, name)
        fresh = {key: JobState.of(job) for key, job in jobs.items()}
        for state in fresh.values():
            self._skip_finished(state, config)
        settings = WorkerSettings(config, self._start, self._backend.pool_factory(config), self._tz)
        with self._lock:
            if self._stopped_at is not None:
                raise WatchEndedError
            switch.before()
            self._config, self._settings = config, settings
            for connection in self._connections.values():
                connection.send_settings(settings)
            self._replace_jobs(fresh)
            self._after_switch.append(switch.after)
            self._finish_switches()
        self._wake.set()

    def _replace_jobs(self, fresh: dict[str, JobState]) -> None:
        for key, state in list(self._states.items()):
            if key not in fresh:
                state.done = True
                self._outdated.add(key)
            elif state.job.live or key in self._outdated:
                state.done, state.job = fresh[key].done, fresh[key].job
                self._outdated.discard(key)
        self._states = fresh | self._states

    def _finish_switches(self) -> None:
        """Forgets the outdated jobs once all have stopped, so that no recording is watched twice at once."""
        if any(self._states[key].token for key in self._outdated):
            return
        if self._outdated:
            self._states = {key: state for key, state in self._states.items() if key not in self._outdated}
            self._claims = {claim: key for claim, key in self._claims.items() if key not in self._outdated}
            self._outdated.clear()
        while self._after_switch:
            self._after_switch.pop(0)()

    def progress(self) -> list[Progress]:
        return [
            replace(state.progress, problems=(state.problem,)) if state.problem else state.progress
            for key, state in self._states.items()
            if key not in self._outdated
        ]

    def is_responsive(self) -> bool:
        return True

    def close(self) -> None:
        self._judge_threads.shutdown(wait=False, cancel_futures=True)
        if self._backend is not None:
            self._backend.close()

    # The connections call the next four methods, each from its own thread.

    def check_lease(self, connection: WorkerConnection, report: JobReport) -> int | None:
        """Also adopts a live camera that is still running under the lease that an earlier writer gave it."""
        with self._lock:
            state, lease = self._states.get(report.job.key), self._earlier_leases.get(report.job.key)
            earlier = lease if lease and lease.token == report.token else None
            if state and earlier and report.job.live and not state.token:
                state.assign(self._slot_of(connection), report.job, report.token)
            if state is None or state.token != report.token:
                return None
            self._earlier_leases.pop(report.job.key, None)
            return earlier.seq if earlier else 0

    def claim(self, job: CameraJob, fingerprint: str) -> bool:
        """Only one job gets each recording, since two copies that are watched at once would both count."""
        with self._lock:
            return self._claims.setdefault((job.camera, fingerprint), job.key) == job.key

    def on_reports(self, reports: list[JobReport]) -> None:
        with self._lock:
            for report in reports:
                state = self._states[report.job.key]
                state.progress = report.progress or state.progress
                if state.progress.frames:
                    state.problem = None
                if report.cost is not None:
                    state.update_cost(report.cost)
                if report.result:
                    self._on_job_ended(state, report.result)

    def on_worker_lost(self, connection: WorkerConnection, error: Exception) -> None:
        if not isinstance(error, WorkerLostError):
            self._context.on_failure(error)
            self.stop()
        with self._lock:
            slot, node = self._slot_of(connection), connection.node_name
            states = [self._states[key] for key in slot.job_keys]
            log.warning("a worker on %s was lost (%s), with %d to move", node, error, len(states))
            for state in states:
                state.release()
                self._context.services.occupancy(state.job.camera, UNSEEN)
                state.workers_lost += 1
                state.problem = f"its worker on {node} was lost"
                if not state.job.live and state.workers_lost >= MOST_WORKERS_LOST:
                    message = f"{state.job.name}: {MOST_WORKERS_LOST} workers died on it"
                    self._give_up(state, PerceptError(message))
            del self._connections[slot]
            self._placement.worker_lost(slot)
        self._wake.set()

    def _slot_of(self, connection: WorkerConnection) -> WorkerSlot:
        return next(slot for slot, each in self._connections.items() if each is connection)

    def _take_over(self, survivors: list[WorkerHandle]) -> None:
        """The live cameras of an earlier writer go on undisturbed, and deliver what they held meanwhile."""
        with self._lock:
            connections = []
            for worker in survivors:
                if slot := self._placement.unused_slot(worker.node_id):
                    connections.append(self._connect_to(worker, slot, EXCHANGE_TIMEOUT))
                else:
                    worker.kill()
        for connection in connections:
            connection.wait_for_first_exchange()
        with self._lock:
            self._earlier_leases = {}
            if adopted := sum(state.token is not None for state in self._states.values()):
                log.info("cameras taken over from the last watch, still running: %d", adopted)

    def _connect_to(self, worker: WorkerHandle, slot: WorkerSlot, first_timeout: float) -> WorkerConnection:
        connection = WorkerConnection(
            worker, slot.node.name, self, self._context.services, self._judge_threads
        )
        self._connections[slot], slot.started = connection, True
        connection.send_settings(self._settings)
        connection.start(first_timeout)
        return connection

    def _start_waiting_jobs(self) -> None:
        assigned = self._placement.assign_waiting(self._config, self._states.values(), self._leases.new_token)
        try:
            self._leases.grant({state.job.key: (state.token, state.cost) for state in assigned})
        except StoreError as error:
            for state in assigned:
                state.release()
                state.problem = str(error)
            return
        for state in assigned:
            self._start_job(state)

    def _start_job(self, state: JobState) -> None:
        assert self._backend and state.slot and state.token and state.running
        if state.slot not in self._connections:
            self._connect_to(self._backend.start_worker(state.slot.node), state.slot, START_TIMEOUT)
        self._connections[state.slot].start_job(state.token, state.running)

    def _stop_outdated_jobs(self) -> None:
        for state in self._states.values():
            if (running := state.running) and not state.stopping:
                unwanted = self._stopped_at is not None or state.done
                changed = running.config_hash != state.job.config_hash
                if unwanted or changed or self._has_become_reachable(running):
                    self._stop_job(state)

    def _has_become_reachable(self, job: CameraJob) -> bool:
        return job.unreachable and bool(self._placement.slots_for(self._config, job))

    def _stop_job(self, state: JobState) -> None:
        assert state.slot and state.token
        state.stopping = True
        self._connections[state.slot].stop_job(state.token)

    def _balance(self) -> None:
        """Stops cameras on crowded workers. They are then placed again, as any waiting job is."""
        running = [state for state in self._states.values() if state.slot and state.job.live]
        self._leases.note_costs({state.job.key: state.cost for state in running})
        for slot, state in self._placement.jobs_to_move(self._config, running):
            log.info("%s moves from a crowded worker on %s", state.job.name, slot.node.name)
            self._stop_job(state)

    def _on_job_ended(self, state: JobState, result: JobResult) -> None:
        job, was_stopped = state.job, state.stopping
        state.release()
        self._wake.set()
        if result.error:
            self._context.services.occupancy(job.camera, UNSEEN)
        if result.error and (result.is_input_error or not job.live):
            self._give_up(state, (InputError if result.is_input_error else PerceptError)(result.error))
        elif result.error:
            log.error("%s failed (%s), and starts again from its checkpoint", job.name, result.error)
            state.problem, state.not_before = result.error, time.monotonic() + RESTART_AFTER
        elif result.ran_out or not was_stopped:
            state.finish()
            if result.ran_out and not job.live and self._context.writer.is_storing:
                self._leases.finish(job.key, job.file_keys)

    def _give_up(self, state: JobState, error: PerceptError) -> None:
        state.problem = str(error)
        state.finish()
        if len(self._states) > 1:
            log.error("%s has stopped, and the others go on: %s", state.job.name, error)
        self._context.on_failure(error)

    def _is_over(self) -> bool:
        with self._lock:
            any_running = any(state.token for state in self._states.values())
            if self._stopped_at is not None:
                return not any_running or time.monotonic() - self._stopped_at > STOP_TIMEOUT
            if any_running or self._after_switch or not all(state.done for state in self._states.values()):
                return False
            self.stop()
            return True

    def _close_connections(self) -> None:
        with self._lock:
            connections = list(self._connections.values())
        for connection in connections:
            connection.close()
        for connection in connections:
            connection.join()
