"""Reads the facts about stays and incidents as narrow rows of numbers, from the index `sightings`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from percept.memory.facts import Fact
from percept.memory.memory import COLUMNS, Memory, fact_of, json_text

Rows = NDArray[Any]
ROW = np.dtype(
    [
        ("seq", "i8"),  # Its fact, or 0 for a stretch of time that is no fact, such as an absence.
        ("kind", "i4"),  # Its place in `SightingIndex.kinds`.
        ("entity", "i8"),  # The same only for one entity of one camera's run.
        ("since", "f8"),
        ("until", "f8"),
        ("noticed", "f8"),  # When it was seen to be gone.
        ("first", "f8"),  # The earliest and latest time of an event, or the part of a stay in a period.
        ("last", "f8"),
        ("seconds", "f8"),
        ("weight", "i8"),  # Above 1 for a digest's count, whose `since` and `until` span them all.
        ("sure", "?"),
    ]
)

_KIND = (
    "json_array(predicate, source = 'camera', camera, zone, object,"
    " coalesce(json_extract(details, '$.label'), rtrim(rtrim(subject_key, '0123456789'), '-')),"
    " coalesce(json_extract(details, '$.ending'), json_extract(details, '$.open')),"
    " json_extract(details, '$.tally'), status = 'contradicted')"
)
_ENTITY = "coalesce(subject_key || ' ' || camera || ' ' || substr(json_extract(details, '$.run'), 1, 16), id)"
_INDEXED = (
    "(predicate IN ('visited', 'set_off', 'left') OR predicate = 'at' AND source = 'camera')"
    " AND status != 'retracted'"
)
_FROM = f"FROM facts INDEXED BY sightings WHERE {_INDEXED}"
_AMONG = "IN (SELECT value FROM json_each(?))"


class SightingKind(NamedTuple):
    """What many rows have in common."""

    predicate: str
    by_camera: bool = True
    camera: str | None = None
    zone: str | None = None
    object: str = ""
    label: str = ""
    ending: str | int | None = None
    """`left` or `lost`. 1 while it is in view, and 0 if it still was when its watch ended."""
    tally: bool = False
    wrong: bool = False
    key: str | None = None
    """Its value in the index. None for the counts of a digest."""

    @property
    def unfinished(self) -> bool:
        return self.ending in (0, 1)


class SightingIndex:
    """The kinds of sighting that a memory holds, and their rows."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.kinds = [SightingKind("")]
        """The first stands for no fact."""
        key = ""
        while found := memory.rows(f"SELECT {_KIND} {_FROM} AND {_KIND} > ? ORDER BY {_KIND} LIMIT 1", key):
            ((key,),) = found
            kind = SightingKind._make([*msgspec.json.decode(key), key])
            self.kinds.append(kind._replace(label=str(kind.label)))
        self._numbers = {kind: number for number, kind in enumerate(self.kinds)}
        self._read: dict[object, Rows] = {}

    def number_of(self, kind: SightingKind) -> int:
        if kind not in self._numbers:
            self._numbers[kind] = len(self.kinds)
            self.kinds.append(kind)
        return self._numbers[kind]

    def rows(
        self, kinds: Iterable[SightingKind], since: float, until: float, *, entities: bool = False
    ) -> Rows:
        """Returns the rows that reach into a range. Without `entities` each counts as one, for speed."""
        return joined(self._rows_of(kind, since, until, entities) for kind in kinds if kind.key)

    def _rows_of(self, kind: SightingKind, since: float, until: float, entities: bool) -> Rows:
        # What is still in view may have been there for longer than its fact says so far.
        key = kind, -np.inf if kind.unfinished else since, until, entities
        if key not in self._read:
            names = ["seq", "since", "until", "noticed", *["entity"] * entities]
            found = self._memory.rows(
                f"SELECT seq, since, until, json_extract(details, '$.noticed'){f', {_ENTITY}' * entities}"
                f" {_FROM} AND {_KIND} = ? AND since < ? AND coalesce(until, since) >= ?",
                *(kind.key, until, key[1]),
            )
            table = np.array(found, [(name, "O" if name == "entity" else "f8") for name in names])
            rows = new_rows(table["since"], np.fmax(table["since"], table["until"]), self.number_of(kind))
            rows["seq"], rows["noticed"] = table["seq"], np.fmax(rows["until"], table["noticed"])
            rows["entity"] = list(map(hash, table["entity"])) if entities else rows["seq"]
            self._read[key] = rows
        return self._read[key]

    def of_subjects(self, keys: Sequence[str]) -> dict[int, Fact]:
        """Returns the sightings that have one of these subjects, by their `seq`."""
        rest = f"INDEXED BY facts_by_subject WHERE subject_key {_AMONG} AND {_INDEXED}"
        return self._facts(rest, json_text(keys))

    def with_appearance(self, kinds: Iterable[SightingKind], looks: Collection[str]) -> list[int]:
        """Returns the `seq` of each sighting of these kinds that has one of the appearances."""
        query = f"SELECT seq {_FROM} AND {_KIND} = ? AND json_extract(details, '$.appearance') {_AMONG}"
        keys = [kind.key for kind in kinds if kind.key and looks]
        return [seq for key in keys for (seq,) in self._memory.rows(query, key, json_text(list(looks)))]

    def example(self, kind: SightingKind) -> Fact | None:
        rest = f"INDEXED BY sightings WHERE {_INDEXED} AND {_KIND} = ? ORDER BY since DESC LIMIT 1"
        return next(iter(self._memory.select(rest, kind.key)), None)

    def facts(self, rows: Rows) -> dict[int, Fact]:
        """Returns the whole facts of a few rows, by their `seq`."""
        return self._facts(f"WHERE seq {_AMONG}", json_text(rows["seq"].tolist()))

    def _facts(self, rest: str, *values: object) -> dict[int, Fact]:
        found = self._memory.rows(f"SELECT seq, {COLUMNS} FROM facts {rest}", *values)
        return {row[0]: fact_of(row[1:]) for row in found}


def new_rows(since: Any, until: Any, kind: int = 0) -> Rows:
    """Returns a sure row for each pair of times."""
    rows = np.zeros(len(since), ROW)
    rows["since"], rows["first"], rows["kind"], rows["weight"], rows["sure"] = since, since, kind, 1, True
    rows["until"], rows["last"], rows["noticed"] = until, until, until
    rows["seconds"], rows["entity"] = rows["until"] - rows["since"], -1 - np.arange(len(rows))
    return rows


def joined(parts: Iterable[Rows]) -> Rows:
    """Returns a new array of all the rows."""
    return np.concatenate([part.view(_BYTES) for part in (np.zeros(0, ROW), *parts)]).view(ROW)


def picked(rows: Rows, which: Any) -> Rows:
    """Returns `rows[which]`. Copying them as plain bytes is several times as quick."""
    found: Rows = rows.view(_BYTES)[which].view(ROW)
    return found


_BYTES = np.dtype((np.void, ROW.itemsize))
