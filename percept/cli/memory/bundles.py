"""The commands `percept memory bundle` and `bundles`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.memory.shared import DryRunOption, changing, opened
from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.memory.trust.bundles import BundleReport

_REF = "a fact, episode, incident or handle. Repeatable."


def bundle(
    name: Annotated[str, typer.Argument(help="The bundle's name.")],
    fact: Annotated[str | None, typer.Argument(help="The id of its claim, to make it.")] = None,
    supports: Annotated[
        list[str] | None, typer.Option("--supports", metavar="REF", help=f"For the claim: {_REF}")
    ] = None,
    challenges: Annotated[
        list[str] | None, typer.Option("--challenges", metavar="REF", help=f"Against the claim: {_REF}")
    ] = None,
    floor: Annotated[
        float | None, typer.Option("--floor", metavar="F", help="Raise an incident when it falls below this.")
    ] = None,
    moves: Annotated[
        float | None, typer.Option("--moves", metavar="D", help="Raise an incident when it moves this far.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the bundle and its watch.")] = False,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Group a claim with its evidence, and watch its confidence."""
    from percept.memory.trust import bundles as store

    edits = any(given is not None for given in (fact, floor, moves)) or bool(supports or challenges)
    if remove and edits:
        raise InputError("--remove takes only the bundle's name")
    with changing(state, dry_run) if edits or remove else opened(state) as memory:
        if edits:
            store.put(
                memory,
                name,
                fact,
                supports=supports or (),
                challenges=challenges or (),
                floor=floor,
                moves=moves,
            )
        (report,) = store.show(memory, name)
        if remove:
            store.remove(memory, name)
    if as_json:
        say_json(report.to_json() | {"removed": remove})
    elif remove:
        say(f"Removed the bundle {report.bundle.name}")
    else:
        _say_bundle(report)
    if floor is not None and report.bundle.below:
        note("It is below that floor already. The floor trips once it has recovered and falls again")


def bundles(state: StateOption = None, as_json: JsonOption = False) -> None:
    """List the bundles, with their evidence and watches."""
    from percept.memory.trust.bundles import show

    with opened(state) as memory:
        found = show(memory)
    for report in found:
        if as_json:
            say_json(report.to_json())
        else:
            _say_bundle(report)
    if not found:
        note(f"No bundles in {memory.state.folder}")


def _say_bundle(report: BundleReport) -> None:
    bundle, fact = report.bundle, report.fact
    say(f"{bundle.name}: {fact.statement}  ({fact.status}, trust {report.effective:.2f}, {fact.id})")
    for role, item in report.evidence:
        say(f"  {role:<10}  {item.ref}  {item.status}: {item.detail}")
    watches = [f"a fall below {bundle.floor:g}"] if bundle.floor else []
    watches += [f"a move of {bundle.moves:g}"] if bundle.moves else []
    if watches:
        say(f"  watched for {' or '.join(watches)}; {counted(bundle.trips, 'trip')} before")


COMMANDS = {"bundle": bundle, "bundles": bundles}
