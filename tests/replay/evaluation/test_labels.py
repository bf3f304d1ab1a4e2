import json
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from percept.common.errors import InputError
from replay.evaluation.labels import EvalScope, Label, LabelKind, read_labels, resolve_names

GOALS_BY_CAMERA = {"yard": ["visitor", "café"], "gate": ["visitor"]}
BERLIN = ZoneInfo("Europe/Berlin")
CLEAN = "goal,camera,t,until,optional\nvisitor,yard,83.5,90,\ncafé,,3600,,yes\n"
EXPECTED = [
    ("visitor", "yard", 83.5, 90.0, LabelKind.REQUIRED),
    ("café", "yard", 3600.0, 3600.0, LabelKind.OPTIONAL),
]
SEMICOLONS = "goal;camera;t;until;optional\nvisitor;yard;83,5;90;\ncafé;;3600;;x\n"
RECORDS = [
    {"goal": "visitor", "camera": "yard", "t": 83.5, "until": 90, "box": None},
    {"Goal": "CAFÉ", "t": "1:00:00", "optional": True, "note": {"by": "me"}},
]
SAVED = {
    "clean": CLEAN.encode(),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": SEMICOLONS.encode("cp1252"),
    "sep line": f"sep=;\n{SEMICOLONS}".encode(),
    "title and blank rows": f"Visitors, by hand;;\n;;;;\n\n{SEMICOLONS};;;;FALSE\n\n".encode(),
    "code fence": f"```csv\n{CLEAN}```\n".encode(),
    "typed": (
        'Note, GOAL ,Camera,Time (s),End,Optional\n"one,\ntwo", Visitor ,YARD,1:23.5,0:01:30,FALSE\n'
        "#2,Cafe\u0301,n/a,1h,-,TRUE"
    ).encode(),
    "grouped": "goal;camera;t;until;optional\nvisitor;yard;0:01:23,5;90\ncafé;;3.600;3.600,0;WAHR".encode(),
    "json lines": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    "json array": json.dumps(RECORDS, indent=2).encode("utf-16"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, scope=None):
        path = tmp_path / "labels.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return resolve_names(read_labels(path, BERLIN), GOALS_BY_CAMERA, scope or EvalScope(), path)

    return read


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_labels(read, form):
    assert [(x.goal, x.camera, x.since, x.until, x.kind) for x in read(SAVED[form])] == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        'goal,t,box\nvisitor,1,"[0.1, 0.2, 0.3, 0.4]"',
        "goal,t,box\nvisitor,1,0.1 0.2 0.3 0.4",
        'goal;t;box\nvisitor;1;"0,1; 0,2; 0,3; 0,4"',
        "goal;t;x1;y1;x2;y2\nvisitor;1;0,1;0,2;0,3;0,4",
        '{"goal": "visitor", "t": 1, "box": [0.1, 0.2, 0.3, 0.4]}',
    ],
)
def test_boxes(read, text):
    assert read(text)[0].box == (0.1, 0.2, 0.3, 0.4)


@pytest.mark.parametrize(
    "at",
    [
        "2026-03-21T13:02:05Z",
        "2026-03-21 15:02:05+02:00",
        "2026-03-21 14:02:05",
        "21.03.2026 14:02:05",
        "21/03/26 14:02:05",
        "3/21/2026 2:02:05 PM",
        "21 Mar 2026 14:02:05",
        "March 21, 2026 2:02:05 pm",
    ],
)
def test_wall_clock_times(read, at):
    epoch = datetime(2026, 3, 21, 13, 2, 5, tzinfo=UTC).timestamp()
    assert read(f"goal;at\nvisitor;{at}") == [Label("visitor", epoch, epoch, dated=True, line=2)]


def test_a_time_without_seconds_covers_its_minute(read):
    (label,) = read("goal,at\nvisitor,2026-03-21 14:02")
    assert label.until - label.since == 60


