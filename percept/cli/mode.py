"""The command `mode`, which shows or sets the site's mode."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption, StateOption, read_duration
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError

if TYPE_CHECKING:
    from percept.core.modes import ModeRules
    from percept.store.state import State


def mode(
    name: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]", help="home, away or night, or one that your config lists."),
    ] = None,
    delay: Annotated[
        str | None,
        typer.Option("--delay", metavar="DURATION", help="Change after so long. Default: 'exit_delay'."),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="CONFIG", help="Take the modes from it, before its first watch."),
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set the site's mode. A goal with `modes` fires only in those."""
    from percept.common.times import format_time
    from percept.core.modes import SiteModes
    from percept.store.modes import ModeFile, describe, shown_span, with_rules
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    place = State.at(state)
    file, rules = ModeFile(place), _configured_rules(place, config)
    if name:
        wait = None if delay is None else read_duration("--delay", delay)
        modes = file.choose(" ".join(name), "cli", wait, rules)
    elif delay is not None:
        raise InputError("--delay needs a mode to change to", hint="As in: percept mode away --delay 2m")
    else:
        modes = file.read() or SiteModes()
        modes = with_rules(modes, rules or modes.rules, time.time())
    if as_json:
        say_json(describe(modes, time.time()))
    else:
        span = shown_span(modes, time.time())
        then = f", and {span.next} from {format_time(span.until, state_timezone(place))}" if span.next else ""
        say(f"The mode is {span.mode}{then}")
    if not place.database.exists():
        note(f"No watch has used {place.folder} yet. If yours runs elsewhere, give its --state")


def _configured_rules(state: State, named: Path | None) -> ModeRules | None:
    """Returns the rules that the next watch will have. A running watch has stored its own."""
    from percept.config import load_config
    from percept.store.previews import Previews

    rules = load_config(named).mode_rules if named else None
    if state.is_watched():
        return None
    if rules is None and (last := Previews(state).config_path()):
        with suppress(InputError):  # It may need variables that this shell lacks.
            return load_config(last).mode_rules
    return rules
