"""Audits a folder of notes, sentence by sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from percept.common.errors import InputError
from percept.config import Config
from percept.memory.audit import config_checks
from percept.memory.audit.discrepancies import AuditReport, Discrepancy, DiscrepancyKind, QuotedDiscrepancy
from percept.memory.audit.rule_checks import RuleChecker
from percept.memory.facts import FactSource, key_of
from percept.memory.ingest.documents import files_in, read_file, shown
from percept.memory.ingest.notes.extractor import Known, Sentence, known_to
from percept.memory.ingest.notes.formats import SUFFIXES, sentences_in
from percept.memory.ingest.notes.mechanical_extractor import MechanicalExtractor
from percept.memory.ingest.rules.decision_records import records_in
from percept.memory.language.mood import is_history, is_report, is_unsure
from percept.memory.language.tokens import word_parts
from percept.memory.language.words import word_set
from percept.memory.memory import Memory
from percept.memory.query.checking import check

MAX_SENTENCES = 20_000
_HABITUAL = word_set("kept stored always lives stays belong belongs ours never")
"""Words by which a sentence speaks of all times."""


def audit_notes(memory: Memory, folder: Path, config: Config | None) -> AuditReport:
    """Returns the discrepancies in a folder's notes. A file that can't be read is listed as skipped."""
    rules, known = RuleChecker(memory), known_to(memory, config)
    findings: list[QuotedDiscrepancy] = []
    skipped, files, room = [], 0, MAX_SENTENCES
    for path in files_in([folder], SUFFIXES):
        try:
            text = read_file(path)
            sentences = (
                [] if _is_record(text, path, known) else sentences_in(text, shown(path), known.now, known.tz)
            )
        except InputError as error:
            skipped.append(shown(str(error)))
            continue
        if len(sentences) > room:
            skipped.append(f"{shown(path)}: an audit reads at most {MAX_SENTENCES:,} sentences")
            continue
        files, room = files + 1, room - len(sentences)
        for sentence in sentences:
            if is_unsure(sentence.text.replace("should", "must")) or is_history(sentence.text):
                continue
            found = list(rules.discrepancies(sentence.text, sentence.written))
            found += config_checks.discrepancies(sentence.text, config) if config else ()
            found = found or list(_against_facts(memory, sentence, known))[:1]
            findings += (
                QuotedDiscrepancy(
                    each.kind,
                    each.message,
                    each.facts,
                    file=shown(path),
                    line=sentence.line,
                    quote=sentence.text,
                )
                for each in found
            )
    return AuditReport(files, findings, skipped)


def _is_record(text: str, path: Path, known: Known) -> bool:
    """Returns whether a file is a decision record, which lists rejected options by design.

    A status alone is not enough, since a note may have one too.
    """
    try:
        records = records_in(text, path, known.now, known.tz)
    except InputError:
        return False
    formal = any(each.number is not None or each.rejected or each.superseded_by for each in records)
    return formal or bool(records and re.search(r"(?im)^\W*decision\b", text))


def _against_facts(memory: Memory, sentence: Sentence, known: Known) -> Iterator[Discrepancy]:
    """Yields the commitments and sightings that contradict a sentence.

    A dated entry says how things stood then, so only what it says of all times is checked.
    """
    habit = not _HABITUAL.isdisjoint(word_parts(sentence.text))
    if not is_report(sentence.text) or (sentence.written is not None and not habit):
        return
    for said in MechanicalExtractor().extract([sentence], known) if habit else ():
        for fact in memory.facts(said.subject, said.predicate):
            same = key_of(fact.object) in memory.keys_of(said.object)
            if fact.committed_by and (
                same if said.negated else not same and said.predicate in ("at", "owner")
            ):
                source = fact.citations[0] if fact.citations else fact.committed_by
                yield Discrepancy(
                    DiscrepancyKind.RULE, f"the commitment is '{fact.statement}': see {source}", (fact.id,)
                )
    for checked in check(memory, sentence.text):
        seen = [fact for fact in checked.facts if fact.source is FactSource.CAMERA]
        if checked.status == "contradicted" and seen:
            message = f"the cameras show otherwise: {checked.reason}"
            yield Discrepancy(DiscrepancyKind.CAMERAS, message, tuple(fact.id for fact in seen))
