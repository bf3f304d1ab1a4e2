"""`percept counts`."""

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
    require_one_format,
    span,
)
from percept.cli.output import note, say_csv, say_json, say_table
from percept.common.errors import InputError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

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
        zone = _zone(timezone, history, camera)
        first, end = span(since, until, zone)
        wanted = Filter(camera=camera, label=label, since=first, until=end)
        found = count(history, wanted, goals or (), by.value, zone)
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
    """A spreadsheet reads a time only without its offset, which tells autumn's two 02:00s apart."""
    if by is CountUnit.DAY:
        return f"{period.start:%Y-%m-%d}", *period.counts.values()
    return f"{period.start:%Y-%m-%d %H:%M}", f"UTC{period.start.isoformat()[19:]}", *period.counts.values()


def _zone(typed: str | None, history: History, camera: str | None) -> ZoneInfo | None:
    from zoneinfo import ZoneInfo

    if typed is None:
        cameras = [each for each in history.cameras() if each.timezone]
        own = [each for each in cameras if camera and each.camera.casefold() == camera.casefold()]
        latest = max(own or cameras, key=lambda each: each.at, default=None)
        return ZoneInfo(latest.timezone) if latest and latest.timezone else None

    from percept.config.errors import ConfigError
    from percept.config.hours import timezone_named

    try:
        return ZoneInfo(timezone_named(typed))
    except ConfigError as error:
        raise InputError(error.message, hint=error.hint) from None
