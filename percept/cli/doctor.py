"""`percept doctor`."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.options import JsonOption, SinceOption, StateOption, UntilOption, moment
from percept.cli.output import note, say, say_json, say_table


def doctor(
    config: Annotated[str | None, typer.Argument(metavar="[CONFIG]", help="A config to check.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the set-up, and show what became of every frame."""
    from percept.config import load_config
    from percept.store.history import History
    from percept.store.state import State

    if config:
        load_config(config)
    place = State.at(state)
    with History(place) as history:
        funnel = history.funnel(moment(since), moment(until))
    rows = funnel.rows()
    if as_json:
        say_json({"funnel": [row.to_json() for row in rows], "bounds": funnel.bounds()})
        return
    if not rows:
        note(f"Nothing was watched into {place.folder}. Try: percept demo")
        return
    say_table(
        ("camera", "goal", "seen", "gated", "judged", "refused", "fired", "why"),
        [
            (
                r.camera,
                r.goal,
                r.seen,
                r.gated,
                r.judged,
                r.refused,
                r.fired,
                _reasons(r.skipped | r.dropped | r.refusals),
            )
            for r in rows
        ],
    )
    for camera, reached in funnel.bounds().items():
        say(f"{camera} reached limits: {_reasons(reached)}")


def _reasons(counts: dict[str, int]) -> str:
    return ", ".join(f"{reason} {number}" for reason, number in counts.items())
