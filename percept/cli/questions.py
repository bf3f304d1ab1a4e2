"""`percept questions` and `percept answer`."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json, say_table, state_flag
from percept.common.errors import InputError

_ANSWERS = {"yes": "yes", "y": "yes", "no": "no", "n": "no"}


def questions(state: StateOption = None, as_json: JsonOption = False) -> None:
    """List what the judge could not answer, oldest first."""
    from datetime import datetime

    import msgspec

    from percept.store.questions import Questions
    from percept.store.state import State
    from percept.times import local

    place = State.at(state)
    found = Questions(place).open()
    if as_json:
        for question in found:
            say_json(msgspec.to_builtins(question))
    elif not found:
        note(f"No open questions in {place.folder}")
    else:
        rows = [
            (
                *(each.id, local(datetime.fromisoformat(each.at).timestamp()), each.camera, each.goal),
                *(each.subject, each.question, each.doubt, each.picture),
            )
            for each in found
        ]
        say_table(("id", "when", "camera", "goal", "subject", "question", "why", "picture"), rows)
        note(f"See a picture with: percept evidence PICTURE --out question.jpg{state_flag(state)}")
        note(f"Answer with: percept answer ID yes|no{state_flag(state)}")


def answer(
    id: Annotated[str, typer.Argument(metavar="ID", help="From 'percept questions'.")],
    word: Annotated[str, typer.Argument(metavar="yes|no", help="Your answer.")],
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer an open question. Your word outranks the judge's until the zone changes."""
    import msgspec

    from percept.core.gate import Answer
    from percept.store.questions import Questions
    from percept.store.state import State

    if (said := _ANSWERS.get(word.strip().casefold())) is None:
        raise InputError(f"'{word}' is no answer", hint="Say yes or no")
    place = State.at(state)
    question = Questions(place).answer(id.strip(), Answer(said))
    if as_json:
        say_json(msgspec.to_builtins(question))
    else:
        when = "now" if place.is_watched() else "at its next start"
        say(f'{question.camera} {question.goal}: "{question.question}" {said}. The watch takes it {when}')
