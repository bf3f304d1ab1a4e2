"""The command `init`, which writes a first config."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError

if TYPE_CHECKING:
    from percept.scaffold import Scaffold


def init(
    source: Annotated[
        str | None, typer.Argument(metavar="[SOURCE]", help="A camera's address, a video or a folder.")
    ] = None,
    frigate: Annotated[
        Path | None, typer.Option("--from-frigate", metavar="FILE", help="Start from this Frigate config.")
    ] = None,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="Where it goes; - is stdout.")] = Path(
        "watch.yaml"
    ),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a commented config to start from."""
    from dataclasses import asdict

    from percept.scaffold import from_frigate, from_source, save

    piped = str(out) == "-"
    if piped and as_json:
        raise InputError("--json and --out - cannot share stdout")
    if source is not None and frigate is None:
        scaffold = from_source(source, out.parent)
    elif source is None and frigate is not None:
        scaffold = from_frigate(frigate)
    else:
        raise InputError("give either a source or --from-frigate", hint="For example: percept init yard.mp4")
    origin = frigate or source or ""
    if os.path.exists(out) and os.path.exists(origin) and out.samefile(origin):  # noqa: PTH110 - never raises
        raise InputError("--out would overwrite what it is made from", file=out)
    if piped:
        say(scaffold.text.rstrip("\n"))
    else:
        save(scaffold, out, replace=force)
    if as_json:
        left_out = [asdict(each) for each in scaffold.left_out]
        say_json({"config": str(out), "variables": list(scaffold.variables), "left_out": left_out})
    elif not piped:
        _print_next_steps(scaffold, out)


def _print_next_steps(scaffold: Scaffold, out: Path) -> None:
    from percept.scaffold.base import by_heading

    say(f"Wrote {out}")
    for heading, group in by_heading(scaffold.left_out).items():
        say(heading)
        for each in group:
            say(f"  line {each.line}: {each.key}: {each.why}")
    note("Next:")
    for name, holds in scaffold.variables.items():
        note(f"  export {name}='...'    # {holds}")
    note(f"  percept doctor {shlex.quote(str(out))}")
    note(f"  percept watch {shlex.quote(str(out))}")
    note("  percept view    # in a second terminal: see the picture, and draw zones")
