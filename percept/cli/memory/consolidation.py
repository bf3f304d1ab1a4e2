"""The commands `percept memory judge`, `consolidate`, `forget` and `forgotten`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.memory.shared import ConfigOption, DryRunOption, announce, opened, read_config
from percept.cli.options import JsonOption, LimitOption, StateOption
from percept.cli.output import note, say, say_json, say_table, state_flag
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.memory.consolidation.daily_pass import ConsolidationResult
    from percept.memory.consolidation.resolution import ClassifiedPair
    from percept.memory.memory import Memory

CallsOption = Annotated[int, typer.Option("--calls", metavar="N", min=0, help="The most calls to the model.")]
_OUTCOMES = {
    "resolved": "Resolved",
    "resolvable": "--resolve would settle it",
    "cleared": "No conflict, so it won't be asked about again",
    "unsure": "Left open: the judge is not sure enough",
    "contradiction": "Left open: a contradiction is for a person to settle",
    "commitment": "Left open: only a person can close a commitment",
}


def judge(
    conflict: Annotated[
        str | None, typer.Argument(metavar="[CONFLICT]", help="A conflict's id, or a fact's. Default: all.")
    ] = None,
    resolve: Annotated[
        bool, typer.Option("--resolve", help="Settle pairs at 0.8 or above, but no contradiction.")
    ] = False,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Also look for pairs that writes can't see.")
    ] = False,
    calls: CallsOption = 20,
    config: ConfigOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Classify flagged pairs: contradicts, duplicate, supersedes or compatible."""
    from percept.memory.consolidation.resolution import classify_conflicts, make_classifier, remember_fitness
    from percept.memory.site_config import judge_of

    with _consolidating(state, dry_run) as memory:
        classifier = make_classifier(memory, judge_of(memory.state, read_config(memory, config)), calls)
        count = 0
        for classified in classify_conflicts(memory, classifier, only=conflict, resolve=resolve, sweep=sweep):
            count += 1
            if as_json:
                say_json(classified.to_json())
            else:
                _say_classified(classified)
        remember_fitness(memory, classifier)
        note(
            f"Judged {counted(count, 'pair')}, with {counted(classifier.calls_made, 'model call')}"
            if count
            else "No pair needs judging"
        )
        _note_fallback(classifier.fallback_reason)


