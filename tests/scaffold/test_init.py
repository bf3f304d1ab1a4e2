import re

import pytest

from percept.config import load_config
from percept.scaffold import from_source, save
from percept.scaffold.base import SecretVariables
from tests.support import actor, as_line, json_lines, observations, percept


def test_the_config_runs_and_is_never_replaced_unasked(tmp_path):
    name = "Tür: #1 ${HOME}.jsonl"
    (tmp_path / name).write_text("".join(map(as_line, observations([actor((0, 0.1), (8, 0.9))], 10))))
    percept("init", name, cwd=tmp_path)
    assert len(json_lines(percept("watch", tmp_path / "watch.yaml", "--state", tmp_path, "--json"))) == 1
    (tmp_path / "watch.yaml").write_text("mine")
    assert "--force" in percept("init", name, cwd=tmp_path, status=2).stderr
    percept("init", name, "--out", name, "--force", cwd=tmp_path, status=2)
    assert (tmp_path / "watch.yaml").read_text() == "mine"
    percept("init", name, "--force", cwd=tmp_path)
    assert load_config(tmp_path / "watch.yaml").goals


def test_every_example_loads(tmp_path):
    scaffold = from_source("rtsp://camera.example/live", tmp_path)
    text = re.sub(r"(?m)^( *)# (?= *(- |\w+:))", r"\1", scaffold.text)
    (tmp_path / "watch.yaml").write_text(text)
    config = load_config(tmp_path / "watch.yaml")
    assert (len(config.goals), len(config.notify), config.cameras["camera"].fps) == (6, 3, 5)


def test_a_password_moves_to_a_variable(tmp_path, monkeypatch):
    scaffold = from_source("rtsp://admin:a@b#c@camera.example/live", tmp_path)
    save(scaffold, tmp_path / "new" / "watch.yaml")
    monkeypatch.setenv(*scaffold.variables, "a@b#c")
    source = load_config(tmp_path / "new" / "watch.yaml").cameras["camera"].source
    assert source == "rtsp://admin:a%40b%23c@camera.example/live"


@pytest.mark.parametrize(
    ("url", "hidden"),
    [
        ("rtsp://u:12/3?:x@h.example/a", "rtsp://u:${YARD_PASSWORD}@h.example/a"),
        ("rtsp://me@mail.example:pw@h.example", "rtsp://me@mail.example:${YARD_PASSWORD}@h.example"),
        (
            "http://h.example/v?pwd=x&b=1&token=y",
            "http://h.example/v?pwd=${YARD_PASSWORD}&b=1&token=${YARD_TOKEN}",
        ),
        ("rtsp://h.example:554/a@b", "rtsp://h.example:554/a@b"),
        ("rtsp://u:${MINE}@h.example", "rtsp://u:${MINE}@h.example"),
    ],
)
def test_secrets(url, hidden):
    assert SecretVariables().hide(url, "yard") == hidden


@pytest.mark.parametrize("words", [(), ("missing.mp4",), ("rtsp:/u:secret@h.example",), ("frigate.yml",)])
def test_a_wrong_call_writes_nothing(tmp_path, words):
    assert "secret" not in percept("init", *words, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
