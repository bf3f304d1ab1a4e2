"""The command `why`, which explains an incident or a silence."""

from __future__ import annotations

import re
import textwrap
import time
from collections.abc import Mapping
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError

if TYPE_CHECKING:
    from percept.explain.why import Explanation
    from percept.explain.why.request import WatchedCamera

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
        if not (at or typed):
            raise InputError("name an incident, or a time", hint=_USAGE)
        cameras = watched_cameras(source)
        at = at or _take_time(typed, cameras)
        explanation = explain_typed_time(
            source, cameras, *_camera_and_goal(typed, cameras, camera, goal), at, time.time()
        )
        about = explanation.episode.id if explanation.episode else explanation.incident
    if about and isinstance(source, State):
        log_lookup(source, Caller.CLI, about)
    for warning in source.warnings if isinstance(source, Trace) else ():
        note(warning)
    if as_json:
        say_json(msgspec.to_builtins(explanation))
    else:
        _print_explanation(explanation)
    raise typer.Exit(int(explanation.reason is WhyReason.NO_TRACE))


def _take_time(words: list[str], cameras: Mapping[str, WatchedCamera]) -> str:
    """Removes and returns the last word, with those that a shell split off it, as in `20 March 2:02 pm`."""
    from percept.config.fields import find_name

    names = [*cameras, *(goal for camera in cameras.values() for goal in camera.goals)]
    last = len(words) - 1
    if last and words[last].casefold() in ("ago", "am", "pm"):
        last -= 1
    starts = (n for n in range(last) if not find_name(words[n], names) and _is_meant_as_time(words[n:]))
    start = next(starts, last)
    typed, words[start:] = " ".join(words[start:]), []
    return typed


def _is_meant_as_time(words: list[str]) -> bool:
    """Whether it reads as a time. A wrong or ambiguous date counts, so that the error is about the date."""
    from percept.common.periods import parse_time

    if re.fullmatch(r"\d+[-/.]\d+[-/.]\d+", words[0]):
        return True
    try:
        parse_time(" ".join(words), time.time(), UTC)
    except InputError:
        return False
    return True


def _camera_and_goal(
    names: list[str], cameras: Mapping[str, WatchedCamera], camera: str | None, goal: str | None
) -> tuple[str | None, str | None]:
    """Assigns the words before the time. A lone name is a camera's if one has it, and otherwise a goal's."""
    from percept.config.fields import find_name

    if len(names) > [camera, goal].count(None):
        raise InputError("these are too many words", hint=_USAGE)
    if names and camera is None and (len(names) == 2 or goal or find_name(names[0], cameras)):
        camera, *names = names
    return camera, names[0] if names else goal


def _print_explanation(explanation: Explanation) -> None:
    say(f"{explanation.camera}, {explanation.goal}. {explanation.answer}")
    say()
    sending = (" ".join(filter(None, (each.text, each.advice))) for each in explanation.deliveries)
    for sentence in (*explanation.details, *sending):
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
