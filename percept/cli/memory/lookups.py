"""The commands `percept memory facts`, `history`, `neighbours` and `coverage`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.memory.shared import ZoneOption, opened, say_facts
from percept.cli.options import (
    CameraOption,
    JsonOption,
    LimitOption,
    SinceOption,
    StateOption,
    UntilOption,
    read_range,
    read_time,
)
from percept.cli.output import say, say_json, say_table
from percept.common.errors import InputError, suggest

if TYPE_CHECKING:
    from percept.memory.facts import Fact
    from percept.memory.memory import Memory

SubjectArgument = Annotated[str, typer.Argument(help="An entity, or one of its aliases.")]
PredicateOption = Annotated[str | None, typer.Option("--predicate", metavar="P", help="Only this predicate.")]


def facts(
    subject: Annotated[str | None, typer.Argument(help="An entity, or one of its aliases.")] = None,
    predicate: PredicateOption = None,
    as_of: Annotated[str | None, typer.Option("--as-of", metavar="TIME", help="What was true then.")] = None,
    known_at: Annotated[
        str | None, typer.Option("--known-at", metavar="TIME", help="What the memory took to be true then.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    camera: CameraOption = None,
    zone: ZoneOption = None,
    limit: LimitOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the facts that stand, oldest first."""
    from percept.memory.memory import FactFilter

    with opened(state) as memory:
        within = FactFilter(*read_range(since, until, memory.tz), camera, zone)
        true_at, held_at = read_time(as_of, memory.tz), read_time(known_at, memory.tz)
        found = memory.facts(subject, predicate, as_of=true_at, known_at=held_at, within=within, limit=limit)
        times = {"as_of": as_of, "known_at": known_at, "since": since, "until": until}
        _show(memory, subject, found, as_json, predicate=predicate, camera=camera, zone=zone, **times)


def history(
    subject: SubjectArgument,
    predicate: PredicateOption = None,
    camera: CameraOption = None,
    limit: LimitOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """List every past and present fact about an entity, oldest first."""
    from percept.memory.memory import FactFilter

    with opened(state) as memory:
        found = memory.facts(subject, predicate, past=True, within=FactFilter(camera=camera), limit=limit)
        _show(memory, subject, found, as_json, predicate=predicate, camera=camera)


def neighbours(
    subject: SubjectArgument,
    depth: Annotated[int, typer.Option("--depth", metavar="N", min=1, max=5, help="Steps to follow.")] = 1,
    limit: LimitOption = 100,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the facts that tie an entity to others, nearest first."""
    with opened(state) as memory:
        _show(memory, subject, memory.neighbours(subject, depth=depth, limit=limit or 100), as_json)


def _show(
    memory: Memory, subject: str | None, found: Sequence[Fact], as_json: bool, **filters: str | None
) -> None:
    """Print the facts, and log the read. Listing everything is no lookup, so that is not logged."""
    from percept.memory.search.read_log import Caller, log_read, with_filters

    say_facts(memory, found, as_json)
    if subject is not None:
        log_read(memory, Caller.CLI, with_filters(subject, **filters), found)


def coverage(
    since: SinceOption = "24h",
    until: UntilOption = None,
    camera: CameraOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how much of a time the cameras watched, and when they were blind."""
    from percept.common.times import format_time
    from percept.common.units import format_duration
    from percept.memory.coverage import coverage as measure
    from percept.store.history import History
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    place = State.at(state)
    tz = state_timezone(place)
    start, end = read_time(since, tz), read_time(until, tz) or time.time()
    if start is not None and start >= end:
        raise InputError("--since must come before --until", hint="It is 24h ago unless you give it")
    covered = measure(place, start, end, [camera] if camera else [])
    if camera and not covered.cameras:
        with History(place) as stored:
            hint = suggest(camera, [each.camera for each in stored.cameras()])
        raise InputError(f"there is no camera '{camera}'", hint=hint)
    if as_json:
        say_json(covered.to_json())
        return
    say(f"{format_time(covered.since, tz)} to {format_time(covered.until, tz)}: {covered}")
    if rows := [
        (g.camera, format_time(g.since, tz), format_duration(g.until - g.since), g.cause)
        for g in covered.blind
    ]:
        say_table(("camera", "blind from", "for", "cause"), rows)


COMMANDS = {"facts": facts, "history": history, "neighbours": neighbours, "coverage": coverage}
