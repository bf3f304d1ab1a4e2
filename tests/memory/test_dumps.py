"""Tests that a dump loads back exactly, and that a damaged one is refused."""

import io
import json

import pytest

from percept.common.errors import InputError
from percept.memory import predicates
from percept.memory.aliases import add_alias
from percept.memory.dumps import dump, dump_to, load
from percept.memory.memory import Memory
from percept.memory.search.read_log import Caller, log_read
from percept.memory.search.search import search
from percept.store.state import State
from tests.memory.support import claim
from tests.support import percept


def dumped(memory):
    dump(memory, out := io.StringIO())
    return out.getvalue()


def load_text(memory, raw):
    return load(memory, io.BufferedReader(io.BytesIO(raw)), "dump.jsonl")


@pytest.fixture
def text(memory, clock):
    clock.now += 0.123456789
    claim(memory, "van at drive", "sam", details={"size": [1, 2.0, None]})
    claim(memory, "van at road")
    claim(memory, "van at road", "camera:gate")
    claim(memory, "Café parks here\u2028📦")
    claim(memory, "Café parks there")
    predicates.promote(memory, "parks")
    add_alias(memory, "white van", "van", "sam")
    memory.set_bookmark("pass", {"reached": 3})
    return dumped(memory)


@pytest.fixture
def empty(tmp_path, clock):
    with Memory(State.at(tmp_path / "empty"), clock=clock) as opened:
        yield opened


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_round_trip_is_exact(memory, text, empty, encoding):
    counts = load_text(empty, text.replace("\n", " \r\n\r\n").encode(encoding))
    assert all(counts[name] for name in ("facts", "ties", "conflicts", "endorsements", "aliases"))
    assert dumped(empty) == text
    assert empty.rows("SELECT * FROM facts") == memory.rows("SELECT * FROM facts")
    assert search(empty, "white van") == search(memory, "white van") != []


def test_reading_changes_no_dump_and_a_writer_does_not_tear_one(memory, text):
    log_read(memory, Caller.CLI, "van", memory.facts())

    class Meddling(io.StringIO):
        def write(self, line):
            if '"record": "predicates"' in line:
                with Memory(memory.state) as other:
                    claim(other, "dog barks loudly")
            return super().write(line)

    dump(memory, out := Meddling())
    assert out.getvalue() == text != dumped(memory)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "newer Percept"),
        ('"format"', '"formal"', "no dump"),
        ('"status": "standing"', '"status": "fine"', "status"),
        ('"confidence": 0.9, "status"', '"confidence": 9, "status"', "confidence"),
        ('"citations": ["ep_1"]', '"citations": "ep_1"', "citations"),
        ('"predicate": "at"', '"predicate": "hovers"', "no predicate"),
        ('"kind": "one"', '"kind": "two"', "kind"),
        ('"target": "fact_', '"target": "fict_', "refers to"),
        ('"record": "ties"', '"record": "reads"', "no kind of record"),
        ('"zone"', '"zone; --"', "unknown field"),
        ('"subject": "van"', '"subject": "van', "no record"),
        ('"records": ', '"records": 1', "and says"),
    ],
)
def test_damage_is_refused_with_its_line_and_nothing_is_loaded(text, empty, old, new, cause):
    before = dumped(empty)
    with pytest.raises(InputError, match=cause) as caught:
        load_text(empty, text.replace(old, new, 1).encode())
    assert caught.value.line == text[: text.index(old)].count("\n") + 1
    assert dumped(empty) == before


def test_a_dump_cut_anywhere_is_refused(text, empty):
    for end in [*range(0, len(text) - 2, 97), text.rindex("{")]:
        with pytest.raises(InputError):
            load_text(empty, text[:end].encode())
    assert empty.facts(past=True) == []


def test_a_failed_dump_leaves_the_old_file(memory, text, tmp_path):
    (file := tmp_path / "old.jsonl").write_text("old")
    memory.db.execute("UPDATE bookmarks SET value = '{'")
    with pytest.raises(json.JSONDecodeError):
        dump_to(memory, file)
    assert [each.read_text() for each in tmp_path.glob("*old*")] == ["old"]
    with pytest.raises(InputError, match="own database"):
        dump_to(memory, memory.state.memory)


def test_the_commands_pipe_and_refuse_a_memory_that_is_not_empty(memory, text, tmp_path):
    piped = percept("memory", "dump", "-", "--state", memory.state.folder).stdout
    copy, file = ("--state", tmp_path / "copy"), tmp_path / "again.jsonl"
    counts = json.loads(percept("memory", "load", "-", "--json", *copy, input=piped).stdout)
    assert counts == json.loads(percept("memory", "dump", file, "--json", *copy).stdout)
    assert file.read_text().splitlines()[1:] == text.splitlines()[1:]
    assert "not empty" in percept("memory", "load", file, *copy, status=2).stderr
