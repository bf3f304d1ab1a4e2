"""Chooses an extractor, and writes what it finds to the memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import tzinfo
from importlib.metadata import entry_points
from itertools import islice

import msgspec

from percept.common.errors import InputError, PerceptError, suggest
from percept.common.ids import derive_id
from percept.common.times import MACHINE_TIMEZONE, local_datetime
from percept.config import Config
from percept.memory.conflicts import flag
from percept.memory.facts import Claim, FactLink, FactSource, FactStatus, WriteEffect, WriteResult, key_of
from percept.memory.ingest.notes.extractor import Extractor, Known, Sentence, Statement
from percept.memory.ingest.notes.judge_extractor import JudgeExtractor
from percept.memory.ingest.notes.mechanical_extractor import MechanicalExtractor
from percept.memory.memory import Memory, close_fact, link_facts
from percept.memory.site_config import judge_of
from percept.memory.writes import write
from percept.store.state import State

ENTRY_POINTS = "percept.extractors"
MAX_STATEMENTS = 10_000


class NoteFile(msgspec.Struct, frozen=True):
    """A file of notes, with the statements that were found in it."""

    name: str
    """The path as it was typed, for citations."""
    identity: str
    """A name that is the same wherever the command is run from."""
    statements: Sequence[Statement]
    tz: tzinfo
    """The time zone in which its dates were read."""


class IngestedClaim(msgspec.Struct, frozen=True):
    """A statement as a claim, and what writing it did."""

    claim: Claim
    written: WriteResult | None
    """None where the claim was written when the file was read before."""


def extractor_named(name: str | None, state: State, config: Config | None) -> Extractor:
    """Returns an extractor. The default is the judge where one is configured, and else the mechanical one."""
    if name in (None, "judge") and (judge := judge_of(state, config)):
        return JudgeExtractor(judge)
    if name in (None, "mechanical"):
        return MechanicalExtractor()
    if name == "judge":
        raise InputError("no judge is configured", hint="Give a config that has one with --config")
    plugins = entry_points(group=ENTRY_POINTS)
    if name is None or name not in plugins.names:
        hint = suggest(str(name), ["mechanical", "judge", *plugins.names])
        raise InputError(f"there is no extractor '{name}'", hint=hint)
    try:
        extractor: Extractor = plugins[name].load()()
    except Exception as error:
        raise InputError(f"the extractor '{name}' cannot be set up: {error!r}") from None
    return extractor


def extract_statements(
    extractor: Extractor, sentences: Sequence[Sentence], known: Known, file: str
) -> list[Statement]:
    """Returns the statements in the order of the text. A plug-in's mistake is an error that says so."""
    try:
        found = list(islice(extractor.extract(sentences, known), MAX_STATEMENTS + 1))
        statements = msgspec.convert(msgspec.to_builtins(found), list[Statement])
    except Exception as error:
        raise PerceptError(f"the extractor failed: {error!r}", file=file) from None
    if len(statements) > MAX_STATEMENTS:
        raise InputError(
            f"this gives more than the limit of {MAX_STATEMENTS:,} facts", file=file, hint="Split it"
        )
    return sorted(statements, key=lambda statement: statement.sentence.line)


def ingest_note(memory: Memory, note: NoteFile) -> list[IngestedClaim]:
    """Writes the statements that are new since the file was last read, in one transaction."""
    ingested, kept = [], []
    with memory.writing() as db:
        keys = _keys(note, note.tz)
        before = _taken_before(memory, note, keys)
        read = {key for key, _ in before}
        for key, statement in zip(keys, note.statements, strict=True):
            claim = _claim(statement, note.name, memory.clock())
            written = None
            if key not in read:
                try:
                    written = write(memory, claim)
                except InputError as error:
                    error.file, error.line = note.name, statement.sentence.line
                    raise
                written = _apply_negations(memory, statement, written)
                kept.append((key, written.id))
            ingested.append(IngestedClaim(claim, written))
        present = set(keys)
        db.execute("DELETE FROM sentences_taken WHERE file = ?", (note.identity,))
        rows = [(note.identity, key, fact) for key, fact in before + kept if key in present]
        db.executemany("INSERT OR IGNORE INTO sentences_taken VALUES (?, ?, ?)", rows)
    return ingested


