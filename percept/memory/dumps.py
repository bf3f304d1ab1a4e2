"""Dumps the memory as JSON Lines, and loads it back.

A dump has a header, a record for each row, and a last line that counts the records.
"""

from __future__ import annotations

import io
import json
import sqlite3
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, TextIO

import msgspec
from msgspec import Meta

from evidence import sqlite
from percept.common import limits
from percept.common.errors import InputError, suggest
from percept.common.files import replacing
from percept.common.geometry import Box
from percept.common.times import rfc3339
from percept.core.incidents import Incident
from percept.memory.conflicts import PairRelation
from percept.memory.consolidation.forgetting import ForgetReason
from percept.memory.facts import FactLink, FactSource, FactStatus, key_of
from percept.memory.marks import Mark
from percept.memory.memory import Memory, json_text
from percept.memory.predicates import BUILT_IN, PredicateKind
from percept.memory.writes import UNINDEXED
from percept.sources.file_reading import reading, text_lines
from percept.store.database import explained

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
_Share = Annotated[float, Meta(ge=0, le=1)]
_Number = Annotated[float, Meta(ge=-1e15, le=1e15)]
_Whole = Annotated[int, Meta(ge=-(2**53), le=2**53)]
_Name = Annotated[str, Meta(min_length=1, max_length=limits.LONGEST_NAME)]
_Text = Annotated[str, Meta(max_length=limits.LONGEST_TEXT)]
_Time = Annotated[float, Meta(ge=-6e10, le=2.5e11)]
_BY_TYPE: dict[str, Any] = {"TEXT": str | None, "REAL": _Number | None, "INTEGER": _Whole | None}
_BY_COLUMN: dict[str, dict[str, Any]] = {
    "facts": {
        "seq": Annotated[int, Meta(ge=1, le=2**53)],
        "source": FactSource,
        "status": FactStatus,
        "confidence": _Share,
        "citations": list[str],
        "details": dict[str, Any],
        "object": _Text,
        "note": _Text,
        "until": _Time | None,
        "closed": _Time | None,
        **dict.fromkeys(("id", "subject", "actor"), _Name),
        **dict.fromkeys(("since", "recorded", "affirmed", "used"), _Time),
    },
    "endorsements": {"confidence": _Share},
    "marks": {"mark": Mark, "box": Box | None, "confidence": _Share},
    "ties": {"kind": FactLink},
    "conflicts": {"verdict": PairRelation | None, "verdict_confidence": _Share | None},
    "predicates": {"kind": PredicateKind, "half_life": Annotated[float, Meta(gt=0)] | None},
    "bookmarks": {"value": Any},
    "forgotten": {"why": ForgetReason, "kinds": dict[str, int], "digests": list[str]},
    "forgotten_claims": {"claims": Annotated[int, Meta(ge=1, le=2**53)]},
    "bundle_evidence": {"role": FactLink, "weight": _Share},
    "unannounced_trips": {"incident": Incident},
}


@dataclass(frozen=True)
class DumpedTable:
    """A table as it appears in a dump."""

    name: str
    types: dict[str, str]
    """The columns that are dumped, with their SQL types."""
    key: tuple[str, ...]


def tables_of(memory: Memory) -> dict[str, DumpedTable]:
    """Returns the tables that are dumped, each after those that it refers to."""
    listed = memory.rows("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'")
    names = sorted(name for (name,) in listed if name not in _LEFT_OUT and not name.startswith("sqlite_"))
    order = TopologicalSorter({"facts": ["predicates"]})
    for name in names:
        parents = memory.rows('SELECT "table" FROM pragma_foreign_key_list(?)', name)
        order.add(name, *(parent for (parent,) in parents if parent != name))
    return {name: _table(memory, name) for name in order.static_order()}


def dump(memory: Memory, out: TextIO) -> dict[str, int]:
    """Writes the memory from one snapshot, whoever writes meanwhile. Returns each table's count."""
    counts: dict[str, int] = {}
    print(json.dumps({"format": FORMAT, "version": VERSION, "dumped": rfc3339(memory.clock())}), file=out)
    with explained(memory.state.memory), sqlite.read_transaction(memory.db):
        for table in tables_of(memory).values():
            counts[table.name] = _dump_table(memory, table, out)
    print(json.dumps({"record": END, "records": sum(counts.values())}), file=out, flush=True)
    return counts


def dump_to(memory: Memory, file: Path) -> dict[str, int]:
    """Dumps to a file, which is replaced only by a whole dump and which only its owner can read."""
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


def load(memory: Memory, stream: io.BufferedReader, name: str) -> dict[str, int]:
    """Reads a dump into an empty memory: all of it, or nothing. Returns each table's count.

    `name` is the stream's, for messages.
    """
    lines, line = text_lines(stream, name), 1
    with reading(name), memory.writing() as db:
        loader = _Loader(memory)
        db.execute("DELETE FROM bookmarks")
        try:
            line, text = next(lines, (1, "{}"))
            _check_header(_decode_line(text))
            for line, text in lines:  # noqa: B007
                loader.add(_decode_line(text))
            if not loader.ended:
                raise InputError("the dump is cut short: its last line is missing", hint="Dump it again")
        except InputError as error:
            raise InputError(error.message, file=name, line=error.line or line, hint=error.hint) from None
    return loader.counts


