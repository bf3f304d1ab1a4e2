"""The command `counts`, which prints incidents by the hour or day."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import (
    CameraOption,
    CsvOption,
    JsonOption,
    SinceOption,
    StateOption,
    UntilOption,
    read_range,
    require_one_format,
)
from percept.cli.output import note, say_csv, say_json, say_table
from percept.common.errors import InputError

if TYPE_CHECKING:
    from datetime import tzinfo

    from percept.explain.counts import CountRow
    from percept.store.history import History


class CountUnit(StrEnum):
    HOUR = "hour"
    DAY = "day"


def counts(
    by: Annotated[
        CountUnit, typer.Option("--by", case_sensitive=False, help="A row for each.")
    ] = CountUnit.HOUR,
    camera: CameraOption = None,
    goals: Annotated[
        list[str] | None, typer.Option("--goal", metavar="NAME", help="Only this goal. Repeat it for more.")
    ] = None,
    label: Annotated[str | None, typer.Option("--label", metavar="NAME", help="Only this label.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    timezone: Annotated[
        str | None,
        typer.Option("--timezone", metavar="NAME", help="Default: the config's, else this machine's."),
    ] = None,
    as_csv: CsvOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count each goal's incidents by the hour or day."""
    from percept.explain.counts import count
    from percept.store.history import Filter, History
    from percept.store.state import State

    require_one_format(as_csv, as_json)
    place = State.at(state)
    with History(place) as history:
        tz = _timezone(timezone, history, camera)
        first, end = read_range(since, until, tz)
        wanted = Filter(camera=camera, label=label, since=first, until=end)
        found = count(history, wanted, goals or (), by.value, tz)
    if found.forgotten:
        note("The oldest incidents were forgotten, so their time shows as not watched. See history.max_size")
    if not found.periods:
        note(f"Nothing to count in {place.folder}")
    elif as_json:
        for each in found.periods:
            times = {"start": each.start.isoformat(), "end": each.end.isoformat()}
            say_json(times | {"watched": each.watched, "counts": each.counts})
    else:
        header = by.value, *(["offset"] if by is CountUnit.HOUR else []), *found.periods[0].counts, "watched"
        if as_csv:
            say_csv(header, ((*_cells(each, by), each.watched) for each in found.periods))
        else:
            say_table(header, ((*_cells(each, by), f"{each.watched:7.1%}") for each in found.periods))


def _cells(period: CountRow, by: CountUnit) -> tuple[object, ...]:
    """The offset tells autumn's two 02:00s apart. It has its own cell, or a spreadsheet reads no time."""
    if by is CountUnit.DAY:
        return f"{period.start:%Y-%m-%d}", *period.counts.values()
    return f"{period.start:%Y-%m-%d %H:%M}", f"UTC{period.start.isoformat()[19:]}", *period.counts.values()


def _timezone(typed: str | None, history: History, camera: str | None) -> tzinfo:
    """Returns the time zone that was typed, else the one that the camera was watched in, else the site's."""
    from percept.common.times import timezone_of
    from percept.store.timezone import latest_timezone

    if typed is None:
        statuses = [each for each in history.cameras() if each.timezone]
        own = [each for each in statuses if camera and each.camera.casefold() == camera.casefold()]
        return latest_timezone(own or statuses)

    from percept.config.errors import ConfigError
    from percept.config.hours import timezone_named

    try:
        return timezone_of(timezone_named(typed))
    except ConfigError as error:
        raise InputError(error.message, hint=error.hint) from None
