"""The command `backup`, which copies a state folder."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import say, say_json, state_flag


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder for the copy.")],
    no_evidence: Annotated[bool, typer.Option("--no-evidence", help="Leave out pictures and clips.")] = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the state consistently, also while a watch runs."""
    from percept.common.units import format_size
    from percept.store.backup import back_up
    from percept.store.state import State

    back_up(State.at(state), folder.absolute(), evidence=not no_evidence)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    if as_json:
        say_json({"folder": str(folder.absolute()), "bytes": size})
    else:
        say(f"Copied {format_size(size)}. To use the copy, give any command{state_flag(folder)}")
