"""Reading a dump into an empty memory: all of it, or nothing."""

from __future__ import annotations

import io
import sqlite3
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from percept.common import limits
from percept.common.errors import InputError, suggest
from percept.common.geometry import Box
from percept.core.incidents import Incident
from percept.memory.conflicts import PairRelation
from percept.memory.consolidation.forgotten import ForgetReason
from percept.memory.dumps.dumping import END, FORMAT, JSON_COLUMNS, VERSION, DumpedTable, tables_of
from percept.memory.facts import FactLink, FactSource, FactStatus, key_of
from percept.memory.marks import Mark
from percept.memory.memory import Memory, json_text
from percept.memory.predicates import BUILT_IN, PredicateKind
from percept.memory.writes import UNINDEXED
from percept.sources.files import reading, text_lines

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


def load(memory: Memory, stream: io.BufferedReader, name: str) -> dict[str, int]:
    """`name` is the stream's, for messages. Returns the records of each table."""
    lines, line = text_lines(stream, name), 1
    with reading(name), memory.writing() as db:
        loader = _Loader(memory)
        db.execute("DELETE FROM bookmarks")
        try:
            line, text = next(lines, (1, "{}"))
            _check_header(_record(text))
            for line, text in lines:  # noqa: B007
                loader.take(_record(text))
            if not loader.ended:
                raise InputError("the dump is cut short: its last line is missing", hint="Dump it again")
        except InputError as error:
            raise InputError(error.message, file=name, line=error.line or line, hint=error.hint) from None
    return loader.counts


def _record(text: str) -> dict[str, Any]:
    # A dump is ASCII, so this stands for bytes that could not be decoded.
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
    def __init__(self, memory: Memory) -> None:
        tables = tables_of(memory)
        # A watch that saw nothing leaves bookmarks, and no knowledge.
        if any(memory.rows(f'SELECT 1 FROM "{name}" LIMIT 1') for name in tables if name != "bookmarks"):
            hint = "Load the dump into another --state"
            raise InputError("the memory is not empty", file=memory.state.memory, hint=hint)
        self._db, self._predicates = memory.db, set(BUILT_IN)
        self._shapes = {name: _shape(table) for name, table in tables.items()}
        self.counts, self.ended = dict.fromkeys(tables, 0), False

    def take(self, record: dict[str, Any]) -> None:
        if self.ended:
            raise InputError("there is more after the dump's last line")
        table = str(record.pop("record", ""))
        if table == END:
            self.ended, held = True, sum(self.counts.values())
            if record.get("records") != held:
                hint = "If you added or removed lines, correct 'records' on this line"
                raise InputError(f"the dump has {held} records, and says {record.get('records')}", hint=hint)
            return
        if table not in self._shapes:
            raise InputError(f"'{table[:100]}' is no kind of record", hint=suggest(table, self._shapes))
        try:
            row = msgspec.structs.asdict(msgspec.convert(record, self._shapes[table]))
            row |= {name: json_text(record[name]) for name in row if (table, name) in JSON_COLUMNS}
            self._insert(table, self._completed(table, row))
        except (msgspec.ValidationError, sqlite3.IntegrityError, OverflowError) as error:
            cause = "it refers to a record that does not come before it" if "FOREIGN" in str(error) else error
            raise InputError(f"this record of {table} is wrong: {cause}") from None
        self.counts[table] += 1

    def _completed(self, table: str, row: dict[str, Any]) -> dict[str, Any]:
        """Checked against the rest of the dump, and with what a dump leaves out."""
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


def _shape(table: DumpedTable) -> type[msgspec.Struct]:
    own = _BY_COLUMN.get(table.name, {})
    fields = [
        (name, own.get(name) or _BY_TYPE.get(kind, str | float | int | None))
        for name, kind in table.types.items()
    ]
    return msgspec.defstruct(table.name, fields, forbid_unknown_fields=True)
