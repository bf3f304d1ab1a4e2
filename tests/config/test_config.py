import os
import pickle
import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from percept.common.errors import InputError
from percept.config import config_for_source, is_config, load_config, parse_config
from percept.core.plan import Direction, GoalPlan, When

SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]
TWO_CAMERAS = {"a": {"source": "a.mp4", "zones": {"door": SQUARE}}, "b": {"source": "b.mp4"}}


def test_defaults(load, yard, tmp_path):
    config = load(yard + "  visitor: {when: enters, zone: porch}")
    camera = config.cameras["yard"]
    assert (camera.source, camera.fps) == (str(tmp_path / "yard.mp4"), None)
    assert (camera.detector, camera.budget, config.path) == ("auto", None, tmp_path / "watch.yaml")
    assert config.evidence.model_dump() == {
        "max_size": 2e9,
        "keep_for": 30 * 86400,
        "episode_budget": 4e6,
        "clips": True,
        "clip_before": 3,
        "clip_after": 3,
        "clip_max_length": 60,
        "clip_size": None,
        "policy": "uniform",
        "pinned_share": 0.25,
    }
    assert config.plan("yard").goals == (GoalPlan("visitor", When.ENTERS, "porch", camera.zones["porch"]),)


def test_every_key_reaches_the_plan(load, yard):
    config = load(
        yard + "  out: {when: Crosses, line: GATE, direction: Right, camera: Yard, label: [Car, truck],\n"
        "        gap: 3, cooldown: 1m, min_score: 0.6, min_size: 0.1}\n"
        "  crowd: {when: count, at_least: 3, for: 30 seconds}\n"
        "evidence: {max_size: 1GiB, keep_for: 1h30m, clips: off}"
    )
    out, crowd = config.plan("yard").goals
    assert (out.line, out.segment, out.direction) == ("gate", ((0.6, 0.2), (0.6, 1)), Direction.RIGHT)
    assert (out.labels, out.gap, out.cooldown) == (("car", "truck"), 3, 60)
    assert (out.min_score, out.min_size) == (0.6, 0.1)
    assert crowd == GoalPlan("crowd", When.COUNT, hold=30, at_least=3)
    assert (config.evidence.max_size, config.evidence.keep_for, config.evidence.clips) == (2**30, 5400, False)


@pytest.mark.parametrize("when", When)
def test_every_kind_can_be_configured(load, yard, when):
    keys = {"crosses": "line: gate", "count": "at_least: 2", "ask": "question: Open"} | dict.fromkeys(
        ("dwells", "absent", "left_behind"), "for: 5"
    )
    assert load(f"{yard}  g: {{when: {when}, {keys.get(when, '')}}}").plan("yard").goals[0].when is when


def test_a_goal_applies_to_the_cameras_that_have_its_zone():
    goals = {
        "z": {"when": "enters", "zone": "door"},
        "all": "appears",
        "b": {"when": "appears", "camera": "b"},
    }
    config = parse_config({"cameras": TWO_CAMERAS, "goals": goals})
    assert [[goal.name for goal in config.plan(name).goals] for name in "ab"] == [["z", "all"], ["all", "b"]]
    with pytest.raises(InputError, match="camera 'b' has no zone 'door'"):
        parse_config({"cameras": TWO_CAMERAS, "goals": {"z": goals["z"] | {"camera": "b"}}})


@pytest.mark.parametrize(
    ("key", "typed", "expected"),
    [
        ("source", r"clips\day 1.mp4", "{base}/clips/day 1.mp4"),
        ("source", "a/../b.mp4", "{base}/b.mp4"),
        ("source", "~/b.mp4", "{base}/home/b.mp4"),
        ("source", "'-'", "-"),
        ("source", "0", "0"),
        ("source", "RTSP://camera.example/a/../b", "RTSP://camera.example/a/../b"),
        ("detector", "Motion", "motion"),
        ("detector", "Net.ONNX", "{base}/Net.ONNX"),
        ("detector", "HF:Owner/Name", "hf:Owner/Name"),
    ],
)
def test_sources_and_detectors(load, tmp_path, monkeypatch, key, typed, expected):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    lines = "".join(f"    {name}: {value}\n" for name, value in {"source": "a.mp4", key: typed}.items())
    assert getattr(load(f"cameras:\n  c:\n{lines}").cameras["c"], key) == expected.format(base=tmp_path)


