"""The commands that take in rules, notes and marks, and those that put the rules to use."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.memory.shared import ConfigOption, DryRunOption, changing, opened, read_config
from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json, say_table
from percept.common.errors import InputError, suggest
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.memory.facts import Fact
    from percept.memory.memory import Memory


def rules(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Decision records, or folders of them.")
    ],
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Commit to house rules, written as Markdown decision records."""
    import msgspec

    from percept.memory.ingest.documents import MARKDOWN, files_in, read_file
    from percept.memory.ingest.notes.extractor import known_to
    from percept.memory.ingest.rules.commitments import commit
    from percept.memory.ingest.rules.decision_records import records_in

    with opened(state) as memory:
        known = known_to(memory, read_config(memory, None))
        has_rules = bool(memory.facts(predicate="rule", limit=1))
    records, hint = [], "A record has a title and a line such as 'Status: accepted'"
    for file in files_in(paths, MARKDOWN):
        records += (found := records_in(read_file(file), file, known.now, memory.tz))
        if not found:
            note(f"{file}: passed over, since it has no status or is a template")
    folders = [path for path in paths if path.is_dir()]
    if not records and not (folders and has_rules):
        raise InputError("there is no decision record here", file=paths[0], hint=hint)
    with changing(state, dry_run) as memory:
        results = commit(memory, records, folders, known)
    if as_json:
        for result in results:
            say_json(msgspec.to_builtins(result))
        return
    rows = [
        (each.subject, each.status, each.change.replace("_", " "), len(each.facts), each.file)
        for each in results
    ]
    say_table(("record", "status", "change", "facts", "file"), rows)
    if flagged := sum(len(result.conflicts_with) for result in results):
        note(f"{counted(flagged, 'conflict')} flagged. See: percept memory beliefs")


def notes(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Notes, transcripts, folders, or - for stdin.")
    ],
    extractor: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="mechanical, judge or a plugin. Default: the judge, if there is one."
        ),
    ] = None,
    config: ConfigOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take facts from free text, such as handover notes and transcripts."""
    from percept.memory.ingest.documents import files_in, read_file, read_stream, shown
    from percept.memory.ingest.notes.extractor import known_to
    from percept.memory.ingest.notes.formats import SUFFIXES, sentences_in
    from percept.memory.ingest.notes.ingestion import (
        NoteFile,
        extract_statements,
        extractor_named,
        ingest_note,
    )

    with opened(state) as memory:
        settings = read_config(memory, config)
        known, chosen = known_to(memory, settings), extractor_named(extractor, memory.state, settings)
    files = files_in([path for path in paths if str(path) != "-"], SUFFIXES)
    texts = [(shown(file), shown(file.resolve()), read_file(file)) for file in files]
    if Path("-") in paths:
        texts.append(("stdin", "stdin", read_stream(sys.stdin.buffer, "stdin")))
    if not texts:
        raise InputError("there are no notes here", file=paths[0], hint=f"They end in {', '.join(SUFFIXES)}")
    split = [
        (name, identity, sentences_in(text, name, known.now, known.tz)) for name, identity, text in texts
    ]
    read = [
        NoteFile(name, identity, extract_statements(chosen, said, known, name), known.tz)
        for name, identity, said in split
    ]
    with changing(state, dry_run) as memory:
        taken = [each for one in read for each in ingest_note(memory, one)]
    rows = [
        {
            "id": written and written.id,
            "status": written.status if written else "unchanged",
            "subject": claim.subject,
            "predicate": written.predicate if written else claim.predicate,
            "object": claim.object,
            "confidence": written and written.confidence,
            "actor": claim.actor,
            "citation": claim.citations[0],
            "quote": claim.note,
        }
        for claim, written in ((each.claim, each.written) for each in taken)
    ]
    if as_json:
        for row in rows:
            say_json(row)
    elif rows:
        columns = "subject", "predicate", "object", "status", "citation", "quote"
        say_table(columns, [[row[column] for column in columns] for row in rows])
    note(f"{counted(len(rows), 'fact')} in {counted(sum(len(said) for *_, said in split), 'sentence')}")


def lessons(
    config: ConfigOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn from false alarms, and list the settings that would stop them."""
    from percept.memory.ingest.lessons import learn, standing_lessons

    with changing(state, dry_run) as memory:
        learn(memory, read_config(memory, config))
        found = standing_lessons(memory)
        _say_advice(memory, found, as_json)
    if not found:
        note("No lessons. Mark a false alarm with: percept memory mark INCIDENT false-alarm")


