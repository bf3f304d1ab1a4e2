"""The commands `percept memory maintenance` and `verify`."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.memory.shared import DryRunOption, announce, opened
from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json, say_table, state_flag


def maintenance(
    derive: Annotated[bool, typer.Option("--derive", help="Write a signed witness, and concerns.")] = False,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Report the memory's health, or sign it into the memory."""
    from percept.memory.memory import Memory
    from percept.memory.trust.maintenance import MAX_CONCERNS, maintain
    from percept.store.state import State

    stores = derive and not dry_run
    with Memory(State.at(state), create=stores) as memory:
        done = maintain(memory, derive=derive, dry_run=dry_run)
        if stores:
            announce(memory)
    if as_json:
        say_json(done.to_json())
    else:
        concerns = done.concerns
        say(f"Facts: {done.summary}")
        say(
            "Troubles: "
            + ", ".join(f"{n:,} {k.replace('_', ' ')}" for k, n in done.report["troubles"].items())
        )
        raised, closed = ("raised", "closed") if stores else ("to raise", "to close")
        say(f"Concerns: {concerns.raised:,} {raised}, {concerns.closed:,} {closed}, {concerns.open:,} in all")
        if concerns.over_limit:
            say(f"{concerns.over_limit:,} more wait, since at most {MAX_CONCERNS:,} are open")
        if witness := done.witness:
            say(f"Witness {witness.object}\n  {witness.id}, signed by {witness.details['key']}")
    if not derive:
        note(f"Nothing was stored. To sign it: percept memory maintenance --derive{state_flag(state)}")
    elif dry_run:
        note("This was a dry run: nothing was stored")


def verify(
    witness: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this witness.")] = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="HEX", help="The public key that must have signed.")
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the signatures and the chain of the health witnesses."""
    from msgspec import to_builtins

    from percept.common.times import format_time, from_rfc3339
    from percept.memory.trust import witnesses
    from percept.memory.trust.witnesses import Signer

    with opened(state) as memory:
        found, ours = witnesses.verify(memory, witness, key), witnesses.site_key(memory.state)
    # Whoever names a key expects its signature, so a memory stripped of all witnesses must not pass.
    valid = not any(each.problem for each in found) and bool(found or key is None)
    if as_json:
        say_json({"valid": valid, "site_key": ours, "witnesses": to_builtins(found)})
    elif found:
        names = {Signer.THIS_SITE: "this site's key", Signer.GIVEN: "the given key", None: None}
        rows = [
            (
                *(w.number, format_time(from_rfc3339(w.at), memory.tz), w.id),
                *(names.get(w.signer, w.key), w.problem or "intact"),
            )
            for w in found
        ]
        say_table(("no.", "at", "id", "signed by", "result"), rows)
        if ours:
            say(f"This site's public key: {ours}")
    if not found:
        note(f"No witnesses yet. Write one with: percept memory maintenance --derive{state_flag(state)}")
    elif key is None and any(each.signer is Signer.OTHER for each in found):
        note("A key that is not this site's proves nothing by itself. Name the one you trust with --key")
    if not valid:
        raise typer.Exit(1)


COMMANDS = {"maintenance": maintenance, "verify": verify}