def test_python_values(tmp_path):
    camera = {"source": Path("a.mp4"), "fps": 2.5, "zones": {1: np.array([*SQUARE, SQUARE[0]], float)}}
    goal = {"when": When.DWELLS, "zone": 1, "for": timedelta(minutes=2)}
    config = pickle.loads(
        pickle.dumps(parse_config({"cameras": {"c": camera}, "goals": {"g": goal}}, tmp_path))
    )
    assert (config.cameras["c"].source, config.path) == (str(tmp_path / "a.mp4"), None)
    assert config.plan("c").goals == (GoalPlan("g", When.DWELLS, "1", tuple(map(tuple, SQUARE)), hold=120),)


def test_override(load, yard, tmp_path, monkeypatch):
    config = load(yard + "  g: appears")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    changed = config.override(source="b.mp4", fps=2)
    assert (changed.cameras["yard"].source, changed.cameras["yard"].fps) == (str(Path.cwd() / "b.mp4"), 2)
    assert changed.plan("yard") == config.plan("yard")
    key = ("cameras", "yard", "source")
    assert (config.error(key, "gone").line, changed.error(key, "gone").file) == (3, None)
    with pytest.raises(InputError, match="above 0"):
        config.override(fps=0)
    several = parse_config({"cameras": TWO_CAMERAS})
    assert several.override() is several
    with pytest.raises(InputError, match="one camera"):
        several.override(fps=2)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("a/Yard 1.mp4", "Yard 1"),
        ("${X}.mp4", "${X}"),
        ("fps.avi", "fps"),
        ("-", "camera"),
        ("rtsp://h/s", "camera"),
    ],
)
def test_a_bare_source(source, name):
    config = config_for_source(source)
    assert config.plan(name).goals == (GoalPlan("appears", When.APPEARS),)
    assert config.cameras[name].source.endswith(source)


def test_labels_are_checked_against_the_detector(load, yard):
    config = load(yard + "  g:\n    when: appears\n    label: People")
    config.check_labels("yard", ["PEOPLE"], "the model")
    with pytest.raises(
        InputError, match=r"watch.yaml:11: .*the model can't .*'people'. Did you mean 'person'"
    ):
        config.check_labels("yard", ["person", "car"], "the model")
    with pytest.raises(InputError, match="Remove 'label'"):
        config.check_labels("yard", ["object"], "the motion detector")


def test_config_or_source(tmp_path, yard):
    (tmp_path / "watch.yaml.txt").write_text(yard, "utf-16")
    (tmp_path / "clip").write_bytes(b"\x00\x00\x00 ftypisom\x00\x00\ncameras:")
    os.mkfifo(tmp_path / "pipe")
    assert all(map(is_config, ["a.YAML", "a.yml", "a.json", tmp_path / "watch.yaml.txt"]))
    sources = ["a.mp4", "a.jsonl", "-", "http://h/a.json", tmp_path, tmp_path / "clip", tmp_path / "pipe"]
    assert not any(map(is_config, sources))


def test_the_shared_configs_load(shared):
    paths = sorted(shared.glob("scenarios/*/watch.yaml"))
    assert paths
    for path in paths:
        config = load_config(path)
        assert Path(config.cameras["cam"].source).is_file()
        assert len(config.plan("cam").goals) == path.read_text().count("when:")


def test_the_first_example_in_the_docs_loads(load, monkeypatch):
    example = re.search(
        r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/config.md").read_text(), re.S
    )[1]
    for name in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(name, "a-secret")
    assert len(load(example).plan("yard").goals) == example.count("when:")


def test_a_min_score_that_cannot_add_alerts_is_warned_of():
    goals = {name: {"when": "appears", "min_score": score} for name, score in (("low", 0.3), ("high", 0.6))}
    (warning,) = parse_config({"cameras": {"cam": "-"}, "goals": goals}).warnings()
    assert "'low'" in warning.message and "0.5" in warning.message