def _table(memory: Memory, name: str) -> DumpedTable:
    columns = memory.rows("SELECT name, type, pk FROM pragma_table_info(?)", name)
    types = {column: kind for column, kind, _ in columns if (name, column) not in _DERIVED_COLUMNS}
    key = tuple(column for column, _, place in sorted(columns, key=lambda each: each[2]) if place)
    return DumpedTable(name, types, key or ("rowid",))


def _dump_table(memory: Memory, table: DumpedTable, out: TextIO) -> int:
    columns, key = (", ".join(f'"{name}"' for name in names) for names in (table.types, table.key))
    nested, count = [name for name in table.types if (table.name, name) in JSON_COLUMNS], 0
    for row in memory.db.execute(f'SELECT {columns} FROM "{table.name}" ORDER BY {key}'):
        record = {"record": table.name, **dict(zip(table.types, row, strict=True))}
        out.write(json.dumps(record | {name: json.loads(record[name]) for name in nested}) + "\n")
        count += 1
    return count


def _decode_line(text: str) -> dict[str, Any]:
    # A dump is ASCII, so this character stands for bytes that could not be decoded.
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise InputError("this line is damaged, or is not UTF-8", hint="If you edited it, save it as UTF-8")
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"this line is no record of a dump ({error})") from None


def _check_header(header: dict[str, Any]) -> None:
    version = header.get("version")
    if header.get("format") != FORMAT or not isinstance(version, int) or version < 1:
        raise InputError("this is no dump: it lacks the header", hint="Make one with: percept memory dump")
    if version > VERSION:
        message = f"a newer Percept wrote this dump (format {version}; this one reads up to {VERSION})"
        raise InputError(message, hint="Upgrade Percept")


class _Loader:
    """Checks a dump's records one by one, and inserts them."""

    def __init__(self, memory: Memory) -> None:
        tables = tables_of(memory)
        # A watch that saw nothing leaves bookmarks, and no knowledge.
        if any(memory.rows(f'SELECT 1 FROM "{name}" LIMIT 1') for name in tables if name != "bookmarks"):
            hint = "Load the dump into another --state"
            raise InputError("the memory is not empty", file=memory.state.memory, hint=hint)
        self._db, self._predicates = memory.db, set(BUILT_IN)
        self._record_types = {name: _record_type(table) for name, table in tables.items()}
        self.counts, self.ended = dict.fromkeys(tables, 0), False

    def add(self, record: dict[str, Any]) -> None:
        """Checks and inserts one record, or checks the count on the last line."""
        if self.ended:
            raise InputError("there is more after the dump's last line")
        table = str(record.pop("record", ""))
        if table == END:
            self.ended, held = True, sum(self.counts.values())
            if record.get("records") != held:
                hint = "If you added or removed lines, correct 'records' on this line"
                raise InputError(f"the dump has {held} records, and says {record.get('records')}", hint=hint)
            return
        if table not in self._record_types:
            raise InputError(f"'{table[:100]}' is no kind of record", hint=suggest(table, self._record_types))
        try:
            row = msgspec.structs.asdict(msgspec.convert(record, self._record_types[table]))
            row |= {name: json_text(record[name]) for name in row if (table, name) in JSON_COLUMNS}
            self._insert(table, self._completed(table, row))
        except (msgspec.ValidationError, sqlite3.IntegrityError, OverflowError) as error:
            cause = "it refers to a record that does not come before it" if "FOREIGN" in str(error) else error
            raise InputError(f"this record of {table} is wrong: {cause}") from None
        self.counts[table] += 1

    def _completed(self, table: str, row: dict[str, Any]) -> dict[str, Any]:
        """Checks a row against the rest of the dump, and adds the columns that a dump leaves out."""
        if table == "predicates" and row["renamed_to"] is None:
            self._predicates.add(row["name"])
        if table == "conflicts" and row["verdict"] and row["verdict_confidence"] is None:
            raise InputError("the conflict has a verdict, and no verdict_confidence")
        if table == "bookmarks" and row["name"] == UNINDEXED:
            raise InputError(f"a dump has no bookmark '{UNINDEXED}'")
        if table != "facts":
            return row
        if row["predicate"] not in self._predicates:
            hint = suggest(str(row["predicate"]), self._predicates)
            raise InputError(f"'{row['predicate']}' is no predicate of this dump", hint=hint)
        if row["until"] is not None and row["until"] < row["since"]:
            raise InputError("the fact ends before it begins")
        return row | {"subject_key": key_of(row["subject"]), "object_key": key_of(row["object"])}

    def _insert(self, table: str, row: dict[str, Any]) -> None:
        values = list(row.values())
        columns = ", ".join(f'"{name}"' for name in row)
        self._db.execute(f'INSERT INTO "{table}" ({columns}) VALUES ({", ".join("?" * len(row))})', values)


def _record_type(table: DumpedTable) -> type[msgspec.Struct]:
    own = _BY_COLUMN.get(table.name, {})
    fields = [
        (name, own.get(name) or _BY_TYPE.get(kind, str | float | int | None))
        for name, kind in table.types.items()
    ]
    return msgspec.defstruct(table.name, fields, forbid_unknown_fields=True)
