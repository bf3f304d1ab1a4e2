"""Tests the audit of site notes against rules, the config and the cameras."""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from percept.config import load_config
from percept.memory.audit import audit_notes
from tests.memory.support import claim
from tests.support import percept

FIXTURES = Path(__file__).parents[3] / "fixtures/memory"
CONFIG = """
cameras:
  yard: {source: yard.mp4, zones: {porch: [[0, 0], [0.5, 0], [0.5, 1]]}}
  back: {source: back.mp4, zones: {lane: [[0, 0], [0.5, 0], [0.5, 1]]}}
goals:
  prowler: {when: dwells, zone: porch, for: 30s, schedule: 22:00-06:00}
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "watch.yaml").write_text(CONFIG)
    return tmp_path / "watch.yaml"


def test_it_quotes_its_findings_and_writes_nothing(tmp_path, config):
    state = tmp_path / "state"
    percept("memory", "rules", FIXTURES / "rules", "--state", state)
    before = (state / "memory.db").read_bytes()
    done = percept("memory", "audit", FIXTURES / "site", "--config", config, "--state", state, "--json")
    findings = json.loads(done.stdout)["findings"]
    assert [(each["line"], each["kind"]) for each in findings] == [
        *((3, "outdated_rule"), (4, "rejected_option"), (7, "config"), (8, "config"))
    ]
    assert findings[1]["quote"] == "There is a spare key under the mat."
    assert [(file.name, file.read_bytes()) for file in state.glob("*.db")] == [("memory.db", before)]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("The prowler alarm is active from 9pm to 5am.", ["config"]),
        ("The prowler goal watches the lane.", ["config"]),
        ("The back camera has the porch zone.", ["config"]),
        ("Clips are kept for 7 days. We have three cameras.", ["config", "config"]),
        ("The prowler alarm fires after thirty seconds, from 10pm to 6am.", []),
        ("Wipe the lens of the camera. The porch camera is dusty. We could move the garage camera.", []),
        ("The trailer is kept in the lane.", ["rule"]),
        ("truck-3 is in the lane.", ["cameras"]),
        ("# 2026-01-05\ntruck-3 is in the lane.", []),
        ("The trailer is in the lane (two hours).", []),
        ("The garage camera isn\u2019t there.", []),
    ],
)
def test_findings(memory, tmp_path, config, text, kinds):
    claim(memory, "trailer at yard", "sam")
    claim(memory, "truck-3 at porch", camera="yard", zone="porch")
    claim(memory, "car-1 at lane", camera="yard", zone="lane")
    (tmp_path / "note.md").write_text(text)
    assert [each.kind for each in audit_notes(memory, tmp_path, load_config(config)).findings] == kinds


def test_a_file_that_is_no_text_is_skipped(memory, tmp_path):
    (tmp_path / "scan.txt").write_bytes(bytes(range(1, 200)))
    assert "scan.txt" in audit_notes(memory, tmp_path, None).skipped[0]


@pytest.mark.parametrize(("written", "kinds"), [("11:30", []), ("12:30", ["rejected_option"])])
def test_a_note_is_dated_in_the_time_zone_of_the_site(memory, tmp_path, written, kinds):
    memory.tz = ZoneInfo("Asia/Tokyo")
    decided = datetime(2026, 2, 20, 12, tzinfo=memory.tz).timestamp()
    claim(memory, "keys rejects spare key under the mat", "sam", since=decided)
    (tmp_path / "note.md").write_text(f"# 2026-02-20\n\n{written} The spare key is under the mat.")
    assert [each.kind for each in audit_notes(memory, tmp_path, None).findings] == kinds
