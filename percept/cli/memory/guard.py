"""The command `percept memory guard`, for a draft or as an agent host's Stop hook."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError

LONGEST_INPUT = 4 * 2**20


def guard(
    text: Annotated[
        str | None, typer.Argument(help="The draft. Default: stdin, as text or as a host's Stop event.")
    ] = None,
    conversation: Annotated[
        str | None, typer.Option("--conversation", metavar="ID", help="Count stops, up to 8, under this id.")
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Stop a draft that states facts without a recent read of the memory."""
    from percept.memory.guard.stops import review
    from percept.store.state import State

    if text in (None, "-"):
        if sys.stdin.isatty():
            raise InputError("there is no draft", hint="Give it as an argument, or on stdin")
        sent = sys.stdin.buffer.read(LONGEST_INPUT + 1)
        if conversation is None and sent.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
            say_json(_answer_host(state, sent))
            return
        text = _decoded(sent)
    decision = review(State.at(state), text or "", conversation)
    if as_json:
        fields = {"allowed": decision.allowed, "reason": decision.reason, "assertions": decision.assertions}
        say_json(fields | {"instruction": decision.instruction})
    else:
        say(decision.instruction or f"It may go: {decision.reason.replace('_', ' ')}")
    raise typer.Exit(int(not decision.allowed))


def _decoded(sent: bytes) -> str:
    from percept.common.text import decode

    if len(sent) > LONGEST_INPUT:
        raise InputError(f"the draft is longer than the limit of {LONGEST_INPUT // 2**20} MiB")
    return decode(sent)


def _answer_host(state: Path | None, sent: bytes) -> dict[str, str]:
    from percept.memory.guard.hook import respond
    from percept.store.state import State

    try:
        return respond(State.at(state), _decoded(sent))
    except Exception as error:  # A host takes status 2 for a block, so a failure would trap the agent.
        warning = f"Percept's guard let this through unchecked: {error}"
        note(warning)
        return {"systemMessage": warning}


COMMANDS = {"guard": guard}
