"""A running watch, which opens the state and connects the executor, the writer and the dispatcher."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, suppress
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Self

from percept.appearance.gallery import SiteGallery
from percept.common.errors import InputError, PerceptError, suggest
from percept.config import Config
from percept.core.incidents import Incident
from percept.delivery.dispatcher import Dispatcher
from percept.delivery.pictures import MessagePictures
from percept.memory.entity_assertions import earlier_names
from percept.runtime.appearances import AppearanceUpkeep
from percept.runtime.config_file import config_version
from percept.runtime.config_follower import Confirm, OvertakenError
from percept.runtime.evidence_limits import open_evidence, store_limits
from percept.runtime.executor import Executor, ExecutorContext, Progress, Switch, WatchEndedError
from percept.runtime.formats import refuse_newer_state
from percept.runtime.index_sweeper import IndexSweeper
from percept.runtime.judges import JudgeCache
from percept.runtime.loop import FrameLoop
from percept.runtime.memory_sync import MemorySync
from percept.runtime.services import CameraServices
from percept.runtime.state_monitor import StateMonitor
from percept.runtime.summaries import SummaryScheduler
from percept.runtime.thread_executor import ThreadExecutor
from percept.runtime.writer import Writer
from percept.store.checkpoints import CheckpointFiles
from percept.store.database import StoreError
from percept.store.ledger import Ledger
from percept.store.modes import WatchedModes
from percept.store.previews import Previews
from percept.store.questions import Questions, StoredReplies
from percept.store.site import SiteDatabase
from percept.store.state import State
from percept.store.timezone import state_timezone
from percept.trace.chunk_writer import ChunkWriter
from percept.trace.file_writer import TraceFile
from percept.trace.rolling import SegmentStore

log = logging.getLogger(__name__)

DELIVERY_WAIT, DELIVERY_WAIT_ON_STOP = 15.0, 2.0
"""Seconds for which the end of a watch waits for its deliveries. The next start sends what is left."""


class RunningWatch:
    """A watch as the commands drive it. `percept.Watch` is the part that a library's user sees."""

    def __init__(
        self,
        config: Config,
        load: Callable[[], Config],
        executor: Executor,
        state: State,
        record: Path | None = None,
        with_media: bool = False,
        version: str | None = None,
    ) -> None:
        """`version` is that of the config's file, taken before it was read."""
        self.state = state
        self.config_version = version
        self._refusal: str | None = None
        self._config, self._load, self._executor, self._with_media = config, load, executor, with_media
        self.outside_problems: Callable[[], list[str]] = list
        """Returns the problems of whatever drives the watch, such as output that can't be written."""
        _log_warnings(config)
        self._stopped = False
        self._failures: list[Exception] = []
        self._thread: threading.Thread | None = None
        with ExitStack() as stack:
            stack.callback(executor.close)
            refuse_newer_state(state)
            self._monitor = monitor = stack.enter_context(closing(StateMonitor(state)))
            monitor.replace_damaged()
            SiteDatabase(state).copy_arming()
            self._ledger = stack.enter_context(closing(Ledger(state.database, monitor.note_loss)))
            self._evidence = stack.enter_context(
                closing(open_evidence(state, config.evidence, monitor.note_loss))
            )
            stack.enter_context(closing(IndexSweeper(state)))
            self._modes = WatchedModes(state, config.mode_rules)
            pictures = MessagePictures(self._evidence, _draw_chart)
            self._dispatcher = Dispatcher(config, state, pictures, self._ledger.database, self._modes)
            stack.callback(self._dispatcher.close, 0)
            history = config.history
            writer = Writer(self._ledger, self._dispatcher, self._evidence, history.max_size, self._fail)
            self._writer = stack.enter_context(closing(writer))
            self._segments = SegmentStore(state.trace, history.trace_size) if history.trace else None
            self._record = stack.enter_context(closing(TraceFile.named_by_user(record))) if record else None
            Previews(state).begin(config.path, config.cameras)
            self._ledger.apply_config(config.cameras, config.timezone)
            self.gallery = SiteGallery(state, partial(earlier_names, state))
            upkeep = AppearanceUpkeep(lambda: self._config, writer.reached)
            self._memory_sync = MemorySync(state, lambda: self._config, writer.announce, monitor, upkeep)
            summaries = SummaryScheduler(state, lambda: self._config, self._ledger.database, self._dispatcher)
            self._summaries = stack.enter_context(closing(summaries))
            executor.prepare(ExecutorContext(self._services(), self._ledger, writer, self._failures.append))
            stack.callback(monitor.stop)
            monitor.start(self._check_state, self.problems, lambda: self.config_version, self._fail)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def config(self) -> Config:
        return self._config

    @property
    def tz(self) -> tzinfo:
        """The site's time zone."""
        return state_timezone(self.state, self._config.timezone)

    def poll(self, every: float = 0.1) -> Iterator[Incident | None]:
        """Runs the watch. Yields each incident once it is stored, and None after `every` seconds without."""
        if self._thread is not None or self._writer.incidents.exhausted:
            raise PerceptError("a watch runs only once", hint="Call percept.watch() again")
        self._thread = threading.Thread(target=self._run, name="percept-watch", daemon=True)
        self._thread.start()
        try:
            while not self._writer.incidents.exhausted:
                yield self._writer.incidents.get(every)
        finally:
            self.close()
        if self._failures:
            raise self._failures[0]

    def stop(self) -> None:
        """Asks the watch to end, after which `poll` does. Safe in any thread and in a signal handler."""
        self._stopped = True
        self._executor.stop()

    def reload(self, confirm: Confirm | None = None) -> bool:
        """Reads the config again. If it is wrong, this raises and the old one keeps running.

        It returns False if the watch has ended. A `ConfigFollower` gives `confirm`. Only then do recordings
        begin again for new goals, since they wait for the reader of incidents, who may be the caller.
        """
        rewatch, confirm = confirm is not None, confirm or (lambda: None)
        try:
            version = config_version(self._config.path) if self._config.path else None
            config = self._load()
            confirm()
            adopt = partial(self._adopt, config, version, confirm)
            forget = partial(self.forget_cameras, self._config.cameras)
            self._executor.reconfigure(config, Switch(adopt, forget, rewatch))
        except WatchEndedError:
            return False
        except Exception as error:
            confirm()  # The fault of a version that is gone is no longer of interest.
            if not isinstance(error, OvertakenError):
                self.refuse(error)
            raise
        _log_warnings(config)
        log.info("reloaded the config")
        self._monitor.publish()
        return True

    def refuse(self, error: Exception) -> None:
        """Notes why the watch does not run its config file as that is, until a reload succeeds."""
        if self._config.cameras.keys() <= {each.camera for each in self.progress()}:
            problem = f"the config was not reloaded, and the old one keeps running: {error}"
        else:
            problem = f"not every camera is being watched: {error}"
        if problem != self._refusal:
            log.error("%s", problem)
        self._refusal = problem
        self._monitor.publish()

    def _adopt(self, config: Config, version: str | None, confirm: Confirm) -> None:
        confirm()
        self._dispatcher.reconfigure(config)
        self._modes.adopt(config.mode_rules)
        if config.evidence != self._config.evidence:
            self._evidence.set_limits(**store_limits(config.evidence))
        old, new = self._config.history, config.history
        if (old.trace, old.trace_size) != (new.trace, new.trace_size):
            log.warning("'history.trace' and 'history.trace_size' take effect only at the next start")
        self._config, self.config_version = config, version
        self._writer.max_size, self._refusal = config.history.max_size, None

    def forget_cameras(self, earlier: Collection[str]) -> None:
        """Takes the cameras of an earlier config off the pages, unless the present one has them too."""
        self._writer.wait_until_stored(until_read=False)  # A last batch would bring a camera's status back.
        self._ledger.apply_config(self._config.cameras, self._config.timezone, earlier)

    def progress(self) -> list[Progress]:
        """Returns how far each camera, or each of its recordings, has got."""
        return self._executor.progress()

    def problems(self) -> list[str]:
        """Returns what is wrong at present, in words. It is empty while all is well."""
        found = [f"{each.name}: {problem}" for each in self.progress() for problem in each.problems]
        if problem := self._writer.problem:
            found.append(problem.message)
        if cause := self._evidence.problem:
            found.append(f"evidence cannot be stored: {cause}")
        found += filter(None, [self._refusal, self._modes.problem, self._summaries.problem])
        found += [*self._monitor.problems(), *self._memory_sync.all_problems()]
        return found + self._dispatcher.problems() + self.outside_problems()

    def recent_losses(self) -> list[str]:
        """Returns which databases were lost in the last day, in words. The watch has gone on without them."""
        return self._monitor.recent_losses()

    def is_responsive(self) -> bool:
        """Returns whether every live camera's loop is still running. If not, a restart may help."""
        return self._executor.is_responsive()

    def close(self) -> None:
        """Stops, and waits until everything is stored."""
        self.stop()
        self._writer.incidents.close()
        if self._thread is not None:
            self._thread.join()
        self._resources.close()

    def frame_loop(self, camera: str | None) -> FrameLoop:
        """Returns the frame loop of this camera, or of the only one."""
        if not isinstance(self._executor, ThreadExecutor):
            hint = "Use the memory, which reaches every worker"
            raise InputError("the cameras of this watch run in other processes", hint=hint)
        loops = self._executor.loops
        if camera is None and len(loops) == 1:
            return next(iter(loops.values()))
        if camera not in loops:
            problem = (
                f"there is no camera '{camera}'" if camera else "name the camera, since there are several"
            )
            raise InputError(problem, hint=suggest(camera or "", loops))
        return loops[camera]

    def _services(self) -> CameraServices:
        return CameraServices(
            ledger=self._ledger,
            writer=self._writer,
            evidence=self._evidence,
            checkpoints=CheckpointFiles(self.state.checkpoints),
            previews=Previews(self.state),
            questions=Questions(self.state),
            replies=StoredReplies(self.state),
            appearances=self.gallery,
            traces=lambda: ChunkWriter(self._segments, self._record, self._writer.reached),
            judge=JudgeCache(self.state).judge,
            assertions=lambda: self._memory_sync.assertions,
            modes=self._modes.current,
            occupancy=self._dispatcher.occupancy,
        )

    def _check_state(self) -> None:
        """Makes again whatever has been deleted from the state, without waiting for the next write to it."""
        with suppress(StoreError), self._ledger.database.connection():
            pass
        self._evidence.check_index()
        if not self.state.previews.exists():
            Previews(self.state).begin(self._config.path, self._config.cameras)
        self._dispatcher.store_arming_again()
        self._modes.store()

    def _run(self) -> None:
        try:
            self._memory_sync.start()
            self._summaries.start()
            self._executor.work()
            self._summaries.close()
            self._writer.close()
            self._memory_sync.close()
            if self._record and self._with_media:
                self._record.add_media(self._evidence)
            if left := self._dispatcher.close(DELIVERY_WAIT_ON_STOP if self._stopped else DELIVERY_WAIT):
                log.warning("deliveries left for the next start: %d. See them with: percept outbox", left)
            if self._writer.is_storing:
                self._writer.clean_up()
        except Exception as error:
            self._failures.append(error)
        finally:
            self._writer.incidents.close()

    def _fail(self, error: Exception) -> None:
        self._failures.append(error)
        self.stop()


def _draw_chart(summary: dict[str, Any]) -> bytes:
    from percept.explain.summary import chart

    return chart(summary)


def _log_warnings(config: Config) -> None:
    for warning in config.warnings():
        log.warning("%s", warning)
