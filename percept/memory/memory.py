"""The open memory database: its connection and transactions, and the basic reads and updates of facts."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any, Self

import msgspec

from evidence import sqlite
from percept.common.errors import InputError
from percept.memory.facts import Fact, FactLink, FactSource, FactStatus, key_of
from percept.memory.schema import MIGRATIONS
from percept.store.database import StoreError, explained, open_for_reading, open_for_writing
from percept.store.state import State
from percept.store.timezone import state_timezone

COLUMNS = ", ".join(f"facts.{name}" for name in Fact.__struct_fields__)
_CITATIONS, _DETAILS = msgspec.json.Decoder(tuple[str, ...]), msgspec.json.Decoder(dict[str, Any])


def fact_of(row: Sequence[Any]) -> Fact:
    """Builds a fact from a row of `COLUMNS`."""
    cells = list(row)
    cells[5], cells[7] = FactSource(row[5]), FactStatus(row[7])
    cells[-2:] = _CITATIONS.decode(row[-2]), _DETAILS.decode(row[-1])
    return Fact(*cells)


def json_text(value: object) -> str:
    """Encodes a value as JSON, for a column or for `json_each(?)`."""
    return msgspec.json.encode(value).decode()


@dataclass(frozen=True)
class FactFilter:
    """Selects the facts that were true at some time from `since` up to `until`, on a camera and in a zone."""

    since: float | None = None
    until: float | None = None
    camera: str | None = None
    zone: str | None = None

    def tests(self) -> dict[str, object]:
        """Returns the SQL conditions on `facts`, each with its value."""
        tests: dict[str, object] = {
            "coalesce(facts.until, 1e18) >= ?": self.since,
            "facts.since < ?": self.until,
            "fold(facts.camera) = fold(?)": self.camera,
            "fold(facts.zone) = fold(?)": self.zone,
        }
        return {test: value for test, value in tests.items() if value is not None}


NO_FILTER = FactFilter()


class Memory:
    """A connection to a state's memory, for one thread at a time.

    Any number of processes may hold one, also while a watch runs.
    """

    def __init__(
        self,
        state: State,
        *,
        create: bool = True,
        clock: Callable[[], float] = time.time,
        tz: tzinfo | None = None,
    ) -> None:
        """Without `create`, a state that has no memory reads as an empty one, and is left untouched."""
        self.state, self.clock, self._file = state, clock, state.memory
        if tz is not None:
            self.tz = tz
        if create:
            try:
                state.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise StoreError(f"cannot keep the state here: {error.strerror}", file=state.folder) from None
        opener = open_for_writing if create or os.access(state.memory, os.W_OK) else open_for_reading
        self._use_connection(opener(state.memory, MIGRATIONS))

    @cached_property
    def tz(self) -> tzinfo:
        """The site's time zone: the state's, unless one was given or is assigned."""
        return state_timezone(self.state)

    def _use_connection(self, db: sqlite3.Connection) -> None:
        self.db = db
        sqlite.configure(db, foreign_keys="ON", cache_size=-2000, temp_store="MEMORY")
        self.db.create_function("fold", 1, lambda text: text and text.casefold(), deterministic=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def detach(self) -> None:
        """Goes on with a private copy, for a dry run that is too long to be one transaction."""
        with explained(self._file), closing(self.db):
            copy = sqlite.temporary_copy(self.db)
        self._use_connection(copy)

    @contextmanager
    def writing(
        self, *, durable: bool = True, timeout: float | None = None, dry_run: bool = False
    ) -> Iterator[sqlite3.Connection]:
        """Runs a transaction, which `dry_run` rolls back. Transactions nest.

        Other writers wait for it, so never call a model inside one.
        """
        with (
            explained(self._file),
            sqlite.transaction(self.db, durable=durable, timeout=timeout, dry_run=dry_run),
        ):
            yield self.db

    def rows(self, query: str, *values: object) -> list[Any]:
        """Runs one statement, and return all of its rows."""
        try:
            return self.db.execute(query, values).fetchall()
        except sqlite3.Error:
            # `explained` is entered only after an error, since it takes a third of a quick query's time.
            with explained(self._file):
                raise

    def select(self, rest: str, *values: object) -> list[Fact]:
        """Returns the facts of a query, of which `rest` is what follows `SELECT … FROM facts`."""
        return [fact_of(row) for row in self.rows(f"SELECT {COLUMNS} FROM facts {rest}", *values)]

    def find(self, fact_id: str) -> Fact | None:
        """Returns the fact with this id, or None."""
        return next(iter(self.select("WHERE id = ?", fact_id)), None)

    def get(self, fact_id: str) -> Fact:
        """Returns the fact with this id, or raise InputError."""
        if fact := self.find(fact_id.strip()):
            return fact
        raise InputError(f"there is no fact '{fact_id}'", hint="List them with: percept memory facts")

    def keys_of(self, name: str) -> list[str]:
        """Returns every key under which an entity's facts may be stored: its own, and then its aliases'."""
        key = key_of(name)
        rows = self.rows(
            "SELECT entity_key, key FROM aliases"
            " WHERE entity_key = coalesce((SELECT entity_key FROM aliases WHERE key = ?1), ?1)",
            key,
        )
        return [rows[0][0], *(alias for _, alias in rows)] if rows else [key]

    def facts(
        self,
        subject: str | None = None,
        predicate: str | None = None,
        *,
        as_of: float | None = None,
        known_at: float | None = None,
        past: bool = False,
        within: FactFilter = NO_FILTER,
        limit: int | None = None,
    ) -> list[Fact]:
        """Returns the standing facts, oldest first, or with `limit` the newest so many.

        `past` adds those that no longer stand. `as_of` asks what was true at a time, and `known_at` what the
        memory then took to be true.
        """
        tests, values = list(within.tests()), list(within.tests().values())
        if subject is not None:
            keys = self.keys_of(subject)
            tests.append(f"subject_key IN ({', '.join('?' * len(keys))})")
            values += keys
        if predicate is not None:
            tests.append(f"{'+' if subject else ''}predicate IN (?, ?)")
            values += predicate, f"x/{predicate}"
        when, times = _time_condition(as_of, known_at, past)
        rest = f"WHERE {' AND '.join([*tests, when])} ORDER BY since DESC, seq DESC LIMIT ?"
        return self.select(rest, *values, *times, -1 if limit is None else limit)[::-1]

    def neighbours(self, name: str, *, depth: int = 1, past: bool = False, limit: int = 100) -> list[Fact]:
        """Returns the facts that have the name as subject or object, then those linked to them, and so on."""
        found: dict[str, Fact] = {}
        reached: set[str] = set()
        names = {name}
        for _ in range(depth):
            keys = {key for each in names for key in self.keys_of(each)} - reached
            reached |= keys
            ring = self.select(
                "WHERE (subject_key IN (SELECT value FROM json_each(?1))"
                " OR object_key IN (SELECT value FROM json_each(?1)))"
                " AND (?2 OR status = 'standing') ORDER BY since DESC LIMIT ?3",
                *(json_text(sorted(keys)), past, limit),
            )
            found |= {fact.id: fact for fact in ring}
            names = {each for fact in ring for each in (fact.subject, fact.object)}
            if len(found) >= limit or not names:
                break
        return list(found.values())[:limit]

    def bookmark(self, name: str) -> Any:
        """Returns the value that a recurring pass stored to remember how far it came, or None."""
        rows = self.rows("SELECT value FROM bookmarks WHERE name = ?", name)
        return msgspec.json.decode(rows[0][0]) if rows else None

    def set_bookmark(self, name: str, value: object) -> None:
        with self.writing() as db:
            db.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?)", (name, json_text(value)))


def _time_condition(as_of: float | None, known_at: float | None, past: bool) -> tuple[str, list[float]]:
    """Returns the SQL condition on a fact's times, with its values.

    An event stays standing when it is over, since it stays true that it happened.
    """
    open_then, times = "status = 'standing'", []
    if known_at is not None:
        open_then, times = "coalesce(closed, 1e18) > ?", [known_at]
    if past:
        test, times = "1", []
    elif as_of is None:
        test = open_then
    else:
        test, times = f"since <= ? AND (until > ? OR {open_then})", [as_of, as_of, *times]
    return (test, times) if known_at is None else (f"{test} AND recorded <= ?", [*times, known_at])


def close_fact(memory: Memory, fact_id: str, status: FactStatus, until: float | None = None) -> None:
    """Marks a fact as no longer standing, from `until` or from now. Its open conflicts lapse."""
    now = memory.clock()
    with memory.writing() as db:
        db.execute(
            "UPDATE facts SET status = ?, until = max(since, min(coalesce(until, 1e18), ?)),"
            " closed = coalesce(closed, ?) WHERE id = ?",
            (status, now if until is None else until, now, fact_id),
        )
        db.execute(
            "UPDATE conflicts SET settled = ?1, settlement = 'lapsed'"
            " WHERE settled IS NULL AND (first = ?2 OR second = ?2)",
            (now, fact_id),
        )


def link_facts(memory: Memory, origin: str, kind: FactLink, target: str) -> None:
    """Records that `origin` supports, challenges, contradicts or supersedes `target`."""
    with memory.writing() as db:
        db.execute("INSERT OR IGNORE INTO ties VALUES (?, ?, ?, ?)", (target, kind, origin, memory.clock()))
