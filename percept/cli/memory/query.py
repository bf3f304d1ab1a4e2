"""The commands `percept memory ask` and `check`, which take everyday English."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from percept.cli.memory.shared import ZoneOption, opened
from percept.cli.options import CameraOption, JsonOption, SinceOption, StateOption, UntilOption, read_range
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError

LONGEST_INPUT = 1_000_000


def ask(
    question: Annotated[list[str], typer.Argument(help='Such as "when did the van leave?"')],
    since: SinceOption = None,
    until: UntilOption = None,
    camera: CameraOption = None,
    zone: ZoneOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer an everyday question from the facts, or say that they can't tell."""
    from percept.memory.memory import FactFilter
    from percept.memory.query import answer
    from percept.memory.search.read_log import Caller, log_read, with_filters

    text = " ".join(question)
    with opened(state) as memory:
        found = answer(memory, text, FactFilter(*read_range(since, until, memory.tz), camera, zone))
        query = with_filters(text, since=since, until=until, camera=camera, zone=zone)
        log_read(memory, Caller.CLI, query, found.facts)
    if as_json:
        say_json(found.to_json())
        return
    say(found.text)
    if found.suggestions:
        say("It could answer:\n" + "\n".join(f"  {each}" for each in found.suggestions))
    else:
        say(f"Read as: {found.reading}")
    for fact in found.facts:
        cited = f"  [{', '.join(fact.citations[:2])}]" if fact.citations else ""
        say(f"  {fact.id}  {' '.join(fact.statement.split())[:100]}{cited}")
    if found.uncited:
        say(f"  and {found.uncited:,} earlier facts")


def check(
    text: Annotated[str, typer.Argument(help="What is claimed, or - to read it from stdin.")],
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say of each claim in a text whether the memory supports it."""
    from percept.memory.query import checking
    from percept.memory.search.read_log import Caller, log_read

    text = _piped() if text == "-" else text
    with opened(state) as memory:
        claims = checking.check(memory, text)
        log_read(memory, Caller.CLI, text, [fact for claim in claims for fact in claim.facts])
    if as_json:
        say_json({"claims": [claim.to_json() for claim in claims]})
        return
    for claim in claims:
        say(f"{claim.status}: {' '.join(claim.text.split())}\n  {claim.reason}")
        if claim.facts:
            say(f"  {', '.join(fact.id for fact in claim.facts)}")
    if not claims:
        note("The text makes no factual claim")


def _piped() -> str:
    from percept.common.text import decode

    data = sys.stdin.buffer.read(LONGEST_INPUT + 1)
    if len(data) > LONGEST_INPUT:
        raise InputError(f"the text is longer than the limit of {LONGEST_INPUT:,} bytes")
    return decode(data)


COMMANDS = {"ask": ask, "check": check}
