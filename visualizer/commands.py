"""The `percept view` command. It imports late, so that `--help` is instant."""

from __future__ import annotations

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from percept.cli.options import MediaOption, StateOption
from percept.cli.output import say
from percept.common.errors import InputError

HOST, PORT = "127.0.0.1", 8470

PortOption = Annotated[int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 picks a free one.")]
HostOption = Annotated[str, typer.Option("--host", metavar="ADDRESS", help="Any but loopback needs a token.")]
TokenOption = Annotated[
    str | None, typer.Option("--token", metavar="TEXT", envvar="PERCEPT_TOKEN", help="Or set $PERCEPT_TOKEN.")
]
PublicUrlOption = Annotated[
    str | None,
    typer.Option("--public-url", metavar="URL", help="Its address behind a proxy. Default: the config's."),
]


def view(
    trace: Annotated[Path | None, typer.Argument(help="Show this trace, not the state.")] = None,
    state: StateOption = None,
    port: PortOption = PORT,
    host: HostOption = HOST,
    token: TokenOption = None,
    public_url: PublicUrlOption = None,
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="CONFIG", help="Where drawn zones go. Default: the watch's."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="Write one HTML report, and stop.")
    ] = None,
    with_media: MediaOption = False,
) -> None:
    """Show cameras, incidents, the timeline and the funnel in a browser."""
    from percept.common.extras import require
    from visualizer.viewed_state import open_viewed_state

    if config is not None and not config.is_file():
        raise InputError("there is no such config file", file=config)
    if report is not None:
        from visualizer.report import write_report

        with open_viewed_state(state, trace, config) as viewed:
            write_report(viewed, report, with_media=with_media)
        say(f"Wrote {report}, {'with' if with_media else 'without'} pictures")
        return
    if with_media:
        raise InputError("--with-media only goes with --report")
    require("view", "the visualizer", "fastapi", "uvicorn")
    from visualizer.access import Access
    from visualizer.server import listen, serve

    access = Access.of(host, token, public_url)
    # Stopping while a trace is unpacked must still remove what was unpacked.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        listen(host, port) as listener,
        open_viewed_state(state, trace, config) as viewed,
    ):
        access = access if public_url else Access.of(host, token, viewed.public_url())
        serve(listener, viewed, access if trace else access.with_setup(viewed.state))
