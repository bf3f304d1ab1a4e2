"""The command `summary`, which says in a few lines what a period held."""

from __future__ import annotations

from percept.cli.options import JsonOption, SinceOption, StateOption, UntilOption, read_range
from percept.cli.output import note, say, say_json


def summary(
    since: SinceOption = None,
    until: UntilOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say in a few lines what happened: by default today, else on the last day on record."""
    from percept.explain.summary import range_to_summarize, summarize
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    place = State.at(state)
    tz = state_timezone(place)
    found = summarize(place, *range_to_summarize(place, *read_range(since, until, tz), tz), tz)
    if not place.database.exists():
        note(f"Nothing has been watched into {place.folder}")
    elif since is None and until is None and not found.findings.running:
        note("Nothing was watched today, so this is the last day on record. --since chooses another time")
    if as_json:
        say_json(found.to_json())
    else:
        say(f"{found.title}\n{found.text}")
