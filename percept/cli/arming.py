"""The commands `arm`, `disarm` and `snooze`, which hold alarms back or let them through."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Annotated

import typer

from percept.cli.options import JsonOption, StateOption, read_duration
from percept.cli.output import note, say, say_json


def arm(state: StateOption = None, as_json: JsonOption = False) -> None:
    """Send alarms again, starting with a digest of what was held."""
    _set_arming(state, as_json, armed=True)


def disarm(state: StateOption = None, as_json: JsonOption = False) -> None:
    """Hold alarms until `percept arm`. Incidents are still recorded."""
    _set_arming(state, as_json, armed=False)


def snooze(
    duration: Annotated[list[str], typer.Argument(metavar="DURATION", help="How long, such as 30m or 2h.")],
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hold alarms for a while, and then be armed."""
    _set_arming(state, as_json, armed=True, until=time.time() + read_duration("DURATION", " ".join(duration)))


def _set_arming(state: Path | None, as_json: bool, *, armed: bool, until: float = 0.0) -> None:
    from percept.common.times import format_time, rfc3339
    from percept.store.site import Arming, SiteDatabase
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    place, arming = State.at(state), Arming(armed, until)
    SiteDatabase(place).set_arming(arming, actor="cli")
    mode = arming.mode(time.time())
    if as_json:
        say_json({"mode": mode, "snoozed_until": rfc3339(until) if mode == "snoozed" else None})
    elif mode == "armed":
        say("Armed")
    else:
        lead = f"Snoozed until {format_time(until, state_timezone(place))}" if armed else "Disarmed"
        say(f"{lead}. Incidents are still recorded, and go out as a digest afterwards")
    if not place.database.exists():
        note(f"No watch has used {place.folder} yet. If yours runs elsewhere, give its --state")
