"""The command `watch`, and the printing of a running watch, which the demo shares."""

from __future__ import annotations

import logging
import time
from contextlib import ExitStack, closing, suppress
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.logs import show_logs
from percept.cli.options import FpsOption, JsonOption, MediaOption, StateOption
from percept.cli.output import note, say, say_json, state_flag
from percept.common.errors import PerceptError
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.core.incidents import Incident
    from percept.runtime.watch import RunningWatch

log = logging.getLogger(__name__)

READER_WAIT = 2.0
"""Seconds for which a stream waits for a reader of its output that has fallen far behind."""


def watch(
    config: Annotated[
        str, typer.Argument(metavar="CONFIG|SOURCE", help="A YAML config, or a source to watch for anything.")
    ],
    source: Annotated[
        str | None, typer.Option("--source", metavar="SOURCE", help="Replaces a one-camera config's source.")
    ] = None,
    fps: FpsOption = None,
    start: Annotated[
        str | None, typer.Option("--start", metavar="TIME", help="When the recording began.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option("--record", metavar="TRACE", help="Write a trace for replay and eval.")
    ] = None,
    with_media: MediaOption = False,
    cluster: Annotated[
        str | None,
        typer.Option("--cluster", metavar="ADDRESS", help="Run on this Ray cluster, or on 'local'."),
    ] = None,
    no_join: Annotated[bool, typer.Option("--no-join", help="Watch each file of a folder singly.")] = False,
    metrics: Annotated[
        str | None, typer.Option("--metrics", metavar="[HOST:]PORT", help="Serve /metrics and /healthz here.")
    ] = None,
    log_json: Annotated[bool, typer.Option("--log-json", help="Write stderr as JSON Lines.")] = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Watch cameras or recordings, and print each new incident."""
    from percept.runtime.opening import open_watch

    show_logs(as_json=log_json)
    with ExitStack() as stack:
        running = stack.enter_context(
            open_watch(
                config,
                source=source,
                fps=fps,
                start=start,
                state=state,
                record=record,
                with_media=with_media,
                cluster=cluster,
                join=not no_join,
            )
        )
        if metrics:
            from percept.runtime.monitoring import serve_metrics

            stack.enter_context(
                serve_metrics(metrics, running.state, running.problems, running.recent_losses)
            )
        latest = run_watch(running, as_json)
    if latest and not (as_json or log_json):
        suggest_next(latest, state)


def run_watch(running: RunningWatch, as_json: bool) -> Incident | None:
    """Runs a watch to its end, printing as it goes. Returns the last incident."""
    from percept.cli.background import BackgroundOutput, logs_in_background
    from percept.cli.progress import progress_bars
    from percept.cli.signals import reload_requests, stop_on_signals
    from percept.runtime.monitoring import Systemd

    began, fired, latest, systemd = time.monotonic(), 0, None, Systemd()
    streams = [each.camera for each in running.progress() if not each.recording]
    files = {each.camera for each in running.progress() if each.recording}
    with (
        logs_in_background() as logs,
        closing(BackgroundOutput("the output")) as output,
        running,
        stop_on_signals(running.stop) as signals,
        reload_requests() as reload_requested,
        progress_bars() as show,
    ):
        running.outside_problems = lambda: output.problems() + logs.problems()
        if streams:
            named = ", ".join(streams) if len(streams) <= 12 else counted(len(streams), "camera")
            log.info("Watching %s. Ctrl-C stops it.", named)
        systemd.ready()
        for incident in running.poll():
            if incident is not None:
                fired, latest = fired + 1, incident
                if as_json:
                    line = partial(say_json, incident.to_json())
                else:
                    text = incident_line(incident, recorded=incident.camera in files, tz=running.tz)
                    line = partial(say, text)
                output.put(line, READER_WAIT if streams else None)
            with suppress(OSError):
                show(running.progress)
            if reload_requested():
                systemd.reloading()
                _reload(running)
                systemd.ready()
            if running.is_responsive():
                systemd.alive()
        systemd.stopping()
    _log_summary(running, fired, time.monotonic() - began, stopped=bool(signals))
    if isinstance(output.error, BrokenPipeError):
        raise output.error
    if output.lost:
        hint = f"See them with: percept incidents{state_flag(running.state.folder)}"
        raise PerceptError(f"{counted(output.lost, 'incident')} may be missing from the output", hint=hint)
    return latest


def _reload(running: RunningWatch) -> None:
    try:
        running.reload()
    except PerceptError as error:
        log.error("the config was not reloaded, and the old one keeps running: %s", error)
    else:
        log.info("reloaded the config")


def suggest_next(incident: Incident, state: Path | None) -> None:
    """Prints the commands that show more of what a watch found."""
    flag = state_flag(state)
    note("Next:")
    note(f"  percept incidents{flag}")
    if incident.evidence:
        note(f"  percept evidence {incident.evidence[0]}{flag}")
    note(f"  percept doctor{flag}")


def incident_line(incident: Incident, *, recorded: bool, tz: tzinfo) -> str:
    """Describes an incident in one line, timed by its position if it is in a recording."""
    from percept.common.times import format_time
    from percept.core.incidents import surprise_remark

    minutes, tenths = divmod(
        round((incident.t if incident.recording_t is None else incident.recording_t) * 10), 600
    )
    when = (
        f"{minutes:3}:{tenths / 10:04.1f}"
        if recorded and 0 <= minutes < 10_000
        else format_time(incident.epoch, tz)
    )
    what = " ".join(part for part in (incident.subject, incident.verdict.reason) if part)
    if said := surprise_remark(incident.surprise):
        what += f" ({said})"
    return "  ".join(
        (when, incident.recording or incident.camera, f"{incident.goal}: {what}", *incident.evidence[:1])
    )


def _log_summary(running: RunningWatch, fired: int, seconds: float, *, stopped: bool) -> None:
    from percept.cli.dates import log_dates
    from percept.common.units import format_duration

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
        f" ({format_duration(round(footage, 1))}) in {format_duration(round(seconds, 1))}:"
        f" {counted(fired, 'new incident')}. Stored in {running.state.folder}",
    )
