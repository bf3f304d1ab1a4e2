"""The memory as JSON Lines: a header, a record for each row, and a last line that counts them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import TextIO

from percept.common.errors import InputError
from percept.common.files import replacing
from percept.memory.memory import Memory
from percept.store.database import explained
from percept.times import rfc3339

FORMAT, VERSION = "percept-memory", 1
END = "end"
JSON_COLUMNS = {
    ("facts", "citations"),
    ("facts", "details"),
    ("bookmarks", "value"),
    ("marks", "box"),
    ("forgotten", "kinds"),
    ("forgotten", "digests"),
    ("unannounced_trips", "incident"),
}
_LEFT_OUT = {"reads", "reads_dropped", "vectors", "fact_vectors"}
_DERIVED_COLUMNS = {("facts", "subject_key"), ("facts", "object_key")}


@dataclass(frozen=True)
class DumpedTable:
    name: str
    types: dict[str, str]
    """The columns that are dumped, with their SQL types."""
    key: tuple[str, ...]


def tables_of(memory: Memory) -> dict[str, DumpedTable]:
    """Those that are dumped, each after those that it refers to."""
    listed = memory.rows("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'")
    names = sorted(name for (name,) in listed if name not in _LEFT_OUT and not name.startswith("sqlite_"))
    order = TopologicalSorter({"facts": ["predicates"]})
    for name in names:
        parents = memory.rows('SELECT "table" FROM pragma_foreign_key_list(?)', name)
        order.add(name, *(parent for (parent,) in parents if parent != name))
    return {name: _table(memory, name) for name in order.static_order()}


def _table(memory: Memory, name: str) -> DumpedTable:
    columns = memory.rows("SELECT name, type, pk FROM pragma_table_info(?)", name)
    types = {column: kind for column, kind, _ in columns if (name, column) not in _DERIVED_COLUMNS}
    key = tuple(column for column, _, place in sorted(columns, key=lambda each: each[2]) if place)
    return DumpedTable(name, types, key or ("rowid",))


def dump(memory: Memory, out: TextIO) -> dict[str, int]:
    """From one snapshot, whoever writes meanwhile. Returns the records of each table."""
    counts: dict[str, int] = {}
    print(json.dumps({"format": FORMAT, "version": VERSION, "dumped": rfc3339(memory.clock())}), file=out)
    with explained(memory.state.memory):
        memory.db.execute("SAVEPOINT dump")
        try:
            for table in tables_of(memory).values():
                counts[table.name] = _dump_table(memory, table, out)
        finally:
            memory.db.execute("RELEASE dump")
    print(json.dumps({"record": END, "records": sum(counts.values())}), file=out, flush=True)
    return counts


def _dump_table(memory: Memory, table: DumpedTable, out: TextIO) -> int:
    columns, key = (", ".join(f'"{name}"' for name in names) for names in (table.types, table.key))
    nested, count = [name for name in table.types if (table.name, name) in JSON_COLUMNS], 0
    for row in memory.db.execute(f'SELECT {columns} FROM "{table.name}" ORDER BY {key}'):
        record = {"record": table.name, **dict(zip(table.types, row, strict=True))}
        out.write(json.dumps(record | {name: json.loads(record[name]) for name in nested}) + "\n")
        count += 1
    return count


def dump_to(memory: Memory, file: Path) -> dict[str, int]:
    """The file is replaced only by a whole dump, which only its owner can read."""
    try:
        if file.exists() and not file.is_file():
            with file.open("w", encoding="ascii") as pipe:
                return dump(memory, pipe)
        target = file.resolve()
        if target.parent == memory.state.folder.resolve() and target.suffix.startswith(".db"):
            raise InputError("a dump can't take the place of the state's own database", file=file)
        with replacing(target, private=True) as draft, draft.open("w", encoding="ascii", newline="\n") as out:
            counts = dump(memory, out)
    except OSError as error:
        raise InputError(f"can't write the dump: {error.strerror}", file=file) from None
    return counts
