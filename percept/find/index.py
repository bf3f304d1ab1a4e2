"""`find/index.db`, which holds a vector of each indexed incident, for each way of searching.

It can always be made again from the evidence. Vectors are personal data, so what is deleted is overwritten,
and there is no write-ahead log in which it could linger.
"""

from __future__ import annotations

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from evidence import sqlite
from percept.common.errors import InputError
from percept.store.database import StoreError, explained, is_damage
from percept.store.state import State

log = logging.getLogger(__name__)

Vector = NDArray[np.float32]
Numbers = NDArray[np.int64]
T = TypeVar("T")

BLOCK_SIZE = 128
"""Vectors are stored so many to a row, since a row for each takes several times as long to read."""
_HEADER = np.dtype([("seq", "<i8"), ("scale", "<f4"), ("square", "<f4")])

MIGRATIONS = (
    """
    -- Every incident up to `complete_to` has an entry. Vectors of another `recipe` are made again.
    CREATE TABLE spaces (space TEXT PRIMARY KEY, recipe TEXT NOT NULL, complete_to INTEGER NOT NULL);

    -- `seq` is the incident's in watch.db, and `needs` the handles that its vector comes from.
    -- One without a `block` has no vector. One with `revisit` is made again after that time.
    CREATE TABLE entries (
        space TEXT NOT NULL, seq INTEGER NOT NULL, id TEXT NOT NULL, needs TEXT NOT NULL, block INTEGER,
        revisit REAL, PRIMARY KEY (space, seq)
    ) WITHOUT ROWID;
    CREATE INDEX without_vector ON entries (space, seq) WHERE block IS NULL;
    CREATE INDEX to_revisit ON entries (space, revisit) WHERE revisit IS NOT NULL;

    -- `codes` has a byte for each number of each vector, and `total` is the sum of those vectors.
    CREATE TABLE blocks (
        block INTEGER PRIMARY KEY, space TEXT NOT NULL, camera TEXT NOT NULL, kind TEXT NOT NULL,
        count INTEGER NOT NULL, total BLOB NOT NULL, headers BLOB NOT NULL, codes BLOB NOT NULL
    );
    CREATE INDEX blocks_by_group ON blocks (space, camera, kind, count);
    """,
)


class Space(StrEnum):
    """Each way of searching has its own model, and so its own vectors."""

    DESCRIPTIONS = "descriptions"
    LOOKS = "looks"


class VectorGroup(NamedTuple):
    """Vectors are stored by camera, and by the kind of thing that they show."""

    camera: str
    kind: str


class IndexEntry(NamedTuple):
    """What the index holds of one incident in one space."""

    seq: int
    id: str
    needs: str
    """Handles, with a blank between them."""
    block: int | None = None
    revisit: float | None = None


class VectorBlock(NamedTuple):
    """Some vectors of one group, each as bytes and a scale."""

    headers: NDArray[Any]
    codes: NDArray[np.int8]

    @classmethod
    def of(cls, seqs: Sequence[int], vectors: Vector) -> VectorBlock:
        headers = np.zeros(len(seqs), _HEADER)
        headers["seq"], headers["scale"] = seqs, np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
        block = cls(headers, np.rint(vectors / headers["scale"][:, None]).astype(np.int8))
        headers["square"] = (block.vectors() ** 2).sum(axis=1)
        return block

    def vectors(self) -> Vector:
        vectors: Vector = self.codes * self.headers["scale"][:, None]
        return vectors

    def products(self, others: Vector) -> Vector:
        """Returns each vector's product with each of the others, as a row for each of those."""
        codes = self.codes.astype(np.float32)
        products: Vector = np.stack([codes @ other for other in others]) * self.headers["scale"]
        return products

    def part(self, rows: slice | NDArray[np.bool_]) -> VectorBlock:
        return VectorBlock(self.headers[rows], self.codes[rows])


class IndexDamageError(Exception):
    """The index holds something that was never written to it."""


def index_path(state: State) -> Path:
    return state.search / "index.db"


def delete_index(state: State) -> None:
    for suffix in "", "-journal":
        Path(f"{index_path(state)}{suffix}").unlink(missing_ok=True)


def rebuilding(state: State, job: Callable[[], T]) -> T:
    """Runs a job that uses the index. If that proves damaged, it is deleted and the job runs once more."""
    try:
        return job()
    except StoreError as error:
        if not is_index_damage(state, error):
            raise
        log.warning("%s is damaged (%s), and is made again", index_path(state), error.__cause__)
    delete_index(state)
    return job()


