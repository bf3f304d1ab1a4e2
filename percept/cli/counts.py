"""The command `counts`, which prints incidents by the hour, day, week or month."""

from __future__ import annotations

import sys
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
from percept.cli.output import note, say_json, say_table
from percept.common.errors import InputError
from percept.common.spreadsheets import write_csv

if TYPE_CHECKING:
    from datetime import tzinfo

    from percept.explain.counts import CountRow


class CountUnit(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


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
    """Count each goal's incidents by the hour, day, week or month."""
    from percept.explain.counts import FORGOTTEN_NOTE, count, counting_timezone
    from percept.store.history import Filter, History
    from percept.store.state import State

    require_one_format(as_csv, as_json)
    place = State.at(state)
    with History(place) as history:
        tz = counting_timezone(history, camera) if timezone is None else _typed_timezone(timezone)
        first, end = read_range(since, until, tz)
        wanted = Filter(camera=camera, label=label, since=first, until=end)
        found = count(history, wanted, goals or (), by.value, tz)
    if found.forgotten:
        note(FORGOTTEN_NOTE)
    if not found.periods:
        note(f"Nothing to count in {place.folder}")
    elif as_json:
        for each in found.periods:
            times = {"start": each.start.isoformat(), "end": each.end.isoformat()}
            say_json(times | {"watched": each.watched, "counts": each.counts})
    elif as_csv:
        write_csv(sys.stdout, found.csv_rows())
    else:
        say_table(found.header(), ((*found.cells(each), _share(each)) for each in found.periods))


def _share(row: CountRow) -> str:
    """A few minutes of a month round to nothing, and yet have counts."""
    is_tiny = not row.watched and any(count is not None for count in row.counts.values())
    return "  <0.1%" if is_tiny else f"{row.watched:7.1%}"


def _typed_timezone(typed: str) -> tzinfo:
    from percept.common.times import timezone_of
    from percept.config.errors import ConfigError
    from percept.config.hours import timezone_named

    try:
        return timezone_of(timezone_named(typed))
    except ConfigError as error:
        raise InputError(error.message, hint=error.hint) from None
