"""The commands `questions` and `answer`, for what the judge could not answer."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json, say_table, state_flag
from percept.common.errors import InputError

_ANSWERS = {"yes": "yes", "y": "yes", "no": "no", "n": "no"}


def questions(state: StateOption = None, as_json: JsonOption = False) -> None:
    """List what the judge could not answer, oldest first."""
    import msgspec

    from percept.common.times import format_time, from_rfc3339
    from percept.store.questions import Questions
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    place = State.at(state)
    found = Questions(place).open()
    if as_json:
        for question in found:
            say_json(msgspec.to_builtins(question))
    elif not found:
        note(f"No open questions in {place.folder}")
    else:
        tz = state_timezone(place)
        rows = [
            (
                *(each.id, format_time(from_rfc3339(each.at), tz), each.camera, each.goal),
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
    from percept.memory.marks import answer_question
    from percept.store.state import State

    if (said := _ANSWERS.get(word.strip().casefold())) is None:
        raise InputError(f"'{word}' is no answer", hint="Say yes or no")
    place = State.at(state)
    question = answer_question(place, id.strip(), Answer(said))
    if as_json:
        say_json(msgspec.to_builtins(question))
    else:
        when = "now" if place.is_watched() else "at its next start"
        say(f'{question.camera} {question.goal}: "{question.question}" {said}. The watch takes it {when}')
