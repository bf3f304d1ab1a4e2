"""The command `backup`, which copies a state folder."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import say, say_json, state_flag

log = logging.getLogger(__name__)


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder for the copy.")],
    no_evidence: Annotated[bool, typer.Option("--no-evidence", help="Leave out pictures and clips.")] = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the state consistently, also while a watch runs."""
    from percept.common.units import format_size
    from percept.runtime.formats import refuse_newer_state
    from percept.store.backup import back_up
    from percept.store.state import State

    place = State.at(state)
    refuse_newer_state(place)
    damaged = back_up(place, folder.absolute(), evidence=not no_evidence)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    for path, why in damaged.items():
        log.warning("%s is damaged (%s), and so is its copy. See: percept doctor", path, why)
    for secrets in place.folder.glob("*.secrets"):
        log.warning("the passwords in %s are left out. Keep a private copy, or give them again", secrets)
    if as_json:
        say_json({"folder": str(folder.absolute()), "bytes": size, "damaged": list(map(str, damaged))})
    else:
        say(f"Copied {format_size(size)}. To use the copy, give any command{state_flag(folder)}")
    if damaged.keys() & {place.database, place.memory}:  # A watch can make up for the others.
        raise typer.Exit(1)
