"""Choosing an extractor, and writing what it finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from itertools import islice

import msgspec

from percept.common.errors import InputError, PerceptError, suggest
from percept.common.ids import derive_id
from percept.config import Config
from percept.memory.changes import close_fact, link_facts
from percept.memory.conflicts import flag
from percept.memory.facts import Claim, FactLink, FactSource, FactStatus, WriteEffect, WriteResult, key_of
from percept.memory.ingest.notes.extractor import Extractor, Known, Sentence, Statement
from percept.memory.ingest.notes.judge_extractor import JudgeExtractor
from percept.memory.ingest.notes.mechanical_extractor import MechanicalExtractor
from percept.memory.memory import Memory
from percept.memory.site_config import judge_of
from percept.memory.writes import write
from percept.store.state import State

ENTRY_POINTS = "percept.extractors"
MAX_STATEMENTS = 10_000


class NoteFile(msgspec.Struct, frozen=True):
    name: str
    """As typed, for citations."""
    identity: str
    """The same wherever the command is run from."""
    statements: Sequence[Statement]


class IngestedClaim(msgspec.Struct, frozen=True):
    claim: Claim
    written: WriteResult | None
    """None where an earlier reading of the file had it."""


def extractor_named(name: str | None, state: State, config: Config | None) -> Extractor:
    """By default the judge where one is configured, and else the mechanical one."""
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
    """In the order of the text. Another package's mistake is an error that says so."""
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
    taken, kept = [], []
    with memory.writing() as db:
        before = memory.rows("SELECT sentence, fact FROM sentences_taken WHERE file = ?", note.identity)
        read = {sentence for sentence, _ in before}
        for key, statement in _keyed(note):
            claim = _claim(statement, note.name, memory.clock())
            written = None
            if key not in read:
                try:
                    written = write(memory, claim)
                except InputError as error:
                    error.file, error.line = note.name, statement.sentence.line
                    raise
                written = _apply_denials(memory, statement, written)
                kept.append((key, written.id))
            taken.append(IngestedClaim(claim, written))
        present = {key for key, _ in _keyed(note)}
        db.execute("DELETE FROM sentences_taken WHERE file = ?", (note.identity,))
        rows = [(note.identity, key, fact) for key, fact in before + kept if key in present]
        db.executemany("INSERT OR IGNORE INTO sentences_taken VALUES (?, ?, ?)", rows)
    return taken


def _keyed(note: NoteFile) -> Iterator[tuple[str, Statement]]:
    """By what is said and how often it was said before, so that lines may move."""
    counts: Counter[object] = Counter()
    for statement in note.statements:
        sentence = statement.sentence
        said = (
            sentence.text,
            sentence.speaker,
            sentence.written,
            statement.predicate,
            key_of(statement.object),
        )
        counts[said] += 1
        yield derive_id("said", *said, counts[said]), statement


def _claim(statement: Statement, file: str, now: float) -> Claim:
    sentence, since = statement.sentence, statement.since or statement.sentence.written
    predicate, value = statement.predicate, statement.object
    return Claim(
        statement.subject,
        *(("note", _denial(statement)) if statement.negated else (predicate, value)),
        actor=f"text:{sentence.speaker or 'notes'}",
        source=FactSource.TEXT,
        confidence=statement.confidence,
        citations=(f"{file}:{sentence.line}",),
        since=since and min(since, now),
        note=sentence.text,
    )


def _denial(statement: Statement) -> str:
    verb = {"is": "", "state": "", "owner": "owned by ", "has": "having "}
    return f"not {verb.get(statement.predicate, f'{statement.predicate} ')}{statement.object}"


def _apply_denials(memory: Memory, statement: Statement, written: WriteResult) -> WriteResult:
    """Of a fact and its denial, the later note ends the earlier. A better witness's word is flagged."""
    predicate, value = (
        (statement.predicate, statement.object) if statement.negated else ("note", _denial(statement))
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
