"""Logs what each search, question or lookup returned. The log never holds a query's text."""

from __future__ import annotations

import logging
import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from hashlib import sha256
from typing import Any

import msgspec

from percept.common.errors import PerceptError
from percept.memory.citations import episodes_behind, is_known
from percept.memory.facts import Fact
from percept.memory.memory import Memory, json_text
from percept.memory.predicates import DAY
from percept.store.database import StoreError
from percept.store.history import Filter
from percept.store.state import State

KEEP_FOR = 90 * DAY
MAX_READS = 200_000
"""This allows three reads a minute for the 44 days that the retention experiment needs."""
MAX_IDS = 100
"""The most fact ids that are kept of one read."""
MAX_EPISODES = 500
MAX_CITED = 200
"""Incidents and handles are kept only while the episodes leave room under this."""
TIMEOUT = 0.2
_RECORDED = re.compile(r"(ep|inc|ev)_\w+")
_log = logging.getLogger(__name__)


class Caller(StrEnum):
    """The interface through which a read was made."""

    CLI = "cli"
    VISUALIZER = "visualizer"
    AGENT = "agent"


class ReadDropReason(StrEnum):
    """Why a read left the log."""

    TOO_OLD = "too_old"
    TOO_MANY = "too_many"


class LoggedRead(msgspec.Struct, frozen=True):
    """One row of the read log."""

    at: float
    caller: Caller
    query: str
    """The query's `query_hash`."""
    facts: tuple[str, ...]
    scores: tuple[float, ...]
    """The facts' scores. A lookup ranks nothing, and has none."""
    cited: tuple[str, ...]
    """The episodes behind all that was returned, then the incidents and evidence. See `episodes_of`."""
    left_out: int
    """How many ids were over the bound."""
    outcome: str | None


def query_hash(query: str) -> str:
    """Hashes a query, ignoring letter case and spacing."""
    return sha256(" ".join(query.casefold().split()).encode(errors="backslashreplace")).hexdigest()


def with_filters(query: str, **filters: str | None) -> str:
    """Joins a query and its filters, to be hashed. Give times as typed, so that `1h` is always one query."""
    return query + "".join(f" \0{name} {value}" for name, value in sorted(filters.items()) if value)


def is_specific(wanted: Filter) -> bool:
    """Returns whether a list of incidents seeks something in particular, and is not just the latest ones."""
    return any(each is not None for each in (wanted.goal, wanted.subject, wanted.label, wanted.until))


def log_read(
    memory: Memory, caller: Caller, query: str, facts: Sequence[Fact], scores: Sequence[float] = ()
) -> None:
    """Logs the facts that a read returned. If the log can't be written at once, this only warns."""
    cited, left_out = _count_recalls(memory.state, [ref for fact in facts for ref in fact.citations])
    kept = [fact.id for fact in facts[:MAX_IDS]]
    lists = kept, [round(score, 4) for score in scores[:MAX_IDS]], cited
    _append(memory, caller, query, lists, left_out + len(facts) - len(kept))


def log_records(state: State, caller: Caller, query: str, ids: Sequence[str]) -> None:
    """Logs a read of episodes, incidents or handles, as `log_read` does. Past the bound, the first stay."""
    cited, left_out = _count_recalls(state, ids)
    try:
        with Memory(state, create=False) as memory:
            _append(memory, caller, query, ([], [], cited), left_out)
    except (PerceptError, sqlite3.Error) as error:
        _log.warning("this read was not logged: %s", error.__cause__ or error)


def log_lookup(state: State, caller: Caller, name: str) -> None:
    """Logs a read of one id. An episode's incident, explanation, picture and clip count as one query."""
    if (episode := next(iter(episodes_behind(state, [name])), None)) and is_known(state, episode):
        log_records(state, caller, episode, [name])
    else:
        # An id that names nothing is only typed text, which the log must not keep.
        log_records(state, caller, name, [])


def episodes_of(read: LoggedRead) -> tuple[str, ...]:
    """Returns the ids of the episodes behind what a read returned."""
    return tuple(name for name in read.cited if name.startswith("ep_"))


def last_read(memory: Memory) -> float | None:
    """Returns the time of the latest read, if there is one."""
    return next((at for (at,) in memory.rows("SELECT at FROM reads ORDER BY seq DESC LIMIT 1")), None)


def reads_since(memory: Memory, since: float = 0.0) -> list[LoggedRead]:
    """Returns the reads from a time on, oldest first."""
    columns = ", ".join(LoggedRead.__struct_fields__)
    rows = memory.rows(f"SELECT {columns} FROM reads WHERE at >= ? ORDER BY seq", since)
    return [
        LoggedRead(
            at, Caller(caller), query, _listed(facts), _listed(scores), _listed(cited), left_out, outcome
        )
        for at, caller, query, facts, scores, cited, left_out, outcome in rows
    ]


def dropped_reads(memory: Memory) -> dict[ReadDropReason, int]:
    """Returns how many reads have left the log, by reason."""
    return {ReadDropReason(reason): count for reason, count in memory.rows("SELECT * FROM reads_dropped")}


def _count_recalls(state: State, ids: Sequence[str]) -> tuple[list[str], int]:
    """Counts a recall of each cited episode in the evidence store.

    Return the ids to log as cited, and how many were over the bounds.
    """
    recorded = list(dict.fromkeys(filter(_RECORDED.fullmatch, ids)))
    # A fact names each episode up to three times: by itself, its incident and its picture.
    episodes = episodes_behind(state, recorded[: 3 * MAX_EPISODES])[:MAX_EPISODES]
    if episodes:
        with suppress(PerceptError), state.read_evidence() as store:
            store.recall(episodes)
    others = [name for name in recorded if not name.startswith("ep_")]
    cited = episodes + others[: max(MAX_CITED - len(episodes), 0)]
    return cited, len(set(recorded).difference(cited))


def _append(memory: Memory, caller: Caller, query: str, lists: Sequence[object], left_out: int) -> None:
    if not memory.state.memory.exists():
        return
    now = memory.clock()
    try:
        with memory.writing(durable=False, timeout=TIMEOUT) as db:
            row = now, Caller(caller), query_hash(query), *map(json_text, lists), left_out
            seq = db.execute("INSERT INTO reads VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)", row).lastrowid or 0
            _drop(db, ReadDropReason.TOO_OLD, "at < ?", now - KEEP_FOR)
            _drop(db, ReadDropReason.TOO_MANY, "seq <= ?", seq - MAX_READS)
    except (StoreError, sqlite3.Error) as error:
        _log.warning("this read was not logged: %s", error.__cause__ or error)


def _listed(text: str) -> tuple[Any, ...]:
    return tuple(msgspec.json.decode(text))


def _drop(db: sqlite3.Connection, reason: ReadDropReason, test: str, bound: float) -> None:
    if count := db.execute(f"DELETE FROM reads WHERE {test}", (bound,)).rowcount:
        db.execute(
            "INSERT INTO reads_dropped VALUES (?1, ?2) ON CONFLICT DO UPDATE SET reads = reads + ?2",
            (reason, count),
        )
