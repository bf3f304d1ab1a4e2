"""The options, the ways to open the memory and the table of facts that the memory's commands share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.output import note, say_json, say_table
from percept.common.errors import PerceptError

if TYPE_CHECKING:
    from percept.config import Config
    from percept.memory.facts import Fact
    from percept.memory.memory import Memory

DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
ActorOption = Annotated[
    str | None,
    typer.Option("--actor", metavar="NAME", help="Who says so: a name, or camera:…, judge:… or agent:…"),
]
ZoneOption = Annotated[str | None, typer.Option("--zone", metavar="NAME", help="Only this zone.")]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="CONFIG", help="The watch's config. Default: the last one watched."),
]


def opened(state: Path | None) -> Memory:
    """Open the memory for reading. A state that has no memory stays without one."""
    from percept.memory.memory import Memory
    from percept.store.state import State

    return Memory(State.at(state), create=False)


@contextmanager
def changing(state: Path | None, dry_run: bool = False) -> Iterator[Memory]:
    """Open the memory in one transaction, which a dry run rolls back."""
    from percept.memory.memory import Memory
    from percept.store.state import State

    with Memory(State.at(state), create=not dry_run) as memory:
        with memory.writing(dry_run=dry_run):
            yield memory
        if dry_run:
            note("This was a dry run: nothing was stored")
        else:
            announce(memory)


def read_config(memory: Memory, path: Path | None) -> Config | None:
    """Load the config that `--config` names, whose time zone then applies, or else the last one watched."""
    from percept.common.times import timezone_of
    from percept.memory.site_config import config_of

    config = config_of(memory.state, path)
    if path and config and config.timezone:
        memory.tz = timezone_of(config.timezone)
    return config


def announce(memory: Memory) -> None:
    """Store the incidents that bundles raised, unless a running watch will. Only a watch delivers them."""
    from percept.memory.trust.bundles import pending_trips
    from percept.store.history import History
    from percept.store.ledger import Ledger

    try:
        new = pending_trips(memory)
        with History(memory.state) as history:
            new = [incident for incident in new if history.incident(incident.id) is None]
        if new and not memory.state.is_watched():
            with closing(Ledger(memory.state.database)) as ledger:
                ledger.announce(new)
    except PerceptError as error:
        note(f"The change is stored, but the bundles could not be checked against it: {error}")
        return
    for incident in new:
        note(f"A bundle raised an incident: {incident.verdict.reason}  {incident.id}")


def say_facts(memory: Memory, facts: Sequence[Fact], as_json: bool) -> None:
    """Print facts with their effective confidence, as a table or as JSON Lines."""
    from percept.common.times import format_time
    from percept.core.incidents import surprise_remark
    from percept.memory.trust.confidence import Trust

    trust = Trust(memory)
    if as_json:
        for fact in facts:
            say_json(trust.to_json(fact))
    elif facts:
        rows = [
            (
                *(
                    fact.subject,
                    fact.predicate,
                    " ".join(fact.object.split()),
                    format_time(fact.since, memory.tz),
                ),
                format_time(fact.until, memory.tz) if fact.until and fact.until > fact.since else None,
                *(fact.status, f"{trust.effective(fact):.2f}", fact.actor, fact.id),
                surprise_remark(fact.details.get("surprise")),
            )
            for fact in facts
        ]
        header = "subject", "predicate", "object", "since", "until", "status", "trust", "actor", "id", ""
        say_table(header, rows)
    else:
        note(f"No such facts in {memory.state.folder}")
