"""Keeps what a person's latest decisions on facts changed, so that each can be taken back exactly."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
from msgspec import Struct

from percept.common.errors import InputError
from percept.common.ids import derive_id
from percept.memory.facts import Fact
from percept.memory.memory import Memory, json_text

MAX_DECISIONS = 10
_BOOKMARK = "decisions"
_AMONG = "IN (SELECT value FROM json_each(?1))"
_Cells = tuple[str | float | None, ...]


class _Columns(NamedTuple):
    """Columns that a decision may change, in the rows that `about` selects for its facts."""

    table: str
    key: tuple[str, ...]
    values: tuple[str, ...]
    about: str


_PARTS = {
    "standing": _Columns("facts", ("id",), ("status", "until", "closed"), f"id {_AMONG}"),
    "support": _Columns("facts", ("id",), ("confidence", "affirmed", "used"), f"id {_AMONG}"),
    "endorsements": _Columns("endorsements", ("fact", "actor"), ("confidence", "recorded"), f"fact {_AMONG}"),
    "ties": _Columns("ties", ("target", "kind", "origin"), ("recorded",), f"target {_AMONG}"),
    "conflicts": _Columns(
        "conflicts", ("id",), ("settled", "settlement", "settled_by"), f"first {_AMONG} OR second {_AMONG}"
    ),
    "reviewed": _Columns("reviewed", ("fact",), (), f"fact {_AMONG}"),
}
"""Calibration is worked out from these when it is read, so putting them back restores it too."""


class _RowChange(Struct, frozen=True):
    """A row's values before and after a decision. None means that there was no such row."""

    part: str
    key: _Cells
    before: _Cells | None
    after: _Cells | None


class FactDecision(Struct, frozen=True):
    """One decision, such as the settling of a conflict. It holds ids, and none of the facts' words."""

    id: str
    kind: str
    at: float
    facts: tuple[str, ...]
    changes: tuple[_RowChange, ...]
    outcome: str
    """A hash of how things stood around its facts afterwards."""


@contextmanager
def undoable(memory: Memory, kind: str, facts: Sequence[str]) -> Iterator[str]:
    """Records what the block does to the facts, in the same transaction. Yields the id for `undo`."""
    with memory.writing():
        now, before = memory.clock(), _rows(memory, facts)
        name = derive_id("dec", kind, now, *facts)
        yield name
        after = _rows(memory, facts)
        changes = tuple(
            _RowChange(*row, before.get(row), after.get(row))
            for row in before | after
            if before.get(row) != after.get(row)
        )
        decision = FactDecision(name, kind, now, tuple(facts), changes, _outcome(memory, facts, changes))
        memory.set_bookmark(_BOOKMARK, [decision, *_stored(memory)][:MAX_DECISIONS])


def latest_decisions(memory: Memory) -> list[tuple[FactDecision, list[Fact]]]:
    """Returns the decisions with their facts, newest first. One whose fact was forgotten is left out."""
    found = [(each, list(filter(None, map(memory.find, each.facts)))) for each in _stored(memory)]
    return [(each, facts) for each, facts in found if len(facts) == len(each.facts)]


def undo(memory: Memory, name: str) -> None:
    """Puts everything back as it was before the decision, unless something later rests on it."""
    with memory.writing():
        decisions = _stored(memory)
        decision = next((each for each in decisions if each.id == name), None)
        if decision is None:
            raise InputError("that was undone already, or is too long ago to be undone")
        rows = _rows(memory, decision.facts)
        if decision.outcome != _outcome(memory, decision.facts, decision.changes) or any(
            rows.get((change.part, change.key)) != change.after for change in decision.changes
        ):
            hint = "Undo any later decision on them first"
            raise InputError("that can't be undone, since its facts have changed again", hint=hint)
        for change in decision.changes:
            _put_back(memory, change)
        memory.set_bookmark(_BOOKMARK, [each for each in decisions if each is not decision])


def _stored(memory: Memory) -> list[FactDecision]:
    # A dump may bring any bookmark, and only the chance to undo is lost with this one.
    try:
        decisions = msgspec.convert(memory.bookmark(_BOOKMARK) or [], list[FactDecision])
    except msgspec.ValidationError:
        return []
    return [each for each in decisions if all(change.part in _PARTS for change in each.changes)]


def _rows(memory: Memory, facts: Sequence[str]) -> dict[tuple[str, _Cells], _Cells]:
    return {
        (part, tuple(row[: len(key)])): tuple(row[len(key) :])
        for part, (table, key, values, about) in _PARTS.items()
        for row in memory.rows(
            f"SELECT {', '.join(key + values)} FROM {table} WHERE {about}", json_text(facts)
        )
    }


def _outcome(memory: Memory, facts: Sequence[str], changes: Sequence[_RowChange]) -> str:
    """Hashes what must still hold for an undo to be right. That a fact was seen again is no obstacle."""
    own = json_text(facts)
    closed = json_text([change.key for change in changes if change.part == "conflicts"])
    found = (
        # What the facts and their rivals are, and whether anything newer has been said in their place.
        memory.rows(
            "SELECT id, status, (SELECT max(seq) FROM facts AS peer"
            " WHERE peer.subject_key = facts.subject_key AND peer.predicate = facts.predicate)"
            f" FROM facts WHERE id {_AMONG} ORDER BY id",
            own,
        ),
        memory.rows(
            "SELECT facts.id, status FROM conflicts JOIN facts ON facts.id IN (first, second)"
            " WHERE conflicts.id IN (SELECT json_extract(value, '$[0]') FROM json_each(?)) ORDER BY 1",
            closed,
        ),
        memory.rows(
            f"SELECT id FROM conflicts WHERE ({_PARTS['conflicts'].about}) AND settled NOTNULL ORDER BY id",
            own,
        ),
    )
    return derive_id("out", json_text(found))


def _put_back(memory: Memory, change: _RowChange) -> None:
    table, key, values, _ = _PARTS[change.part]
    which = " AND ".join(f"{name} = ?" for name in key)
    if change.before is None:
        memory.rows(f"DELETE FROM {table} WHERE {which}", *change.key)
    elif change.after is None:
        marks = ", ".join("?" * len(key + values))
        memory.rows(
            f"INSERT INTO {table} ({', '.join(key + values)}) VALUES ({marks})", *change.key, *change.before
        )
    else:
        settings = ", ".join(f"{name} = ?" for name in values)
        memory.rows(f"UPDATE {table} SET {settings} WHERE {which}", *change.before, *change.key)
