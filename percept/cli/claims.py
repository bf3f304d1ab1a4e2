"""The commands `claim` and `claims`, with which people say what need not alert again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json, say_table
from percept.common.errors import InputError

if TYPE_CHECKING:
    from percept.core.incidents import Incident
    from percept.memory.memory import Memory
    from percept.store.state import State

IncidentArgument = Annotated[str, typer.Argument(metavar="INCIDENT", help="Its id, from: percept incidents")]


def claim(
    incident_id: IncidentArgument,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help='Such as "Sam\'s car". A name gathers examples.')
    ] = "",
    attribute: Annotated[
        str, typer.Option("--as", metavar="WORD", help="The word that goals have under 'unless'.")
    ] = "ours",
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say that an incident's subject is ours, so that goals with 'unless: ours' ignore it when it returns."""
    from percept.memory.claimed import can_recognise, check_claim, claim_example, example_of
    from percept.memory.entity_assertions import silenced_goals
    from percept.memory.memory import Memory
    from percept.store.state import State

    check_claim(attribute, name=name)
    folder = State.at(state)
    incident = _incident(folder, incident_id)
    if incident.subject is None:
        raise InputError(f"{incident.id} is about a place, so there is nothing to claim")
    by_views = can_recognise(folder, incident)
    look = example_of(folder, incident) if by_views else incident.appearance
    if look is None:
        hint = f"To silence it while it stays: percept memory assert {incident.subject} is {attribute}"
        raise InputError(f"nothing is stored of how {incident.subject} looked", hint=hint)
    with Memory(folder) as memory:
        written = claim_example(memory, look, incident, attribute, name=name)
        goals = silenced_goals(memory.get(written.id), folder, incident.label)
    if as_json:
        say_json({"look": look, "name": name.strip() or None, "fact": written.id, "silences": goals})
    else:
        say(f"{look} is {attribute}" + (f", as an example of {name.strip()}" if name.strip() else ""))
    if not by_views:
        note("It is known by its colours alone, so anything of those colours on this camera is silenced too")
    if goals is not None:
        unused = f"No goal has 'unless: {attribute}', so this silences nothing"
        note(f"This silences: {', '.join(goals)}" if goals else unused)


def claims(
    remove: Annotated[
        str | None,
        typer.Option("--remove", metavar="NAME|LOOK", help="Take back one example, or all of a name."),
    ] = None,
    renew: Annotated[
        str | None,
        typer.Option("--renew", metavar="LOOK", help="Know a claim by its picture, not its colours."),
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what is claimed as ours, and what is marked as a false alarm."""
    from percept.memory.claimed import find_examples, remove_example, renew_example
    from percept.memory.memory import Memory
    from percept.store.state import State

    if remove is not None and renew is not None:
        raise InputError("--remove and --renew cannot both be given")
    with Memory(State.at(state), create=False) as memory:
        if (typed := remove if renew is None else renew) is None:
            _list(memory, as_json)
            return
        for example in find_examples(memory, typed):
            if renew is None:
                remove_example(memory, example)
                done, words = {"removed": example.look}, f"Removed {example.look}"
            else:
                look = renew_example(memory, example)
                done, words = {"renewed": example.look, "look": look}, f"{example.look} is now {look}"
            say_json(done) if as_json else say(words)
    if renew is not None:
        note("One picture may not be enough to know it by. If it alerts again, claim that incident too")


def _list(memory: Memory, as_json: bool) -> None:
    from msgspec.structs import asdict

    from percept.common.times import format_time, from_rfc3339, rfc3339
    from percept.memory.claimed import KnownBy, claimed_things
    from percept.memory.false_alarms import silencing_marks

    examples = [(thing.name, example) for thing in claimed_things(memory) for example in thing.examples]
    marks = silencing_marks(memory.state)
    if as_json:
        listed = [{"name": name, **asdict(each), "at": rfc3339(each.at)} for name, each in examples]
        say_json({"examples": listed, "false_alarms": list(map(asdict, marks))})
        return
    if examples:
        rows = [
            (
                *(
                    name,
                    each.look,
                    ", ".join(k if v == "yes" else f"{k}: {v}" for k, v in each.attributes.items()),
                ),
                *(each.known_by, each.camera, format_time(each.at, memory.tz), each.incident),
            )
            for name, each in examples
        ]
        say_table(("name", "example", "is", "known by", "camera", "seen", "incident"), rows)
    if marks:
        say("\n" * bool(examples) + "False alarms that won't alert again:")
        seen = [
            (format_time(from_rfc3339(each.at), memory.tz), each.camera, each.goal, each.id) for each in marks
        ]
        say_table(("seen", "camera", "goal", "incident"), seen)
    if any(each.known_by is KnownBy.COLOUR for _, each in examples):
        note("A claim by colour also silences strangers of that colour. Renew it with --renew")
    if not (examples or marks):
        note("Nothing is claimed or marked. See: percept claim --help")


def _incident(state: State, incident_id: str) -> Incident:
    from percept.store.history import History

    with History(state) as history:
        incident = history.incident(incident_id.strip())
    if incident is None:
        raise InputError(f"there is no incident '{incident_id}'", hint="List them with: percept incidents")
    return incident
