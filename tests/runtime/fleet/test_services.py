"""What a camera on a worker gets from the writer: the judge, questions, assertions and a new config."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from percept.store.questions import Questions
from percept.store.state import State
from tests.judge.fake import FakeJudge
from tests.judge.scheduling.scenes import config, opened, sees_green, watched, write_video
from tests.runtime.fleet.rig import WatchProcess
from tests.sources.live.rig import until
from tests.support import percept

PLUGIN = """
import time
from percept.core.inputs import Detection, Observation
from percept.sources.base import Detected, Source, SourceInfo

class Parked(Source):
    def __init__(self, url, **_):
        self.info = SourceInfo(url, pixels=False, live=True)

    def resume(self, t):
        self.offset = t - time.monotonic()

    def __iter__(self):
        while True:
            car = Detection("car", 0.9, (0.4, 0.4, 0.6, 0.6))
            yield Detected(0, Observation(time.monotonic() + self.offset, (car,)))
            time.sleep(0.1)
"""


def test_workers_ask_the_one_judge_and_put_questions_to_people(tmp_path):
    (tmp_path / "rec").mkdir()
    video = write_video(tmp_path / "rec/gate.avi", opened((2, 5), (8, 11)), 11)
    with FakeJudge(sees_green) as fake:
        alone = watched(config(fake, source=video), tmp_path / "alone")
        spread = watched(config(fake, source=str(tmp_path / "rec")), tmp_path / "spread")
        assert [each.id for each in spread] == [each.id for each in alone] and len(fake.calls) == 4
        fake.script(*["it is hard to say"] * 10)
        assert not watched(config(fake, source=str(tmp_path / "rec")), tmp_path / "unsure")
    (question,) = Questions(State.at(tmp_path / "unsure")).open()
    percept("evidence", question.picture, "--state", tmp_path / "unsure")


def test_a_camera_without_its_node_is_lost_until_a_reload_and_then_gets_assertions(tmp_path, monkeypatch):
    pytest.importorskip("ray")
    (tmp_path / "parked.py").write_text(PLUGIN)
    (info := tmp_path / "parked-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: parked\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[percept.sources]\nparked = parked:Parked\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    file, state = tmp_path / "watch.yaml", tmp_path / "state"

    def configure(**camera):
        file.write_text(
            json.dumps(
                {"cameras": {"yard": {"source": "parked://yard", **camera}}, "goals": {"new": "appears"}}
            )
        )

    def has_assertion():
        with closing(sqlite3.connect(state / "watch.db")) as db:
            return b"ours\xa3yes" in db.execute("SELECT snapshot FROM snapshots").fetchone()[0]

    configure(nodes="gatehouse")
    with WatchProcess(file, state, "local") as writer:
        (lost,) = writer.until(writer.incidents)
        assert lost["goal"] == "camera_lost" and "no node" in lost["verdict"]["reason"]
        configure()
        writer.process.send_signal(signal.SIGHUP)
        (car,) = writer.until(lambda: writer.incidents()[1:])
        percept("memory", "assert", car["subject"], "is", "ours", "--state", state)
        until(has_assertion)
        assert "on node" in percept("doctor", "--state", state).stdout
    assert writer.process.returncode == 0
