"""`percept watch`."""

from __future__ import annotations

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import FpsOption, JsonOption, StateOption, moment
from percept.cli.output import counted, note, say, say_json, state_flag

if TYPE_CHECKING:
    from percept.incidents import Incident
    from percept.runtime.watch import Watch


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
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Watch cameras or recordings, and print each new incident."""
    from percept.api import watch as open_watch

    epoch = moment(start)
    began = None if epoch is None else datetime.fromtimestamp(epoch, UTC)
    latest = follow(open_watch(config, source=source, fps=fps, start=began, state=state), as_json)
    if latest and not as_json:
        suggest_next(latest, state)


def follow(running: Watch, as_json: bool) -> Incident | None:
    """Run a watch to its end, printing as it goes. Returns the last incident."""
    from percept.cli.running import progress_bars, stopping

    began, fired, latest = time.monotonic(), 0, None
    runs = {run.camera.plan.name: run for run in running.runs}
    sources = {name: run.info for name, run in runs.items()}
    with running, stopping(running.stop) as signals, progress_bars(sources) as advance:
        for incident in running.poll():
            if incident is not None:
                fired, latest = fired + 1, incident
                if as_json:
                    say_json(incident.to_json())
                else:
                    say(_line(incident, recorded=bool(sources[incident.camera].fingerprint)))
            for name, run in runs.items():
                advance(name, run.core.t)
    _summarise(running, fired, time.monotonic() - began, stopped=bool(signals))
    return latest


def suggest_next(incident: Incident, state: Path | None) -> None:
    flag = state_flag(state)
    note("Next:")
    note(f"  percept incidents{flag}")
    if incident.evidence:
        note(f"  percept evidence {incident.evidence[0]}{flag}")
    note(f"  percept doctor{flag}")


def _line(incident: Incident, *, recorded: bool) -> str:
    from percept.times import local

    minutes, tenths = divmod(round(incident.t * 10), 600)
    when = f"{minutes:3}:{tenths / 10:04.1f}" if recorded and 0 <= minutes < 10_000 else local(incident.epoch)
    what = " ".join(part for part in (incident.subject, incident.verdict.reason) if part)
    return "  ".join((when, incident.camera, f"{incident.goal}: {what}", *incident.evidence[:1]))


def _summarise(running: Watch, fired: int, seconds: float, *, stopped: bool) -> None:
    from percept.units import format_duration

    for run in running.runs:
        for warning in run.camera.source.warnings():
            note(f"warning: {warning}")
        if run.watched_before:
            note(f"{run.info.name} was watched into this state before, so it adds nothing.")
    frames = sum(run.frames for run in running.runs)
    footage = sum((run.core.t or 0.0) - (run.first_t or 0.0) for run in running.runs)
    note(
        f"{'Stopped after' if stopped else 'Watched'} {counted(frames, 'frame')}"
        f" ({format_duration(round(footage, 1))}) in {format_duration(round(seconds, 1))}:"
        f" {counted(fired, 'new incident')}. Stored in {running.state.folder}"
    )
