"""Keeps the memory's commitments in step with the decision records."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from percept.common.errors import InputError
from percept.memory.facts import RULE_ACTOR, Claim, Fact, FactLink, FactSource, FactStatus, key_of
from percept.memory.ingest.documents import shown
from percept.memory.ingest.notes.extractor import Known, Sentence
from percept.memory.ingest.notes.mechanical_extractor import MechanicalExtractor
from percept.memory.ingest.rules.decision_records import DecisionRecord, Excerpt, RecordStatus, slug
from percept.memory.language.sentences import split_sentences
from percept.memory.memory import Memory, close_fact, json_text, link_facts
from percept.memory.trust.confidence import VOID
from percept.memory.writes import write

_CLOSED = {RecordStatus.SUPERSEDED: FactStatus.SUPERSEDED, RecordStatus.DEPRECATED: FactStatus.ENDED}
_LASTING = re.compile(
    r"(?i)\b(?:kept|parked|stored|stays|lives|keep|park|store|always|belongs?|owns|owned|ours)\b"
)


class RuleChange(StrEnum):
    """What reading a record did to the memory."""

    COMMITTED = "committed"
    UPDATED = "updated"
    CLOSED = "closed"
    UNCHANGED = "unchanged"
    NOT_COMMITTED = "not_committed"


class RuleResult(Struct, frozen=True):
    """What became of one record. The field names are those of the JSON."""

    file: str
    subject: str
    status: str
    change: RuleChange
    facts: tuple[str, ...] = ()
    """The ids of the facts that now stand for the record."""
    conflicts_with: tuple[str, ...] = ()


class _RecordRef(Struct, frozen=True):
    """What other records need to refer to a record. Its fields are stored in the rule's `details`."""

    name: str
    path: str
    number: int | None
    title: str
    date: float | None
    supersedes: tuple[str, ...]
    superseded_by: tuple[str, ...]


def commit(
    memory: Memory, records: Sequence[DecisionRecord], folders: Sequence[Path], known: Known
) -> list[RuleResult]:
    """Writes the records' commitments. A record that has gone from its file or from `folders` is closed."""
    by_name: dict[str, DecisionRecord] = {}
    for record in sorted(records, key=lambda each: (each.number or 0, each.name)):
        if (other := by_name.setdefault(record.name, record)) is not record:
            raise InputError(
                f"this record has the same name as {other.file}", file=record.file, hint="Rename one"
            )
    with memory.writing():
        stored = _latest_rules(memory)
        refs = {name: _ref_of(fact) for name, fact in stored.items()}
        read = {shown(record.file.resolve()) for record in records}
        tops = [shown(folder.resolve()) for folder in folders]
        gone = [
            name
            for name, ref in refs.items()
            if name not in by_name
            and (
                ref.path in read
                or (any(map(Path(ref.path).is_relative_to, tops)) and not Path(ref.path).exists())
            )
        ]
        for name, record in by_name.items():
            refs.pop(name, None)
            if record.status not in (RecordStatus.PROPOSED, RecordStatus.REJECTED):
                refs[name] = _ref(record)
        successors = _successors(refs)
        results = []
        for name, fact in stored.items():
            if (
                name not in by_name
                and (name in gone or name in successors)
                and fact.status is FactStatus.STANDING
            ):
                ending = FactStatus.SUPERSEDED if name in successors else FactStatus.ENDED
                held = _committed(memory, name, FactStatus.STANDING)
                _release(memory, held, ending, successors[name].date if name in successors else None)
                status = "superseded" if name in successors else "removed"
                results.append(RuleResult(refs[name].path, fact.subject, status, RuleChange.CLOSED))
        # What ends goes first, so that it does not conflict with what replaces it.
        for record in sorted(
            by_name.values(),
            key=lambda each: each.status is RecordStatus.ACCEPTED and each.name not in successors,
        ):
            results.append(_reconcile(memory, record, successors.get(record.name), known))
        latest = _latest_rules(memory)
        for name, successor in successors.items():
            if name in latest and successor.name in latest:
                link_facts(memory, latest[successor.name].id, FactLink.SUPERSEDES, latest[name].id)
                if latest[name].status is FactStatus.SUPERSEDED:
                    close_fact(memory, latest[name].id, FactStatus.SUPERSEDED, successor.date)
    return sorted(results, key=lambda result: result.file)