def test_clear_values_settle_unclear_ones(read):
    assert read("goal;t\nvisitor;1,234\nvisitor;7,5")[0].since == 1.234
    first, second = read("goal,at\nvisitor,12/03/2026 10:00:00Z\nvisitor,13/03/2026 10:00:00Z")
    assert second.since - first.since == 86400


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("Title\n\ngoal,t\nvisitor,1\nvisiter,2", 5, "no goal 'visiter'. Did you mean 'visitor'?"),
        ("goal,t,camera\nvisitor,1,shed", 2, "no camera 'shed'"),
        ("goal,t,camera\ncafé,1,gate", 2, "camera 'gate' has no goal 'café'"),
        ("goal,t\nvisitor,12,4", 2, "more cells than the header"),
        ("goal;t\nvisitor;1,234", 2, "could be 1234 or 1.234"),
        ("goal;t\nvisitor;7,5\nvisitor;1.234", 3, "could be 1234 or 1.234"),
        ("goal,t\nvisitor,1:75", 2, "not a time"),
        ("goal,t\nvisitor,", 2, "has no time"),
        ("goal,t\n,4", 2, "has no goal"),
        ("goal,t,until\nvisitor,30,5", 2, "'until' is before 't'"),
        ("goal,t,optional\nvisitor,1,maybe", 2, "neither yes nor no"),
        ("goal,t,box\nvisitor,1,10 20 300 400", 2, "not pixels"),
        ("goal,t,box\nvisitor,1,0.5 0.5 0.1 0.2", 2, "no area"),
        ("goal,at\nvisitor,03/04/2026 10:00:00", 2, "day or the month first"),
        ("goal,at\nvisitor,2026-10-25 02:30:00", 2, "change of the clocks"),
        ("goal,at\nvisitor,14:02", 2, "not a date with a time"),
        ("goal,at\nvisitor,4 Mar 2026", 2, "at: '4 Mar 2026' is not a date with a time"),
        ("goal,t (ms)\nvisitor,1500", 1, "unit"),
        ("goal,time,start\nvisitor,1,2", 1, "could both be 't'"),
        ('goal,t,note\nvisitor,1,"open\nvisitor,2,\nvisitor,3,\n', 2, "never closed"),
        ("visitor,1\nvisitor,2", 1, "no row names the columns"),
        ('{"goal": "visitor", "t": 1}\n\n{"goal": "visitor", "t": }', 3, "not valid JSON"),
        ('{"goal": "visitor", "t": 1, "t": 2}', 1, "could both be 't'"),
        ('{"goal": "visitor", "t": Infinity}', 1, "not a time"),
        ('{"goal": "visitor", "t": true}', 1, "not a time"),
        ('{"goal": "visitor", "t": 1}\n{"what": "visitor", "when": 1}', 2, "has no goal"),
        (b"PK\x03\x04\x14\x00", None, "Save the sheet as CSV"),
    ],
)
def test_what_is_wrong_or_unclear_is_refused_with_its_line(read, text, line, words):
    with pytest.raises(InputError) as raised:
        read(text)
    assert (raised.value.file.name, raised.value.line) == ("labels.csv", line)
    assert words in str(raised.value)


def test_labels_out_of_scope_are_not_checked(read):
    labels = read("goal,t\nretired,1\nVISITOR,2", EvalScope.of(["Visitor"], [], GOALS_BY_CAMERA))
    assert [label.since for label in labels] == [2]


@settings(max_examples=150)
@given(
    st.sampled_from(["goal,t,until,at,box\nvisitor,", '{"goal": "visitor", "t": ', ""]),
    st.text('0123456789.,:;-/"{}[] \nemptz', max_size=30),
)
def test_any_text_gives_sound_labels_or_an_input_error(tmp_path_factory, start, rest):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(start + rest)
    with suppress(InputError):
        assert all(label.since <= label.until for label in read_labels(path, BERLIN))
