"""The commands `percept memory predicates`, `promote` and `alias`."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.memory.shared import ActorOption, DryRunOption, changing, opened
from percept.cli.options import JsonOption, StateOption, read_duration
from percept.cli.output import note, say, say_json, say_table
from percept.common.errors import InputError
from percept.common.units import counted


def predicates(state: StateOption = None, as_json: JsonOption = False) -> None:
    """List the predicates, with their kinds, half-lives and uses."""
    from msgspec.structs import asdict, replace

    from percept.common.units import format_duration
    from percept.memory.predicates import vocabulary

    with opened(state) as memory:
        held = dict(memory.rows("SELECT predicate, count(*) FROM facts GROUP BY predicate"))
        known = [
            replace(each, uses=each.uses or held.get(name, 0)) for name, each in vocabulary(memory).items()
        ]
    if as_json:
        for predicate in known:
            say_json(asdict(predicate))
    else:
        rows = [
            (p.name, p.kind, format_duration(p.half_life) if p.half_life else "none", p.uses) for p in known
        ]
        say_table(("predicate", "kind", "half-life", "uses"), rows)


def promote(
    predicate: Annotated[str, typer.Argument(help="A trial predicate, such as x/parked_in.")],
    name: Annotated[str | None, typer.Argument(help="Its new name. Default: the same without x/.")] = None,
    many: Annotated[bool, typer.Option("--many", help="A subject may have several values at once.")] = False,
    half_life: Annotated[
        str | None, typer.Option("--half-life", metavar="DURATION", help="How fast its confidence halves.")
    ] = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a trial predicate a settled one, with its history."""
    from percept.memory import predicates as vocabulary

    halving = None if half_life is None else read_duration("--half-life", half_life)
    if halving == 0:
        raise InputError("a half-life must be longer than 0")
    with changing(state, dry_run) as memory:
        kind = vocabulary.PredicateKind.MANY if many else None
        new, renamed = vocabulary.promote(memory, predicate, name, kind, halving)
    if as_json:
        say_json({"predicate": new.name, "facts": renamed})
    else:
        say(f"It is now '{new.name}', in {counted(renamed, 'fact')}")


def alias(
    name: Annotated[str | None, typer.Argument(help="Another name, such as 'the van'.")] = None,
    entity: Annotated[str | None, typer.Argument(help="What it stands for, such as truck-3.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the alias away.")] = False,
    actor: ActorOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give an entity another name, or list the names."""
    from percept.memory.aliases import add_alias, aliases, remove_alias
    from percept.memory.facts import actor_or_user

    if (name is not None or remove) and (name is None or remove == (entity is not None)):
        raise InputError("give NAME and ENTITY, or NAME and --remove")
    with opened(state) if name is None else changing(state, dry_run) as memory:
        if name is not None and entity is not None:
            add_alias(memory, name, entity, actor_or_user(actor))
        elif name is not None:
            remove_alias(memory, name)
        known = aliases(memory)
    if as_json:
        for own, others in known.items():
            say_json({"entity": own, "aliases": others})
    elif known:
        say_table(("entity", "also called"), [(own, ", ".join(others)) for own, others in known.items()])
    else:
        note("There are no aliases")


COMMANDS = {"predicates": predicates, "promote": promote, "alias": alias}