def _latest_rules(memory: Memory) -> dict[str, Fact]:
    rules = memory.select("WHERE predicate = 'rule' AND details ->> 'path' IS NOT NULL ORDER BY seq")
    return {fact.actor.removeprefix(RULE_ACTOR): fact for fact in rules if fact.actor.startswith(RULE_ACTOR)}


def _ref(record: DecisionRecord) -> _RecordRef:
    path = shown(record.file.resolve())
    return _RecordRef(
        record.name, path, record.number, record.title, record.date, record.supersedes, record.superseded_by
    )


def _ref_of(fact: Fact) -> _RecordRef:
    return _RecordRef(**{name: fact.details[name] for name in _RecordRef.__struct_fields__})


def _successors(refs: dict[str, _RecordRef]) -> dict[str, _RecordRef]:
    """Returns the record that supersedes each superseded one, by name."""
    called: dict[str, list[_RecordRef]] = {}
    for ref in refs.values():
        for name in {ref.name, slug(ref.title), f"#{ref.number}"}:
            called.setdefault(name, []).append(ref)

    def meant(reference: str, by: _RecordRef) -> list[_RecordRef]:
        """Finds the records that a reference means.

        Each folder numbers its own records. A link to a file that was renamed still has its number.
        """
        numbered = re.match(r"(?:adr-)?(\d{1,6})-(?!\d\d-)", reference)
        others = called.get(reference) or called.get(f"#{int(numbered[1])}" if numbered else "", [])
        others = [ref for ref in others if ref is not by]
        beside = [ref for ref in others if Path(ref.path).parent == Path(by.path).parent]
        return beside or (others if len(others) == 1 else [])

    found: dict[str, _RecordRef] = {}
    for ref in refs.values():
        found |= {old.name: ref for reference in ref.supersedes for old in meant(reference, ref)}
        for reference in ref.superseded_by:
            for new in meant(reference, ref):
                found[ref.name] = new
    for name, successor in found.items():
        if successor.name in found and found[successor.name].name == name:
            raise InputError(f"this record and {successor.path} supersede each other", file=refs[name].path)
    return found


def _committed(memory: Memory, name: str, *statuses: FactStatus) -> list[Fact]:
    rest = "WHERE committed_by = ? AND status IN (SELECT value FROM json_each(?)) ORDER BY recorded, seq"
    return memory.select(rest, RULE_ACTOR + name, json_text(statuses))


def _release(memory: Memory, facts: Sequence[Fact], ending: FactStatus, until: float | None = None) -> None:
    """Closes a record's facts, or only withdraw its commitment from those that another actor claimed."""
    for fact in facts:
        if fact.actor == fact.committed_by:
            close_fact(memory, fact.id, ending, until and min(until, memory.clock()))
        else:
            # A camera or a note claimed it first, and that claim still stands.
            memory.db.execute("UPDATE facts SET committed_by = NULL WHERE id = ?", (fact.id,))


