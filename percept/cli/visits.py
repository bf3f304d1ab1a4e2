"""The command `visits`."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.options import JsonOption, LimitOption, SinceOption, StateOption, UntilOption, read_range
from percept.cli.output import note, say, say_json, say_table


def visits(
    which: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A visit or an incident, to see that one visit.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    limit: LimitOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the visits that raised incidents, each with its route from camera to camera."""
    from percept.common.times import format_time
    from percept.common.units import format_duration
    from percept.explain.visit import stories_of, story_of
    from percept.store.history import Filter, History
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    folder = State.at(state)
    tz = state_timezone(folder)
    if which is not None:
        stories = [story_of(folder, which.strip())]
    else:
        first, end = read_range(since, until, tz)
        with History(folder) as history:
            stories = stories_of(folder, history.incidents(Filter(since=first, until=end)))[-(limit or 0) :]
    if as_json:
        for story in stories:
            say_json(story.to_json())
    elif which is not None:
        (story,) = stories
        say(f"{story.id}: {' > '.join(story.route)}, in {format_duration(round(story.seconds))}")
        rows = [
            (
                *(format_time(stop.since, tz), stop.camera, stop.subject),
                format_duration(round(stop.until - stop.since)),
                "" if stop.confidence is None else f"{stop.confidence:.0%}",
                ", ".join(incident.goal for incident in stop.incidents),
            )
            for stop in story.stops
        ]
        say_table(("at", "camera", "subject", "for", "the same", "fired"), rows)
    elif stories:
        listed = []
        for story in stories:
            links = [stop.confidence for stop in story.stops if stop.confidence is not None]
            began, route = format_time(story.stops[0].since, tz), " > ".join(story.route)
            fired = sum(len(stop.incidents) for stop in story.stops)
            listed.append(
                (began, story.stops[0].label, route, f"{min(links):.0%}" if links else "", fired, story.id)
            )
        say_table(("at", "label", "route", "weakest link", "incidents", "id"), listed)
    else:
        note(f"No visit raised an incident in {folder.folder}")
