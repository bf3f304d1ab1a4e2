"""The `percept experiment` command. It imports late, so that `--help` is instant."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say_json
from percept.common.errors import InputError, suggest
from percept.common.units import parse_size
from replay.retention.results import Simulation

experiment = typer.Typer(help="Test a policy on this site's own history.", no_args_is_help=True)


@experiment.command()
def retention(
    state: StateOption = None,
    as_json: JsonOption = False,
    simulation: Annotated[
        Simulation | None, typer.Option("--simulate", help="Test the instrument on a made-up site instead.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Fixes the draws, and a made-up site.")] = 0,
    cap: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="Room for the 10 scored days. Default: a third of the store's cap."
        ),
    ] = None,
    exclude_camera: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Leave out this camera. It can be repeated.")
    ] = None,
    exclude_caller: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="Leave out recalls by cli, visualizer or agent.")
    ] = None,
    hints: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Lines of a query hash and its tag, such as 'probe'.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Where the plot goes. Default: percept-retention.svg."),
    ] = None,
) -> None:
    """Find out whether surprise would have kept the evidence that was later looked for."""
    from percept.memory.search.read_log import Caller
    from percept.store.history import History
    from percept.store.state import State
    from replay.retention.experiment import run_experiment
    from replay.retention.hints import read_hints
    from replay.retention.report import draw_plot, plot_path, print_report, save_text, save_verdict
    from replay.retention.simulation import simulate
    from replay.retention.site_history import read_site

    folder, cap_bytes, tags = State.at(state), _size(cap), read_hints(hints) if hints else {}
    plot_file, callers = plot_path(plot, folder), _known("caller", exclude_caller, Caller)
    site = simulate(simulation, seed) if simulation else read_site(folder, time.time())
    names = {episode.camera for episode in site.episodes}
    if not simulation:
        with History(folder) as history:
            names |= {status.camera for status in history.cameras()}
    report = run_experiment(
        dataclasses.replace(site, hints={**site.hints, **tags}),
        seed=seed,
        cap=cap_bytes,
        without_cameras=_known("camera", exclude_camera, sorted(names)),
        without_callers=callers,
    )
    report = msgspec.structs.replace(report, simulated=simulation)
    if report.results or plot:
        save_text(plot_file, draw_plot(report))
        report = msgspec.structs.replace(report, plot=str(plot_file))
    if not simulation:
        try:
            save_verdict(folder, report, site.now)
        except InputError as error:
            note(f"`percept doctor` won't know of this verdict: {error}")
    if as_json:
        say_json(msgspec.to_builtins(report))
    else:
        print_report(report)


def _size(text: str | None) -> int | None:
    try:
        size = None if text is None else parse_size(text)
    except ValueError as error:
        raise InputError(f"--cap: {error}") from None
    if size == 0:
        raise InputError("--cap must be above 0")
    return size


def _known(what: str, typed: list[str] | None, known: Iterable[str]) -> set[str]:
    """Returns the typed names as `known` spells them, and refuses any other."""
    names = {name.casefold(): str(name) for name in known}
    for name in typed or ():
        if name.casefold() not in names:
            raise InputError(f"there is no {what} '{name}' to exclude", hint=suggest(name, names.values()))
    return {names[name.casefold()] for name in typed or ()}
