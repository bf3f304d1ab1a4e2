"""The commands `percept memory dump` and `load`."""

from __future__ import annotations

import sys
from io import BufferedReader
from pathlib import Path
from typing import Annotated, cast

import typer

from percept.cli.memory.shared import DryRunOption, changing, opened
from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError
from percept.common.units import counted


def dump(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Where to write it, or - for stdout.")],
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the whole memory as JSON Lines, without pixels."""
    from percept.memory import dumps

    with opened(state) as memory:
        if file == "-":
            note(f"Dumped {_summary(dumps.dump(memory, sys.stdout))}")
            return
        counts = dumps.dump_to(memory, Path(file).expanduser())
    if as_json:
        say_json(counts)
    else:
        say(f"Dumped {_summary(counts)} to {file}")


def load(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A dump, or - for stdin.")],
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read a dump into an empty memory."""
    from percept.memory import dumps

    try:
        stream = cast(BufferedReader, sys.stdin.buffer) if file == "-" else Path(file).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"can't read the dump: {error.strerror}", file=file) from None
    with stream, changing(state, dry_run) as memory:
        counts = dumps.load(memory, stream, "stdin" if file == "-" else file)
    if as_json:
        say_json(counts)
    else:
        say(f"Loaded {_summary(counts)}")


def _summary(counts: dict[str, int]) -> str:
    others = sum(counts.values()) - counts["facts"]
    return f"{counted(counts['facts'], 'fact')} and {counted(others, 'other record')}"


COMMANDS = {"dump": dump, "load": load}
