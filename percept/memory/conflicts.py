"""Conflicts are flagged pairs of facts. Both stand until the pair is settled or one of them ends."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.common.errors import InputError
from percept.common.ids import derive_id
from percept.memory.facts import Fact, FactLink, FactStatus
from percept.memory.memory import Memory, close_fact, link_facts


class PairRelation(StrEnum):
    """How two facts relate to each other."""

    CONTRADICTS = "contradicts"
    DUPLICATE = "duplicate"
    SUPERSEDES = "supersedes"
    COMPATIBLE = "compatible"


class PairRuling(Struct, frozen=True):
    """The class that a model or the rules gave a pair. It changes no fact by itself."""

    relation: PairRelation
    confidence: float
    reason: str
    judge: str
    """What classified the pair: `judge:MODEL`, or `mechanical` for the rules."""


class Conflict(Struct, frozen=True):
    """Two facts that were flagged as disagreeing, with the latest ruling on them."""

    id: str
    first: Fact
    """The fact that was there before the other."""
    second: Fact
    raised: float
    ruling: PairRuling | None


def conflict_id(one: str, other: str) -> str:
    """Returns the id of the conflict between two facts, which is the same in either order."""
    return derive_id("con", *sorted((one, other)))


def flag(memory: Memory, first: str, second: str) -> bool:
    """Opens a conflict. Returns False if the pair was settled before, so that nobody is asked twice."""
    name = conflict_id(first, second)
    with memory.writing() as db:
        row = name, first, second, memory.clock()
        db.execute("INSERT OR IGNORE INTO conflicts (id, first, second, raised) VALUES (?, ?, ?, ?)", row)
        return bool(memory.rows("SELECT 1 FROM conflicts WHERE id = ? AND settled IS NULL", name))


def open_conflicts(memory: Memory, *, only: str | None = None, limit: int = 1000) -> list[Conflict]:
    """Returns the open conflicts, newest first. `only` is a conflict's id, or a fact's."""
    rows = memory.rows(
        "SELECT id, first, second, raised, verdict, verdict_confidence, verdict_reason, judged_by"
        " FROM conflicts WHERE settled IS NULL AND (?1 IS NULL OR ?1 IN (id, first, second))"
        " ORDER BY raised DESC, id LIMIT ?2",
        *(only, limit),
    )
    return [
        Conflict(
            name, memory.get(one), memory.get(other), raised, said and PairRuling(PairRelation(said), *rest)
        )
        for name, one, other, raised, said, *rest in rows
    ]


def store_ruling(memory: Memory, conflict: Conflict, ruling: PairRuling) -> None:
    """Keeps a ruling with its conflict, which stays open."""
    with memory.writing() as db:
        db.execute(
            "UPDATE conflicts SET verdict = ?, verdict_confidence = ?, verdict_reason = ?, judged_by = ?"
            " WHERE id = ?",
            (ruling.relation, ruling.confidence, ruling.reason, ruling.judge, conflict.id),
        )


def settle(
    memory: Memory, conflict: Conflict, relation: PairRelation, actor: str, keep: str | None = None
) -> None:
    """Closes a conflict. `keep` is the fact that stands afterwards; compatible facts both do."""
    pair = {conflict.first.id: conflict.second, conflict.second.id: conflict.first}
    with memory.writing() as db:
        db.execute(
            "UPDATE conflicts SET settled = ?, settlement = ?, settled_by = ? WHERE id = ?",
            (memory.clock(), relation, actor, conflict.id),
        )
        for fact_id, other in pair.items():
            if relation is PairRelation.COMPATIBLE or fact_id == keep:
                row = fact_id, FactLink.CONTRADICTS, other.id
                db.execute("DELETE FROM ties WHERE target = ? AND kind = ? AND origin = ?", row)
        if relation is PairRelation.COMPATIBLE:
            return
        if keep is None or keep not in pair:
            raise InputError(f"say which fact to keep: {' or '.join(pair)}")
        kept, lost = memory.get(keep), pair[keep]
        if relation is PairRelation.CONTRADICTS:
            link_facts(memory, keep, FactLink.CONTRADICTS, lost.id)
            close_fact(memory, lost.id, FactStatus.CONTRADICTED)
        else:
            link_facts(memory, keep, FactLink.SUPERSEDES, lost.id)
            close_fact(
                memory, lost.id, FactStatus.SUPERSEDED, kept.since if kept.since > lost.since else None
            )
            if relation is PairRelation.DUPLICATE:
                link_facts(memory, lost.id, FactLink.SUPPORTS, keep)