def consolidate(
    calls: CallsOption = 20,
    config: ConfigOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write daily digests, add aliases, classify conflicts, forget old detail."""
    from percept.common.limits import MAX_FACTS
    from percept.memory.camera_facts import observe
    from percept.memory.consolidation import daily_pass
    from percept.memory.site_config import judge_of

    with _consolidating(state, dry_run) as memory:
        found = read_config(memory, config)
        observe(memory)
        bound = found.memory.max_facts if found else MAX_FACTS
        done = daily_pass.consolidate(memory, judge_of(memory.state, found), calls=calls, max_facts=bound)
        if as_json:
            say_json(done.to_json())
        else:
            _say_consolidated(done, state)
        _note_fallback(done.fallback)


def forget(
    subject: Annotated[str, typer.Argument(metavar="SUBJECT", help="An entity's name, or an alias of it.")],
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete every fact about a subject, with its history and aliases."""
    from percept.appearance.erasure import erase_subjects
    from percept.find.erasure import forget_subjects
    from percept.memory.claimed import claimed_things, remove_example
    from percept.memory.consolidation.forgetting import forget_subject
    from percept.memory.facts import key_of

    with _consolidating(state, dry_run) as memory:
        names = memory.keys_of(subject)
        claimed = (thing for thing in claimed_things(memory) if thing.name and key_of(thing.name) in names)
        examples = [example for thing in claimed for example in thing.examples]
        names += [example.look for example in examples]
        unlisted = sighted = 0
        # First, so that the command can be repeated if this fails.
        if not dry_run:
            if unlisted := forget_subjects(memory.state, names):
                note(f"Took {counted(unlisted, 'incident')} out of 'percept find'")
            if sighted := erase_subjects(memory.state, names):
                note(f"Erased the views of {counted(sighted, 'sighting')}")
            for example in examples:
                remove_example(memory, example)
        erased = forget_subject(memory, subject, is_known=bool(unlisted or sighted))
        if as_json:
            say_json({"facts": erased.facts, "aliases": erased.aliases, "mentions": erased.mentions})
            return
        say(f"Forgot {counted(erased.facts, 'fact')} and {counted(erased.aliases, 'other name')}")
        if erased.mentions:
            note(f"The name is still in the text of {counted(len(erased.mentions), 'other fact')}")
            note(f"See: percept memory search {shlex.quote(subject)}{state_flag(state)}")


def forgotten(limit: LimitOption = None, state: StateOption = None, as_json: JsonOption = False) -> None:
    """Show what was forgotten, when and why, and which digests hold it."""
    from percept.common.times import format_time
    from percept.memory.consolidation.forgetting import MAX_LOG_ENTRIES, forgotten_log

    with opened(state) as memory:
        found = forgotten_log(memory, limit or MAX_LOG_ENTRIES)
    if as_json:
        for entry in found:
            say_json(entry.to_json())
    elif found:
        rows = [
            (
                format_time(each.at, memory.tz),
                each.why,
                each.facts,
                ", ".join(f"{n} {kind}" for kind, n in each.kinds.items()),
                format_time(each.since, memory.tz),
                format_time(each.until, memory.tz),
                " ".join(each.digests[:2]) + (" ..." if each.digests[2:] else ""),
            )
            for each in found
        ]
        say_table(("when", "why", "facts", "kinds", "from", "to", "held by"), rows)
    else:
        note("Nothing has been forgotten")


@contextmanager
def _consolidating(state: Path | None, dry_run: bool) -> Iterator[Memory]:
    """Open the memory for a pass of many short transactions.

    A dry run works on a copy, since one transaction around its model calls would hold up the watch.
    """
    from percept.memory.memory import Memory
    from percept.store.state import State

    place = State.at(state)
    with Memory(place, create=not dry_run and place.database.exists()) as memory:
        if dry_run:
            memory.detach()
        yield memory
        if not dry_run:
            announce(memory)
    if dry_run:
        note("This was a dry run: nothing was stored")


def _say_classified(classified: ClassifiedPair) -> None:
    from percept.core.questions import one_line

    pair, ruling = classified.conflict, classified.ruling
    found = ", found by the sweep" if classified.swept else ""
    say(f"{pair.id}: {ruling.relation}, {ruling.confidence:.2f} ({ruling.judge}{found}): {ruling.reason}")
    for fact in pair.first, pair.second:
        say(f"  {fact.id}  {one_line(fact.statement)}  ({fact.actor})")
    say(f"  {_OUTCOMES[classified.outcome]}" + (f", keeping {classified.kept}" if classified.kept else ""))


def _say_consolidated(done: ConsolidationResult, state: Path | None) -> None:
    for fact in done.digests[-10:]:
        say(f"{fact.subject}: {fact.object}")
    for added in done.aliases:
        say(f"'{added.alias}' is now a name of '{added.entity}': {added.reason}")
    for classified in done.classified:
        _say_classified(classified)
    for each in done.promotable:
        command = f"percept memory promote {shlex.quote(each.predicate)}{state_flag(state)}"
        say(f"Worth promoting, with {each.uses} uses on {each.subjects} subjects: {command}")
    gone = sum(each.facts for each in done.forgotten)
    say(
        f"Wrote {counted(len(done.digests), 'digest')}, added {counted(len(done.aliases), 'other name')},"
        f" judged {counted(len(done.classified), 'pair')}, forgot"
        f" {counted(gone, 'fact')} and made {counted(done.calls, 'model call')}"
    )
    if done.aliases:
        note(f"To compare the facts that the new names join: percept memory judge --sweep{state_flag(state)}")
    if done.over:
        note(f"The memory is {counted(done.over, 'fact')} over its bound, and what is left is protected")


def _note_fallback(reason: str | None) -> None:
    if reason:
        note(f"The model was set aside, and rules took over: {reason}")


COMMANDS = {"judge": judge, "consolidate": consolidate, "forget": forget, "forgotten": forgotten}
