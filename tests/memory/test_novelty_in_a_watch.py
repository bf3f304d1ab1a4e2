"""Tests the surprise that a real watch gives its incidents and episodes."""

import json
from contextlib import closing
from datetime import UTC, datetime

import pytest

import percept
from evidence import Artifact
from percept.core.incidents import UNUSUAL
from percept.store.history import History
from percept.store.state import State
from tests.support import MIDDLE, actor, as_line, json_lines, observations
from tests.support import percept as command

START = datetime(2026, 3, 1, 8, 0, tzinfo=UTC)


def visits(labels):
    for number, label in enumerate(labels):
        t = 10 * number
        yield from observations([actor((t, 0.3), (t + 4, 0.98), label=label)], t + 10, t, fps=4)


def config(**evidence):
    cameras = {"cam": {"source": "-", "zones": {"middle": MIDDLE}}}
    return {"cameras": cameras, "goals": {"came": {"when": "enters", "zone": "middle"}}, "evidence": evidence}


def watch(folder, labels, **evidence):
    pairs = ((look.t, look.detections) for look in visits(labels))
    return list(percept.watch(config(**evidence), source=pairs, state=folder, start=START))


def test_a_camera_keeps_its_model_from_one_watch_to_the_next(tmp_path):
    assert {incident.surprise for incident in watch(tmp_path, ["person"] * 200)} == {0}
    usual, odd = watch(tmp_path, ["person", "bear"])
    assert usual.surprise == 0 < UNUSUAL <= odd.surprise
    with History(State.at(tmp_path)) as history:
        episode = history.episode(odd.episode)
    assert (episode.label, episode.zone) == ("bear", "middle") and episode.surprise >= UNUSUAL
    assert "unusual" in command("memory", "search", "bear", "--state", tmp_path).stdout


@pytest.mark.parametrize(("policy", "kept"), [("uniform", False), ("surprise", True)])
def test_unusual_evidence_outlasts_routine_only_under_the_surprise_policy(tmp_path, policy, kept):
    incidents = watch(tmp_path, ["person"] * 150 + ["bear"] + ["person"] * 50, policy=policy, max_size="80kB")
    with closing(State.at(tmp_path).read_evidence()) as store:
        held = [isinstance(store.get(incident.evidence[0]), Artifact) for incident in incidents]
    assert (held[150], held[149], held[-1]) == (kept, False, True)


def test_a_recording_is_learnt_once_and_its_replay_shows_the_same_surprise(tmp_path):
    (tmp_path / "boxes.jsonl").write_text("".join(map(as_line, visits(["person"] * 150 + ["bear"]))))
    (tmp_path / "watch.yaml").write_text(json.dumps(config()).replace('"-"', '"boxes.jsonl"'))
    words = "watch", tmp_path / "watch.yaml", "--state", tmp_path / "state", "--start", START.isoformat()
    printed = command(*words, "--record", tmp_path / "trace").stdout.splitlines()
    assert ["unusual for this camera" in line for line in printed] == [False] * 150 + [True]
    stored = json_lines(command("incidents", "--state", tmp_path / "state", "--json"))
    assert json_lines(command("replay", tmp_path / "trace", "--json")) == stored

    def stored_models():
        with History(State.at(tmp_path / "state")) as history:
            return history._db.execute("SELECT body FROM habits").fetchall()

    before = stored_models()
    command(*words)
    assert stored_models() == before


def test_appearances_that_the_gallery_forgets_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr("percept.core.entities.appearance.MAX_APPEARANCES", 2)
    colours = [tuple(float(axis == number) for axis in range(5)) for number in range(5)]
    walkers = [actor((10 * n, 0.3), (10 * n + 4, 0.98), embedding=each) for n, each in enumerate(colours)]
    pairs = ((look.t, look.detections) for look in observations(walkers, 50))
    assert len(list(percept.watch(config(), source=pairs, state=tmp_path, start=START))) == 5
    with History(State.at(tmp_path)) as history:
        assert history.funnel().bounds() == {"cam": {"appearance_evicted": 3}}