def _taken_before(memory: Memory, note: NoteFile, keys: list[str]) -> list[tuple[str, str]]:
    """Returns the key and the fact's id of each statement that was written when the file was last read.

    Release 0.1.0 read dates in the machine's time zone, as does a state that knows no other. If the stored
    keys fit that reading better, they are translated, so that old sentences are not taken for new ones.
    """
    rows = memory.rows("SELECT sentence, fact FROM sentences_taken WHERE file = ?", note.identity)
    stored = {key for key, _ in rows}
    if stored.issubset(keys):
        return rows
    translated = dict(zip(_keys(note, MACHINE_TIMEZONE), keys, strict=True))
    if len(stored.intersection(translated)) <= len(stored.intersection(keys)):
        return rows
    return [(translated[key], fact) for key, fact in rows if key in translated]


def _keys(note: NoteFile, tz: tzinfo) -> list[str]:
    """Returns the key under which each statement is stored, with the note's dates read in `tz`.

    A key hashes what is said and how often it was said before, so that lines may move.
    """
    keys, counts = [], Counter[object]()
    for statement in note.statements:
        sentence, written = statement.sentence, statement.sentence.written
        if written is not None and tz is not note.tz:
            written = local_datetime(written, note.tz).replace(tzinfo=tz).timestamp()
        said = sentence.text, sentence.speaker, written, statement.predicate, key_of(statement.object)
        counts[said] += 1
        keys.append(derive_id("said", *said, counts[said]))
    return keys


def _claim(statement: Statement, file: str, now: float) -> Claim:
    sentence, since = statement.sentence, statement.since or statement.sentence.written
    predicate, value = statement.predicate, statement.object
    return Claim(
        statement.subject,
        *(("note", _negated_value(statement)) if statement.negated else (predicate, value)),
        actor=f"text:{sentence.speaker or 'notes'}",
        source=FactSource.TEXT,
        confidence=statement.confidence,
        citations=(f"{file}:{sentence.line}",),
        since=since and min(since, now),
        note=sentence.text,
    )


def _negated_value(statement: Statement) -> str:
    """Returns the value of the `note` fact that negates a statement, such as `not at yard`."""
    verb = {"is": "", "state": "", "owner": "owned by ", "has": "having "}
    return f"not {verb.get(statement.predicate, f'{statement.predicate} ')}{statement.object}"


def _apply_negations(memory: Memory, statement: Statement, written: WriteResult) -> WriteResult:
    """Lets the later of a fact and its negation end the earlier.

    A commitment, or a fact that is not from a note, is flagged instead.
    """
    predicate, value = (
        (statement.predicate, statement.object) if statement.negated else ("note", _negated_value(statement))
    )
    new, values = memory.get(written.id), memory.keys_of(value)
    ended, flagged = list(written.superseded), list(written.conflicts_with)
    for fact in memory.facts(statement.subject, predicate):
        if (
            key_of(fact.object) not in values
            or fact.until is not None
            or new.status is not FactStatus.STANDING
        ):
            continue
        said = max(new.since, new.affirmed)
        if fact.since > said:
            link_facts(memory, fact.id, FactLink.SUPERSEDES, new.id)
            close_fact(memory, new.id, FactStatus.SUPERSEDED, fact.since)
        elif fact.source is FactSource.TEXT and not fact.committed_by:
            link_facts(memory, new.id, FactLink.SUPERSEDES, fact.id)
            close_fact(memory, fact.id, FactStatus.SUPERSEDED, said)
            ended.append(fact.id)
        elif flag(memory, fact.id, new.id):
            flagged.append(fact.id)
    effect = WriteEffect.FLAGGED if flagged else WriteEffect.SUPERSEDED if ended else written.status
    return msgspec.structs.replace(
        written, status=effect, superseded=tuple(ended), conflicts_with=tuple(flagged)
    )
