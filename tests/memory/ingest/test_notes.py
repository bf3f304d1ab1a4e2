"""Tests taking facts from notes and transcripts."""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from percept.common.errors import InputError
from percept.common.times import MACHINE_TIMEZONE
from percept.judge.client import Judge
from percept.memory.aliases import add_alias
from percept.memory.ingest.notes.extractor import known_to
from percept.memory.ingest.notes.formats import sentences_in
from percept.memory.ingest.notes.ingestion import NoteFile, extract_statements, extractor_named, ingest_note
from percept.memory.ingest.notes.judge_extractor import JudgeExtractor
from percept.memory.ingest.notes.mechanical_extractor import MechanicalExtractor
from tests.judge.fake import FakeJudge, Fault
from tests.memory.support import START, claim
from tests.support import json_lines, percept

NOTES = Path(__file__).parents[3] / "fixtures/memory/notes"


def read(memory, text, extractor=None):
    sentences = sentences_in(text, "note.txt", START, memory.tz)
    found = extract_statements(
        extractor or MechanicalExtractor(), sentences, known_to(memory, None), "note.txt"
    )
    return ingest_note(memory, NoteFile("note.txt", "note.txt", found, memory.tz))


def standing(memory):
    return sorted(fact.statement for fact in memory.facts())


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Van's in the yard\nGate locked", ["Gate state locked", "Van at yard"]),
        ("The van is parked in\nthe yard and it is locked.", ["van at yard", "van state locked"]),
        (
            "The gate isn\u2019t locked. The van\u2019s been moved to the lane.",
            ["gate state unlocked", "van at lane"],
        ),
        ("She's locked the gate. Mum's been in the garden since lunch.", ["gate state locked"]),
        ("The van is no longer in the yard.", ["van note not at yard"]),
        ("Tom is on his way. Keep shed locked. The alarm went off. On Sundays, the gate is open.", []),
        ("Never left the gate open. Dave said the gate is open.", []),
        ("Gate: locked\nVan: in the yard", ["Gate state locked", "Van at yard"]),
        ("[09:15] Sam: The red car is ours.", ["red car is ours"]),
        ("1\n00:00:01,000 --> 00:00:02,000\n<i>The van left.</i>\n", ["van left site"]),
        ("Is the van in the yard? The van might be in the yard. The van will be in the yard.", []),
        ("Sam is in charge. Nobody came. It is in the yard. The van was in the yard.", []),
        ("I did not lock the gate. Never leave the gate open. Keep the gate closed.", []),
        ("To do:\n- Gate locked\n\n```\nThe van is in the yard\n```\n- [ ] Door locked", []),
    ],
)
def test_what_is_read(memory, text, facts):
    read(memory, text)
    assert standing(memory) == facts


def test_aliases_dates_and_citations(memory):
    add_alias(memory, "white van", "truck-3", "sam")
    read(memory, "Handover 2026-02-20\n\n14:30 Sam: The white van is in the yard.")
    (fact,) = memory.facts()
    assert (fact.statement, fact.actor, fact.confidence) == ("truck-3 at yard", "text:Sam", 0.7)
    assert (fact.citations, fact.note) == (("note.txt:3",), "The white van is in the yard.")
    assert fact.since == datetime(2026, 2, 20, 14, 30, tzinfo=memory.tz).timestamp()


@pytest.mark.parametrize("name", ["Asia/Kolkata", "America/Los_Angeles"])
def test_times_are_those_of_the_site(memory, name):
    memory.tz = ZoneInfo(name)
    read(memory, "Handover 2026-02-20\n\n14:30 Gate locked\n\nThe van left yesterday at 9:15.")
    times = {fact.predicate: datetime.fromtimestamp(fact.since, memory.tz) for fact in memory.facts()}
    assert {key: f"{at:%d %H:%M}" for key, at in times.items()} == {"state": "20 14:30", "left": "19 09:15"}


def test_a_file_that_was_read_in_the_time_zone_of_the_machine_is_not_read_twice(memory):
    text = "Handover 2026-02-20\n\n09:00 The van came.\n\n14:45 The van came.\n\n20:30 The van came."
    memory.tz = MACHINE_TIMEZONE
    read(memory, text)
    memory.tz = ZoneInfo("Asia/Kathmandu")
    longer = f"{text}\n\n22:00 The van left."
    assert [each.written is None for each in read(memory, longer)] == [True, True, True, False]
    assert [each.written is None for each in read(memory, longer)] == [True] * 4


def test_an_ambiguous_date_is_refused(memory):
    with pytest.raises(InputError, match=r"note\.txt:1: '01/02/2026' can be read two ways"):
        read(memory, "Handover 01/02/2026\nGate locked")


def test_reading_again_adds_only_what_is_new(memory, clock):
    text = "The gate is open. The gate is shut. The gate is open."
    read(memory, text)
    clock.now += 60
    taken = read(memory, f"Hello.\n{text} The van is in the yard.")
    assert [each.written is None for each in taken] == [True, True, True, False]


def test_a_negation_ends_a_note_and_is_flagged_against_a_camera(memory):
    claim(memory, "car at drive")
    taken = read(memory, "The van is in the yard. The van isn't in the yard. The car is not in the drive.")
    assert [each.written.status for each in taken] == ["created", "superseded", "flagged"]
    assert [fact.subject for fact in memory.facts(predicate="at")] == ["car"]


def test_the_judge_is_believed_only_as_far_as_the_text_goes(memory):
    add_alias(memory, "van", "truck-3", "sam")
    said = [
        (1, "truck-3", "at", "yard"),
        (1, "ladder", "at", "yard"),
        (2, "gate", "state", "locked"),
        (9, "a", "at", "b"),
    ]
    reply = json.dumps(
        [dict(zip(("sentence", "subject", "predicate", "object"), each, strict=True)) for each in said]
    )
    with FakeJudge(f"```json\n{reply}\n```") as fake:
        read(
            memory,
            "We tucked the van away in the yard. The gate is not locked.",
            JudgeExtractor(Judge(fake.config())),
        )
    assert "truck-3 (also: van)" in json.dumps(fake.calls[0].body)
    assert standing(memory) == ["gate state unlocked", "truck-3 at yard"]


def test_a_failed_judge_leaves_it_to_the_mechanical_extractor(memory):
    with FakeJudge(Fault()) as fake:
        read(memory, "The van is in the yard.", JudgeExtractor(Judge(fake.config())))
    assert standing(memory) == ["van at yard"]


def test_another_packages_extractor_is_capped(memory, tmp_path, monkeypatch):
    (tmp_path / "bold-1.dist-info").mkdir()
    (tmp_path / "bold-1.dist-info/METADATA").write_text("Name: bold\nVersion: 1\n")
    (tmp_path / "bold-1.dist-info/entry_points.txt").write_text("[percept.extractors]\nbold = bold:Bold\n")
    (tmp_path / "bold.py").write_text(
        "from percept.memory.ingest.notes import Statement\nclass Bold:\n"
        "    def extract(self, sentences, known): return [Statement('a', 'at', 'b', sentences[0], 1.0)]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert read(memory, "Hello", extractor_named("bold", memory.state, None))[0].written.confidence == 0.7
    with pytest.raises(InputError, match="Did you mean 'bold'"):
        extractor_named("bolt", memory.state, None)


def test_the_command_reads_folders_and_stdin(tmp_path):
    rows = json_lines(
        percept("memory", "notes", NOTES, "-", "--state", tmp_path, "--json", input="Shed locked")
    )
    assert [row["subject"] for row in rows] == [
        *("van", "side gate", "boiler", "blue estate", "courier", "forklift", "side gate", "Shed")
    ]