def mark(
    incident: Annotated[str, typer.Argument(metavar="INCIDENT", help="Its id, from 'percept incidents'.")],
    verdict: Annotated[
        str, typer.Argument(metavar="useful|false-alarm|none", help="none takes a mark back.")
    ],
    because: Annotated[
        str | None, typer.Option(metavar="CAUSE", help="What set a false alarm off: 'the flag by the gate'.")
    ] = None,
    config: ConfigOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Mark an incident useful or a false alarm. A thing that stands does not alert there again."""
    from percept.memory.false_alarms import MarkEffect, effect_of
    from percept.memory.ingest.lessons import mark_and_learn
    from percept.memory.marks import Mark
    from percept.store.history import History

    choices = {"useful": Mark.USEFUL, "false-alarm": Mark.FALSE_ALARM, "none": None}
    if (typed := verdict.casefold().replace("_", "-").replace(" ", "-")) not in choices:
        raise InputError(f"'{verdict}' is not a mark", hint=suggest(verdict, choices))
    if because is not None and choices[typed] is not Mark.FALSE_ALARM:
        raise InputError("--because goes only with false-alarm")
    with changing(state, dry_run) as memory:
        settings = read_config(memory, config)
        found = mark_and_learn(memory, settings, incident.strip(), choices[typed], because, dry_run=dry_run)
        with History(memory.state) as history:
            marked = history.incident(incident.strip()) if choices[typed] is Mark.FALSE_ALARM else None
        effect = effect_of(memory.state, marked) if marked else None
        if as_json:
            lessons = [fact.to_json() for fact in found]
            say_json({"incident": incident, "mark": choices[typed], "effect": effect, "lessons": lessons})
        else:
            say(f"{incident} is {'unmarked' if typed == 'none' else f'marked {typed}'}")
            if effect:
                note(effect.words)
            # The advice is to ignore the place, which would hide real people there too.
            if effect is not MarkEffect.SILENCES:
                _say_advice(memory, found, as_json)


def coach(
    intent: Annotated[list[str], typer.Argument(metavar="TEXT", help="What you are about to do.")],
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the rules and lessons that bear on what you are about to do."""
    from percept.memory.search import coaching
    from percept.memory.search.read_log import Caller, log_read

    with opened(state) as memory:
        found = coaching.coach(memory, " ".join(intent))
        log_read(memory, Caller.CLI, " ".join(intent), found)
        _say_advice(memory, found, as_json)
    if not found:
        note("No rule or lesson bears on that")


def audit(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Site notes, as text or Markdown.")],
    config: ConfigOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check site notes against the rules, the config and the cameras."""
    import msgspec

    from percept.memory.audit import audit_notes

    with opened(state) as memory:
        settings = read_config(memory, config)
        report = audit_notes(memory, folder, settings)
    if as_json:
        say_json(msgspec.to_builtins(report))
        return
    for finding in report.findings:
        say(f"{finding.file}:{finding.line}: {finding.message}\n  > {finding.quote}")
    for reason in report.skipped:
        note(f"Not checked: {reason}")
    if settings is None:
        note("No config was checked against. Name one with --config")
    note(f"{counted(len(report.findings), 'finding')} in {counted(report.files, 'file')}")


def _say_advice(memory: Memory, facts: Sequence[Fact], as_json: bool) -> None:
    from percept.memory.trust.confidence import Trust

    trust = Trust(memory)
    for fact in facts:
        if as_json:
            say_json(trust.to_json(fact))
            continue
        kind = {"rule": "Rule", "rejects": "Rejected", "lesson": "Lesson"}[fact.predicate]
        cited = ", ".join(fact.citations[-3:]) + ", ..." * (len(fact.citations) > 3)
        source = cited if kind == "Lesson" else ", ".join(filter(None, (fact.subject, cited)))
        say("\n  ".join(filter(None, (f"{kind}: {fact.object}", fact.note, source))))


COMMANDS = {"rules": rules, "notes": notes, "lessons": lessons, "mark": mark, "coach": coach, "audit": audit}
