"""The command `watch`, whose running the demo shares."""

from __future__ import annotations

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.logs import show_logs
from percept.cli.options import FpsOption, JsonOption, MediaOption, StateOption
from percept.cli.output import note, state_flag

if TYPE_CHECKING:
    from percept.core.incidents import Incident
    from percept.runtime.watch import RunningWatch

log = logging.getLogger(__name__)

MetricsOption = Annotated[
    str | None, typer.Option("--metrics", metavar="[HOST:]PORT", help="Serve /metrics and /healthz here.")
]
LogJsonOption = Annotated[bool, typer.Option("--log-json", help="Write stderr as JSON Lines.")]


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
    metrics: MetricsOption = None,
    log_json: LogJsonOption = False,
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
        latest = run_watch(running, as_json, follow=True)
    if latest and not (as_json or log_json):
        suggest_next(latest, state)


def run_watch(running: RunningWatch, as_json: bool, *, follow: bool = False) -> Incident | None:
    """Runs a watch to its end, printing as it goes. Returns the last incident.

    SIGHUP reloads its config, and with `follow`, so does an edit of the file.
    """
    from percept.cli.foreground import foreground
    from percept.runtime.config_follower import ConfigFollower

    path, version = (running.config.path, running.config_version) if follow else (None, None)
    with (
        running,
        closing(ConfigFollower(path, version, running.reload)) as follower,
        foreground(running.state, as_json, running.stop, follower.request) as front,
    ):
        return front.run(running)


def suggest_next(incident: Incident, state: Path | None) -> None:
    """Prints the commands that show more of what a watch found."""
    flag = state_flag(state)
    note("Next:")
    note(f"  percept incidents{flag}")
    if incident.evidence:
        note(f"  percept evidence {incident.evidence[0]}{flag}")
    note(f"  percept doctor{flag}")
