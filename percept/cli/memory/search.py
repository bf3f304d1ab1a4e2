"""The commands `percept memory search` and `outcome`."""

from __future__ import annotations

from typing import Annotated

import typer

from percept.cli.memory.shared import (
    ActorOption,
    DryRunOption,
    ZoneOption,
    changing,
    opened,
    say_facts,
)
from percept.cli.options import (
    CameraOption,
    JsonOption,
    LimitOption,
    SinceOption,
    StateOption,
    UntilOption,
    read_range,
)
from percept.cli.output import note, say, say_json
from percept.common.errors import InputError, suggest
from percept.common.units import counted

SHOWN = 20


def search(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Words, a name or a question.")],
    meaning: Annotated[
        bool, typer.Option("--meaning", help="Find other wordings too. Downloads a 90 MB model, once.")
    ] = False,
    since: SinceOption = None,
    until: UntilOption = None,
    camera: CameraOption = None,
    zone: ZoneOption = None,
    limit: LimitOption = SHOWN,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find facts by their words or their meaning, best first."""
    from percept.core.incidents import surprise_field
    from percept.memory.coverage import coverage
    from percept.memory.memory import FactFilter
    from percept.memory.search.read_log import Caller, log_read, with_filters
    from percept.memory.search.search import search as find
    from percept.memory.trust.confidence import Trust

    query, most = " ".join(text), limit or SHOWN
    if not query.strip():
        raise InputError("there is nothing to search for", hint="Give a word, a name or a question")
    with opened(state) as memory:
        within = FactFilter(*read_range(since, until, memory.tz), camera, zone)
        found = find(memory, query, within=within, meaning=meaning, limit=most + 1)
        hits, trust = found[:most], Trust(memory)
        asked = with_filters(query, since=since, until=until, camera=camera, zone=zone)
        log_read(memory, Caller.CLI, asked, [hit.fact for hit in hits], [hit.score for hit in hits])
        if not hits:
            end = memory.clock() if within.until is None else min(within.until, memory.clock())
            watched = coverage(memory.state, within.since, end, [camera] if camera else [], zone)
            note(f"Nothing found in {memory.state.folder} ({watched})")
        elif as_json:
            for hit in hits:
                say_json(
                    trust.to_json(hit.fact)
                    | {"score": hit.score}
                    | surprise_field(hit.fact.details.get("surprise"))
                )
        else:
            say_facts(memory, [hit.fact for hit in hits], as_json=False)
        if len(found) > most:
            note(f"There are more than these {most:,}: narrow the search, or raise --limit")


def outcome(
    verdict: Annotated[str, typer.Argument(metavar="accepted|rejected", help="How the work turned out.")],
    why: Annotated[str, typer.Option("--note", metavar="TEXT", help="What to learn from a rejection.")] = "",
    actor: ActorOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether the facts that were read in the last hour were useful."""
    from percept.memory.facts import actor_or_user
    from percept.memory.search.outcomes import WorkOutcome, record_outcome
    from percept.memory.trust.confidence import Trust

    if (word := verdict.strip().casefold()) not in list(WorkOutcome):
        raise InputError(f"'{verdict}' is no outcome", hint=suggest(verdict, WorkOutcome))
    with changing(state, dry_run) as memory:
        recorded = record_outcome(memory, WorkOutcome(word), actor_or_user(actor), why)
        facts = list(map(Trust(memory).to_json, recorded.facts))
        if recorded.facts and recorded.outcome is WorkOutcome.REJECTED and not as_json:
            say_facts(memory, recorded.facts, as_json=False)
    if as_json:
        say_json({"outcome": word, "reads": recorded.reads, "facts": facts, "lesson": recorded.lesson})
    elif recorded.lesson:
        say(f"Started a lesson from {counted(recorded.reads, 'read')}: {recorded.lesson}")
    elif facts:
        say(f"Reset the disuse clock of {counted(len(facts), 'fact')} from {counted(recorded.reads, 'read')}")
    else:
        say("No fact was read in the last hour, or since the last outcome")
    if why and recorded.outcome is WorkOutcome.ACCEPTED:
        note("The note was not kept: only a rejection starts a lesson")


COMMANDS = {"search": search, "outcome": outcome}
