"""Prints results to stdout and everything else to stderr. Users' text never acts as control codes."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from percept.common.spreadsheets import write_csv

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _printable(text: str, encoding: str | None) -> str:
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    return text.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")


def say(text: str = "") -> None:
    """Prints a line of the result to stdout."""
    print(_printable(text, sys.stdout.encoding), flush=True)


def note(text: str = "") -> None:
    """Prints a line that is no part of the result to stderr. A failure to do so ends no command."""
    with suppress(OSError):
        write_note(text)


def write_note(text: str) -> None:
    """Does what `note` does, but raises `OSError`."""
    print(_printable(text, sys.stderr.encoding), file=sys.stderr, flush=True)


def open_closed_streams() -> None:
    """Lets stdout and stderr discard what they are given, where the caller has closed them."""
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115


def discard_unwritten() -> None:
    """Drops what stdout and stderr could not write, which Python would try again and complain of at exit."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_json(document: object) -> None:
    """Prints a JSON document on one line."""
    print(json.dumps(document), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints aligned columns, with numbers to the right. Nothing is cut, so that ids can be copied."""
    body = list(rows)
    numeric = [any(isinstance(row[i], int | float) for row in body) for i in range(len(header))]
    cells = [["" if cell is None else str(cell) for cell in row] for row in (header, *body)]
    widths = [max(len(row[i]) for row in cells) for i in range(len(header))]
    for row in cells:
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        say("  ".join(padded).rstrip())


def say_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints CSV that is safe in a spreadsheet."""
    write_csv(sys.stdout, chain([header], rows))


def state_flag(state: Path | None) -> str:
    """Returns what to add to a suggested command so that it finds the same state."""
    return f" --state {shlex.quote(str(state))}" if state else ""