def _reconcile(
    memory: Memory, record: DecisionRecord, successor: _RecordRef | None, known: Known
) -> RuleResult:
    """Makes the stored facts of one record match what it says now."""
    status = RecordStatus.SUPERSEDED if successor else record.status
    held = _committed(memory, record.name, FactStatus.STANDING)
    seen = bool(
        memory.rows(
            "SELECT 1 FROM facts WHERE predicate IN ('rule', 'rejects') AND actor = ?",
            RULE_ACTOR + record.name,
        )
    )
    since = None if seen or record.date is None else min(record.date, memory.clock())
    claims = list(_claims(record, status, since, known))
    file, subject = shown(record.file), _subject(record)
    if status is RecordStatus.PROPOSED or status in _CLOSED:
        if status in _CLOSED and not seen:
            held = [memory.get(write(memory, claim).id) for claim in claims]
        _release(memory, held, _CLOSED.get(status, FactStatus.ENDED), successor.date if successor else None)
        idle = RuleChange.UNCHANGED if status in _CLOSED else RuleChange.NOT_COMMITTED
        return RuleResult(file, subject, status, RuleChange.CLOSED if held else idle)

    def key(said: Claim | Fact) -> tuple[str, str, str]:
        return memory.keys_of(said.subject)[0], said.predicate, memory.keys_of(said.object)[0]

    standing = {key(fact): fact for fact in held}
    # What a person retracted or contradicted comes back only when the record says something else.
    dismissed = {key(fact) for fact in _committed(memory, record.name, *VOID)} - standing.keys()
    wanted = {name: claim for claim in claims if (name := key(claim)) not in dismissed}
    outdated = [fact for name, fact in standing.items() if name not in wanted]
    _release(memory, outdated, FactStatus.SUPERSEDED)
    ids, conflicts, changed = [], list[str](), bool(outdated)
    for name, claim in wanted.items():
        if fact := standing.get(name) or _committed_elsewhere(memory, claim):
            ids.append(fact.id)
            if fact.actor == claim.actor:
                row = json_text(claim.citations), claim.note, json_text(claim.details), fact.id
                memory.db.execute("UPDATE facts SET citations = ?, note = ?, details = ? WHERE id = ?", row)
            continue
        written, changed = write(memory, claim), True
        ids.append(written.id)
        conflicts += written.conflicts_with
        for earlier in outdated:
            if earlier.predicate == claim.predicate == "rule":
                link_facts(memory, written.id, FactLink.SUPERSEDES, earlier.id)
    change = RuleChange.UNCHANGED if not changed else RuleChange.UPDATED if held else RuleChange.COMMITTED
    if not changed and key(claims[0]) in dismissed:
        change = RuleChange.NOT_COMMITTED
    return RuleResult(file, subject, status, change, tuple(ids), tuple(conflicts))


def _committed_elsewhere(memory: Memory, claim: Claim) -> Fact | None:
    same = (
        fact
        for fact in memory.facts(claim.subject, claim.predicate)
        if key_of(fact.object) == key_of(claim.object)
    )
    return next((fact for fact in same if fact.committed_by and claim.predicate != "rule"), None)


def _subject(record: DecisionRecord) -> str:
    return f"{record.title} ({record.name[:40] if record.number is None else f'rule {record.number}'})"


def _claims(
    record: DecisionRecord, status: RecordStatus, since: float | None, known: Known
) -> Iterator[Claim]:
    """Yields a record's rule, its rejected options, and the lasting facts that its decision states."""

    def claim(subject: str, predicate: str, said: Excerpt, **details: object) -> Claim:
        return Claim(
            *(subject, predicate, said.text, RULE_ACTOR + record.name, FactSource.PERSON),
            citations=(f"{shown(record.file)}:{said.line}",),
            since=since,
            note=said.reason,
            details=details,
            commitment=True,
        )

    subject, decision, ref = _subject(record), record.decision, _ref(record)
    if status is RecordStatus.REJECTED:
        yield claim(subject, "rejects", Excerpt(record.title, decision.line, decision.text))
        return
    yield claim(subject, "rule", decision, **{name: getattr(ref, name) for name in ref.__struct_fields__})
    yield from (claim(subject, "rejects", option) for option in record.rejected)
    if status is not RecordStatus.ACCEPTED:
        return
    # Only what always holds is taken: "The gate is locked at night" would be flagged all day.
    for _, words in split_sentences(decision.text):
        plain = re.sub(r"(?i)\b(?:will|must|shall) (?:always )?be\b", "is", words)
        clauses = len(re.findall(r"(?i)[,;(]|\b(?:and|but)\b| - ", plain)) + 1
        found = list(MechanicalExtractor().extract([Sentence(plain, decision.line)], known))
        for each in found if _LASTING.search(plain) and len(found) == clauses else ():
            if not each.negated and each.since is None and each.predicate not in ("visited", "left"):
                yield claim(each.subject, each.predicate, Excerpt(each.object, decision.line, words))
