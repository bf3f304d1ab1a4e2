"""The command `percept start`. It imports late, so that `--help` is instant."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from percept.cli.logs import show_logs
from percept.cli.options import JsonOption, StateOption
from percept.cli.watch import LogJsonOption, MetricsOption
from visualizer.commands import HOST, PORT, PortOption, PublicUrlOption, TokenOption


def start(
    config: Annotated[
        Path | None,
        typer.Argument(metavar="[CONFIG]", help="Default: ./watch.yaml if it exists, else the state's."),
    ] = None,
    state: StateOption = None,
    port: PortOption = PORT,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="0.0.0.0 lets other machines sign in.")
    ] = HOST,
    token: TokenOption = None,
    public_url: PublicUrlOption = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Don't open the set-up.")] = False,
    metrics: MetricsOption = None,
    log_json: LogJsonOption = False,
    as_json: JsonOption = False,
) -> None:
    """Watch, and serve the pages. With no camera yet, they set one up."""
    from percept.common.extras import require

    show_logs(as_json=log_json)
    require("view", "percept start", "fastapi", "uvicorn")
    from visualizer.start.main import StartOptions, run

    run(
        StartOptions(config, state, host, port, token, public_url, not no_browser, metrics, log_json, as_json)
    )
