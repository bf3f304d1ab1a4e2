"""Deleting facts, and the trace that it leaves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from percept.memory.facts import Fact
from percept.memory.memory import Memory, json_text
from percept.times import rfc3339

MAX_LOG_ENTRIES = 1000
MOST_LISTED = 32
_BOOKMARK = "forgotten_until"


class ForgetReason(StrEnum):
    OLD_DETAIL = "old_detail"
    """Events, and facts that no longer stand."""
    DISUSED = "disused"
    ROLLED_UP = "rolled_up"
    """Daily digests, into their months."""
    NO_ROOM = "no_room"
    """Standing facts and monthly digests, when nothing else was left to forget."""
    ASKED = "asked"


class ForgottenEntry(Struct, frozen=True):
    at: float
    why: ForgetReason
    facts: int
    kinds: dict[str, int]
    """By predicate."""
    since: float
    until: float
    digests: tuple[str, ...]
    """The first few of those that hold its counts."""

    def to_json(self) -> dict[str, Any]:
        times = {name: rfc3339(getattr(self, name)) for name in ("at", "since", "until")}
        return msgspec.structs.asdict(self) | times


class Eraser:
    """One pass. It has a row of the trace for each reason, which grows with each transaction."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self._rows = memory, dict[ForgetReason, int]()
        self.traces: dict[ForgetReason, ForgottenEntry] = {}

    def erase(self, facts: Sequence[Fact], why: ForgetReason, digests: Sequence[str] = ()) -> None:
        if not facts:
            return
        memory, ids = self.memory, json_text([fact.id for fact in facts])
        since, until = min(fact.since for fact in facts), max(fact.until or fact.since for fact in facts)
        old = self.traces.get(why) or ForgottenEntry(memory.clock(), why, 0, {}, since, until, ())
        kinds = Counter(old.kinds) + Counter(fact.predicate for fact in facts)
        trace = ForgottenEntry(
            *(old.at, why, old.facts + len(facts), dict(kinds.most_common(MOST_LISTED))),
            *(min(old.since, since), max(old.until, until)),
            tuple(dict.fromkeys((*old.digests, *digests)))[:MOST_LISTED],
        )
        with memory.writing() as db:
            db.execute("DELETE FROM facts WHERE id IN (SELECT value FROM json_each(?))", (ids,))
            ((self._rows[why],),) = memory.rows(
                "INSERT OR REPLACE INTO forgotten VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq",
                *(self._rows.get(why), trace.at, why, trace.facts, json_text(trace.kinds)),
                *(trace.since, trace.until, json_text(trace.digests)),
            )
            db.execute("DELETE FROM forgotten WHERE seq <= ?", (self._rows[why] - MAX_LOG_ENTRIES,))
            seen = [fact.until or fact.since for fact in facts if fact.camera and fact.predicate != "digest"]
            if seen and why is not ForgetReason.ASKED:
                memory.set_bookmark(_BOOKMARK, max(*seen, forgotten_until(memory) or 0.0))
        self.traces[why] = trace


def forgotten_until(memory: Memory) -> float | None:
    """Up to this time, some of what the cameras saw may be left only in digests."""
    until: float | None = memory.bookmark(_BOOKMARK)
    return until


def forgotten_log(memory: Memory, limit: int = MAX_LOG_ENTRIES) -> list[ForgottenEntry]:
    """The newest so many, oldest first."""
    query = "SELECT at, why, facts, kinds, since, until, digests FROM forgotten ORDER BY seq DESC LIMIT ?"
    decode = msgspec.json.decode
    return [
        ForgottenEntry(at, ForgetReason(why), facts, decode(kinds), since, until, tuple(decode(digests)))
        for at, why, facts, kinds, since, until, digests in reversed(memory.rows(query, limit))
    ]