def is_index_damage(state: State, error: StoreError) -> bool:
    cause = error.__cause__
    lost_table = isinstance(cause, sqlite3.OperationalError) and str(cause).startswith("no such ")
    damaged = is_damage(error) or lost_table or isinstance(cause, IndexDamageError)
    return damaged and error.file == index_path(state)


@contextmanager
def open_index(state: State, timeout: float = 30.0) -> Iterator[VectorIndex]:
    """Opens or creates the index. Its owner keeps it to one thread."""
    path = index_path(state)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot keep the search index here: {error.strerror}", file=path.parent) from None
    with explained(path), closing(sqlite.connect(path, timeout=timeout)) as db:
        if (version := sqlite.format_version(db)) > len(MIGRATIONS):
            message = f"a newer Percept wrote this index (format {version})"
            raise InputError(message, file=path, hint="Upgrade Percept, or delete the file")
        if not version:
            sqlite.configure(db, page_size=16384, auto_vacuum="FULL")
        sqlite.configure(db, secure_delete="ON", temp_store="MEMORY")
        sqlite.migrate(db, MIGRATIONS)
        try:
            yield VectorIndex(db)
        except IndexDamageError as error:
            raise StoreError(f"the index is damaged: {error}", file=path) from error


class VectorIndex:
    """The queries on an open index. Changes belong inside `writing`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @contextmanager
    def writing(self) -> Iterator[None]:
        with sqlite.transaction(self._db):
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keeps the index as it is during the block."""
        with sqlite.read_transaction(self._db):
            yield

    def use_recipe(self, space: Space, recipe: str) -> None:
        """Empties the space, unless its vectors were made in this way."""
        query = "SELECT 1 FROM spaces WHERE space = ? AND recipe = ?"
        if not self._db.execute(query, (space, recipe)).fetchone():
            with self.writing():
                if not self._db.execute(query, (space, recipe)).fetchone():
                    self._db.execute("DELETE FROM entries WHERE space = ?", (space,))
                    self._db.execute("DELETE FROM blocks WHERE space = ?", (space,))
                    self._db.execute("REPLACE INTO spaces VALUES (?, ?, 0)", (space, recipe))

    def complete_to(self, space: Space) -> int:
        return int(self._numbers("SELECT complete_to FROM spaces WHERE space = ?", space).sum())

    def set_complete_to(self, space: Space, seq: int) -> None:
        self._db.execute("UPDATE spaces SET complete_to = ? WHERE space = ?", (seq, space))

    def entered_after(self, space: Space, seq: int) -> Numbers:
        return self._numbers("SELECT seq FROM entries WHERE space = ? AND seq > ?", space, seq)

    def without_vector(self, space: Space) -> Numbers:
        table = "entries INDEXED BY without_vector"
        return self._numbers(f"SELECT seq FROM {table} WHERE space = ? AND block IS NULL", space)

    def due(self, space: Space, now: float) -> Numbers:
        """Returns the incidents whose vectors are to be made again."""
        table = "entries INDEXED BY to_revisit"
        return self._numbers(f"SELECT seq FROM {table} WHERE space = ? AND revisit <= ?", space, now)

    def entries(self, space: Space, seqs: Collection[int]) -> list[IndexEntry]:
        listed = msgspec.json.encode(list(seqs)).decode()
        return self._entries("space = ? AND seq IN (SELECT value FROM json_each(?))", space, listed)

    def entries_after(self, space: Space, seq: int, most: int) -> list[IndexEntry]:
        return self._entries("space = ? AND seq > ? ORDER BY seq LIMIT ?", space, seq, most)

    def last_entry(self, space: Space) -> IndexEntry | None:
        return next(iter(self._entries("space = ? ORDER BY seq DESC LIMIT 1", space)), None)

    def groups(self, space: Space) -> list[VectorGroup]:
        rows = self._db.execute("SELECT DISTINCT camera, kind FROM blocks WHERE space = ?", (space,))
        return list(map(VectorGroup._make, rows))

    def total(self, space: Space, group: VectorGroup, length: int) -> tuple[Vector, int]:
        """Returns the sum of a group's vectors, and their number."""
        total, count = np.zeros(length, np.float32), 0
        query = "SELECT total, count FROM blocks WHERE space = ? AND camera = ? AND kind = ?"
        for part, more in self._db.execute(query, (space, *group)):
            total, count = total + _array(part, np.dtype("<f4"), length), count + more
        return total, count

    def blocks(self, space: Space, group: VectorGroup) -> Iterator[VectorBlock]:
        query = "SELECT block FROM blocks WHERE space = ? AND camera = ? AND kind = ?"
        return map(self._block, self._numbers(query, space, *group).tolist())

    def vector(self, space: Space, seq: int) -> Vector | None:
        for entry in self.entries(space, [seq]):
            if entry.block is not None:
                block = self._block(entry.block)
                return next(iter(block.part(block.headers["seq"] == seq).vectors()), None)
        return None

    def put(self, space: Space, made: Sequence[tuple[IndexEntry, VectorGroup, Vector | None]]) -> None:
        """Stores entries with their vectors, in place of any that those incidents had."""
        self._take_vectors(self.entries(space, [entry.seq for entry, _, _ in made]))
        by_group = defaultdict(list)
        for entry, group, vector in made:
            if vector is not None:
                by_group[group].append((entry.seq, vector))
        places: dict[int, int] = {}
        for group, pairs in by_group.items():
            seqs, vectors = zip(*pairs, strict=True)
            places |= self._append(space, group, VectorBlock.of(seqs, np.stack(vectors)))
        self._db.executemany(
            "REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)",
            [(space, *entry._replace(block=places.get(entry.seq))) for entry, _, _ in made],
        )

    def remove_vectors(self, space: Space, entries: Sequence[IndexEntry]) -> None:
        """Keeps the entries, so that their incidents are not indexed again."""
        self._take_vectors(entries)
        update = "UPDATE entries SET block = NULL, revisit = NULL WHERE space = ? AND seq = ?"
        self._db.executemany(update, [(space, entry.seq) for entry in entries])

    def remove_entries(self, space: Space, entries: Sequence[IndexEntry]) -> None:
        if entries:
            self._take_vectors(entries)
            delete = "DELETE FROM entries WHERE space = ? AND seq = ?"
            self._db.executemany(delete, [(space, entry.seq) for entry in entries])
            self.set_complete_to(space, 0)

    def _append(self, space: Space, group: VectorGroup, new: VectorBlock) -> dict[int, int]:
        """Fills the group's blocks that have room, and then new ones. Returns the block of each `seq`."""
        places: dict[int, int] = {}
        while len(new.headers):
            query = (
                "SELECT block FROM blocks WHERE space = ? AND camera = ? AND kind = ? AND count < ? LIMIT 1"
            )
            number = next(iter(self._numbers(query, space, *group, BLOCK_SIZE).tolist()), None)
            old = new.part(slice(0)) if number is None else self._block(number)
            if number is None:
                insert = "INSERT INTO blocks VALUES (NULL, ?, ?, ?, 0, x'', x'', x'')"
                number = self._db.execute(insert, (space, *group)).lastrowid or 0
            room = BLOCK_SIZE - len(old.headers)
            added, new = new.part(slice(room)), new.part(slice(room, None))
            self._write(number, VectorBlock(*map(np.concatenate, zip(old, added, strict=True))))
            places |= dict.fromkeys(added.headers["seq"].tolist(), number)
        return places

    def _take_vectors(self, entries: Sequence[IndexEntry]) -> None:
        by_block = defaultdict(list)
        for entry in entries:
            if entry.block is not None:
                by_block[entry.block].append(entry.seq)
        for number, seqs in by_block.items():
            block = self._block(number)
            self._write(number, block.part(~np.isin(block.headers["seq"], seqs)))

    def _write(self, number: int, block: VectorBlock) -> None:
        if not len(block.headers):
            self._db.execute("DELETE FROM blocks WHERE block = ?", (number,))
            return
        total = block.vectors().sum(axis=0).astype("<f4")
        self._db.execute(
            "UPDATE blocks SET count = ?, total = ?, headers = ?, codes = ? WHERE block = ?",
            (len(block.headers), total.tobytes(), block.headers.tobytes(), block.codes.tobytes(), number),
        )

    def _block(self, number: int) -> VectorBlock:
        query = "SELECT count, length(total) / 4, headers, codes FROM blocks WHERE block = ?"
        for count, length, headers, codes in self._db.execute(query, (number,)):
            with suppress(TypeError):
                rows = _array(codes, np.dtype(np.int8), count * length).reshape(count, length)
                return VectorBlock(_array(headers, _HEADER, count), rows)
        raise IndexDamageError("a block of vectors is missing")

    def _entries(self, condition: str, *values: object) -> list[IndexEntry]:
        query = f"SELECT {', '.join(IndexEntry._fields)} FROM entries WHERE {condition}"
        return list(map(IndexEntry._make, self._db.execute(query, values)))

    def _numbers(self, query: str, *values: object) -> Numbers:
        return np.fromiter((number for (number,) in self._db.execute(query, values)), np.int64)


def _array(stored: object, dtype: np.dtype[Any], length: int) -> NDArray[Any]:
    if not isinstance(stored, bytes) or len(stored) != length * dtype.itemsize:
        raise IndexDamageError("a block of vectors has the wrong size")
    return np.frombuffer(stored, dtype)
