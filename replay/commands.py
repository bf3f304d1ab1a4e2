"""The `percept replay` and `percept export` commands. They import late, so that `--help` is instant."""

from __future__ import annotations

import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import CameraOption, JsonOption, MediaOption, StateOption
from percept.cli.output import note, say, say_json, say_table
from percept.common.errors import InputError, PerceptError
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.core.funnel import FunnelRow

log = logging.getLogger("percept.replay")


def replay(
    trace: Annotated[Path, typer.Argument(help="From 'watch --record' or 'export'.")],
    config: Annotated[
        Path | None, typer.Option("--config", metavar="CONFIG", help="Try these zones and goals instead.")
    ] = None,
    show_funnel: Annotated[
        bool, typer.Option("--funnel", help="Print the funnel, not the incidents.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a trace again, and print its incidents. It delivers nothing."""
    from percept.cli.incident_line import incident_line
    from percept.common.times import timezone_of
    from percept.config import load_config
    from percept.core.funnel import Funnel
    from percept.core.records import Fired
    from percept.trace import Trace, play
    from percept.trace.timezone import trace_timezone
    from replay.whatif import WhatIf

    opened, funnel = Trace(trace), Funnel()
    tried = load_config(config) if config else None
    whatif = WhatIf(tried) if tried else None
    tz = timezone_of(tried.timezone) if tried and tried.timezone else trace_timezone(opened)
    for played in play(opened.chunks(), whatif.replan if whatif else None):
        played.count_in(funnel)
        if whatif:
            whatif.note(played)
        for record in played.records:
            if isinstance(record, Fired) and not show_funnel:
                if as_json:
                    say_json(record.incident.to_json())
                else:
                    say(incident_line(record.incident, recorded=not played.chunk.source_info.live, tz=tz))
    for warning in opened.warnings + (whatif.caveats() if whatif else []):
        log.warning("%s", warning)
    rows = funnel.rows()
    if show_funnel:
        _print_funnel(rows, as_json)
    frames = {row.camera: row.seen for row in sorted(rows, key=lambda row: row.seen)}
    fired = sum(row.fired for row in rows)
    note(f"Replayed {counted(sum(frames.values()), 'frame')}: {counted(fired, 'incident')}.")


def _print_funnel(rows: list[FunnelRow], as_json: bool) -> None:
    if as_json:
        say_json({"funnel": [row.to_json() for row in rows]})
    else:
        stages = "camera", "goal", "seen", "gated", "judged", "refused", "fired"
        say_table(stages, ([getattr(row, stage) for stage in stages] for row in rows))


def export(
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="Where the bundle goes.")] = Path(
        "percept.trace"
    ),
    since: Annotated[
        str | None,
        typer.Option("--since", "--from", metavar="TIME", help="'2026-03-01 08:00', or 2h for ago."),
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", "--to", metavar="TIME", help="Up to this time.")
    ] = None,
    camera: CameraOption = None,
    with_media: MediaOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut a trace that replays on its own out of what the watch has kept."""
    from contextlib import closing
    from itertools import chain

    from percept.common.periods import parse_range
    from percept.common.units import format_size
    from percept.core.records import Fired
    from percept.runtime.formats import refuse_newer_state
    from percept.store.state import State
    from percept.store.timezone import state_timezone
    from percept.trace import RollingTrace
    from percept.trace.bundle import cut
    from percept.trace.file_writer import TraceFile

    place = State.at(state)
    refuse_newer_state(place)
    tz = state_timezone(place)
    first, end = parse_range(since, until, time.time(), tz)
    if first is not None and end is not None and first >= end:
        raise InputError("--since must be before --until")
    kept = RollingTrace(place.trace)
    cut_chunks = cut(kept.chunks(camera, first, end), first, end)
    if (head := next(cut_chunks, None)) is None:
        raise InputError(
            "the kept trace holds nothing of that time and camera", file=place.folder, hint=kept.coverage(tz)
        )
    incidents = 0
    with closing(TraceFile.named_by_user(out)) as bundle:
        try:
            for chunk in chain([head], cut_chunks):
                bundle.add(chunk)
                incidents += sum(isinstance(record, Fired) for record in chunk.records)
        except OSError as error:
            raise PerceptError(f"cannot write the trace: {error.strerror}", file=out) from None
        if with_media:
            with closing(place.read_evidence()) as store:
                bundle.add_media(store)
    for warning in kept.warnings:
        log.warning("%s", warning)
    if as_json:
        say_json({"file": str(out), "bytes": bundle.size, "incidents": incidents, "media": with_media})
    else:
        media = "with" if with_media else "without"
        say(f"Wrote {out}: {format_size(bundle.size)}, {counted(incidents, 'incident')}, {media} pictures")
