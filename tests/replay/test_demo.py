import json
from pathlib import Path

from tests.support import json_lines, percept

EXPECTED = Path(__file__).parents[2] / "fixtures/demo/expected.jsonl"


def test_the_demo_fires_as_scripted_with_the_same_ids_in_any_folder(tmp_path):
    first, second = (json_lines(percept("demo", "--state", tmp_path / name, "--json")) for name in "ab")
    assert [(i["id"], i["evidence"]) for i in first] == [(i["id"], i["evidence"]) for i in second]
    expected = sorted(map(json.loads, EXPECTED.read_text().splitlines()), key=lambda row: row["from"])
    assert len(first) == len(expected)
    for row in expected:
        assert any(i["goal"] == row["goal"] and row["from"] <= i["t"] <= row["to"] for i in first), row
    clip = percept("evidence", first[0]["id"], "--clip", "--state", tmp_path / "a", "--json")
    assert json.loads(clip.stdout)["media_type"] == "video/mp4"
    assert percept("demo", "--state", tmp_path / "a", "--json").stdout == ""
