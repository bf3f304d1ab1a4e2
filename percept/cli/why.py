"""`percept why`."""

from __future__ import annotations

import re
import textwrap
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError

if TYPE_CHECKING:
    from percept.explain.why import Explanation
    from percept.explain.why.question import WatchedCamera

_USAGE = "Ask 'percept why INCIDENT_ID', or 'percept why CAMERA GOAL TIME'"


def why(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="INCIDENT_ID | [CAMERA] [GOAL] TIME",
            help="An incident's id or evidence handle, or a time.",
            show_default=False,
        ),
    ] = None,
    camera: Annotated[
        str | None, typer.Option("--camera", metavar="NAME", help="If there are several.")
    ] = None,
    goal: Annotated[str | None, typer.Option("--goal", metavar="NAME", help="If there are several.")] = None,
    at: Annotated[
        str | None,
        typer.Option(
            "--at", metavar="TIME", help="14:02, '2026-03-01 14:02:30', or in a recording 83 or 1:23."
        ),
    ] = None,
    trace: Annotated[
        Path | None, typer.Option("--trace", metavar="TRACE", help="Ask this trace instead of the state.")
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say why an incident fired, or why a goal stayed silent at some time."""
    import msgspec

    from percept.explain.why import WhyReason
    from percept.explain.why.request import explain_typed_incident, explain_typed_time, watched_cameras
    from percept.memory.search.read_log import Caller, log_lookup
    from percept.store.state import State
    from percept.trace import Trace

    typed, source = list(words or ()), Trace(trace) if trace else State.at(state)
    if len(typed) == 1 and at is None and typed[0].strip().casefold().startswith(("inc_", "ev_")):
        about: str | None = typed[0].strip().casefold()
        explanation = explain_typed_incident(source, typed[0])
    else:
        at = at or _take_time(typed)
        cameras = watched_cameras(source)
        explanation = explain_typed_time(
            source, cameras, *_sorted_out(typed, cameras, camera, goal), at, time.time()
        )
        about = explanation.episode.id if explanation.episode else explanation.incident
    if about and isinstance(source, State):
        log_lookup(source, Caller.CLI, about)
    for warning in source.warnings if isinstance(source, Trace) else ():
        note(warning)
    if as_json:
        say_json(msgspec.to_builtins(explanation))
    else:
        _print(explanation)
    raise typer.Exit(int(explanation.reason is WhyReason.NO_TRACE))


def _take_time(typed: list[str]) -> str:
    """The last word, with those that a shell split off it."""
    if not typed:
        raise InputError("name an incident, or a time", hint=_USAGE)
    parts = [typed.pop()]
    if typed and parts[0].casefold() in ("ago", "am", "pm"):
        parts.insert(0, typed.pop())
    if typed and re.fullmatch(r"\d{4}-\d\d-\d\d", typed[-1]):
        parts.insert(0, typed.pop())
    return " ".join(parts)


def _sorted_out(
    names: list[str], cameras: Mapping[str, WatchedCamera], camera: str | None, goal: str | None
) -> tuple[str | None, str | None]:
    """A lone name is the camera's if a camera has it, and otherwise the goal's."""
    from percept.config.fields import find_name

    if len(names) > [camera, goal].count(None):
        raise InputError("these are too many words", hint=_USAGE)
    if names and camera is None and (len(names) == 2 or goal or find_name(names[0], cameras)):
        camera, *names = names
    return camera, names[0] if names else goal


def _print(explanation: Explanation) -> None:
    say(f"{explanation.camera}, {explanation.goal}. {explanation.answer}")
    say()
    for sentence in explanation.details:
        say(
            textwrap.fill(
                sentence, 110, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
            )
        )
    say(f"\nStage: {explanation.stage}. Reason: {explanation.reason}.")
    if explanation.setting or explanation.advice:
        say(
            " ".join(
                filter(None, (explanation.setting and f"Setting: {explanation.setting}.", explanation.advice))
            )
        )
