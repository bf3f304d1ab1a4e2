"""Options that several commands share, so that they mean the same everywhere."""

from __future__ import annotations

import math
import time
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

import typer

from percept.common.errors import InputError


def positive(value: float | None) -> float | None:
    """Refuses an option's value unless it is a finite number above 0."""
    if value is not None and not (math.isfinite(value) and value > 0):
        raise typer.BadParameter("it must be a number above 0")
    return value


StateOption = Annotated[
    Path | None,
    typer.Option(
        "--state",
        metavar="DIR",
        help="The folder of stored data. Default: $PERCEPT_STATE, else your data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")]
FpsOption = Annotated[
    float | None,
    typer.Option("--fps", metavar="N", help="The most frames taken a second.", callback=positive),
]
SinceOption = Annotated[
    str | None,
    typer.Option("--since", metavar="TIME", help="From this time: 14:02, '2026-03-01 08:00', or 2h for ago."),
]
UntilOption = Annotated[str | None, typer.Option("--until", metavar="TIME", help="Up to this time.")]
MediaOption = Annotated[bool, typer.Option("--with-media", help="Put pictures and clips in it too.")]
CameraOption = Annotated[str | None, typer.Option("--camera", metavar="NAME", help="Only this camera.")]
GoalOption = Annotated[str | None, typer.Option("--goal", metavar="NAME", help="Only this goal.")]
LimitOption = Annotated[
    int | None,
    typer.Option("--limit", metavar="N", min=1, max=10**9, help="At most so many: the newest, or the best."),
]


def read_duration(name: str, text: str) -> float:
    """Reads a duration as seconds. An error names the option."""
    from percept.common.units import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def read_time(text: str | None, tz: tzinfo) -> float | None:
    """Reads an option that names an instant, if it was given."""
    from percept.common.periods import parse_time

    return None if text is None else parse_time(text, time.time(), tz)


def read_range(since: str | None, until: str | None, tz: tzinfo) -> tuple[float | None, float | None]:
    """Reads `--since` and `--until`, and refuses them in the wrong order."""
    from percept.common.periods import parse_range

    first, end = parse_range(since, until, time.time(), tz)
    if first is not None and end is not None and first > end:
        raise InputError("--since is later than --until", hint="Swap them")
    return first, end


def require_one_format(as_csv: bool, as_json: bool) -> None:
    """Refuses `--csv` together with `--json`."""
    if as_csv and as_json:
        raise InputError("--csv and --json cannot both be given")
