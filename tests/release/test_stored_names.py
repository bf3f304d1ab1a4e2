"""Code may be renamed, and the names in stored data may not. Use `tag=` and `msgspec.field(name=...)`."""

import pkgutil
import zlib
from enum import Enum
from importlib import import_module
from pathlib import Path

import msgpack
import msgspec
import pytest

import percept
from percept.core.plan import Direction, GoalPlan, RelationCondition, When
from percept.core.schedule import Schedule, ScheduleWindow
from tests import support
from tests.release.make import FIXTURES

LINES = Path(__file__).with_name("stored_names.txt").read_text(encoding="utf-8").splitlines()
STORED = [pytest.param(line.split(": ")[1], id=line.split(": ")[0]) for line in LINES if line[0] != "#"]


@pytest.fixture(scope="module")
def classes():
    names = [each.name for each in pkgutil.walk_packages(percept.__path__, "percept.")]
    modules = [import_module(name) for name in names if not name.endswith("__main__")]
    return {value for module in modules for value in vars(module).values() if isinstance(value, type)}


def reads(kind, stored):
    """Whether the class has each of the stored names, and needs no other."""
    if "|" in stored:
        return issubclass(kind, Enum) and set(stored.split("|")) <= {each.value for each in kind}
    if not issubclass(kind, msgspec.Struct):
        return False
    tag, fields = kind.__struct_config__.tag, kind.__struct_encode_fields__
    tags = {f"type={tag}"} if tag else set()
    required = fields[: len(fields) - len(kind.__struct_defaults__)]
    return {*tags, *required} <= set(stored.split()) <= {*tags, *fields}


@pytest.mark.parametrize("stored", STORED)
def test_a_class_reads_what_was_stored(stored, classes):
    assert any(reads(kind, stored) for kind in classes)


def test_the_definition_from_which_ids_are_derived_is_that_of_the_first_release():
    shapes = "z", ((0, 0), (1, 0), (1, 1)), "l", ((0, 0), (1, 1)), Direction.UP
    schedule = Schedule("UTC", (ScheduleWindow((0,), 60, 120),))
    conditions = {"ours": ("yes",)}, (RelationCondition("near", ("person",)),), (RelationCondition("in"),)
    full = GoalPlan("g", When.CROSSES, *shapes, ("car",), 3, 2, 1, 5, 0.6, 0.1, schedule, *conditions, "Q?")
    assert GoalPlan("g", When.ENTERS).definition() == b'{"name":"g","when":"enters"}'
    assert full.definition() == (
        b'{"name":"g","when":"crosses","zone":"z","polygon":[[0.0,0.0],[1.0,0.0],[1.0,1.0]],"line":"l",'
        b'"segment":[[0.0,0.0],[1.0,1.0]],"direction":"up","labels":["car"],"hold":3.0,"at_least":2,'
        b'"gap":1.0,"cooldown":5.0,"min_score":0.6,"min_size":0.1,'
        b'"schedule":{"timezone":"UTC","windows":[{"days":[0],"start":60,"end":120}]},'
        b'"unless":{"ours":["yes"]},"with_all":[{"kind":"near","others":["person"]}],'
        b'"without":[{"kind":"in","others":[]}],"question":"Q?"}'
    )


@pytest.fixture(params=["released", "new"])
def trace(request, tmp_path):
    if request.param == "released":
        return FIXTURES / "release" / "0.1.0" / "watch.trace"
    config = support.write_watch(tmp_path, [support.actor((0, 0.1), (8, 0.9))], until=10)
    support.percept("watch", config, "--state", tmp_path / "state", "--record", tmp_path / "new.trace")
    return tmp_path / "new.trace"


def test_the_plain_msgpack_package_reads_a_trace(trace):
    with trace.open("rb") as file:
        header, *pairs = msgpack.Unpacker(file)
    assert header == {"format": "percept-trace", "version": 1 if FIXTURES in trace.parents else 2}
    assert all(check == zlib.crc32(len(body).to_bytes(4, "big")) for check, body in pairs)
    entries = [msgpack.unpackb(zlib.decompress(body)) for _, body in pairs]
    segments = [entry for entry in entries if entry["type"] == "Stretch"]
    inputs = [each for segment in segments for each in segment["inputs"]]
    records = [each for segment in segments for each in segment["records"]]
    assert any(each["type"] == "Observation" and each["detections"] for each in inputs)
    fired = [each["incident"]["id"] for each in records if each["type"] == "Fired"]
    replayed = support.json_lines(support.percept("replay", trace, "--json"))
    assert fired and sorted(fired) == sorted(each["id"] for each in replayed)
    snapshot = msgpack.unpackb(segments[0]["start"], strict_map_key=False)
    assert list(snapshot["sentries"]) == [goal["name"] for goal in snapshot["plan"]["goals"]]
