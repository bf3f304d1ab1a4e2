"""Records whether the work that rested on recent reads was accepted or rejected."""

from __future__ import annotations

from enum import StrEnum
from textwrap import shorten

from msgspec import Struct

from percept.common.limits import MAX_CITATIONS
from percept.memory.facts import Claim, Fact, FactSource
from percept.memory.memory import Memory, json_text
from percept.memory.search.read_log import reads_since
from percept.memory.writes import write

WINDOW = 3600.0
"""An outcome applies to reads up to this many seconds old. Older ones belong to other work."""
MOST_QUOTED = 3


class WorkOutcome(StrEnum):
    """How the work turned out that rested on some reads."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"


class RecordedOutcome(Struct, frozen=True):
    """The reads and facts to which an outcome was applied."""

    outcome: WorkOutcome
    reads: int
    facts: tuple[Fact, ...]
    """The facts that were read, the latest read's first. Any that were forgotten since are left out."""
    lesson: str | None
    """The id of the lesson that a rejection started."""


def record_outcome(memory: Memory, outcome: WorkOutcome, actor: str, note: str = "") -> RecordedOutcome:
    """Gives an outcome to the last hour's reads that have none yet.

    Being useful is no evidence of being true, so no confidence changes.
    """
    outcome, now = WorkOutcome(outcome), memory.clock()
    with memory.writing() as db:
        reads = [read for read in reads_since(memory, now - WINDOW) if read.outcome is None]
        names = list(dict.fromkeys(name for read in reversed(reads) for name in read.facts))
        db.execute("UPDATE reads SET outcome = ? WHERE at >= ? AND outcome IS NULL", (outcome, now - WINDOW))
        if outcome is WorkOutcome.ACCEPTED:
            db.execute(
                "UPDATE facts SET used = max(used, ?) WHERE id IN (SELECT value FROM json_each(?))",
                (now, json_text(names)),
            )
        facts = tuple(filter(None, map(memory.find, names)))
        lesson = None
        if outcome is WorkOutcome.REJECTED and (facts or note.strip()):
            lesson = write(memory, _lesson(facts, actor, note.strip())).id
    return RecordedOutcome(outcome, len(reads), facts, lesson)


def _lesson(facts: tuple[Fact, ...], actor: str, note: str) -> Claim:
    quoted = "; ".join(shorten(fact.statement, 200) for fact in facts[:MOST_QUOTED])
    more = f" and {len(facts) - MOST_QUOTED:,} more" if len(facts) > MOST_QUOTED else ""
    summary = f"Work was rejected that rested on: {quoted}{more}" if facts else ""
    return Claim(
        *("rejected work", "lesson", note or summary, actor, FactSource.of_actor(actor)),
        citations=tuple(fact.id for fact in facts[:MAX_CITATIONS]),
        note=summary if note else "",
    )
