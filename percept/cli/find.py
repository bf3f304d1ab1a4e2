"""The command `find`, which ranks stored incidents by a description or an example."""

from __future__ import annotations

import math
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import (
    CameraOption,
    JsonOption,
    LimitOption,
    SinceOption,
    StateOption,
    UntilOption,
    read_duration,
    read_range,
)
from percept.cli.output import note, say_json, say_table, state_flag
from percept.common.errors import InputError

if TYPE_CHECKING:
    from percept.find.queries import Suggestion, Suggestions


def find(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]", help="What is seen, in English: 'a red car'.")
    ] = None,
    like: Annotated[
        str | None, typer.Option("--like", metavar="INCIDENT|IMAGE", help="Or an example of how it looks.")
    ] = None,
    camera: CameraOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    limit: LimitOption = None,
    wait: Annotated[
        str | None,
        typer.Option("--wait", metavar="DURATION", help="Index for at most so long, then search that much."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Save the pictures as one .jpg or .png.")
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Suggest incidents that fit a description or look like an example, best first."""
    from percept.cli.find_progress import shown_progress
    from percept.find import search
    from percept.find.queries import DEFAULT_LIMIT, FindQuery, Scope
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    if (not words) == (like is None):
        hint = "As in: percept find 'a red car', or percept find --like photo.jpg"
        raise InputError("give either a description or --like", hint=hint)
    if out and (out.suffix.casefold() not in (".jpg", ".jpeg", ".png") or not out.parent.is_dir()):
        raise InputError("--out needs a .jpg or .png file, in a folder that exists", file=out)
    place = State.at(state)
    tz = state_timezone(place)
    query = FindQuery(
        " ".join(words) if words else None,
        None if like is None else search.example_named(like),
        Scope(camera, *(read_range(since, until, tz) if since or until else (None, None))),
        limit or DEFAULT_LIMIT,
    )
    seconds = math.inf if wait is None else read_duration("--wait", wait)
    with shown_progress() as on_progress:
        found = search.find(place, query, wait=seconds, on_progress=on_progress)
    if as_json:
        for match in found.matches:
            say_json(match.to_json())
    elif found.matches:
        say_table(["SCORE", "", "TIME", "CAMERA", "GOAL", "SUBJECT", "INCIDENT"], _rows(found, tz))
    else:
        note(f"No incident with a picture to compare is stored in {place.folder}, within those filters.")
    for caveat in found.caveats():
        note(caveat)
    if out and found.matches:
        from percept.find.sheet import save_sheet

        save_sheet(place, found.matches, out)
    elif found.matches and not as_json:
        note("These are suggestions. Look at their pictures with --out found.jpg, or on the Find page of:")
        note(f"  percept view{state_flag(state)}")


def _rows(found: Suggestions, tz: tzinfo) -> list[tuple[object, ...]]:
    from percept.common.times import format_time

    return [
        (
            f"{match.score:.3f}",
            "poor" if match.poor else "",
            format_time(match.incident.epoch, tz),
            _place_of(match),
            match.incident.goal,
            match.incident.subject,
            match.incident.id,
        )
        for match in found.matches
    ]


def _place_of(match: Suggestion) -> str:
    from percept.common.times import format_offset

    incident = match.incident
    if not incident.recording:
        return incident.camera
    offset = incident.t if incident.recording_t is None else incident.recording_t
    return f"{incident.camera}: {incident.recording} at {format_offset(offset)}"
