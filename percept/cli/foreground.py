"""The main thread's part in a watch: printing incidents, taking signals and telling systemd."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from percept.cli.background import BackgroundOutput, logs_in_background
from percept.cli.dates import log_dates
from percept.cli.incident_line import incident_line
from percept.cli.output import say, say_json, state_flag
from percept.cli.progress import progress_bars
from percept.cli.signals import reload_requests, stop_on_signals
from percept.common.errors import PerceptError
from percept.common.units import counted, format_duration
from percept.core.incidents import Incident
from percept.runtime.monitoring import Systemd
from percept.runtime.watch import RunningWatch
from percept.store.state import State

log = logging.getLogger(__name__)

READER_WAIT = 2.0
"""Seconds for which a stream waits for a reader of its output that has fallen far behind."""


@dataclass(frozen=True)
class Foreground:
    """Runs one watch after another on the main thread."""

    as_json: bool
    output: BackgroundOutput
    logs: BackgroundOutput
    systemd: Systemd
    signals: list[int]
    """The signals that have asked for a stop."""
    reload_requested: Callable[[], bool]
    reload: Callable[[], None]

    def tick(self, *, responsive: bool = True) -> None:
        """Passes on a SIGHUP and feeds the watchdog. Call it several times a second."""
        if self.reload_requested():
            self.systemd.reloading()
            self.reload()
            self.systemd.ready()
        if responsive:
            self.systemd.alive()

    def run(self, running: RunningWatch) -> Incident | None:
        """Runs a watch to its end, printing as it goes. Returns the last incident."""
        began, fired, latest = time.monotonic(), 0, None
        running.outside_problems = lambda: self.output.problems() + self.logs.problems()
        with running, progress_bars() as show:
            if streams := [each.camera for each in running.progress() if not each.recording]:
                named = ", ".join(streams) if len(streams) <= 12 else counted(len(streams), "camera")
                log.info("Watching %s. Ctrl-C stops it.", named)
            config, files = None, set[str]()
            for incident in running.poll():
                if incident is not None:
                    if running.config is not config or incident.camera not in (*files, *streams):
                        config, parts = running.config, running.progress()
                        files = {each.camera for each in parts if each.recording}
                        streams = [each.camera for each in parts if not each.recording]
                    fired, latest = fired + 1, incident
                    self._print(incident, running, recorded=incident.camera in files, wait=not streams)
                with suppress(OSError):
                    show(running.progress)
                self.tick(responsive=running.is_responsive())
        _log_summary(running, fired, time.monotonic() - began, stopped=bool(self.signals))
        return latest

    def _print(self, incident: Incident, running: RunningWatch, *, recorded: bool, wait: bool) -> None:
        if self.as_json:
            line = partial(say_json, incident.to_json())
        else:
            line = partial(say, incident_line(incident, recorded=recorded, tz=running.tz))
        self.output.put(line, None if wait else READER_WAIT)


@contextmanager
def foreground(
    state: State, as_json: bool, stop: Callable[[], None], reload: Callable[[], None]
) -> Iterator[Foreground]:
    """Calls `stop` at Ctrl-C or SIGTERM, and `reload` at SIGHUP. It raises at the end if output was lost."""
    systemd = Systemd()
    with (
        logs_in_background() as logs,
        closing(BackgroundOutput("the output")) as output,
        stop_on_signals(stop) as signals,
        reload_requests() as reload_requested,
    ):
        systemd.ready()
        yield Foreground(as_json, output, logs, systemd, signals, reload_requested, reload)
        systemd.stopping()
    if isinstance(output.error, BrokenPipeError):
        raise output.error
    if output.lost:
        hint = f"See them with: percept incidents{state_flag(state.folder)}"
        raise PerceptError(f"{counted(output.lost, 'incident')} may be missing from the output", hint=hint)


def _log_summary(running: RunningWatch, fired: int, seconds: float, *, stopped: bool) -> None:
    parts = running.progress()
    log_dates(parts, running.tz)
    for warning in (warning for part in parts for warning in part.warnings):
        log.warning("%s", warning)
    if before := [part.info.name if part.info else part.name for part in parts if part.watched_before]:
        named = f"{before[0]} was" if len(before) == 1 else f"{len(before):,} recordings were"
        log.info(
            "%s watched into this state before, so %s nothing.",
            named,
            "they add" if before[1:] else "it adds",
        )
    frames = sum(part.frames for part in parts)
    footage = sum((part.t or 0.0) - (part.first_t or 0.0) for part in parts)
    log.info(
        "%s",
        f"{'Stopped after' if stopped else 'Watched'} {counted(frames, 'frame')}"
        f" ({format_duration(round(footage, 1))}{' in all' if parts[1:] else ''})"
        f" in {format_duration(round(seconds, 1))}:"
        f" {counted(fired, 'new incident')}. Stored in {running.state.folder}",
    )
