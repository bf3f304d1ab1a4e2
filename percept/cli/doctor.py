"""The command `percept doctor`, and how its report is printed."""

from __future__ import annotations

import logging
import os
import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption, SinceOption, StateOption, UntilOption, read_range
from percept.cli.output import say, say_json, say_table
from percept.common.errors import InputError
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.config import Config
    from percept.doctor import DoctorReport, Finding

_WIDEST_NAME = 30


def doctor(
    config: Annotated[
        str | None, typer.Argument(metavar="[CONFIG]", help="A config to check, or a bare source.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    send_test: Annotated[bool, typer.Option("--send-test", help="Try each channel, and the judge.")] = False,
    snapshots: Annotated[
        Path | None,
        typer.Option("--snapshots", metavar="DIR", help="Save each camera's picture with its zones here."),
    ] = None,
    download: Annotated[bool, typer.Option("--download", help="Fetch models that are missing.")] = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether it is working, and what to do if not."""
    from percept.doctor import DoctorOptions, DoctorReport, Finding, Level, Topic, examine
    from percept.doctor.findings import redact
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    # The report already holds what the checks would log.
    logging.getLogger("percept").setLevel(logging.WARNING)
    try:
        if config is None and (send_test or snapshots or download):
            raise InputError("--send-test, --snapshots and --download need a config")
        folder, settings = State.at(state), None if config is None else _load(config)
        first = end = None
        if since is not None or until is not None:
            first, end = read_range(
                since, until, state_timezone(folder, settings.timezone if settings else None)
            )
        report = examine(folder, settings, DoctorOptions(first, end, snapshots, send_test, download))
    except InputError as error:
        if as_json:
            say_json(DoctorReport([Finding(Level.FAULT, Topic.CONFIG, None, redact(str(error)))]).to_json())
        raise InputError(redact(str(error))) from None
    if as_json:
        say_json(report.to_json())
    else:
        _show(report)
    raise typer.Exit(report.status)


def _load(name: str) -> Config:
    from percept.config import config_for_source, is_config, load_config
    from percept.config.locations import is_live

    is_source = "://" in name or is_live(name) or (os.path.lexists(name) and not is_config(name))
    return config_for_source(name) if is_source else load_config(name)


def _show(report: DoctorReport) -> None:
    from percept.core.inputs import CameraFault
    from percept.doctor import Level
    from percept.doctor.findings import format_counts

    names = [" ".join(filter(None, (finding.topic, finding.subject))) for finding in report.findings]
    width = max(len(name) for name in names if len(name) <= _WIDEST_NAME)
    for name, finding in zip(names, report.findings, strict=True):
        _show_finding(finding, name, width)
    if rows := [row for row in report.funnel.rows() if row.fired or row.goal not in list(CameraFault)]:
        say()
        stages = "camera", "goal", "seen", "gated", "judged", "refused", "fired"
        denied = [{f"denied ({why})": n for why, n in row.denied.items()} for row in rows]
        reasons = [
            format_counts(row.skipped | row.dropped | calls | row.refusals)
            for row, calls in zip(rows, denied, strict=True)
        ]
        cells = [[getattr(row, stage) for stage in stages] for row in rows]
        say_table((*stages, "why"), [(*row, why) for row, why in zip(cells, reasons, strict=True)])
    levels = [finding.level for finding in report.findings]
    faults, warnings = levels.count(Level.FAULT), levels.count(Level.WARNING)
    say()
    verdict = counted(faults, "fault") if faults else "No faults"
    say(f"{verdict}, {counted(warnings, 'warning')}." if warnings else f"{verdict}.")


def _show_finding(finding: Finding, name: str, width: int) -> None:
    level = finding.level.upper() if finding.level == "fault" else finding.level
    margin = " " * (width + 11)
    lines = _wrapped(finding.message, len(margin))
    if finding.advice:
        lines += _wrapped(f"> {finding.advice.rstrip('.')}", len(margin))
    say(f"{level:7}  {name:{width}}  {lines[0]}")
    for line in lines[1:]:
        say(margin + line)


def _wrapped(text: str, margin: int) -> list[str]:
    """Wraps only for a terminal, so that a line in a file or a pipe can be searched for whole."""
    if not sys.stdout.isatty():
        return [text]
    room = max(shutil.get_terminal_size().columns - margin, 40)
    return textwrap.wrap(text, room, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
